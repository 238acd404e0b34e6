/* Syntax errors in the user's terms. The grammar knows only that a token cannot come next; this
 * file looks at the tokens around it to tell what was meant. */
#include "syntax/parse.h"

#include "parser.h"

#include <ctype.h>

Diagnostic *syntax_diagnostic(Parser *p, const char *kind, Span span, const char *message)
{
    return diag_new(p->cx, kind, origin_new(p->cx, span, NULL, NULL), "%s", message);
}

void syntax_fail(Parser *p, Span span, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = string_vprintf(p->cx, format, arguments);
    va_end(arguments);
    diag_fail(p->cx, "syntax", origin_new(p->cx, span, NULL, NULL), hint, "%s", message);
}

void syntax_refuse(Parser *p, Span span, const char *constructs, const char *hint)
{
    diag_fail(p->cx, "unsupported-syntax", origin_new(p->cx, span, NULL, NULL), hint,
              "%s are not supported", constructs);
}

void syntax_too_deep(Parser *p, Span span, const char *what, int limit)
{
    diag_fail(p->cx, "too-deep", origin_new(p->cx, span, NULL, NULL),
              "split this into several statements or functions, or use a loop",
              "%s are nested more than %d deep here", what, limit);
}

static bool spelt(const Parser *p, SyntaxToken token, const char *text)
{
    return string_equal(span_text(p->cx, token.span), text);
}

/* Words and operators that belong only to Python that is outside the language. */
static void refuse_foreign_token(Parser *p, SyntaxToken token)
{
    static const char check_first[] = "test for the condition with `if` before it can fail";
    static const char return_it[] = "return the new value, or update an array in place";
    static const char call_directly[] = "define and call an ordinary function";
    static const struct {
        const char *spelling, *constructs, *hint;
    } refusals[] = {
        {"class", "`class` definitions", "keep the fields in a dict or tuple, and use functions"},
        {"try", "`try` statements", check_first},
        {"except", "`except` clauses", check_first},
        {"finally", "`finally` clauses", check_first},
        {"with", "`with` statements", "remove it and unindent its body; arithmetic never warns"},
        {"yield", "generator functions (`yield`)", "append the values to a list and return it"},
        {"global", "`global` declarations", return_it},
        {"nonlocal", "`nonlocal` declarations", return_it},
        {"del", "`del` statements", "remove it; memory is reused after a value's last use"},
        {"async", "`async` functions and statements", call_directly},
        {"await", "`await` expressions", call_directly},
        {":=", "assignment expressions (`:=`)", "assign in a statement of its own"},
    };
    for (int i = 0; i < COUNT_OF(refusals); i++)
        if (spelt(p, token, refusals[i].spelling))
            syntax_refuse(p, token.span, refusals[i].constructs, refusals[i].hint);
}

static void skip_line(void *parser)
{
    Parser *p = parser;
    YYSTYPE value;
    Span span;
    while (p->current.kind != TOKEN_NEWLINE && p->current.kind != TOKEN_END)
        syntax_next_token(&value, &span, p);
}

/* Reads the rest of the logical line, and reports what only that reveals. */
static void look_ahead(Parser *p)
{
    SyntaxToken first = p->line_first, stop = p->current;
    Diagnostic *later = diag_try(p->cx, skip_line, p);
    if (later && string_equal(later->kind, "unclosed") &&
        later->origin->span.begin < stop.span.begin)
        diag_raise(p->cx, later);
    if (!later && spelt(p, first, "match") && p->previous.kind == ':')
        syntax_refuse(p, first.span, "`match` statements", "use `if` and `elif`");
}

static bool is_keyword(const Parser *p, SyntaxToken token)
{
    return token.kind != TOKEN_NAME && token.kind != TOKEN_STRING &&
           token.kind != TOKEN_FSTRING_START && token.kind != TOKEN_FSTRING_TEXT &&
           token.span.end > token.span.begin &&
           isalpha((unsigned char)p->source->text[token.span.begin]);
}

static bool starts_operand(int kind)
{
    return kind == TOKEN_NAME || kind == TOKEN_NUMBER || kind == TOKEN_STRING ||
           kind == TOKEN_FSTRING_START;
}

static const char *describe(const Parser *p, SyntaxToken token)
{
    switch (token.kind) {
    case TOKEN_END: return "the end of the file";
    case TOKEN_NEWLINE: return "the end of the line";
    case TOKEN_DEDENT: return "the end of the block";
    case TOKEN_STRING:
    case TOKEN_FSTRING_START: return "a string";
    case TOKEN_NUMBER: return "a number";
    default: return string_printf(p->cx, "`%s`", span_text(p->cx, token.span));
    }
}

