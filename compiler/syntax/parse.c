/* Runs the scanner and the parser over a source that is known to be UTF-8 text of bounded size. */
#include "syntax/parse.h"

#include "parser.h"

#include "lexer.h"

#include <utf8proc.h>

int syntax_next_token(YYSTYPE *value, Span *span, Parser *p)
{
    int kind = TOKEN_DEDENT;
    if (p->pending_dedents > 0) {
        p->pending_dedents--;
        *span = p->current.span;
    } else {
        kind = yylex(value, span, p->scanner);
    }
    p->previous = p->current;
    p->current = (SyntaxToken){kind, *span};
    int before = p->previous.kind;
    if (before == TOKEN_NEWLINE || before == TOKEN_INDENT || before == TOKEN_DEDENT)
        p->line_first = p->current;
    return kind;
}

static void check_text(Parser *p)
{
    const Source *source = p->source;
    if (source->length > SYNTAX_MAX_BYTES)
        diag_fail(p->cx, "source-too-large", origin_new(p->cx, (Span){source, 0, 0}, NULL, NULL),
                  "pass large tables as arguments, or split the program into modules",
                  "this file is larger than the limit of %d MiB", SYNTAX_MAX_BYTES >> 20);
    for (int offset = 0, width; offset < source->length; offset += width) {
        utf8proc_int32_t code;
        const utf8proc_uint8_t *at = (const utf8proc_uint8_t *)source->text + offset;
        width = (int)utf8proc_iterate(at, source->length - offset, &code);
        if (width < 0 || code == 0)
            diag_fail(p->cx, "not-text",
                      origin_new(p->cx, (Span){source, offset, offset + 1}, NULL, NULL),
                      "a program is a text file; save it in UTF-8",
                      "this file is not UTF-8 text: it has the byte 0x%02X here", *at);
    }
}

static void run_parser(void *parser)
{
    yyparse(parser);
}

const AstModule *syntax_parse(Context *cx, const Source *source)
{
    Parser p = {cx, source, .current = {TOKEN_NEWLINE, {source, 0, 0}}};
    check_text(&p);

    /* Flex scans in place, and wants two terminators. */
    size_t bytes = (size_t)source->length + 2;
    char *buffer = memcpy(context_alloc(cx, bytes), source->text, bytes - 1);
    p.buffer = buffer;
    if (yylex_init_extra(&p, &p.scanner) != 0)
        BUG("cannot make a scanner");
    yy_scan_buffer(buffer, bytes, p.scanner);
    Diagnostic *error = diag_try(cx, run_parser, &p);
    yylex_destroy(p.scanner);
    if (error)
        diag_raise(cx, error);

    syntax_resolve(&p, p.module);
    return p.module;
}
