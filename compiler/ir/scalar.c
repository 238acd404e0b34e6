/* An f32 is computed as a double and rounded again, which is exact for + - * / and sqrt. No
 * expression here holds both a product and a sum, so the C compiler has nothing to contract. */
#include "ir/scalar.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static int width_of(DType dtype)
{
    return dtype == DT_BOOL ? 1 : 8 * dtype_bytes(dtype);
}

/* The low bits, extended as the type asks. */
static Scalar wrapped(DType dtype, uint64_t bits)
{
    int spare = 64 - width_of(dtype);
    if (dtype_kind(dtype) == KIND_SIGNED)
        return (Scalar){.i = (int64_t)(bits << spare) >> spare};
    return (Scalar){.u = bits << spare >> spare};
}

static Scalar rounded(DType dtype, double x)
{
    return (Scalar){.f = dtype == DT_F32 ? (float)x : x};
}

static bool less(DType dtype, Scalar x, Scalar y)
{
    if (dtype_is_float(dtype))
        return x.f < y.f;
    return dtype == DT_U64 ? x.u < y.u : x.i < y.i;
}

static bool compare(OpKind kind, DType dtype, Scalar x, Scalar y)
{
    bool equal = dtype_is_float(dtype) ? x.f == y.f : x.u == y.u;
    switch (kind) {
    case OP_EQ: return equal;
    case OP_NE: return !equal;
    case OP_LT: return less(dtype, x, y);
    default: return equal || less(dtype, x, y);
    }
}

static double zero_for_nan(double result, bool must_be_zero)
{
    return must_be_zero && isnan(result) ? 0 : result;
}

static double float_op(OpKind kind, DType dtype, const Scalar *operands)
{
    double x = operands[0].f, y = op_info(kind)->arity > 1 ? operands[1].f : 0;
    switch (kind) {
    case OP_NEG: return -x;
    case OP_ABS: return fabs(x);
    case OP_SQRT: return sqrt(x);
    case OP_FLOOR: return floor(x);
    case OP_CEIL: return ceil(x);
    case OP_TRUNC: return trunc(x);
    case OP_RINT: return rint(x);
    case OP_STOP_GRADIENT:
    case OP_BARRIER: return x;
    case OP_ADD: return x + y;
    case OP_SUB: return x - y;
    case OP_MUL: return x * y;
    case OP_DIV: return x / y;
    case OP_STRONG_MUL: return zero_for_nan(x * y, x == 0 || y == 0);
    case OP_STRONG_DIV: return zero_for_nan(x / y, x == 0 || isinf(y));
    case OP_MIN: return x < y || isnan(x) ? x : y;
    case OP_MAX: return x > y || isnan(x) ? x : y;
    case OP_COPYSIGN: return copysign(x, y);
    case OP_FMA:
        return dtype == DT_F32 ? fmaf((float)x, (float)y, (float)operands[2].f)
                               : fma(x, y, operands[2].f);
    default: BUG("%s of floats", op_info(kind)->name);
    }
}

static uint64_t floor_quotient(DType dtype, Scalar x, Scalar y)
{
    if (y.u == 0)
        return 0;
    if (dtype_kind(dtype) != KIND_SIGNED)
        return x.u / y.u;
    if (y.i == -1)
        return -x.u;
    return (uint64_t)(x.i / y.i - (x.i % y.i != 0 && (x.i < 0) != (y.i < 0)));
}

static uint64_t shift_right(DType dtype, Scalar x, uint64_t count)
{
    if (dtype_kind(dtype) == KIND_SIGNED)
        return (uint64_t)(x.i >> (count < 64 ? count : 63));
    return count < 64 ? x.u >> count : 0;
}

static uint64_t integer_op(OpKind kind, DType dtype, const Scalar *operands)
{
    Scalar zero = {0}, x = operands[0], y = op_info(kind)->arity > 1 ? operands[1] : zero;
    switch (kind) {
    case OP_NEG: return -x.u;
    case OP_ABS: return less(dtype, x, zero) ? -x.u : x.u;
    case OP_NOT: return ~x.u;
    case OP_STOP_GRADIENT: return x.u;
    case OP_ADD: return x.u + y.u;
    case OP_SUB: return x.u - y.u;
    case OP_MUL: return x.u * y.u;
    case OP_FLOORDIV: return floor_quotient(dtype, x, y);
    case OP_MOD: return y.u ? x.u - floor_quotient(dtype, x, y) * y.u : 0;
    case OP_MIN: return less(dtype, x, y) ? x.u : y.u;
    case OP_MAX: return less(dtype, y, x) ? x.u : y.u;
    case OP_AND: return x.u & y.u;
    case OP_OR: return x.u | y.u;
    case OP_XOR: return x.u ^ y.u;
    case OP_SHL: return y.u < 64 ? x.u << y.u : 0;
    case OP_SHR: return shift_right(dtype, x, y.u);
    default: BUG("%s of integers", op_info(kind)->name);
    }
}

