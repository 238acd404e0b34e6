/* Python's tokens. The text is valid UTF-8 with no NUL, and is scanned in place.
 *
 * INITIAL is the start of a logical line, where indentation is measured; CODE is the rest of it.
 * An f-string is split into tokens here, so that the grammar parses its fields as it does any other
 * expression: FSTRING is its literal text and FORMAT a field's format. After anything opens or
 * closes, the state follows from the innermost opening. */

%top{
#include "parser.h"
}

%option reentrant bison-bridge bison-locations extra-type="Parser *"
%option 8bit never-interactive nodefault noinput nounput nounistd noyywrap warn

%x CODE FSTRING FORMAT

%{
#define TOKEN_SPAN() \
    ((Span){p->source, (int)(yytext - p->buffer), (int)(yytext - p->buffer) + yyleng})
#define YY_USER_ACTION *yylloc = TOKEN_SPAN();
/* Shortens the token, leaving the rest to be scanned again. */
#define KEEP(bytes) do { yyless(bytes); YY_USER_ACTION } while (0)

#define RESUME() \
    BEGIN(layout_inside(p, OPEN_FSTRING) ? FSTRING : layout_inside(p, OPEN_FORMAT) ? FORMAT : CODE)
#define OPEN(kind, token) do { layout_open(p, kind, *yylloc); RESUME(); return token; } while (0)
#define CLOSE(token) do { layout_close(p, *yylloc); RESUME(); return token; } while (0)

#define YIELD(token, value) do { yylval->token = value; return token; } while (0)
#define AUGMENT(op) YIELD(TOKEN_AUGMENT, AST_OP_##op)
#define TEXT() YIELD(TOKEN_FSTRING_TEXT, literal_text(p, *yylloc, vec_last(p->openings).is_raw))
%}

eol         \r\n|\r|\n
blank       [ \t\f]
comment     #[^\r\n]*

digits      [0-9](_?[0-9])*
exponent    [eE][+-]?{digits}
float       ({digits}?\.{digits}|{digits}\.){exponent}?|{digits}{exponent}
name        [A-Za-z_\x80-\xff][A-Za-z0-9_\x80-\xff]*

escape      \\(\r\n|.|\n)
quote       '|\"|'''|\"\"\"
short       '([^'\\\r\n]|{escape})*'|\"([^"\\\r\n]|{escape})*\"
long        '''('{0,2}([^'\\]|{escape}))*'''|\"\"\"(\"{0,2}([^"\\]|{escape}))*\"\"\"

%%

%{
    Parser *p = yyextra;
%}

<INITIAL>{
{blank}*{comment}?{eol}? /* no statement is on this line */
{blank}*[^ \t\f\r\n#] {
    KEEP(yyleng - 1);
    BEGIN(CODE);
    bool opens = layout_indent(p, *yylloc);
    yylloc->begin = yylloc->end;
    if (opens)
        return TOKEN_INDENT;
    if (p->pending_dedents > 0) {
        p->pending_dedents--;
        return TOKEN_DEDENT;
    }
}
<<EOF>> {
    *yylloc = p->current.span;
    if (p->blocks.count == 0)
        return TOKEN_END;
    p->blocks.count--;
    return TOKEN_DEDENT;
}
}

