#include "stage/number.h"

#include "ir/scalar.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BITS = 1 << 20 };

/* Nothing may raise between mpz_init and this, which frees the temporary. */
static Object *finish_int(Stager *st, mpz_t temporary)
{
    Object *result = object_big_int(st, temporary);
    mpz_clear(temporary);
    spend(st, (int64_t)mpz_size(result->integer) / 2);
    return result;
}

static double bit_count(const Object *a)
{
    return (double)mpz_sizeinbase(a->integer, 2);
}

static void limit_bits(Stager *st, double bits)
{
    if (bits > MOST_BITS)
        refuse(st, "limit", "use a float", "this integer would have more than %d bits", MOST_BITS);
}

Object *number_parse_int(Stager *st, const char *digits, int base)
{
    limit_bits(st, (double)strlen(digits) * log2(base));
    mpz_t parsed;
    mpz_init_set_str(parsed, digits, base);
    return finish_int(st, parsed);
}

Object *number_from_scalar(Stager *st, DType dtype, Scalar scalar)
{
    if (dtype == DT_BOOL)
        return object_bool(st, scalar.i);
    if (dtype_is_float(dtype))
        return object_float(st, scalar.f);
    if (dtype != DT_U64)
        return object_int(st, scalar.i);
    mpz_t wide;
    mpz_init_set_ui(wide, scalar.u);
    return finish_int(st, wide);
}

/* a / b rounded once: the quotient's top 62 bits or so, and a last one for any remainder. */
static double rounded_quotient(Stager *st, const mpz_t a, const mpz_t b)
{
    long shift = 62 - ((long)mpz_sizeinbase(a, 2) - (long)mpz_sizeinbase(b, 2));
    mpz_t top, bottom;
    mpz_inits(top, bottom, NULL);
    mpz_mul_2exp(top, a, shift > 0 ? shift : 0);
    mpz_mul_2exp(bottom, b, shift < 0 ? -shift : 0);
    mpz_tdiv_qr(top, bottom, top, bottom);
    double magnitude = ldexp((double)(mpz_get_ui(top) | (mpz_sgn(bottom) != 0)), (int)-shift);
    mpz_clears(top, bottom, NULL);
    if (isinf(magnitude))
        fault(st, FAULT_OVERFLOW, "the integer is too large to convert to a float", NO_VALUES);
    return (mpz_sgn(a) < 0) != (mpz_sgn(b) < 0) ? -magnitude : magnitude;
}

double number_as_float(Stager *st, const Object *number)
{
    if (number->kind == OBJ_FLOAT)
        return number->real;
    if (mpz_fits_slong_p(number->integer))
        return (double)mpz_get_si(number->integer);
    return rounded_quotient(st, number->integer, object_bool(st, true)->integer);
}

Object *number_truncate(Stager *st, Object *number)
{
    if (number->kind != OBJ_FLOAT)
        return object_big_int(st, number->integer);
    if (!isfinite(number->real))
        fault(st, FAULT_VALUE, "cannot convert NaN or infinity to an integer", NO_VALUES);
    mpz_t whole;
    mpz_init_set_d(whole, number->real);
    return finish_int(st, whole);
}

bool number_truth(const Object *number)
{
    return number->kind == OBJ_FLOAT ? number->real != 0 : mpz_sgn(number->integer) != 0;
}

bool number_fits(const Object *number, DType dtype)
{
    return mpz_cmp_si(number->integer, op_identity(OP_MAX, dtype).i) >= 0 &&
           mpz_cmp_ui(number->integer, op_identity(OP_MIN, dtype).u) <= 0;
}

Scalar number_as_scalar(Stager *st, const Object *number, DType dtype)
{
    if (dtype == DT_BOOL)
        return (Scalar){.i = number_truth(number)};
    if (number->kind == OBJ_FLOAT || dtype_is_float(dtype))
        return scalar_convert((Scalar){.f = number_as_float(st, number)}, DT_F64, dtype);
    if (!number_fits(number, dtype))
        fault(st, FAULT_OVERFLOW,
              string_printf(st->cx, "Python integer %.60s is out of bounds for %s",
                            number_string(st, number), dtype_name(dtype)),
              NO_VALUES);
    if (dtype == DT_U64)
        return (Scalar){.u = mpz_get_ui(number->integer)};
    return (Scalar){.i = mpz_get_si(number->integer)};
}

const char *number_string(Stager *st, const Object *number)
{
    if (number->kind == OBJ_BOOL)
        return number_truth(number) ? "True" : "False";
    if (number->kind == OBJ_FLOAT)
        return scalar_string(st->cx, DT_F64, (Scalar){.f = number->real});
    spend(st, (int64_t)mpz_size(number->integer) * 16);
    char *digits = context_alloc(st->cx, mpz_sizeinbase(number->integer, 10) + 2);
    return mpz_get_str(digits, 10, number->integer);
}

/* ---- Operators ---- */

bool order_satisfies(AstOperator op, int order)
{
    switch ((int)op) {
    case AST_OP_EQUAL: return order == 0;
    case AST_OP_NOT_EQUAL: return order != 0;
    case AST_OP_LESS: return order < 0;
    case AST_OP_LESS_EQUAL: return order <= 0;
    case AST_OP_GREATER: return order > 0;
    default: return order >= 0;
    }
}

static bool compare(AstOperator op, const Object *a, const Object *b)
{
    bool a_real = a->kind == OBJ_FLOAT, b_real = b->kind == OBJ_FLOAT;
    if ((a_real && isnan(a->real)) || (b_real && isnan(b->real)))
        return op == AST_OP_NOT_EQUAL;
    if (a_real && b_real)
        return order_satisfies(op, (a->real > b->real) - (a->real < b->real));
    if (a_real)
        return order_satisfies(op, -mpz_cmp_d(b->integer, a->real));
    return order_satisfies(op, b_real ? mpz_cmp_d(a->integer, b->real)
                                      : mpz_cmp(a->integer, b->integer));
}

