/* Python's operators, on every kind of operand. */
#pragma once

#include "stage/stager.h"
#include "syntax/ast.h"

/* Any binary operator but `and` and `or`. */
Object *operate(Stager *st, AstOperator op, Object *a, Object *b);
Object *operate_unary(Stager *st, AstOperator op, Object *a);
/* `a op= b`: updates an array or list and returns it, or else computes a new object. */
Object *operate_in_place(Stager *st, AstOperator op, Object *a, Object *b);

Object *subscript(Stager *st, Object *object, Object *index);
void subscript_store(Stager *st, Object *object, Object *index, Object *value);

/* On numbers and arrays, in arithmetic.c. */
Object *arithmetic(Stager *st, AstOperator op, Object *a, Object *b);
Object *arithmetic_compare(Stager *st, AstOperator op, Object *a, Object *b);
Object *arithmetic_unary(Stager *st, AstOperator op, Object *a);
void arithmetic_in_place(Stager *st, AstOperator op, Object *array, Object *b);
/* Does `+=` or `-=` as an accumulation if no conversion is needed, and says whether it did. */
bool accumulate_in_place(Stager *st, AstOperator op, Object *array, Object *b);
