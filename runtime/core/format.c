/* Python's str.format and its format specifications, for numbers.
 *
 * The compiler passes on whatever the user wrote, so a malformed field must be harmless here. */
#include "core/format.h"
#include "core/decimal.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_WIDTH = 1000, /* and precision */
    MAX_DIGITS = MAX_WIDTH + 400,
};

/* [[fill]align][sign][z][#][0][width][grouping][.precision][type] */
typedef struct {
    const char *fill; /* one character, in UTF-8 */
    int fill_bytes;
    char align, sign, grouping, type;
    bool drops_negative_zero, is_alternate;
    int width, precision; /* the precision is -1 if there is none */
} Spec;

/* Takes the next character if it is one of `choices`. */
static char accept(const char **text, const char *choices)
{
    if (!**text || !strchr(choices, **text))
        return '\0';
    return *(*text)++;
}

static int accept_number(const char **text)
{
    int number = 0;
    for (; isdigit((unsigned char)**text); ++*text)
        number = number < MAX_WIDTH ? number * 10 + (**text - '0') : number;
    return number < MAX_WIDTH ? number : MAX_WIDTH;
}

static Spec parse_spec(const char *text)
{
    Spec spec = {.fill = " ", .fill_bytes = 1, .precision = -1};
    const char *second = text + 1;
    while ((*second & 0xc0) == 0x80)
        second++;
    bool has_fill = *second && strchr("<>^=", *second);
    if (has_fill) {
        spec.fill = text;
        spec.fill_bytes = (int)(second - text);
        text = second;
    }
    spec.align = accept(&text, "<>^=");
    spec.sign = accept(&text, "+- ");
    spec.drops_negative_zero = accept(&text, "z");
    spec.is_alternate = accept(&text, "#");
    if (!has_fill && accept(&text, "0")) {
        spec.fill = "0";
        spec.align = (char)(spec.align ? spec.align : '=');
    }
    spec.width = accept_number(&text);
    spec.grouping = accept(&text, ",_");
    if (accept(&text, "."))
        spec.precision = accept_number(&text);
    spec.type = accept(&text, "bdeEfFgGnoxX%");
    return spec;
}

static int radix_of(char type)
{
    return type == 'b' ? 2 : type == 'o' ? 8 : type == 'x' || type == 'X' ? 16 : 10;
}

static void write_integer_digits(uint64_t magnitude, const Spec *spec, char *digits)
{
    const char *alphabet = spec->type == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
    uint64_t radix = (uint64_t)radix_of(spec->type);
    int count = 1;
    for (uint64_t rest = magnitude / radix; rest; rest /= radix)
        count++;
    for (digits[count] = '\0'; count--; magnitude /= radix)
        digits[count] = alphabet[magnitude % radix];
}

/* With a precision and no type: as 'g', but that a positional number keeps a digit after its
 * point, and so gives way to an exponent one place sooner. */
static void write_general_digits(double magnitude, const Spec *spec, char *digits)
{
    int precision = spec->precision ? spec->precision : 1;
    snprintf(digits, MAX_DIGITS, spec->is_alternate ? "%#.*g" : "%.*g", precision, magnitude);
    size_t whole = strspn(digits, "0123456789");
    if (whole == 0 || (digits[whole] && strcmp(digits + whole, ".") != 0))
        return;
    if ((int)whole < precision) {
        memcpy(digits + whole, ".0", sizeof ".0");
        return;
    }
    size_t kept = whole;
    while (kept > 1 && digits[kept - 1] == '0' && !spec->is_alternate)
        kept--;
    memmove(digits + 2, digits + 1, kept - 1);
    digits[1] = '.';
    sprintf(digits + kept + (kept > 1 || spec->is_alternate), "e%+03d", (int)whole - 1);
}

static void write_float_digits(double magnitude, const Spec *spec, char *digits)
{
    if (!spec->type) {
        if (spec->precision < 0)
            dsl_number_text(magnitude, DSL_F64, digits);
        else
            write_general_digits(magnitude, spec, digits);
        return;
    }
    bool is_percent = spec->type == '%';
    int conversion = is_percent ? 'f' : strchr("eEfFgG", spec->type) ? spec->type : 'g';
    char format[16];
    sprintf(format, "%%%s.*%c%s", spec->is_alternate ? "#" : "", conversion,
            is_percent ? "%%" : "");
    snprintf(digits, MAX_DIGITS, format, spec->precision < 0 ? 6 : spec->precision,
             is_percent ? magnitude * 100 : magnitude);
}

