/* Conversion to a declared element type, from another or from text. It may round a float, and
 * must lose nothing else. */
#include "core/decimal.h"
#include "runner/arrays.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *runner_misfit(Session *session, dsl_dtype dtype)
{
    const char *name = dsl_dtype_name(dtype);
    if (dsl_is_float(dtype))
        return runner_string(session, "is too large for %s", name);
    if (dtype == DSL_BOOL)
        return "cannot be converted to bool, which is true, false, 1 or 0";
    int64_t least;
    uint64_t greatest;
    dsl_integer_range(dtype, &least, &greatest);
    return runner_string(session,
                         "cannot be converted to %s, which holds whole numbers from %jd to %ju",
                         name, (intmax_t)least, (uintmax_t)greatest);
}

static _Noreturn void refuse_element(Session *session, const dsl_array *array, int64_t position,
                                     dsl_dtype dtype)
{
    char value[DSL_NUMBER_TEXT], place[DSL_SHAPE_TEXT];
    dsl_number_text(dsl_element(array, position), array->dtype, value);
    int64_t index[MAX_ARRAY_RANK];
    for (int axis = array->rank; axis-- > 0; position /= array->shape[axis])
        index[axis] = position % array->shape[axis];
    runner_fail(session, STATUS_FAULT, "the value %s%s%s %s", value, array->rank ? " at " : "",
                array->rank ? dsl_shape_text(index, array->rank, place) : "",
                runner_misfit(session, dtype));
}

dsl_array runner_convert(Session *session, const dsl_array *array, dsl_dtype dtype)
{
    if (array->dtype == (int)dtype)
        return *array;
    dsl_array converted = runner_new_array(session, dtype, array->rank, array->shape);
    int64_t count = dsl_element_count(array), bytes = dsl_dtype_bytes(dtype);
    for (int64_t i = 0; i < count; i++)
        if (!dsl_store_number(dsl_element(array, i), dtype, (char *)converted.data + i * bytes))
            refuse_element(session, array, i, dtype);
    return converted;
}

/* A decimal numeral without its sign: `digits` times ten to the `scale`, if it is short. */
typedef struct {
    uint64_t digits;
    int64_t scale;
    bool is_short;
} Numeral;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *scan_digits(const char *text, Numeral *numeral)
{
    for (; is_digit(*text); text++) {
        numeral->is_short &= numeral->digits < UINT64_MAX / 10;
        numeral->digits = numeral->digits * 10 + (uint64_t)(*text - '0');
    }
    return text;
}

static bool scan_numeral(const char *text, Numeral *numeral)
{
    *numeral = (Numeral){.is_short = true};
    if (!is_digit(text[*text == '.']))
        return false;
    text = scan_digits(text, numeral);
    if (*text == '.') {
        const char *fraction = text + 1;
        text = scan_digits(fraction, numeral);
        numeral->scale = fraction - text;
    }
    if (*text != 'e' && *text != 'E')
        return !*text;
    bool is_negative = text[1] == '-';
    text += 1 + (is_negative || text[1] == '+');
    Numeral exponent = {.is_short = true};
    if (!is_digit(*text) || *scan_digits(text, &exponent))
        return false;
    numeral->is_short &= exponent.is_short && exponent.digits < INT32_MAX;
    if (numeral->is_short)
        numeral->scale += is_negative ? -(int64_t)exponent.digits : (int64_t)exponent.digits;
    return true;
}

/* Most numerals in tables have few digits. Those and the power of ten are then exact doubles, so
 * one operation rounds correctly, at a fraction of strtod's cost. */
static double numeral_magnitude(const Numeral *numeral, const char *text)
{
    static const double POWERS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (!numeral->is_short || numeral->digits >> 53 || llabs(numeral->scale) > 22)
        return strtod(text, NULL);
    double digits = (double)(int64_t)numeral->digits;
    return numeral->scale < 0 ? digits / POWERS[-numeral->scale] : digits * POWERS[numeral->scale];
}

static NumberStatus parse_word(const char *text, const char *unsigned_text, dsl_dtype dtype,
                               void *element)
{
    double value;
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
        value = tolower((unsigned char)*text) == 't';
    else if (strcasecmp(unsigned_text, "nan") == 0)
        value = NAN;
    else if (strcasecmp(unsigned_text, "inf") == 0 || strcasecmp(unsigned_text, "infinity") == 0)
        value = *text == '-' ? -INFINITY : INFINITY;
    else
        return NUMBER_MALFORMED;
    return dsl_store_number(value, dtype, element) ? NUMBER_OK : NUMBER_DOES_NOT_FIT;
}

NumberStatus runner_parse_number(const char *text, dsl_dtype dtype, void *element)
{
    bool is_negative = *text == '-', fits;
    const char *unsigned_text = text + (is_negative || *text == '+');
    Numeral numeral;
    if (!scan_numeral(unsigned_text, &numeral))
        return parse_word(text, unsigned_text, dtype, element);
    if (dsl_is_float(dtype)) {
        double magnitude = numeral_magnitude(&numeral, unsigned_text);
        fits = dsl_store_number(is_negative ? -magnitude : magnitude, dtype, element) &&
               !isinf(magnitude);
    } else {
        dsl_number magnitude =
            numeral.is_short && !numeral.scale ? numeral.digits : strtold(unsigned_text, NULL);
        fits = dsl_store_number(is_negative ? -magnitude : magnitude, dtype, element);
    }
    return fits ? NUMBER_OK : NUMBER_DOES_NOT_FIT;
}

bool runner_is_number(const char *text)
{
    double value;
    return runner_parse_number(text, DSL_F64, &value) != NUMBER_MALFORMED;
}
