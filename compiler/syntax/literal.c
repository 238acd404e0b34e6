/* The values of names, numbers and strings. The scanner has matched each token's outline, and the
 * text is valid UTF-8. */
#include "syntax/parse.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

/* Returns the width of the character at `text`. */
static int decode(const char *text, utf8proc_int32_t *code)
{
    return (int)utf8proc_iterate((const utf8proc_uint8_t *)text, -1, code);
}

/* What to type in place of a character that arrives with text pasted from a page. */
static const char *plain_spelling(utf8proc_int32_t code)
{
    switch (code) {
    case u'\u00a0': return "an ordinary space";
    case u'²': return "`** 2`";
    case u'³': return "`** 3`";
    case u'×':
    case u'⋅': return "`*`";
    case u'÷': return "`/`";
    case u'–':
    case u'−': return "`-`";
    case u'≠': return "`!=`";
    case u'≤': return "`<=`";
    case u'≥': return "`>=`";
    case u'‘':
    case u'’':
    case u'“':
    case u'”': return "straight quotes";
    case '?': return "`a if condition else b` to choose a value";
    default: return NULL;
    }
}

void literal_stray_character(Parser *p, int offset)
{
    utf8proc_int32_t code;
    Span span = {p->source, offset, offset + decode(p->source->text + offset, &code)};
    const char *spelling = plain_spelling(code);
    const char *hint = spelling ? string_printf(p->cx, "write %s", spelling) : NULL;
    /* The categories from spaces onward are invisible. */
    if (utf8proc_category(code) >= UTF8PROC_CATEGORY_ZS || utf8proc_charwidth(code) == 0)
        syntax_fail(p, span, hint, "the character U+%04X cannot be used here", code);
    syntax_fail(p, span, hint, "the character `%s` (U+%04X) cannot be used here",
                span_text(p->cx, span), code);
}

/* Unicode's ID_Start and ID_Continue: some categories, and a few characters kept for stability. */
static bool is_name_character(utf8proc_int32_t code, bool is_first)
{
    if (code == '_' || code == 0x1885 || code == 0x1886 || code == 0x2118 || code == 0x212e)
        return true;
    switch (utf8proc_category(code)) {
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LL:
    case UTF8PROC_CATEGORY_LT:
    case UTF8PROC_CATEGORY_LO:
    case UTF8PROC_CATEGORY_NL: return true;
    case UTF8PROC_CATEGORY_LM: return code != 0x2e2f;
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_MC:
    case UTF8PROC_CATEGORY_ND:
    case UTF8PROC_CATEGORY_PC: return !is_first;
    default:
        return !is_first && (code == 0xb7 || code == 0x387 || code == 0x19da ||
                             (code >= 0x1369 && code <= 0x1371));
    }
}

/* The offset of the first character that cannot be where it is in a name, or -1. */
static int find_stray(const char *name)
{
    utf8proc_int32_t code;
    for (int offset = 0, width; name[offset]; offset += width) {
        width = decode(name + offset, &code);
        if (!is_name_character(code, offset == 0))
            return offset;
    }
    return -1;
}

const char *literal_name(Parser *p, Span span)
{
    const char *name = span_text(p->cx, span);
    int stray = find_stray(name);
    if (stray >= 0)
        literal_stray_character(p, span.begin + stray);

    char *folded = (char *)utf8proc_NFKC((const utf8proc_uint8_t *)name);
    ASSERT(folded);
    name = string_copy(p->cx, folded, strlen(folded));
    free(folded);
    if (find_stray(name) >= 0)
        syntax_fail(p, span, NULL, "`%s` is not a valid name", span_text(p->cx, span));
    return name;
}

static const char *without_underscores(Parser *p, Span span)
{
    char *digits = context_alloc(p->cx, (size_t)(span.end - span.begin) + 1), *end = digits;
    for (int i = span.begin; i < span.end; i++)
        if (p->source->text[i] != '_')
            *end++ = p->source->text[i];
    return digits;
}