static double float_power(Stager *st, double a, double b)
{
    if (a == 0 && b < 0 && isfinite(b))
        fault(st, FAULT_ZERO_DIVISION, "0 cannot be raised to a negative power", NO_VALUES);
    double result = pow(a, b);
    if (isnan(result) && isfinite(a) && isfinite(b))
        refuse(st, "unsupported", NULL,
               "this power is a complex number, and those are not supported");
    if (isinf(result) && isfinite(a) && isfinite(b))
        fault(st, FAULT_OVERFLOW, "the power is too large for a float", NO_VALUES);
    return result;
}

/* The remainder takes the divisor's sign, and the quotient is whatever whole number agrees. */
static double float_division(AstOperator op, double a, double b)
{
    double remainder = fmod(a, b), quotient = (a - remainder) / b;
    if (remainder != 0 && (remainder < 0) != (b < 0)) {
        remainder += b;
        quotient -= 1;
    }
    if (op == AST_OP_MODULO)
        return remainder != 0 ? remainder : copysign(0, b);
    return quotient != 0 ? floor(quotient) + (quotient - floor(quotient) > 0.5)
                         : copysign(0, a / b);
}

static double float_binary(Stager *st, AstOperator op, double a, double b)
{
    switch ((int)op) {
    case AST_OP_ADD: return a + b;
    case AST_OP_SUBTRACT: return a - b;
    case AST_OP_MULTIPLY: return a * b;
    case AST_OP_DIVIDE: return a / b;
    case AST_OP_POWER: return float_power(st, a, b);
    case AST_OP_FLOOR_DIVIDE:
    case AST_OP_MODULO: return float_division(op, a, b);
    default: refuse(st, "type", NULL, "`%s` does not apply to floats", ast_operator_spelling(op));
    }
}

/* A power or a shift, whose right operand is a count. */
static Object *int_scaled(Stager *st, AstOperator op, const Object *a, const Object *b)
{
    if (mpz_sgn(b->integer) < 0)
        fault(st, FAULT_VALUE, "negative shift count", NO_VALUES);
    /* Past the limit only the parity matters, to the powers of -1. */
    unsigned long count = mpz_cmp_ui(b->integer, 2UL * MOST_BITS) < 0
                              ? mpz_get_ui(b->integer)
                              : 2UL * MOST_BITS + mpz_odd_p(b->integer);
    if (op == AST_OP_POWER)
        limit_bits(st, (bit_count(a) - 1) * (double)count);
    if (op == AST_OP_SHIFT_LEFT && mpz_sgn(a->integer))
        limit_bits(st, bit_count(a) + (double)count);
    mpz_t result;
    mpz_init(result);
    if (op == AST_OP_POWER)
        mpz_pow_ui(result, a->integer, count);
    else if (op == AST_OP_SHIFT_LEFT)
        mpz_mul_2exp(result, a->integer, count);
    else
        mpz_fdiv_q_2exp(result, a->integer, count);
    return finish_int(st, result);
}

static Object *int_binary(Stager *st, AstOperator op, const Object *a, const Object *b)
{
    static void (*const functions[])(mpz_ptr, mpz_srcptr, mpz_srcptr) = {
        [AST_OP_ADD] = mpz_add,       [AST_OP_SUBTRACT] = mpz_sub,
        [AST_OP_MULTIPLY] = mpz_mul,  [AST_OP_FLOOR_DIVIDE] = mpz_fdiv_q,
        [AST_OP_MODULO] = mpz_fdiv_r, [AST_OP_BIT_AND] = mpz_and,
        [AST_OP_BIT_OR] = mpz_ior,    [AST_OP_BIT_XOR] = mpz_xor,
    };
    if (op == AST_OP_DIVIDE)
        return object_float(st, rounded_quotient(st, a->integer, b->integer));
    if (!functions[op])
        return int_scaled(st, op, a, b);
    if (op == AST_OP_MULTIPLY)
        limit_bits(st, bit_count(a) + bit_count(b));
    mpz_t temporary;
    mpz_init(temporary);
    functions[op](temporary, a->integer, b->integer);
    Object *result = finish_int(st, temporary);
    bool stays_bool = a->kind == OBJ_BOOL && b->kind == OBJ_BOOL && op >= AST_OP_BIT_AND;
    return stays_bool ? object_bool(st, number_truth(result)) : result;
}

Object *number_binary(Stager *st, AstOperator op, Object *a, Object *b)
{
    if (op >= AST_OP_EQUAL)
        return object_bool(st, compare(op, a, b));
    if (op >= AST_OP_DIVIDE && op <= AST_OP_MODULO && !number_truth(b))
        fault(st, FAULT_ZERO_DIVISION, "division by zero", NO_VALUES);
    if (a->kind == OBJ_FLOAT || b->kind == OBJ_FLOAT ||
        (op == AST_OP_POWER && mpz_sgn(b->integer) < 0))
        return object_float(st,
                            float_binary(st, op, number_as_float(st, a), number_as_float(st, b)));
    return int_binary(st, op, a, b);
}

Object *number_unary(Stager *st, AstOperator op, Object *a)
{
    if (a->kind != OBJ_FLOAT)
        return int_binary(st, op == AST_OP_POSITIVE ? AST_OP_ADD : AST_OP_SUBTRACT,
                          object_int(st, op == AST_OP_INVERT ? -1 : 0), a);
    if (op == AST_OP_INVERT)
        refuse(st, "type", NULL, "`~` does not apply to floats");
    return op == AST_OP_NEGATE ? object_float(st, -a->real) : a;
}
