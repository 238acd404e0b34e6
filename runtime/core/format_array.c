/* Arrays as NumPy prints them with its default options.
 *
 * All elements share one notation and width, found by going over those that will be shown. */
#include "core/decimal.h"
#include "core/format.h"

#include <math.h>
#include <string.h>

enum {
    LINE_WIDTH = 75,
    ABRIDGED_ABOVE = 1000, /* elements */
    EDGE_ITEMS = 3,        /* shown at each end of an abridged axis */
    PRECISION = 8,         /* the most digits after the point */
};

typedef struct {
    FILE *out;
    const dsl_array *array;
    int margin;
    bool is_abridged;
    double least, greatest; /* of the magnitudes that are finite and not zero */
    bool is_scientific;
    int whole, fraction, exponent; /* the widths of the parts of a finite float */
    int width;                     /* of a whole element */
} Printer;

static bool skips_after(const Printer *p, int axis, int64_t index)
{
    return p->is_abridged && index == EDGE_ITEMS - 1 && p->array->shape[axis] > 2L * EDGE_ITEMS;
}

static int64_t next_shown(const Printer *p, int axis, int64_t index)
{
    return skips_after(p, axis, index) ? p->array->shape[axis] - EDGE_ITEMS : index + 1;
}

/* Visits the shown elements of the subarray at `position` among those that start at `axis`. */
static void visit(Printer *p, int axis, int64_t position, void (*see)(Printer *, dsl_number))
{
    if (axis == p->array->rank) {
        see(p, dsl_element(p->array, position));
        return;
    }
    int64_t length = p->array->shape[axis];
    for (int64_t i = 0; i < length; i = next_shown(p, axis, i))
        visit(p, axis + 1, position * length + i, see);
}

static void see_magnitude(Printer *p, dsl_number number)
{
    double magnitude = fabs((double)number);
    if (magnitude == 0 || !isfinite(magnitude))
        return;
    p->least = magnitude < p->least ? magnitude : p->least;
    p->greatest = magnitude > p->greatest ? magnitude : p->greatest;
}

static bool needs_exponents(const Printer *p)
{
    if (p->array->dtype == DSL_F32)
        return p->greatest >= 1e6 || p->least < 1e-4F || (float)(p->greatest / p->least) > 1000;
    return p->greatest >= 1e8 || p->least < 1e-4 || p->greatest / p->least > 1000;
}

/* Writes a finite float up to its exponent, as in "-1.25", and returns the exponent. */
static int write_mantissa(const Printer *p, double value, char *text)
{
    dsl_decimal decimal = dsl_decimal_shortest(value, p->array->dtype);
    int allowed = 1 + PRECISION + (p->is_scientific ? 0 : decimal.exponent);
    if (decimal.count > allowed)
        decimal = dsl_decimal_rounded(value, allowed);
    else if (p->is_scientific && decimal.count <= p->fraction)
        decimal = dsl_decimal_rounded(value, p->fraction + 1); /* its own digits, not zeros */
    int exponent = decimal.exponent;
    if (p->is_scientific)
        decimal.exponent = 0;
    if (signbit(value))
        *text++ = '-';
    dsl_decimal_positional(&decimal, text);
    return exponent;
}

static void widen(int *width, size_t needed)
{
    *width = (int)needed > *width ? (int)needed : *width;
}

static bool is_finite_float(const Printer *p, dsl_number number)
{
    return dsl_is_float(p->array->dtype) && isfinite(number);
}

static void see_width(Printer *p, dsl_number number)
{
    char text[DSL_NUMBER_TEXT];
    if (!is_finite_float(p, number)) {
        widen(&p->width, dsl_number_text(number, p->array->dtype, text));
        return;
    }
    int exponent = write_mantissa(p, (double)number, text);
    size_t whole = strcspn(text, ".");
    widen(&p->whole, whole);
    widen(&p->fraction, strlen(text) - whole - 1);
    if (p->is_scientific)
        widen(&p->exponent, (size_t)sprintf(text, "e%+03d", exponent));
    widen(&p->width, (size_t)p->whole + 1 + (size_t)p->fraction + (size_t)p->exponent);
}

/* Writes an element, right-aligned, but for the spaces after it, whose number it returns. */
static int write_element(const Printer *p, dsl_number number)
{
    char text[DSL_NUMBER_TEXT];
    int missing = 0;
    if (is_finite_float(p, number)) {
        int exponent = write_mantissa(p, (double)number, text);
        missing = p->fraction - (int)strlen(strchr(text, '.') + 1);
        if (p->is_scientific) {
            sprintf(text + strlen(text), "%.*se%+0*d", missing, "00000000", p->exponent - 1,
                    exponent);
            missing = 0;
        }
    } else {
        dsl_number_text(number, p->array->dtype, text);
    }
    fprintf(p->out, "%*s", p->width - missing, text);
    return missing;
}

/* Starts a word of a row, on a new line if it would not leave room for the closing brackets. */
static void start_word(const Printer *p, int *column, int owed_spaces, int width)
{
    int indent = p->array->rank;
    if (*column + 1 + width > LINE_WIDTH - indent) {
        fprintf(p->out, "\n%*s", p->margin + indent, "");
        *column = indent + width;
    } else {
        fprintf(p->out, "%*s", owed_spaces + 1, "");
        *column += 1 + width;
    }
}

static void write_row(const Printer *p, int64_t position)
{
    int axis = p->array->rank - 1, column = p->array->rank + p->width, owed_spaces = 0;
    int64_t length = p->array->shape[axis];
    for (int64_t i = 0; i < length; i = next_shown(p, axis, i)) {
        if (i > 0)
            start_word(p, &column, owed_spaces, p->width);
        owed_spaces = write_element(p, dsl_element(p->array, position * length + i));
        if (skips_after(p, axis, i)) {
            start_word(p, &column, owed_spaces, 3);
            fputs("...", p->out);
            owed_spaces = 0;
        }
    }
    fprintf(p->out, "%*s", owed_spaces, "");
}

static void separate_subarrays(const Printer *p, int axis)
{
    for (int i = axis + 1; i < p->array->rank; i++)
        fputc('\n', p->out);
    fprintf(p->out, "%*s", p->margin + axis + 1, "");
}

static void write_subarray(const Printer *p, int axis, int64_t position)
{
    fputc('[', p->out);
    if (axis == p->array->rank - 1) {
        write_row(p, position);
    } else {
        int64_t length = p->array->shape[axis];
        for (int64_t i = 0; i < length; i = next_shown(p, axis, i)) {
            if (i > 0)
                separate_subarrays(p, axis);
            write_subarray(p, axis + 1, position * length + i);
            if (skips_after(p, axis, i)) {
                separate_subarrays(p, axis);
                fputs("...", p->out);
            }
        }
    }
    fputc(']', p->out);
}

void dsl_write_array(FILE *out, const dsl_array *array, int margin)
{
    int64_t count = dsl_element_count(array);
    if (count == 0) {
        fputs("[]", out);
        return;
    }
    Printer p = {out, array, margin, .is_abridged = count > ABRIDGED_ABOVE, .least = INFINITY};
    if (array->dtype == DSL_BOOL)
        p.width = sizeof "False" - 1;
    if (dsl_is_float(array->dtype)) {
        visit(&p, 0, 0, see_magnitude);
        p.is_scientific = needs_exponents(&p);
    }
    visit(&p, 0, 0, see_width);
    write_subarray(&p, 0, 0);
}
