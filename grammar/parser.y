/* The grammar of the language: a subset of Python's, with the same precedence.
 *
 * Targets are parsed as expressions and checked afterwards, by syntax/resolve.c. Python that is
 * outside the language is refused by name, here when it takes a production to recognise it and in
 * syntax/errors.c when one token does. Errors unwind through the parser, which owns no memory. */

%require "3.8"
%expect 0
%locations
%param {Parser *p}

%define api.pure full
%define api.location.type {Span}
%define api.token.prefix {TOKEN_}
%define api.value.type union
%define parse.error custom
%define parse.lac full

%code requires {
#include "syntax/parse.h"
}

%code provides {
#define YYLTYPE Span
}

%code {
#define yylex syntax_next_token

/* The stacks start at their full size, so they never move to the heap. */
#define YYINITDEPTH (4 * AST_MAX_DEPTH)
#define YYMAXDEPTH YYINITDEPTH
#define yyerror(span, p, message) syntax_too_deep(p, *(span), "operations", AST_MAX_DEPTH)

#define YYLLOC_DEFAULT(span, parts, count)                                            \
    ((span) = (Span){p->source, (count) ? YYRHSLOC(parts, 1).begin : YYRHSLOC(parts, 0).end, \
                     YYRHSLOC(parts, count).end})
#define BETWEEN(first, last) ((Span){p->source, (first).begin, (last).end})

#define EMPTY(list) ((list) = (__typeof__(list)){0})
#define APPEND(list, ...) vec_push(p->cx, &(list), __VA_ARGS__)
#define SINGLE(list, ...) do { EMPTY(list); APPEND(list, __VA_ARGS__); } while (0)

#define UNARY(span, op, operand) build_unary(p, span, AST_OP_##op, operand)
#define BINARY(span, op, left, right) build_binary(p, span, AST_OP_##op, left, right)
}

%token END 0 NEWLINE INDENT DEDENT
%token FOREIGN /* a word or operator of Python's that no production uses */
%token <const char *> NAME STRING FSTRING_TEXT
%token FSTRING_START FSTRING_END
%token <AstExpr *> NUMBER
%token <AstOperator> AUGMENT

%token AND "and" AS "as" ASSERT "assert" BREAK "break" CONTINUE "continue" DEF "def" ELIF "elif"
%token ELSE "else" FALSE "False" FOR "for" FROM "from" IF "if" IMPORT "import" IN "in" IS "is"
%token LAMBDA "lambda" NONE "None" NOT "not" OR "or" PASS "pass" RAISE "raise" RETURN "return"
%token TRUE "True" WHILE "while"
%token POWER "**" FLOOR_DIVIDE "//" SHIFT_LEFT "<<" SHIFT_RIGHT ">>" EQUAL "==" NOT_EQUAL "!="
%token LESS_EQUAL "<=" GREATER_EQUAL ">=" ARROW "->" ELLIPSIS "..."

%left '|'
%left '^'
%left '&'
%left "<<" ">>"
%left '+' '-'
%left '*' '/' "//" '%' '@'
%precedence SIGN

%type <AstBlock> statements statement simple_statements block else_part
%type <AstStmt *> simple compound loop definition
%type <AstAliases> modules imported members
%type <AstAlias> module member
%type <const char *> dotted_name alias
%type <AstParameters> parameters parameter_list lambda_parameters lambda_parameter_list
%type <AstParameter> parameter lambda_parameter marker
%type <AstExprs> decorators assigned items target_items indexes conditions
%type <AstExpr *> values item targets target_item index bound expression disjunction conjunction
%type <AstExpr *> inversion comparison arithmetic primary atom annotation default result format
%type <AstComparisons> comparisons
%type <AstOperator> comparator
%type <AstArguments> arguments argument_list
%type <AstArgument> argument
%type <AstPairs> pairs
%type <AstPair> pair
%type <AstClauses> clauses
%type <AstClause> clause
%type <AstParts> strings string parts
%type <bool> comma echo
%type <char> conversion

%%

file: statements { p->module = build_module(p, $1); };

/* Statements */

statements:
  %empty                { EMPTY($$); }
| statements statement  { $$ = $1; FOR_EACH (stmt, $2) APPEND($$, stmt); }
;

statement:
  simple_statements NEWLINE
| simple_statements ';' NEWLINE
| compound { SINGLE($$, $1); }
;