static void write_fill(FILE *out, const Spec *spec, int count)
{
    for (int i = 0; i < count; i++)
        fwrite(spec->fill, 1, (size_t)spec->fill_bytes, out);
}

/* Writes the prefix and the digits, grouped and padded. */
static void write_aligned(FILE *out, const Spec *spec, const char *prefix, const char *digits)
{
    bool is_decimal = radix_of(spec->type) == 10;
    int whole = (int)(is_decimal ? strspn(digits, "0123456789") : strlen(digits));
    int group = spec->grouping && whole ? (is_decimal ? 3 : 4) : MAX_DIGITS;
    int room = spec->width - (int)(strlen(prefix) + strlen(digits + whole));
    int places = whole; /* zeros that pad a number are grouped with it */
    while (whole && spec->align == '=' && *spec->fill == '0' &&
           places + (places - 1) / group < room)
        places++;
    int padding = room - places - (places - 1) / group;
    int after = spec->align == '<' ? padding : spec->align == '^' ? padding - padding / 2 : 0;

    write_fill(out, spec, spec->align == '=' ? 0 : padding - after);
    fputs(prefix, out);
    write_fill(out, spec, spec->align == '=' ? padding : 0);
    for (int left = places; left > 0; left--) {
        fputc(left > whole ? '0' : digits[whole - left], out);
        if (left > 1 && (left - 1) % group == 0)
            fputc(spec->grouping, out);
    }
    fputs(digits + whole, out);
    write_fill(out, spec, after);
}

static void write_number(FILE *out, dsl_number number, dsl_dtype dtype, const Spec *spec)
{
    char digits[MAX_DIGITS], prefix[4] = "", *end = prefix;
    bool is_negative = signbit(number) && !isnan(number);
    bool is_integer = !dsl_is_float(dtype) && (!spec->type || strchr("bdnoxX", spec->type));
    if (is_integer)
        write_integer_digits((uint64_t)fabsl(number), spec, digits);
    else
        write_float_digits(fabs((double)number), spec, digits);
    if (spec->drops_negative_zero && strspn(digits, "0.") == strcspn(digits, "eE%"))
        is_negative = false;
    if (is_negative || spec->sign == '+' || spec->sign == ' ')
        *end++ = (char)(is_negative ? '-' : spec->sign);
    if (is_integer && spec->is_alternate && radix_of(spec->type) != 10) {
        *end++ = '0';
        *end = spec->type;
    }
    write_aligned(out, spec, prefix, digits);
}

/* `field` is what follows the opening brace: [!conversion][:spec]} */
static void write_field(FILE *out, const char *field, const dsl_array *value)
{
    if (value->rank > 0) {
        dsl_write_array(out, value, 0);
        return;
    }
    const char *colon = field + strcspn(field, ":}");
    bool has_spec = *colon == ':' && colon[1] && colon[1] != '}';
    Spec spec = parse_spec(has_spec ? colon + 1 : "<");
    dsl_number number = dsl_element(value, 0);
    if (has_spec && *field != '!') {
        write_number(out, number, value->dtype, &spec);
        return;
    }
    char text[DSL_NUMBER_TEXT];
    dsl_number_text(number, value->dtype, text);
    if (spec.precision >= 0 && spec.precision < DSL_NUMBER_TEXT)
        text[spec.precision] = '\0';
    if (!spec.align || spec.align == '=')
        spec.align = '<';
    write_aligned(out, &spec, "", text);
}

char *dsl_format(const char *format, const dsl_array *arguments)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    /* The host may have chosen a locale with a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), host = uselocale(plain);
    for (const char *c = format; *c; c++) {
        if (*c == '{' && c[1] != '{' && strchr(c, '}')) {
            write_field(out, c + 1, arguments++);
            c = strchr(c, '}');
        } else {
            fputc(*c, out);
            c += (*c == '{' || *c == '}') && c[1] == *c;
        }
    }
    uselocale(host);
    if (plain)
        freelocale(plain);
    fclose(out);
    return text;
}
