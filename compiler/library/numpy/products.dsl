"""Sums of products. Each is an array with a label for each axis, and ends in `contract`."""

import intrinsics as ir
from numpy.arguments import (
    as_tuple,
    axes_of,
    axis_of,
    deliver,
    is_sequence,
    is_unit,
    promoted,
    with_unit_axes,
)
from numpy.shaping import moveaxis, ravel, transpose, with_rank


def arranged(x, labels, wanted):
    return transpose(x, [labels.index(label) for label in wanted])


def contract(a, a_labels, b, b_labels, result):
    """The products of a and b, summed over the labels that are not in `result`."""
    order = result + [label for label in a_labels if label not in result]
    left, right = [
        tuple([order.index(label) for label in labels]) for labels in (a_labels, b_labels)
    ]
    if ir.result_type(a, b).kind == "b":
        return ir.contract(i64(a), left, i64(b), right, len(result)) != 0
    return ir.contract(a, left, b, right, len(result))


def without_broadcast_axes(x, labels, sizes):
    """Drops each axis of 1 whose label has another size in `sizes`."""
    drops = [
        is_unit(size) and not is_unit(sizes.get(label, 1)) for label, size in zip(labels, x.shape)
    ]
    if not any(drops):
        return x, labels
    kept = [label for label, drop in zip(labels, drops) if not drop]
    return x[tuple([0 if drop else slice(None) for drop in drops])], kept


def batch_labels(count):
    """Labels for broadcast axes, which line up from the last."""
    return [f"batch {count - k}" for k in range(count)]


def batched(a, a_core, b, b_core, result_core):
    """Contracts the last axes of a and b, and broadcasts the others."""
    a_rank, b_rank = a.ndim - len(a_core), b.ndim - len(b_core)
    shape = ir.broadcast_shapes(a.shape[:a_rank], b.shape[:b_rank])
    batch = batch_labels(len(shape))
    sizes = {label: size for label, size in zip(batch, shape)}
    a, a_labels = without_broadcast_axes(a, batch_labels(a_rank) + a_core, sizes)
    b, b_labels = without_broadcast_axes(b, batch_labels(b_rank) + b_core, sizes)
    return contract(a, a_labels, b, b_labels, batch + result_core)


def matmul(x1, x2, out=None):
    a, b = ir.asarray(x1), ir.asarray(x2)
    if a.ndim == 0 or b.ndim == 0:
        raise ValueError(
            "a matrix product needs two arrays, but one operand is a scalar", "use * to scale"
        )
    inner_axis = -2 if b.ndim > 1 else -1
    ir.same_size(a.shape[-1], b.shape[inner_axis], "the inner sizes of a matrix product")
    rows, columns = ["i"] if a.ndim > 1 else [], ["j"] if b.ndim > 1 else []
    return deliver(batched(a, rows + ["k"], b, ["k"] + columns, rows + columns), out)


def vecdot(x1, x2, *, axis=-1):
    return batched(moveaxis(x1, axis, -1), ["k"], moveaxis(x2, axis, -1), ["k"], [])


def matvec(x1, x2):
    return matmul(x1, ir.asarray(x2)[..., None])[..., 0]


def tensordot(a, b, axes=2):
    a, b = ir.asarray(a), ir.asarray(b)
    if not is_sequence(axes):
        axes = list(range(-ir.constant(axes), 0)), list(range(ir.constant(axes)))
    a_axes, b_axes = axes_of(as_tuple(axes[0]), a.ndim), axes_of(as_tuple(axes[1]), b.ndim)
    if len(a_axes) != len(b_axes):
        raise ValueError("tensordot needs as many axes of one array as of the other")
    for i, j in zip(a_axes, b_axes):
        ir.same_size(a.shape[i], b.shape[j], "the summed sizes of a product")
    a_labels = list(range(a.ndim))
    b_labels = [a_axes[b_axes.index(k)] if k in b_axes else a.ndim + k for k in range(b.ndim)]
    return contract(a, a_labels, b, b_labels, [k for k in a_labels + b_labels if k not in a_axes])


def dot(a, b, out=None):
    a, b = ir.asarray(a), ir.asarray(b)
    if a.ndim == 0 or b.ndim == 0:
        return deliver(a * b, out)
    return deliver(tensordot(a, b, (-1, -2 if b.ndim > 1 else -1)), out)


def inner(a, b):
    a, b = ir.asarray(a), ir.asarray(b)
    return a * b if a.ndim == 0 or b.ndim == 0 else tensordot(a, b, (-1, -1))


def vdot(a, b):
    return dot(ravel(a), ravel(b))


def outer(a, b, out=None):
    return deliver(ravel(a)[:, None] * ravel(b), out)


def kron(a, b):
    rank = max(ir.asarray(a).ndim, ir.asarray(b).ndim)
    a, b = with_rank(a, rank), with_rank(b, rank)
    axes = list(range(2 * rank))
    blocks = with_unit_axes(a, axes[1::2]) * with_unit_axes(b, axes[::2])
    return ir.reshape(blocks, tuple([m * n for m, n in zip(a.shape, b.shape)]))


def components(vectors, axis):
    """The three components of each vector, where a vector in the plane has None for its third."""
    vectors = moveaxis(vectors, axis, 0)
    if ir.known(len(vectors) == 2):
        return vectors[0], vectors[1], None
    ir.check(
        len(vectors) == 3, ValueError, f"cross needs vectors of 3 components, not {len(vectors)}"
    )
    return vectors[0], vectors[1], vectors[2]


def cross(a, b, axisa=-1, axisb=-1, axisc=-1, axis=None):
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = promoted(ir.asarray(a), ir.asarray(b))
    (ax, ay, az), (bx, by, bz) = components(a, axisa), components(b, axisb)
    z = ax * by - ay * bx
    if az is None and bz is None:
        return z
    if az is None:
        x, y = ay * bz, -ax * bz
    elif bz is None:
        x, y = -az * by, az * bx
    else:
        x, y = ay * bz - az * by, az * bx - ax * bz
    axisc = axis_of(axisc, z.ndim + 1)
    return ir.concatenate([with_unit_axes(part, [axisc]) for part in (x, y, z)], axisc)