simple_statements:
  simple                        { SINGLE($$, $1); }
| simple_statements ';' simple  { $$ = $1; APPEND($$, $3); }
;

block:
  simple_statements NEWLINE
| simple_statements ';' NEWLINE
| NEWLINE INDENT statements DEDENT { $$ = $3; }
;

simple:
  "pass"                { $$ = NEW_STMT(p, AST_PASS, @$, .value = NULL); }
| "break"               { $$ = NEW_STMT(p, AST_BREAK, @$, .value = NULL); }
| "continue"            { $$ = NEW_STMT(p, AST_CONTINUE, @$, .value = NULL); }
| "return"              { $$ = NEW_STMT(p, AST_RETURN, @$, .value = NULL); }
| "return" values       { $$ = NEW_STMT(p, AST_RETURN, @$, .value = $2); }
| "raise" expression    { $$ = NEW_STMT(p, AST_RAISE, @$, .value = $2); }
| "assert" expression   { $$ = NEW_STMT(p, AST_ASSERT, @$, .assertion = {$2, NULL}); }
| "assert" expression ',' expression { $$ = NEW_STMT(p, AST_ASSERT, @$, .assertion = {$2, $4}); }
| values                { $$ = NEW_STMT(p, AST_EXPRESSION, @$, .value = $1); }
| assigned values       { $$ = NEW_STMT(p, AST_ASSIGN, @$, .assign = {$1, NULL, $2}); }
| values AUGMENT values { $$ = NEW_STMT(p, AST_AUGMENT, @$, .augment = {$2, $1, $3}); }
| values ':' expression
    { $$ = NEW_STMT(p, AST_ASSIGN, @$, .assign.annotation = $3); APPEND($$->assign.targets, $1); }
| values ':' expression '=' values
    { $$ = NEW_STMT(p, AST_ASSIGN, @$, .assign = {{0}, $3, $5}); APPEND($$->assign.targets, $1); }
| "import" modules      { $$ = NEW_STMT(p, AST_IMPORT, @$, .import.names = $2); }
| "from" dotted_name "import" imported
    { $$ = NEW_STMT(p, AST_IMPORT_FROM, @$, .import = {$2, $4}); }
| "from" dots
    { syntax_refuse(p, @2, "relative imports", "`import other` finds other.dsl beside this file"); }
| "raise"
    { syntax_refuse(p, @$, "bare `raise` statements", "write `raise ValueError(\"...\")`"); }
| "raise" expression "from"
    { syntax_refuse(p, @3, "chained exceptions (`raise ... from`)", "remove the `from` part"); }
;

assigned:
  values '='            { SINGLE($$, $1); }
| assigned values '='   { $$ = $1; APPEND($$, $2); }
;

compound:
  "if" expression ':' block else_part
    { $$ = NEW_STMT(p, AST_IF, BETWEEN(@1, @2), .branch = {$2, $4, $5}); }
| loop
| loop "else"
    { syntax_refuse(p, @2, "`else` clauses on loops", "set a flag before `break`, and test it"); }
| definition
| decorators definition { $$ = $2; $$->function->decorators = $1; }
;

else_part:
  %empty            { EMPTY($$); }
| "else" ':' block  { $$ = $3; }
| "elif" expression ':' block else_part
    { SINGLE($$, NEW_STMT(p, AST_IF, BETWEEN(@1, @2), .branch = {$2, $4, $5})); }
;

loop:
  "while" expression ':' block
    { $$ = NEW_STMT(p, AST_WHILE, BETWEEN(@1, @2), .while_loop = {$2, $4}); }
| "for" targets "in" values ':' block
    { $$ = NEW_STMT(p, AST_FOR, BETWEEN(@1, @4), .for_loop = {$2, $4, $6}); }
;

/* Imports */

modules:
  module                { SINGLE($$, $1); }
| modules ',' module    { $$ = $1; APPEND($$, $3); }
;

imported:
  '*'                   { EMPTY($$); }
| members
| '(' members comma ')' { $$ = $2; }
;

members:
  member                { SINGLE($$, $1); }
| members ',' member    { $$ = $1; APPEND($$, $3); }
;

module: dotted_name alias { $$ = (AstAlias){$1, $2, @$}; };
member: NAME alias        { $$ = (AstAlias){$1, $2, @$}; };
alias: %empty { $$ = NULL; } | "as" NAME { $$ = $2; };
dots: '.' | "...";