Scalar scalar_apply(OpKind kind, DType dtype, const Scalar *operands)
{
    if (op_info(kind)->class == CLASS_COMPARISON)
        return (Scalar){.i = compare(kind, dtype, operands[0], operands[1])};
    if (dtype_is_float(dtype))
        return rounded(dtype, float_op(kind, dtype, operands));
    return wrapped(dtype, integer_op(kind, dtype, operands));
}

static Scalar saturated(double x, DType to)
{
    bool is_signed = dtype_kind(to) == KIND_SIGNED;
    int bits = width_of(to) - is_signed;
    uint64_t highest = UINT64_MAX >> (64 - bits);
    if (x >= ldexp(1, bits))
        return (Scalar){.u = highest};
    if (!is_signed)
        return (Scalar){.u = x > 0 ? (uint64_t)x : 0};
    if (x <= -ldexp(1, bits))
        return (Scalar){.u = ~highest};
    return (Scalar){.i = isnan(x) ? 0 : (int64_t)x};
}

Scalar scalar_convert(Scalar x, DType from, DType to)
{
    if (to == DT_BOOL)
        return (Scalar){.i = dtype_is_float(from) ? x.f != 0 : x.u != 0};
    if (dtype_is_float(from))
        return dtype_is_float(to) ? rounded(to, x.f) : saturated(x.f, to);
    if (to == DT_F32)
        return (Scalar){.f = from == DT_U64 ? (float)x.u : (float)x.i};
    if (to == DT_F64)
        return (Scalar){.f = from == DT_U64 ? (double)x.u : (double)x.i};
    return wrapped(to, x.u);
}

Scalar scalar_bitcast(Scalar x, DType from, DType to)
{
    uint64_t bits;
    scalar_store(from, &bits, 0, x);
    return scalar_load(to, &bits, 0);
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low bytes of a Scalar come first");

Scalar scalar_load(DType dtype, const void *data, int64_t index)
{
    const char *element = (const char *)data + index * dtype_bytes(dtype);
    if (dtype == DT_F32) {
        float narrow;
        memcpy(&narrow, element, sizeof narrow);
        return (Scalar){.f = narrow};
    }
    uint64_t bits = 0;
    memcpy(&bits, element, (size_t)dtype_bytes(dtype));
    return wrapped(dtype, bits);
}

void scalar_store(DType dtype, void *data, int64_t index, Scalar x)
{
    char *element = (char *)data + index * dtype_bytes(dtype);
    if (dtype == DT_F32)
        memcpy(element, &(float){(float)x.f}, sizeof(float));
    else
        memcpy(element, &x, (size_t)dtype_bytes(dtype));
}

static const char *float_string(Context *cx, DType dtype, double x)
{
    if (!isfinite(x))
        return isnan(x) ? "nan" : x > 0 ? "inf" : "-inf";
    /* %g drops trailing zeros, so starting from the digits that always survive loses nothing. */
    for (int digits = dtype == DT_F32 ? FLT_DIG : DBL_DIG;; digits++) {
        const char *text = string_printf(cx, "%.*g", digits, x);
        if ((dtype == DT_F32 ? strtof(text, NULL) : strtod(text, NULL)) == x)
            return strpbrk(text, ".e") ? text : string_printf(cx, "%s.0", text);
    }
}

const char *scalar_string(Context *cx, DType dtype, Scalar x)
{
    switch (dtype_kind(dtype)) {
    case KIND_BOOL: return x.i ? "true" : "false";
    case KIND_SIGNED: return string_printf(cx, "%" PRId64, x.i);
    case KIND_UNSIGNED: return string_printf(cx, "%" PRIu64, x.u);
    case KIND_FLOAT: break;
    }
    return float_string(cx, dtype, x.f);
}
