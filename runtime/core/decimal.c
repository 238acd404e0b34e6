/* Floats as decimal digits.
 *
 * The shortest digits of a float are those of the roundest number in the interval of reals that
 * round to it. For everyday magnitudes the ends of that interval, scaled to 17 digits, fit 128-bit
 * integers and the answer is computed exactly. For the rest, the C library tries each length. */
#include "core/decimal.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned __int128 Wide;

/* The number `digits` times ten to the `scale`. */
static dsl_decimal decimal_of(uint64_t digits, int scale)
{
    dsl_decimal decimal = {0};
    for (; digits && digits % 10 == 0; digits /= 10)
        scale++;
    char buffer[sizeof decimal.digits], *end = buffer + sizeof buffer, *start = end;
    do
        *--start = (char)('0' + digits % 10);
    while (digits /= 10);
    decimal.count = (int)(end - start);
    decimal.exponent = scale + decimal.count - 1;
    memcpy(decimal.digits, start, (size_t)decimal.count);
    return decimal;
}

/* Rounds a magnitude to `count` digits, as `*digits` times ten to the power that it returns. */
static int round_to_digits(double value, int count, uint64_t *digits)
{
    char text[DSL_NUMBER_TEXT], *c = text;
    snprintf(text, sizeof text, "%.*e", count - 1, value);
    for (*digits = 0; *c != 'e'; c++)
        if (*c >= '0' && *c <= '9')
            *digits = *digits * 10 + (uint64_t)(*c - '0');
    return (int)strtol(c + 1, NULL, 10) - (count - 1);
}

dsl_decimal dsl_decimal_rounded(double value, int count)
{
    uint64_t digits;
    int scale = round_to_digits(value, count, &digits);
    return decimal_of(digits, digits ? scale : 0);
}

static bool reads_back(uint64_t digits, int scale, double value, dsl_dtype dtype)
{
    char text[DSL_NUMBER_TEXT];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", digits, scale);
    return (dtype == DSL_F32 ? strtof(text, NULL) : strtod(text, NULL)) == value;
}

static dsl_decimal shortest_by_trial(double value, dsl_dtype dtype)
{
    bool is_subnormal = value < (dtype == DSL_F32 ? FLT_MIN : DBL_MIN);
    int always_kept = dtype == DSL_F32 ? FLT_DIG : DBL_DIG;
    for (int count = is_subnormal ? 1 : always_kept;; count++) {
        uint64_t digits;
        int scale = round_to_digits(value, count, &digits);
        if (count == DBL_DECIMAL_DIG || reads_back(digits, scale, value, dtype))
            return decimal_of(digits, scale);
        /* The interval of a power of two reaches twice as far above it as below. */
        if (reads_back(digits + 1, scale, value, dtype))
            return decimal_of(digits + 1, scale);
    }
}

static bool shortest_exactly(double value, dsl_dtype dtype, dsl_decimal *decimal)
{
    /* value = mantissa * 2 ** (power - precision), with the mantissa's top bit set. */
    int precision = dtype == DSL_F32 ? FLT_MANT_DIG : DBL_MANT_DIG, power;
    uint64_t mantissa = (uint64_t)ldexp(frexp(value, &power), precision);
    if (power < -43 || power > precision)
        return false;
    /* Times 10 ** tens the value has 17 to 19 digits. The unit is a quarter of its last bit. */
    int tens = 17 - (power * 1233 >> 12), shift = precision - power + 2 - tens;
    Wide unit = 1;
    for (int i = 0; i < tens; i++)
        unit *= 5;
    if (shift < 1) {
        unit <<= 1 - shift;
        shift = 1;
    }
    Wide exact = 4 * unit * mantissa, is_open = mantissa & 1;
    Wide below = mantissa & (mantissa - 1) ? 2 * unit : unit;
    /* The integers in (low, high] read back as the value. */
    uint64_t low = (uint64_t)((exact - below + is_open - 1) >> shift);
    uint64_t high = (uint64_t)((exact + 2 * unit - is_open) >> shift), step = 1;
    for (; low / 10 < high / 10; low /= 10, high /= 10, tens--)
        step *= 10;
    uint64_t digits = (uint64_t)(exact >> shift) / step;
    Wide rest = exact - ((Wide)(digits * step) << shift), half = (Wide)step << (shift - 1);
    digits += rest > half || (rest == half && digits & 1);
    *decimal = decimal_of(digits <= low ? low + 1 : digits > high ? high : digits, -tens);
    return true;
}

dsl_decimal dsl_decimal_shortest(double value, dsl_dtype dtype)
{
    dsl_decimal decimal = decimal_of(0, 0);
    if (value != 0 && !shortest_exactly(fabs(value), dtype, &decimal))
        decimal = shortest_by_trial(fabs(value), dtype);
    return decimal;
}

size_t dsl_decimal_positional(const dsl_decimal *decimal, char *text)
{
    char *end = text;
    int units = decimal->exponent; /* the index of the digit before the point */
    for (int i = units < 0 ? units : 0; i < decimal->count || i <= units; i++) {
        *end++ = (char)(i >= 0 && i < decimal->count ? decimal->digits[i] : '0');
        if (i == units)
            *end++ = '.';
    }
    *end = '\0';
    return (size_t)(end - text);
}

size_t dsl_number_text(dsl_number number, dsl_dtype dtype, char text[DSL_NUMBER_TEXT])
{
    if (dtype == DSL_BOOL)
        return (size_t)sprintf(text, number != 0 ? "True" : "False");
    if (dsl_is_signed(dtype))
        return (size_t)sprintf(text, "%" PRId64, (int64_t)number);
    if (!dsl_is_float(dtype))
        return (size_t)sprintf(text, "%" PRIu64, (uint64_t)number);
    double value = (double)number;
    if (!isfinite(value))
        return (size_t)sprintf(text, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
    char *end = text;
    if (signbit(value))
        *end++ = '-';
    dsl_decimal decimal = dsl_decimal_shortest(value, dtype);
    if (value != 0 && (fabs(value) < 1e-4 || fabs(value) >= (dtype == DSL_F32 ? 1e6 : 1e16))) {
        end += sprintf(end, "%c%s%se%+03d", decimal.digits[0], decimal.count > 1 ? "." : "",
                       decimal.digits + 1, decimal.exponent);
    } else {
        end += dsl_decimal_positional(&decimal, end);
        if (end[-1] == '.')
            end = stpcpy(end, "0");
    }
    return (size_t)(end - text);
}