/* Where the parser stopped. */
typedef struct {
    SyntaxToken first, previous, current;
    bool in_brackets;
    Expected expected;
} Stop;

/* A remedy for a habit from another language, or a common slip. */
static const char *guess_remedy(const Parser *p, const Stop *stop)
{
    SyntaxToken previous = stop->previous, current = stop->current;
    bool touching = previous.span.end == current.span.begin;
    bool assigns = current.kind == '=' || current.kind == TOKEN_AUGMENT;
    if (touching && current.kind == previous.kind && (current.kind == '&' || current.kind == '|'))
        return "write `and` and `or` between conditions, and `&` and `|` between arrays";
    if (current.kind == '!')
        return "write `not` before a condition, and `~` before an array";
    if (current.kind == TOKEN_FLOOR_DIVIDE && stop->expected.expression)
        return "a comment starts with `#`";
    if (previous.kind == TOKEN_ELSE && current.kind == TOKEN_IF)
        return "write `elif`";
    if (current.kind == TOKEN_ELSE || current.kind == TOKEN_ELIF)
        return current.span.begin == stop->first.span.begin ? "line it up with its `if`" : NULL;
    if (spelt(p, previous, "print") && starts_operand(current.kind))
        return "call it: `print(...)`";
    if (previous.kind == TOKEN_NUMBER && current.kind == TOKEN_NAME && touching)
        return "write `*` to multiply";
    if (stop->in_brackets &&
        (current.kind == TOKEN_FOR || (current.kind == ',' && stop->expected.keyword_for)))
        return "put the generator expression in parentheses of its own";
    if (is_keyword(p, previous) && assigns)
        return string_printf(p->cx, "%s is a keyword; choose another name", describe(p, previous));
    if (is_keyword(p, current) && stop->expected.name && !stop->expected.expression)
        return string_printf(p->cx, "%s is a keyword; choose another name", describe(p, current));
    if (current.kind == '=' && !stop->expected.expression)
        return "to compare two values, write `==`";
    if (stop->in_brackets && stop->expected.comma && starts_operand(current.kind))
        return "is a comma missing?";
    if (current.kind == TOKEN_NEWLINE && stop->expected.expression && previous.kind != '=')
        return "to continue an expression on the next line, put it in parentheses";
    return NULL;
}

static const char *describe_expected(const Stop *stop)
{
    Expected expected = stop->expected;
    if (expected.keyword_else && !expected.expression)
        return "`else`";
    if (expected.colon && !expected.line_end && !stop->in_brackets && !expected.expression)
        return "`:`";
    if (expected.expression)
        return stop->first.span.begin == stop->current.span.begin ? "a statement" : "an expression";
    if (expected.name)
        return "a name";
    if (expected.definition)
        return "`def` after a decorator";
    if (stop->first.kind == TOKEN_DEF && stop->previous.kind == TOKEN_NAME && !stop->in_brackets)
        return "`(`";
    if (expected.keyword_import)
        return "`import`";
    if (expected.keyword_in && stop->first.kind == TOKEN_FOR && !stop->in_brackets)
        return "`in`";
    return NULL;
}

void syntax_unexpected(Parser *p, Expected expected)
{
    Stop stop = {p->line_first, p->previous, p->current, p->openings.count > 0, expected};
    Span span = stop.current.span;
    if (expected.block)
        syntax_fail(p, span, "indent the body; if there is nothing to do, write `pass`",
                    "expected an indented block");
    if (stop.current.kind == TOKEN_INDENT)
        syntax_fail(p, span, "line it up with the statement before it",
                    "this line is indented, but no block starts here");
    if (stop.current.kind == TOKEN_FOREIGN)
        refuse_foreign_token(p, stop.current);
    if (spelt(p, stop.first, "type") && stop.previous.span.begin == stop.first.span.begin &&
        stop.current.kind == TOKEN_NAME)
        syntax_refuse(p, stop.first.span, "`type` statements", "assign the type: `T = f32 | f64`");
    look_ahead(p);

    const char *wanted = describe_expected(&stop), *found = describe(p, stop.current);
    const char *hint = guess_remedy(p, &stop);
    if (wanted)
        syntax_fail(p, span, hint, "expected %s, but found %s", wanted, found);
    syntax_fail(p, span, hint, "%s cannot follow %s here", found, describe(p, stop.previous));
}