<CODE>{
{blank}+|\\{eol} /* nothing */
{comment}?{eol}|{comment} {
    if (p->openings.count == 0) {
        yylloc->end = yylloc->begin;
        BEGIN(INITIAL);
        return TOKEN_NEWLINE;
    }
}
<<EOF>> {
    if (p->openings.count > 0)
        layout_unclosed(p);
    *yylloc = (Span){p->source, p->current.span.end, p->current.span.end};
    BEGIN(INITIAL);
    return TOKEN_NEWLINE;
}

and         return TOKEN_AND;
as          return TOKEN_AS;
assert      return TOKEN_ASSERT;
break       return TOKEN_BREAK;
continue    return TOKEN_CONTINUE;
def         return TOKEN_DEF;
elif        return TOKEN_ELIF;
else        return TOKEN_ELSE;
False       return TOKEN_FALSE;
for         return TOKEN_FOR;
from        return TOKEN_FROM;
if          return TOKEN_IF;
import      return TOKEN_IMPORT;
in          return TOKEN_IN;
is          return TOKEN_IS;
lambda      return TOKEN_LAMBDA;
None        return TOKEN_NONE;
not         return TOKEN_NOT;
or          return TOKEN_OR;
pass        return TOKEN_PASS;
raise       return TOKEN_RAISE;
return      return TOKEN_RETURN;
True        return TOKEN_TRUE;
while       return TOKEN_WHILE;
async|await|class|del|except|finally|global|nonlocal|try|with|yield return TOKEN_FOREIGN;

[A-Za-z_][A-Za-z0-9_]*  YIELD(TOKEN_NAME, span_text(p->cx, *yylloc));
{name}                  YIELD(TOKEN_NAME, literal_name(p, *yylloc));

{digits}                YIELD(TOKEN_NUMBER, literal_integer(p, *yylloc, 10));
0[bB](_?[01])+          YIELD(TOKEN_NUMBER, literal_integer(p, *yylloc, 2));
0[oO](_?[0-7])+         YIELD(TOKEN_NUMBER, literal_integer(p, *yylloc, 8));
0[xX](_?[0-9a-fA-F])+   YIELD(TOKEN_NUMBER, literal_integer(p, *yylloc, 16));
{float}                 YIELD(TOKEN_NUMBER, literal_float(p, *yylloc));
({float}|{digits})[jJ] {
    syntax_refuse(p, *yylloc, "complex numbers", "keep the real and imaginary parts in two values");
}

[rRuU]?({short}|{long}) YIELD(TOKEN_STRING, literal_string(p, *yylloc));
(?i:f|fr|rf){quote}     OPEN(OPEN_FSTRING, TOKEN_FSTRING_START);
(?i:b|br|rb){quote} {
    syntax_refuse(p, *yylloc, "bytes literals", "use an array of `u8`");
}
[rRuU]?{quote} {
    if (layout_inside(p, OPEN_FIELD))
        layout_unclosed(p);
    syntax_fail(p, *yylloc, NULL, "this string is never closed");
}

[(\[{]      OPEN(OPEN_BRACKET, yytext[0]);
[)\]}]      CLOSE(yytext[0]);
":"|":=" {
    if (layout_inside(p, OPEN_FIELD)) {
        KEEP(1);
        vec_last(p->openings).kind = OPEN_FORMAT;
        RESUME();
    }
    return yyleng == 1 ? ':' : TOKEN_FOREIGN;
}
[-+*/%@&|^~<>=!.,;] return yytext[0];
"**"        return TOKEN_POWER;
"//"        return TOKEN_FLOOR_DIVIDE;
"<<"        return TOKEN_SHIFT_LEFT;
">>"        return TOKEN_SHIFT_RIGHT;
"=="        return TOKEN_EQUAL;
"!="        return TOKEN_NOT_EQUAL;
"<="        return TOKEN_LESS_EQUAL;
">="        return TOKEN_GREATER_EQUAL;
"->"        return TOKEN_ARROW;
"..."       return TOKEN_ELLIPSIS;

"+="        AUGMENT(ADD);
"-="        AUGMENT(SUBTRACT);
"*="        AUGMENT(MULTIPLY);
"@="        AUGMENT(MATMUL);
"/="        AUGMENT(DIVIDE);
"//="       AUGMENT(FLOOR_DIVIDE);
"%="        AUGMENT(MODULO);
"**="       AUGMENT(POWER);
"<<="       AUGMENT(SHIFT_LEFT);
">>="       AUGMENT(SHIFT_RIGHT);
"&="        AUGMENT(BIT_AND);
"|="        AUGMENT(BIT_OR);
"^="        AUGMENT(BIT_XOR);

\\          syntax_fail(p, *yylloc, NULL, "a `\\` must be the last character of its line");
.           literal_stray_character(p, yylloc->begin);
}

<FSTRING>"{{"|"}}" {
    yylloc->end--;
    TEXT();
}
<FSTRING>"}"    syntax_fail(p, *yylloc, "write `}}` for a brace", "this `}` closes no field");
<FORMAT>"}"     CLOSE('}');

<FSTRING,FORMAT>{
"{"                                     OPEN(OPEN_FIELD, '{');
([^{}'"\\\r\n]|\\[^{}]|\\\r\n)+|\\      TEXT();
{quote} {
    const char *closer = vec_last(p->openings).closer;
    if (strncmp(yytext, closer, strlen(closer)) != 0) {
        KEEP(1);
        TEXT();
    }
    if (YY_START == FORMAT)
        layout_unclosed(p);
    KEEP((int)strlen(closer));
    CLOSE(TOKEN_FSTRING_END);
}
{eol} {
    if (strlen(vec_last(p->openings).closer) == 1)
        layout_unclosed(p);
    TEXT();
}
<<EOF>> layout_unclosed(p);
}

%%
