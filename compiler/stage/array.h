/* Arrays that share memory as NumPy's do. An array is a storage cell seen through a chain of views.
 * Reading applies the chain to the storage's present value, and writing goes back through it, so
 * every view of a storage sees every update. */
#pragma once

#include "stage/cell.h"

/* An array with storage of its own, of any rank. */
Object *array_new(Stager *st, Value *value);
/* The content of a storage cell. */
Object *storage_content(Stager *st, Value *value);
/* These three take the content of a storage cell. The type's value is good for nothing else. */
const Value *storage_type(const Object *content);
Value *storage_value(Stager *st, const Object *content);
/* Why it cannot be read, or NULL. */
Diagnostic *storage_poison(const Object *content);
/* An array as itself, and anything else that has a value as a new array. */
Object *as_array(Stager *st, Object *object);
/* The array, or if it has rank 0 its element. */
Object *array_or_scalar(Stager *st, Object *array);
/* As object_tensor, for a result that NumPy lays out in memory like its operands. */
Object *array_computed(Stager *st, Value *value, Objects operands);

DType array_dtype(Stager *st, const Object *array);
Shape array_shape(Stager *st, const Object *array);
/* Whether NumPy is sure to hold the elements side by side in row-major order. */
bool array_is_contiguous(const Object *array);
/* Why it may not be updated, or NULL. */
const Frozen *array_frozen(const Object *array);

Value *array_read(Stager *st, const Object *array);
/* Replaces the elements by `value`, of their type and shape, or adds it to them. */
void array_write(Stager *st, const Object *array, Value *value, bool accumulate);

/* Views. The caller has checked the sizes. */
Object *array_window(Stager *st, Object *array, const Window *window);
Object *array_transpose(Stager *st, Object *array, Axes permutation);
/* Axis k becomes axis axes[k] of `rank`, and the others have size 1. */
Object *array_expand(Stager *st, Object *array, Axes axes, int rank);
/* Where NumPy might copy instead, as it does to make a result `contiguous`, the result is a copy
 * that is a sharer of the storage. */
Object *array_reshape(Stager *st, Object *array, const Shape *shape, bool contiguous);
Object *array_cast_shape(Stager *st, Object *array, const Shape *shape);
/* Aligned on the right. The view is read-only. */
Object *array_broadcast(Stager *st, Object *array, const Shape *shape);

/* Appends a dimension, or refuses one too many. */
void shape_push(Stager *st, Shape *shape, const Size *dim);
