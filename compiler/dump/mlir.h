/* Writes StableHLO as MLIR text: types, constants, sizes and located ops. An op that was already
 * written in a region still open is not written again. */
#pragma once

#include "ir/ir.h"
#include "support/listing.h"

typedef struct {
    const char *name;
    DType dtype;
    Shape shape; /* a dimension that is not a constant is written "?" */
} Tensor;

typedef VEC(Tensor) Tensors;

#define TENSORS(...) \
    ((Tensors){(Tensor[]){__VA_ARGS__}, sizeof((Tensor[]){__VA_ARGS__}) / sizeof(Tensor), 0})

typedef struct {
    Context *cx;
    Listing *listing;
    const Origin *origin; /* of the lines being written */
    const char *op_name;  /* the end of their location's name */
    Map tensors;          /* of values */
    VEC(Map) scopes;      /* for each open region, the text of its ops to their names */
    int next_number;
} Mlir;

const char *mlir_string(Context *cx, const char *string);
const char *mlir_type(Mlir *m, Tensor x);
/* Separated by commas. */
const char *mlir_names(Mlir *m, Tensors list);
const char *mlir_types(Mlir *m, Tensors list);
const char *mlir_axes(Mlir *m, Axes axes);
const char *mlir_location(Mlir *m);

Tensor mlir_new(Mlir *m, DType dtype, const Shape *shape);
void mlir_bind(Mlir *m, const Value *value, Tensor x);
Tensor mlir_value(const Mlir *m, const Value *value);
Tensors mlir_values(const Mlir *m, Values values);

void mlir_line(Mlir *m, const char *format, ...) PRINTF_LIKE(2, 3);
/* The lines between these two are a region. */
void mlir_open(Mlir *m);
void mlir_close(Mlir *m);

/* `stablehlo.NAME OPERANDS ATTRIBUTES : (TYPES) -> TYPE`, in the op's own syntax. */
Tensor mlir_op(Mlir *m, const char *name, Tensors operands, const char *attributes, DType dtype,
               const Shape *shape);
/* The same in the generic syntax, for ops that have no other. */
Tensor mlir_generic_op(Mlir *m, const char *name, Tensors operands, const char *attributes,
                       DType dtype, const Shape *shape);
/* With the type of the last operand. */
Tensor mlir_elementwise(Mlir *m, const char *name, Tensors operands);
Tensor mlir_compare(Mlir *m, const char *direction, Tensor x, Tensor y);
/* Python's // or %, with 0 for a divisor of 0. */
Tensor mlir_floor_division(Mlir *m, OpKind kind, Tensor x, Tensor y);

Tensor mlir_constant(Mlir *m, DType dtype, const Shape *shape, const Scalar *data);
Tensor mlir_size(Mlir *m, const Size *size);
/* The dimensions as a vector of i64. */
Tensor mlir_shape(Mlir *m, const Shape *shape);
Tensor mlir_broadcast(Mlir *m, Tensor x, const Shape *shape, Axes axes);
/* Every element is the scalar. */
Tensor mlir_full(Mlir *m, DType dtype, const Shape *shape, Scalar element);
/* The same array, with the type of another form of its shape. */
Tensor mlir_cast(Mlir *m, Tensor x, const Shape *shape);