dotted_name:
  NAME
| dotted_name '.' NAME  { $$ = build_dotted_name(p, @$, $1, $3); }
;

/* Functions */

decorators:
  '@' expression NEWLINE            { SINGLE($$, $2); }
| decorators '@' expression NEWLINE { $$ = $1; APPEND($$, $3); }
;

definition:
  "def" NAME '(' parameters ')' result ':' block
    { $$ = NEW_STMT(p, AST_DEF, BETWEEN(@1, @6), .function = build_function(p, $2, @2, $4, $6, $8)); }
| "def" NAME '['
    { syntax_refuse(p, @3, "type parameter lists", "declare a type variable: `T = f32 | f64`"); }
;

parameters: %empty { EMPTY($$); } | parameter_list comma;
lambda_parameters: %empty { EMPTY($$); } | lambda_parameter_list comma;

parameter_list:
  parameter                     { SINGLE($$, $1); }
| parameter_list ',' parameter  { $$ = $1; APPEND($$, $3); }
;

lambda_parameter_list:
  lambda_parameter                              { SINGLE($$, $1); }
| lambda_parameter_list ',' lambda_parameter    { $$ = $1; APPEND($$, $3); }
;

parameter:
  NAME annotation default   { $$ = (AstParameter){AST_ORDINARY, $1, @1, $2, $3}; }
| '*' NAME annotation       { $$ = (AstParameter){AST_VAR_POSITIONAL, $2, @2, $3, NULL}; }
| "**" NAME annotation      { $$ = (AstParameter){AST_VAR_KEYWORD, $2, @2, $3, NULL}; }
| marker
;

lambda_parameter:
  NAME default              { $$ = (AstParameter){AST_ORDINARY, $1, @1, NULL, $2}; }
| '*' NAME                  { $$ = (AstParameter){AST_VAR_POSITIONAL, $2, @2, NULL, NULL}; }
| "**" NAME                 { $$ = (AstParameter){AST_VAR_KEYWORD, $2, @2, NULL, NULL}; }
| marker
;

marker:
  '/' { $$ = (AstParameter){.kind = AST_POSITIONAL_ONLY, .span = @1}; }
| '*' { $$ = (AstParameter){.kind = AST_VAR_POSITIONAL, .span = @1}; }
;

annotation: %empty { $$ = NULL; } | ':' expression  { $$ = $2; };
default:    %empty { $$ = NULL; } | '=' expression  { $$ = $2; };
result:     %empty { $$ = NULL; } | "->" expression { $$ = $2; };

/* Sequences */

comma: %empty { $$ = false; } | ',' { $$ = true; };

values: items comma { $$ = build_sequence(p, @$, $1, $2); };

items:
  item              { SINGLE($$, $1); }
| items ',' item    { $$ = $1; APPEND($$, $3); }
;

item: expression | '*' arithmetic { $$ = NEW_EXPR(p, AST_STARRED, @$, .starred = $2); };

/* The targets of a `for` stop short of comparisons, since `in` is one. */
targets: target_items comma { $$ = build_sequence(p, @$, $1, $2); };

target_items:
  target_item                   { SINGLE($$, $1); }
| target_items ',' target_item  { $$ = $1; APPEND($$, $3); }
;

target_item: primary | '*' primary { $$ = NEW_EXPR(p, AST_STARRED, @$, .starred = $2); };

/* Expressions, from the loosest to the tightest */

expression:
  disjunction
| disjunction "if" disjunction "else" expression
    { $$ = NEW_EXPR(p, AST_CONDITIONAL, @$, .conditional = {$3, $1, $5}); }
| "lambda" lambda_parameters ':' expression { $$ = build_lambda(p, @$, @1, $2, $4); }
;

disjunction: conjunction | conjunction "or" disjunction { $$ = BINARY(@$, OR, $1, $3); };
conjunction: inversion | inversion "and" conjunction    { $$ = BINARY(@$, AND, $1, $3); };
inversion: comparison | "not" inversion                 { $$ = UNARY(@$, NOT, $2); };

comparison:
  arithmetic
| arithmetic comparisons { $$ = NEW_EXPR(p, AST_COMPARE, @$, .compare = {$1, $2}); }
;

comparisons:
  comparator arithmetic             { SINGLE($$, (AstComparison){$1, $2}); }
| comparisons comparator arithmetic { $$ = $1; APPEND($$, (AstComparison){$2, $3}); }
;

