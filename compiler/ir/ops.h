/* The ops of the array IR. ir/builder.h gives each one's operands, attributes and meaning. */
#pragma once

#include "ir/type.h"

/* The element types that an elementwise op accepts. */
enum {
    ON_BOOL = 1 << KIND_BOOL,
    ON_INTEGER = 1 << KIND_SIGNED | 1 << KIND_UNSIGNED,
    ON_FLOAT = 1 << KIND_FLOAT,
    ON_BITS = ON_BOOL | ON_INTEGER,
    ON_NUMBER = ON_INTEGER | ON_FLOAT,
    ON_ANY = ON_BOOL | ON_NUMBER,
};

typedef enum {
    CLASS_ARITHMETIC,  /* elementwise; operands and result have one element type */
    CLASS_COMPARISON,  /* elementwise; the result is bool */
    CLASS_ELEMENTWISE, /* elementwise, with a type rule of its own */
    CLASS_ARRAY,
    CLASS_CONTROL, /* runs a region or a function, and has any number of results */
    CLASS_EFFECT,
} OpClass;

enum { VARIADIC = -1 };

/* Integers wrap. Floats round once per op, to nearest even. */
#define IR_OPS(X)                                                                           \
    X(NEG, "negate", CLASS_ARITHMETIC, 1, ON_NUMBER)                                        \
    X(ABS, "abs", CLASS_ARITHMETIC, 1, ON_NUMBER)                                           \
    X(NOT, "not", CLASS_ARITHMETIC, 1, ON_BITS)                                             \
    X(SQRT, "sqrt", CLASS_ARITHMETIC, 1, ON_FLOAT)                                          \
    X(FLOOR, "floor", CLASS_ARITHMETIC, 1, ON_FLOAT)                                        \
    X(CEIL, "ceil", CLASS_ARITHMETIC, 1, ON_FLOAT)                                          \
    X(TRUNC, "trunc", CLASS_ARITHMETIC, 1, ON_FLOAT)                                        \
    X(RINT, "rint", CLASS_ARITHMETIC, 1, ON_FLOAT)                                          \
    X(STOP_GRADIENT, "stop_gradient", CLASS_ARITHMETIC, 1, ON_ANY)                          \
    /* The identity. Ops on it are not shared with the same ops on its operand. */          \
    X(BARRIER, "optimization_barrier", CLASS_ARITHMETIC, 1, ON_FLOAT)                       \
    X(ADD, "add", CLASS_ARITHMETIC, 2, ON_NUMBER)                                           \
    X(SUB, "sub", CLASS_ARITHMETIC, 2, ON_NUMBER)                                           \
    X(MUL, "mul", CLASS_ARITHMETIC, 2, ON_NUMBER)                                           \
    X(DIV, "div", CLASS_ARITHMETIC, 2, ON_FLOAT)                                            \
    /* Zero where either factor is zero, even if the other is infinite or NaN. */           \
    X(STRONG_MUL, "strong_mul", CLASS_ARITHMETIC, 2, ON_FLOAT)                              \
    /* Zero where the dividend is zero or the divisor is infinite. */                       \
    X(STRONG_DIV, "strong_div", CLASS_ARITHMETIC, 2, ON_FLOAT)                              \
    /* Python's // and %; a zero divisor gives 0. */                                        \
    X(FLOORDIV, "floordiv", CLASS_ARITHMETIC, 2, ON_INTEGER)                                \
    X(MOD, "mod", CLASS_ARITHMETIC, 2, ON_INTEGER)                                          \
    /* NaN if either operand is. */                                                         \
    X(MIN, "min", CLASS_ARITHMETIC, 2, ON_NUMBER)                                           \
    X(MAX, "max", CLASS_ARITHMETIC, 2, ON_NUMBER)                                           \
    X(COPYSIGN, "copysign", CLASS_ARITHMETIC, 2, ON_FLOAT)                                  \
    X(AND, "and", CLASS_ARITHMETIC, 2, ON_BITS)                                             \
    X(OR, "or", CLASS_ARITHMETIC, 2, ON_BITS)                                               \
    X(XOR, "xor", CLASS_ARITHMETIC, 2, ON_BITS)                                             \
    /* A count that is negative or at least the width shifts every bit out, as in NumPy. */ \
    X(SHL, "shift_left", CLASS_ARITHMETIC, 2, ON_INTEGER)                                   \
    X(SHR, "shift_right", CLASS_ARITHMETIC, 2, ON_INTEGER)                                  \
    X(FMA, "fma", CLASS_ARITHMETIC, 3, ON_FLOAT)                                            \
    X(EQ, "eq", CLASS_COMPARISON, 2, ON_ANY)                                                \
    X(NE, "ne", CLASS_COMPARISON, 2, ON_ANY)                                                \
    X(LT, "lt", CLASS_COMPARISON, 2, ON_ANY)                                                \
    X(LE, "le", CLASS_COMPARISON, 2, ON_ANY)                                                \
    X(SELECT, "select", CLASS_ELEMENTWISE, 3, ON_ANY)                                       \
    X(CONVERT, "convert", CLASS_ELEMENTWISE, 1, ON_ANY)                                     \
    X(BITCAST, "bitcast", CLASS_ELEMENTWISE, 1, ON_NUMBER)                                  \
    X(APPLY, "apply", CLASS_ELEMENTWISE, VARIADIC, ON_ANY)                                  \
    X(CONST, "constant", CLASS_ARRAY, 0, ON_ANY)                                            \
    X(SIZE, "size", CLASS_ARRAY, 0, ON_ANY)                                                 \
    X(IOTA, "iota", CLASS_ARRAY, 0, ON_ANY)                                                 \
    X(BROADCAST, "broadcast", CLASS_ARRAY, 1, ON_ANY)                                       \
    X(TRANSPOSE, "transpose", CLASS_ARRAY, 1, ON_ANY)                                       \
    X(RESHAPE, "reshape", CLASS_ARRAY, 1, ON_ANY)                                           \
    X(CAST_SHAPE, "cast_shape", CLASS_ARRAY, 1, ON_ANY)                                     \
    X(SLICE, "slice", CLASS_ARRAY, 1, ON_ANY)                                               \
    X(UPDATE, "update", CLASS_ARRAY, 2, ON_ANY)                                             \
    X(CONCAT, "concatenate", CLASS_ARRAY, VARIADIC, ON_ANY)                                 \
    X(GATHER, "gather", CLASS_ARRAY, VARIADIC, ON_ANY)                                      \
    X(SCATTER, "scatter", CLASS_ARRAY, VARIADIC, ON_ANY)                                    \
    X(REDUCE, "reduce", CLASS_ARRAY, 1, ON_ANY)                                             \
    X(CONTRACT, "contract", CLASS_ARRAY, 2, ON_NUMBER)                                      \
    X(IF, "if", CLASS_CONTROL, 1, ON_ANY)                                                   \
    X(FOR, "for", CLASS_CONTROL, VARIADIC, ON_ANY)                                          \
    X(WHILE, "while", CLASS_CONTROL, VARIADIC, ON_ANY)                                      \
    X(MAP, "map", CLASS_CONTROL, 0, ON_ANY)                                                 \
    X(CALL, "call", CLASS_CONTROL, VARIADIC, ON_ANY)                                        \
    X(CHECK, "check", CLASS_EFFECT, VARIADIC, ON_ANY)                                       \
    X(PRINT, "print", CLASS_EFFECT, VARIADIC, ON_ANY)

typedef enum {
#define X(name, spelling, class, arity, accepts) OP_##name,
    IR_OPS(X)
#undef X
} OpKind;

enum { OP_COUNT = OP_PRINT + 1 };

typedef struct {
    const char *name;
    OpClass class;
    int arity;
    int accepts;
} OpInfo;

const OpInfo *op_info(OpKind kind);
bool op_is_elementwise(OpKind kind);
/* The element that leaves others unchanged, for ADD, MUL, MIN, MAX, AND, OR and XOR. */
Scalar op_identity(OpKind combiner, DType dtype);
