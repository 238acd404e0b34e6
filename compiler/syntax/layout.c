/* The scanner's two stacks: indented blocks, and open brackets, f-strings and fields. Line ends and
 * indentation mean something only while the second is empty. */
#include "syntax/parse.h"

#include <string.h>

enum { TAB_STOP = 8 };

static Indentation measure(Span blanks)
{
    Indentation depth = {0};
    for (int i = blanks.begin; i < blanks.end; i++) {
        char blank = blanks.source->text[i];
        depth.columns += blank == '\t' ? TAB_STOP - depth.columns % TAB_STOP : 1;
        depth.characters++;
        if (blank == '\f')
            depth = (Indentation){0};
    }
    return depth;
}

static Indentation innermost_block(const Parser *p)
{
    return p->blocks.count ? vec_last(p->blocks) : (Indentation){0};
}

bool layout_indent(Parser *p, Span blanks)
{
    Indentation line = measure(blanks);
    bool opens = line.columns > innermost_block(p).columns;
    for (; line.columns < innermost_block(p).columns; p->blocks.count--)
        p->pending_dedents++;

    Indentation block = innermost_block(p);
    Span first = {p->source, blanks.end, blanks.end + 1};
    if (!opens && line.columns != block.columns)
        syntax_fail(p, first, "line it up with the block that it belongs to",
                    "this line's indentation matches no enclosing block");
    if (opens ? line.characters <= block.characters : line.characters != block.characters)
        syntax_fail(p, first, "indent with spaces only",
                    "the meaning of this indentation depends on the width of a tab");
    if (opens) {
        if (p->blocks.count == SYNTAX_MAX_NESTING)
            syntax_too_deep(p, first, "blocks", SYNTAX_MAX_NESTING);
        vec_push(p->cx, &p->blocks, line);
    }
    return opens;
}

void layout_open(Parser *p, OpeningKind kind, Span span)
{
    if (p->openings.count == SYNTAX_MAX_NESTING)
        syntax_too_deep(p, span, "brackets", SYNTAX_MAX_NESTING);
    Opening opening = kind == OPEN_FIELD ? vec_last(p->openings) : (Opening){0};
    opening.kind = kind;
    opening.span = span;
    if (kind == OPEN_FSTRING) {
        const char *start = span_text(p->cx, span);
        opening.closer = strpbrk(start, "'\"");
        opening.is_raw = strpbrk(start, "rR");
    } else if (kind == OPEN_BRACKET) {
        char bracket = p->source->text[span.begin];
        opening.closer = bracket == '(' ? ")" : bracket == '[' ? "]" : "}";
    }
    vec_push(p->cx, &p->openings, opening);
}

void layout_close(Parser *p, Span closer)
{
    char found = p->source->text[closer.begin];
    if (p->openings.count == 0)
        syntax_fail(p, closer, NULL, "this `%c` closes nothing", found);
    Opening opening = vec_last(p->openings);
    bool is_field = opening.kind == OPEN_FIELD || opening.kind == OPEN_FORMAT;
    if (found != (is_field ? '}' : opening.closer[0])) {
        const char *message = string_printf(p->cx, "this `%c` does not match the open `%s`", found,
                                            span_text(p->cx, opening.span));
        Diagnostic *d = syntax_diagnostic(p, "syntax", closer, message);
        diag_note(p->cx, d, opening.span, "it was opened here");
        diag_raise(p->cx, d);
    }
    p->openings.count--;
}

bool layout_inside(const Parser *p, OpeningKind kind)
{
    return p->openings.count > 0 && vec_last(p->openings).kind == kind;
}

void layout_unclosed(Parser *p)
{
    Opening opening = vec_last(p->openings);
    const char *what = opening.kind == OPEN_FSTRING
                           ? "f-string"
                           : string_printf(p->cx, "`%s`", span_text(p->cx, opening.span));
    const char *message = string_printf(p->cx, "this %s is never closed", what);
    diag_raise(p->cx, syntax_diagnostic(p, "unclosed", opening.span, message));
}