comparator:
  "=="          { $$ = AST_OP_EQUAL; }
| "!="          { $$ = AST_OP_NOT_EQUAL; }
| '<'           { $$ = AST_OP_LESS; }
| "<="          { $$ = AST_OP_LESS_EQUAL; }
| '>'           { $$ = AST_OP_GREATER; }
| ">="          { $$ = AST_OP_GREATER_EQUAL; }
| "is"          { $$ = AST_OP_IS; }
| "is" "not"    { $$ = AST_OP_IS_NOT; }
| "in"          { $$ = AST_OP_IN; }
| "not" "in"    { $$ = AST_OP_NOT_IN; }
;

arithmetic:
  arithmetic '|' arithmetic             { $$ = BINARY(@$, BIT_OR, $1, $3); }
| arithmetic '^' arithmetic             { $$ = BINARY(@$, BIT_XOR, $1, $3); }
| arithmetic '&' arithmetic             { $$ = BINARY(@$, BIT_AND, $1, $3); }
| arithmetic "<<" arithmetic            { $$ = BINARY(@$, SHIFT_LEFT, $1, $3); }
| arithmetic ">>" arithmetic            { $$ = BINARY(@$, SHIFT_RIGHT, $1, $3); }
| arithmetic '+' arithmetic             { $$ = BINARY(@$, ADD, $1, $3); }
| arithmetic '-' arithmetic             { $$ = BINARY(@$, SUBTRACT, $1, $3); }
| arithmetic '*' arithmetic             { $$ = BINARY(@$, MULTIPLY, $1, $3); }
| arithmetic '/' arithmetic             { $$ = BINARY(@$, DIVIDE, $1, $3); }
| arithmetic "//" arithmetic            { $$ = BINARY(@$, FLOOR_DIVIDE, $1, $3); }
| arithmetic '%' arithmetic             { $$ = BINARY(@$, MODULO, $1, $3); }
| arithmetic '@' arithmetic             { $$ = BINARY(@$, MATMUL, $1, $3); }
| '+' arithmetic %prec SIGN             { $$ = UNARY(@$, POSITIVE, $2); }
| '-' arithmetic %prec SIGN             { $$ = UNARY(@$, NEGATE, $2); }
| '~' arithmetic %prec SIGN             { $$ = UNARY(@$, INVERT, $2); }
| primary "**" arithmetic %prec SIGN    { $$ = BINARY(@$, POWER, $1, $3); }
| primary
;

primary:
  atom
| primary '.' NAME          { $$ = NEW_EXPR(p, AST_ATTRIBUTE, @$, .attribute = {$1, $3}); }
| primary arguments         { $$ = build_call(p, @$, $1, $2); }
| primary '[' indexes comma ']'
    { $$ = NEW_EXPR(p, AST_SUBSCRIPT, @$, .subscript = {$1, build_index(p, BETWEEN(@3, @4), $3, $4)}); }
;

arguments:
  '(' ')'                       { EMPTY($$); }
| '(' argument_list comma ')'   { $$ = $2; }
| '(' expression clauses ')'
    { AstExpr *generator = build_comprehension(p, AST_GENERATOR, @$, (AstPair){NULL, $2}, $3);
      SINGLE($$, (AstArgument){AST_POSITIONAL, NULL, @$, generator}); }
;

argument_list:
  argument                      { SINGLE($$, $1); }
| argument_list ',' argument    { $$ = $1; APPEND($$, $3); }
;

argument:
  expression            { $$ = (AstArgument){AST_POSITIONAL, NULL, @$, $1}; }
| NAME '=' expression   { $$ = (AstArgument){AST_KEYWORD, $1, @$, $3}; }
| '*' expression        { $$ = (AstArgument){AST_UNPACK, NULL, @$, $2}; }
| "**" expression       { $$ = (AstArgument){AST_UNPACK_KEYWORD, NULL, @$, $2}; }
;

indexes:
  index             { SINGLE($$, $1); }
| indexes ',' index { $$ = $1; APPEND($$, $3); }
;

index:
  item
| bound ':' bound           { $$ = build_slice(p, @$, @2, $1, $3, NULL); }
| bound ':' bound ':' bound { $$ = build_slice(p, @$, @2, $1, $3, $5); }
;

bound: %empty { $$ = NULL; } | expression;

atom:
  NAME                  { $$ = NEW_EXPR(p, AST_NAME, @$, .name = $1); }