AstExpr *literal_integer(Parser *p, Span span, int base)
{
    const char *digits = without_underscores(p, span) + (base == 10 ? 0 : strlen("0x"));
    if (base == 10 && digits[0] == '0' && digits[strspn(digits, "0")])
        syntax_fail(p, span, "drop the zeros, or start an octal number with `0o`",
                    "an integer cannot have leading zeros");
    return NEW_EXPR(p, AST_INTEGER, span, .integer = {digits, base});
}

AstExpr *literal_float(Parser *p, Span span)
{
    return NEW_EXPR(p, AST_FLOAT, span, .real = strtod(without_underscores(p, span), NULL));
}

static int line_end_width(const char *text)
{
    return text[0] == '\r' && text[1] == '\n' ? 2 : text[0] == '\r' || text[0] == '\n';
}

/* Appends the character of an octal or hexadecimal escape, and returns the offset after it. */
static int append_numbered(Parser *p, Text *out, int backslash, int end)
{
    const char *text = p->source->text;
    char letter = text[backslash + 1];
    bool is_octal = isdigit(letter);
    int most = is_octal ? 3 : letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
    Span digits = {p->source, backslash + (is_octal ? 1 : 2), backslash + (is_octal ? 1 : 2)};
    while (digits.end < end && digits.end - digits.begin < most &&
           (is_octal ? text[digits.end] >= '0' && text[digits.end] <= '7'
                     : isxdigit((unsigned char)text[digits.end])))
        digits.end++;

    Span escape = {p->source, backslash, digits.end};
    if (!is_octal && digits.end - digits.begin < most)
        syntax_fail(p, escape, "write `\\\\` for a backslash",
                    "`\\%c` must be followed by %d hexadecimal digits", letter, most);
    long code = strtol(span_text(p->cx, digits), NULL, is_octal ? 8 : 16);
    if (code == 0)
        syntax_refuse(p, escape, "null characters in strings", "remove it");
    if (code > INT32_MAX || !utf8proc_codepoint_valid((utf8proc_int32_t)code))
        syntax_fail(p, escape, NULL, "`%s` is not a Unicode character", span_text(p->cx, escape));
    utf8proc_uint8_t bytes[4];
    size_t width = (size_t)utf8proc_encode_char((utf8proc_int32_t)code, bytes);
    text_append(p->cx, out, (const char *)bytes, width);
    return digits.end;
}

/* Appends what an escape stands for, and returns the offset after it. */
static int append_escape(Parser *p, Text *out, int backslash, int end)
{
    static const char letters[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    const char *next = p->source->text + backslash + 1;
    if (line_end_width(next))
        return backslash + 1 + line_end_width(next);
    if (strchr("01234567xuU", *next))
        return append_numbered(p, out, backslash, end);
    if (*next == 'N')
        syntax_refuse(p, (Span){p->source, backslash, backslash + 2}, "`\\N{...}` escapes",
                      "write the character itself, or `\\u` and its number");
    const char *known = strchr(letters, *next);
    text_append(p->cx, out, known ? &meanings[known - letters] : "\\", 1);
    return backslash + (known ? 2 : 1);
}

const char *literal_text(Parser *p, Span span, bool is_raw)
{
    Text out = {0};
    for (int i = span.begin; i < span.end;) {
        const char *at = p->source->text + i;
        if (*at == '\\' && !is_raw && i + 1 < span.end) {
            i = append_escape(p, &out, i, span.end);
        } else {
            int line_end = line_end_width(at);
            text_append(p->cx, &out, line_end ? "\n" : at, 1);
            i += line_end ? line_end : 1;
        }
    }
    return text_string(&out);
}

const char *literal_string(Parser *p, Span span)
{
    const char *start = p->source->text + span.begin, *quote = strpbrk(start, "'\"");
    int prefix = (int)(quote - start);
    bool is_triple = span.end - span.begin - prefix >= 6 && quote[1] == quote[0];
    int quotes = is_triple ? 3 : 1;
    return literal_text(p, (Span){p->source, span.begin + prefix + quotes, span.end - quotes},
                        tolower(*start) == 'r');
}
