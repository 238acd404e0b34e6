"""Reading and writing through a view whose layout is known only at run time.

`memory` covers the view's elements, which start at `first`. `axes` has the length and the step of
each axis, from the last to the first.
"""

import intrinsics as ir


def _place(index, first, axes):
    for length, step in axes[:-1]:
        outer = index // length
        first += (index - outer * length) * step
        index = outer
    return first + index * axes[len(axes) - 1, 1]


@ir.unchecked
def read(memory, first, axes, count, dtype):
    return ir.map(count, lambda i: dtype(memory[_place(i, first, axes)]))


@ir.unchecked
def write(memory, first, axes, values):
    for i in range(len(values)):
        memory[_place(i, first, axes)] = values[i]