| NUMBER
| strings               { $$ = build_string(p, @$, $1); }
| "True"                { $$ = NEW_EXPR(p, AST_BOOL, @$, .truth = true); }
| "False"               { $$ = NEW_EXPR(p, AST_BOOL, @$, .truth = false); }
| "None"                { $$ = NEW_EXPR(p, AST_NONE, @$, .name = NULL); }
| "..."                 { $$ = NEW_EXPR(p, AST_ELLIPSIS, @$, .name = NULL); }
| '(' ')'               { $$ = NEW_EXPR(p, AST_TUPLE, @$, .items = {0}); }
| '(' items comma ')'   { $$ = build_group(p, @$, $2, $3); }
| '[' ']'               { $$ = NEW_EXPR(p, AST_LIST, @$, .items = {0}); }
| '[' items comma ']'   { $$ = NEW_EXPR(p, AST_LIST, @$, .items = $2); }
| '{' '}'               { $$ = NEW_EXPR(p, AST_DICT, @$, .pairs = {0}); }
| '{' pairs comma '}'   { $$ = NEW_EXPR(p, AST_DICT, @$, .pairs = $2); }
| '(' item clauses ')'
    { $$ = build_comprehension(p, AST_GENERATOR, @$, (AstPair){NULL, $2}, $3); }
| '[' item clauses ']'
    { $$ = build_comprehension(p, AST_LIST_COMPREHENSION, @$, (AstPair){NULL, $2}, $3); }
| '{' pair clauses '}'  { $$ = build_comprehension(p, AST_DICT_COMPREHENSION, @$, $2, $3); }
| '{' set '}'           { syntax_refuse(p, @$, "sets", "use a tuple or a list, or `np.unique`"); }
;

set: items comma | item clauses;

pairs:
  pair              { SINGLE($$, $1); }
| pairs ',' pair    { $$ = $1; APPEND($$, $3); }
;

pair:
  expression ':' expression { $$ = (AstPair){$1, $3}; }
| "**" arithmetic           { $$ = (AstPair){NULL, $2}; }
;

clauses:
  clause            { SINGLE($$, $1); }
| clauses clause    { $$ = $1; APPEND($$, $2); }
;

clause: "for" targets "in" disjunction conditions { $$ = (AstClause){$2, $4, $5}; };

conditions:
  %empty                        { EMPTY($$); }
| conditions "if" disjunction   { $$ = $1; APPEND($$, $3); }
;

/* Strings */

strings:
  string
| strings string { $$ = $1; FOR_EACH (part, $2) APPEND($$, part); }
;

string:
  STRING                            { SINGLE($$, (AstPart){.text = $1}); }
| FSTRING_START parts FSTRING_END   { $$ = $2; }
;

parts:
  %empty                { EMPTY($$); }
| parts FSTRING_TEXT    { $$ = $1; APPEND($$, (AstPart){.text = $2}); }
| parts '{' values echo conversion format '}'
    { $$ = build_field(p, $1, (AstPart){NULL, $3, $5, $6}, (Span){p->source, @2.end, $4 ? @4.end : 0}); }
;

echo:       %empty { $$ = false; } | '='       { $$ = true; };
conversion: %empty { $$ = 0; }     | '!' NAME  { $$ = build_conversion(p, @$, $2); };
format:     %empty { $$ = NULL; }  | ':' parts { $$ = build_string(p, @2, $2); };

%%

static int yyreport_syntax_error(const yypcontext_t *context, Parser *p)
{
    yysymbol_kind_t kinds[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, kinds, YYNTOKENS);
    bool fits[YYNTOKENS] = {0};
    for (int i = 0; i < count; i++)
        fits[kinds[i]] = true;
#define FITS(token) fits[YYTRANSLATE(token)]
    syntax_unexpected(p, (Expected){
        .block = FITS(TOKEN_INDENT),
        .colon = FITS(':'),
        .comma = FITS(','),
        .name = FITS(TOKEN_NAME),
        .expression = FITS(TOKEN_NUMBER),
        .line_end = FITS(TOKEN_NEWLINE),
        .definition = FITS(TOKEN_DEF),
        .keyword_else = FITS(TOKEN_ELSE),
        .keyword_for = FITS(TOKEN_FOR),
        .keyword_import = FITS(TOKEN_IMPORT),
        .keyword_in = FITS(TOKEN_IN),
    });
}
