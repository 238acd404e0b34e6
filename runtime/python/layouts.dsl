"""Kernels that change the layout or the element type of a device array. dslc adds the variants that
a Python module may need to its entries, and cuda/views.c calls them."""

from strided import read, write

Given = bool | i8 | i16 | i32 | i64 | u8 | u16 | u32 | u64 | f32 | f64
Declared = bool | i8 | i16 | i32 | i64 | u8 | u16 | u32 | u64 | f32 | f64


@export
def gather(memory: Given[span], axes: i64[rank, 2], first: int, like: Declared[n]):
    return read(memory, first, axes, n, like.dtype)


@export
def scatter(memory: Declared[span], axes: i64[rank, 2], first: int, values: Declared[n]):
    write(memory, first, axes, values)
