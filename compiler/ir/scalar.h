/* What the elementwise ops do to one element. Generated code must agree with this bit for bit,
 * apart from the bits of a NaN and the sign of a zero from min, max and the strong ops. */
#pragma once

#include "ir/ops.h"

/* An op of CLASS_ARITHMETIC or CLASS_COMPARISON, on operands of type `dtype`. */
Scalar scalar_apply(OpKind kind, DType dtype, const Scalar *operands);
Scalar scalar_convert(Scalar x, DType from, DType to);
Scalar scalar_bitcast(Scalar x, DType from, DType to);

/* Element `index` of an array in the machine's own layout, as in a dsl_array. */
Scalar scalar_load(DType dtype, const void *data, int64_t index);
void scalar_store(DType dtype, void *data, int64_t index, Scalar x);

/* "true", "-3", "0.1", "1e+30", "2.0", "nan": a short form that reads back exactly. */
const char *scalar_string(Context *cx, DType dtype, Scalar x);
