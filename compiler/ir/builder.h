/* Makes ops. The builder infers types, stamps origins, simplifies, folds constants and reuses
 * identical pure ops, so a result may be an existing value or come from another kind of op.
 *
 * Element types must already agree. Where shapes must agree, the caller vouches that they do at
 * run time, and the builder casts the forms that differ. Lists are copied. */
#pragma once

#include "ir/ir.h"

/* Ops are appended to `region`. Several builders may be at work at once, and a copy is a builder.
 */
typedef struct {
    Context *cx;
    Region *region;
    const Origin *origin;
} Builder;

/* ---- Regions and functions ---- */

/* A builder for a new region inside that of `b`. Until an op adopts it, it is like a lambda that
 * can be transformed, inlined or dropped, and the outer region may still grow. */
Builder ir_begin(const Builder *b);
Builder ir_begin_function(Context *cx, const Origin *origin);
/* The same as ir_begin, with a first parameter that counts from 0 to below `count` (or NULL). */
Builder ir_begin_loop(const Builder *b, const Size *count);
Value *ir_param(Builder *b, DType dtype, const Shape *shape);
/* An i64 parameter that is never negative. `name` may be NULL. */
Value *ir_size_param(Builder *b, const char *name);
/* A parameter to stand for `like`: of its type, and a size parameter if it is one. */
Value *ir_param_like(Builder *b, const Value *like, const Shape *shape);
/* Sets the yields and finds the captures. It may be called again to change the yields. */
Region *ir_end(Builder *b, Values yields);
/* Also yields, after the given values, each size in their shapes that parameters do not give. */
Function *ir_end_function(Builder *b, const char *name, Values yields);

/* ---- Sizes and constants ---- */

/* An i64 scalar as a size. This sees through integer arithmetic, so n + 1 is not a new symbol. */
const Size *ir_size_of(Context *cx, Value *value);
Value *ir_size(Builder *b, const Size *size);

Value *ir_scalar(Builder *b, DType dtype, Scalar value);
Value *ir_int(Builder *b, int64_t value);
Value *ir_bool(Builder *b, bool value);
/* The shape is constant. The data is not copied. */
Value *ir_constant(Builder *b, DType dtype, const Shape *shape, const Scalar *data);
/* Every element is `number`, which the element type must be able to hold or round. */
Value *ir_full(Builder *b, DType dtype, const Shape *shape, double number);
Value *ir_full_like(Builder *b, const Value *like, double number);
/* Each element is its index along `axis`. */
Value *ir_iota(Builder *b, DType dtype, const Shape *shape, int axis);

/* ---- Elementwise ops: operands have one shape, but scalars are broadcast to it ---- */

Value *ir_elementwise(Builder *b, OpKind kind, Values operands);
Value *ir_unary(Builder *b, OpKind kind, Value *x);
Value *ir_binary(Builder *b, OpKind kind, Value *x, Value *y);
Value *ir_select(Builder *b, Value *condition, Value *if_true, Value *if_false);
/* Floats become integers by truncating and saturating, with NaN as 0; bool means "is not 0". */
Value *ir_convert(Builder *b, Value *x, DType dtype);
/* Between element types of one width. */
Value *ir_bitcast(Builder *b, Value *x, DType dtype);
/* Applies a function from scalars to one scalar to each element. The function may branch and loop,
 * but has no effects and must be safe for any input. It has no derivative: the library wraps each
 * of these in a custom rule. */
Value *ir_apply(Builder *b, Function *function, Values operands);

/* ---- Array ops ---- */

/* Axis k of x becomes axis axes[k] of the result. The axes rise. A dimension of x is either that
 * of the result or the constant 1. */
Value *ir_broadcast(Builder *b, Value *x, const Shape *shape, Axes axes);
Value *ir_splat(Builder *b, Value *scalar, const Shape *shape);
/* Axis k of the result is axis permutation[k] of x. */
Value *ir_transpose(Builder *b, Value *x, Axes permutation);
Value *ir_move_axis(Builder *b, Value *x, int from, int to);
Value *ir_reshape(Builder *b, Value *x, const Shape *shape);
/* The same array, under other forms for the same dimensions. */
Value *ir_cast_shape(Builder *b, Value *x, const Shape *shape);
Value *ir_slice(Builder *b, Value *x, const Window *window);
Value *ir_reverse(Builder *b, Value *x, int axis);
/* x with the window replaced by `part`, or increased by it. An update of zeros is a pad. */
Value *ir_update(Builder *b, Value *x, const Window *window, Value *part, bool accumulate);
/* Appending along axis 0 to an array that is not used again takes amortised time, and so does
 * slicing a prefix of rows from one. That is all there is to a list that grows at run time. */
Value *ir_concat(Builder *b, Values parts, int axis);
/* x[i0, i1, ...] for i64 arrays of one shape S, in range and not negative, that index the first
 * axes of x. The result's shape is S and then the other axes. Operands: x, indexes. */
Value *ir_gather(Builder *b, Value *x, Values indexes);
/* x after storing or adding `parts`, shaped like the gather, in row-major order of the indexes.
 * Operands: x, parts, indexes. */
Value *ir_scatter(Builder *b, Value *x, Values indexes, Value *parts, bool accumulate);
/* Drops the rising `axes`. The combiner has an op_identity, which is the result for no elements. */
Value *ir_reduce(Builder *b, OpKind combiner, Value *x, Axes axes);
/* A sum of products. Each axis of an operand has a label, distinct within it. Labels below
 * `result_rank` are axes of the result; the others appear in both operands and are summed. */
Value *ir_contract(Builder *b, Value *left, Axes left_labels, Value *right, Axes right_labels,
                   int result_rank, bool strong);

/* ---- Control. Each takes ended regions that were begun from `b`'s region. ---- */

/* The branches have no parameters. Where their yields differ in a dimension, or it is defined
 * inside, the size becomes a result too: an existing one, or a new one after the rest. */
Values ir_if(Builder *b, Value *condition, Region *then, Region *otherwise);
/* Parameters: counter, carried. Yields: carried, rows. Results: carried, each row stacked along a
 * new first axis. A row's shape is the same on every trip. A carried array that changes size
 * mentions an earlier carried size parameter in its shape. Operands: the initial values. */
Values ir_for(Builder *b, const Size *count, Values initial, Region *body);
/* Parameters: counter, carried. Yields: carried, whether to go on. Results: carried, the number of
 * trips. Operands: the initial values, and last `condition`: whether to start. */
Values ir_while(Builder *b, Value *condition, Values initial, Region *body);
/* Independent trips. Parameter: counter. The first `summed` yields are added up over the trips,
 * and the others are stacked. Their shapes are the same on every trip. */
Values ir_map(Builder *b, const Size *count, Region *body, int summed);
Values ir_call(Builder *b, Function *function, Values arguments);

/* ---- Effects ---- */

/* Ends the call where an element of `condition` is false. The arguments fill the fields of
 * `format`. If the condition is an array, each is an array of its shape or a scalar, and the
 * failing element is shown. Operands: condition, arguments. */
void ir_check(Builder *b, Value *condition, FaultKind fault, const char *format, Values arguments);
/* Writes the formatted arguments, of any rank; the format includes any newline. */
void ir_print(Builder *b, const char *format, Values arguments);

/* ---- For passes ---- */

/* Any op, from its kind, operands, regions and attributes. All of the above come down to this. */
Values ir_build(Builder *b, const Op *description);
