/* Python's own arithmetic, on the bools, unbounded ints and floats known at compile time. */
#pragma once

#include "stage/stager.h"
#include "syntax/ast.h"

/* An arithmetic, bitwise or comparison operator other than `@`. */
Object *number_binary(Stager *st, AstOperator op, Object *a, Object *b);
/* `-`, `+` or `~`. */
Object *number_unary(Stager *st, AstOperator op, Object *a);

Object *number_parse_int(Stager *st, const char *digits, int base);
Object *number_from_scalar(Stager *st, DType dtype, Scalar scalar);
/* As int() and float(). */
Object *number_truncate(Stager *st, Object *number);
double number_as_float(Stager *st, const Object *number);
bool number_truth(const Object *number);
/* Whether a bool or int is within the range of an integer type. */
bool number_fits(const Object *number, DType dtype);
/* As an element. An int that does not fit is a fault. */
Scalar number_as_scalar(Stager *st, const Object *number, DType dtype);
/* As repr(). */
const char *number_string(Stager *st, const Object *number);
/* What a comparison operator makes of an order that is negative, zero or positive. */
bool order_satisfies(AstOperator op, int order);
