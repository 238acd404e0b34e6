/* Reads objects as what an operation needs, or refuses. `what` names the object in the refusal:
 * "an axis". */
#pragma once

#include "stage/stager.h"

/* A number, an array, or nested or growing lists of them. A Python number is a bool, i64 or f64. */
Value *value_of(Stager *st, Object *object);
/* The same in an element type. A Python int must fit it. */
Value *value_as(Stager *st, Object *object, DType dtype);
/* The element type that value_of would give. */
DType dtype_of(Stager *st, Object *object);
/* An array or scalar of one element as a Python number: a bool, an int, or a float. */
Object *python_number(Stager *st, Object *object, DType dtype);
/* Python's truth value, as a bool scalar. */
Value *truth_of(Stager *st, Object *object);
/* Whether a bool is the same constant everywhere, and which. */
bool is_known(const Value *condition, bool *truth);

/* Values of one type and shape as the rows of one array. There is at least one. */
Value *stack_values(Stager *st, Values rows);
/* A value that an object holds, copied here if a module of the library made it. */
Value *value_here(Stager *st, Value *value);
/* An optional value after checking that it is there. Any other object is itself. */
Object *present(Stager *st, Object *object);

/* A scalar as a Python number if it is known at compile time, else NULL. */
Object *constant_of(Stager *st, Object *object);
Object *expect_constant(Stager *st, Object *object, const char *what);
int64_t expect_constant_int(Stager *st, Object *object, const char *what);
bool expect_constant_bool(Stager *st, Object *object, const char *what);
const char *expect_string(Stager *st, Object *object, const char *what);
/* Whether it is a Python or NumPy integer, or a Python bool. */
bool is_integer_scalar(Stager *st, Object *object);
/* Any integer scalar. */
const Size *expect_size(Stager *st, Object *object, const char *what);
/* One integer or a sequence of them, each checked not to be negative. */
Shape expect_shape(Stager *st, Object *object);
/* A type, a type variable in use, `int`, `float`, `bool` or a name. */
DType expect_dtype(Stager *st, Object *object);
/* The items of anything iterable whose length is known at compile time. */
Objects expect_items(Stager *st, Object *object, const char *what);
Entries expect_entries(Stager *st, Object *object, const char *what);
