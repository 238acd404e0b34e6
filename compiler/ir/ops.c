#include "ir/ops.h"

#include <math.h>

const OpInfo *op_info(OpKind kind)
{
    static const OpInfo table[] = {
#define X(name, spelling, class, arity, accepts) {spelling, class, arity, accepts},
        IR_OPS(X)
#undef X
    };
    return &table[kind];
}

bool op_is_elementwise(OpKind kind)
{
    return op_info(kind)->class <= CLASS_ELEMENTWISE;
}

static Scalar largest(DType dtype)
{
    int unused_bits = 64 - 8 * dtype_bytes(dtype);
    switch (dtype_kind(dtype)) {
    case KIND_BOOL: return (Scalar){.i = 1};
    case KIND_SIGNED: return (Scalar){.i = INT64_MAX >> unused_bits};
    case KIND_UNSIGNED: return (Scalar){.u = UINT64_MAX >> unused_bits};
    case KIND_FLOAT: break;
    }
    return (Scalar){.f = INFINITY};
}

Scalar op_identity(OpKind combiner, DType dtype)
{
    bool is_float = dtype_is_float(dtype), is_signed = dtype_kind(dtype) == KIND_SIGNED;
    if (combiner == OP_MUL)
        return is_float ? (Scalar){.f = 1} : (Scalar){.i = 1};
    if (combiner == OP_AND && is_signed)
        return (Scalar){.i = -1};
    if (combiner == OP_MIN || combiner == OP_AND)
        return largest(dtype);
    if (combiner == OP_MAX && is_float)
        return (Scalar){.f = -INFINITY};
    if (combiner == OP_MAX && is_signed)
        return (Scalar){.i = -largest(dtype).i - 1};
    return (Scalar){0};
}
