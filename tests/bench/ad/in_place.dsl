"""Gradients of the indexed loops in ../loops, which must be on the import path."""

import floyd_warshall
import jacobi
import lu


@export
def lu_objective(matrix: f64[n, n]):
    return lu.main(matrix)[0].sum()


@export
def lu_derivative(matrix: f64[n, n]):
    return grad(lu_objective)(matrix)


@export
def floyd_warshall_objective(lengths: f32[n, n]):
    return floyd_warshall.main(lengths).sum()


@export
def floyd_warshall_derivative(lengths: f32[n, n]):
    return grad(floyd_warshall_objective)(lengths)


@export
def jacobi_objective(start: f64[n, m], sweeps: int):
    return jacobi.main(start, sweeps).sum()


@export
def jacobi_derivative(start: f64[n, m], sweeps: int):
    return grad(jacobi_objective)(start, sweeps)
