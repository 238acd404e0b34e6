/* What the scanner, the parser and their helpers share. Private to syntax/ and grammar/.
 * Every helper raises a diagnostic on bad input, so no caller checks a result. */
#pragma once

#include "support/diagnostic.h"
#include "syntax/ast.h"

enum {
    SYNTAX_MAX_BYTES = 16 << 20,
    SYNTAX_MAX_NESTING = 200, /* of brackets, of blocks and of scopes, each */
};

typedef enum {
    OPEN_BRACKET,
    OPEN_FSTRING,
    OPEN_FIELD,  /* an f-string's `{`, while its expression is read */
    OPEN_FORMAT, /* the same after its `:` */
} OpeningKind;

/* Something that has been opened and not yet closed. */
typedef struct {
    OpeningKind kind;
    Span span;
    const char *closer; /* for a field, that of its f-string */
    bool is_raw;
} Opening;

/* An indentation measured both ways. Blocks must nest alike whatever a tab's width. */
typedef struct {
    int columns, characters;
} Indentation;

typedef struct {
    int kind; /* one of the grammar's token kinds */
    Span span;
} SyntaxToken;

typedef struct Parser {
    Context *cx;
    const Source *source;
    void *scanner;
    const char *buffer; /* the scanner's copy of the text */
    VEC(Opening) openings;
    VEC(Indentation) blocks;
    int pending_dedents;
    SyntaxToken current, previous, line_first; /* the last two read, and the logical line's first */
    AstModule *module;
} Parser;

/* parse.c */

union YYSTYPE;
/* Reads the next token and remembers it. */
int syntax_next_token(union YYSTYPE *value, Span *span, Parser *p);

/* errors.c */

Diagnostic *syntax_diagnostic(Parser *p, const char *kind, Span span, const char *message);
/* For text that is not Python. `hint` may be NULL. */
_Noreturn void syntax_fail(Parser *p, Span span, const char *hint, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* For Python that is outside the language: "CONSTRUCTS are not supported". */
_Noreturn void syntax_refuse(Parser *p, Span span, const char *constructs, const char *hint);
/* "WHAT are nested more than LIMIT deep". */
_Noreturn void syntax_too_deep(Parser *p, Span span, const char *what, int limit);

/* Which tokens the grammar could have taken where it stopped. */
typedef struct {
    bool block, colon, comma, name, expression, line_end, definition;
    bool keyword_else, keyword_for, keyword_import, keyword_in;
} Expected;
/* Explains why the current token cannot come where it does. */
_Noreturn void syntax_unexpected(Parser *p, Expected expected);

/* layout.c: the nesting of blocks, brackets and f-strings */

/* Takes a line's leading blanks. Tells whether they open a block, and queues any dedents. */
bool layout_indent(Parser *p, Span blanks);
void layout_open(Parser *p, OpeningKind kind, Span span);
void layout_close(Parser *p, Span closer);
bool layout_inside(const Parser *p, OpeningKind kind);
/* Reports the innermost opening as never closed. */
_Noreturn void layout_unclosed(Parser *p);

/* literal.c: the values of tokens */

const char *literal_name(Parser *p, Span span);
AstExpr *literal_integer(Parser *p, Span span, int base);
AstExpr *literal_float(Parser *p, Span span);
/* A whole string that is not an f-string, with its prefix and quotes. */
const char *literal_string(Parser *p, Span span);
/* Text between quotes. */
const char *literal_text(Parser *p, Span span, bool is_raw);
_Noreturn void literal_stray_character(Parser *p, int offset);

/* build.c: the constructors that do more than fill in fields */

#define NEW_EXPR(p, kind_, span_, ...) MAKE((p)->cx, AstExpr, kind_, span_, __VA_ARGS__)
#define NEW_STMT(p, kind_, span_, ...) MAKE((p)->cx, AstStmt, kind_, span_, __VA_ARGS__)

AstExpr *build_unary(Parser *p, Span span, AstOperator op, AstExpr *operand);
AstExpr *build_binary(Parser *p, Span span, AstOperator op, AstExpr *left, AstExpr *right);
/* A tuple, unless there is one item and no comma after it. */
AstExpr *build_sequence(Parser *p, Span span, AstExprs items, bool has_comma);
/* The same between parentheses. */
AstExpr *build_group(Parser *p, Span span, AstExprs items, bool has_comma);
AstExpr *build_slice(Parser *p, Span span, Span colon, AstExpr *start, AstExpr *stop,
                     AstExpr *step);
AstExpr *build_index(Parser *p, Span span, AstExprs items, bool has_comma);
AstExpr *build_comprehension(Parser *p, AstExprKind kind, Span span, AstPair yielded,
                             AstClauses clauses);
AstExpr *build_call(Parser *p, Span span, AstExpr *callee, AstArguments arguments);
/* Joins neighbouring text, and gives an AST_STRING if nothing else is left. */
AstExpr *build_string(Parser *p, Span span, AstParts parts);
/* Appends a replacement field. `echoed` is the `x=` of `{x=}`, or empty. */
AstParts build_field(Parser *p, AstParts parts, AstPart field, Span echoed);
char build_conversion(Parser *p, Span span, const char *name);
/* Among `written`, a bare `/` or `*` has no name and every plain name is AST_ORDINARY. */
AstFunction *build_function(Parser *p, const char *name, Span span, AstParameters written,
                            AstExpr *returns, AstBlock body);
AstExpr *build_lambda(Parser *p, Span span, Span keyword, AstParameters written, AstExpr *result);
const char *build_dotted_name(Parser *p, Span span, const char *package, const char *name);
AstModule *build_module(Parser *p, AstBlock body);

/* resolve.c */

/* Checks what the grammar cannot, and fills in the module's scopes and jumps. */
void syntax_resolve(Parser *p, AstModule *module);
