/* The syntax tree of a module, shaped like Python's own `ast`.
 *
 * A tree is immutable once syntax_parse returns it, and is well formed: targets are assignable,
 * `return`, `break` and `continue` are where they may be, parameters and keywords are distinct,
 * and AST_STARRED appears only among the items of a tuple or list. No path from the root is longer
 * than AST_MAX_DEPTH, so consumers may recurse. Names are NFKC-normalised and compared as strings.
 */
#pragma once

#include "support/source.h"

enum { AST_MAX_DEPTH = 10000 };

/* Each operator with its spelling. */
#define AST_OPERATORS(X)   \
    X(ADD, "+")            \
    X(SUBTRACT, "-")       \
    X(MULTIPLY, "*")       \
    X(MATMUL, "@")         \
    X(DIVIDE, "/")         \
    X(FLOOR_DIVIDE, "//")  \
    X(MODULO, "%")         \
    X(POWER, "**")         \
    X(SHIFT_LEFT, "<<")    \
    X(SHIFT_RIGHT, ">>")   \
    X(BIT_AND, "&")        \
    X(BIT_OR, "|")         \
    X(BIT_XOR, "^")        \
    X(EQUAL, "==")         \
    X(NOT_EQUAL, "!=")     \
    X(LESS, "<")           \
    X(LESS_EQUAL, "<=")    \
    X(GREATER, ">")        \
    X(GREATER_EQUAL, ">=") \
    X(IS, "is")            \
    X(IS_NOT, "is not")    \
    X(IN, "in")            \
    X(NOT_IN, "not in")    \
    X(AND, "and")          \
    X(OR, "or")            \
    X(NEGATE, "-")         \
    X(POSITIVE, "+")       \
    X(INVERT, "~")         \
    X(NOT, "not")

typedef enum {
#define X(name, spelling) AST_OP_##name,
    AST_OPERATORS(X)
#undef X
} AstOperator;

const char *ast_operator_spelling(AstOperator op);

typedef struct AstExpr AstExpr;
typedef struct AstStmt AstStmt;
typedef VEC(AstExpr *) AstExprs;
typedef VEC(AstStmt *) AstBlock;

/* The names of a module, function, lambda or comprehension, each in order of first appearance. */
typedef struct {
    Strings locals; /* parameters first, then all that it assigns, defines or imports */
    Strings free;   /* read by it or by scopes within it, and not local: globals and builtins too */
} AstScope;

typedef enum {
    AST_POSITIONAL_ONLY, /* before `/` */
    AST_ORDINARY,
    AST_VAR_POSITIONAL, /* *args */
    AST_KEYWORD_ONLY,
    AST_VAR_KEYWORD, /* **kwargs */
} AstParameterKind;

typedef struct {
    AstParameterKind kind;
    const char *name;
    Span span;                           /* of the name */
    AstExpr *annotation, *default_value; /* either may be NULL */
} AstParameter;
typedef VEC(AstParameter) AstParameters; /* in the order of their kinds */

/* A `def`, or a lambda, which is named "<lambda>" and whose body is one `return`. Decorators,
 * defaults and annotations belong to the enclosing scope, and are not counted in `scope`. */
typedef struct {
    const char *name;
    Span span; /* of the name, or of the word `lambda` */
    AstParameters parameters;
    AstExpr *returns;      /* the result's annotation, or NULL */
    AstExprs decorators;   /* outermost first */
    const char *docstring; /* without its margin or surrounding blanks, or NULL */
    AstBlock body;
    AstScope scope;
} AstFunction;

typedef enum {
    AST_POSITIONAL,
    AST_KEYWORD,
    AST_UNPACK,         /* *value */
    AST_UNPACK_KEYWORD, /* **value */
} AstArgumentKind;

typedef struct {
    AstArgumentKind kind;
    const char *name; /* of an AST_KEYWORD */
    Span span;        /* of the whole argument */
    AstExpr *value;
} AstArgument;
typedef VEC(AstArgument) AstArguments; /* as written */

/* `key: value`, or `**value` when the key is NULL. */
typedef struct {
    AstExpr *key, *value;
} AstPair;
typedef VEC(AstPair) AstPairs;

/* One step of `a < b <= c`. */
typedef struct {
    AstOperator op;
    AstExpr *right;
} AstComparison;
typedef VEC(AstComparison) AstComparisons;

/* `for target in iterable if condition ...`. A comprehension's first iterable belongs to the
 * enclosing scope. */
typedef struct {
    AstExpr *target, *iterable;
    AstExprs conditions;
} AstClause;
typedef VEC(AstClause) AstClauses;

typedef struct {
    AstExpr *key; /* NULL but in a dict comprehension */
    AstExpr *element;
    AstClauses clauses;
    AstScope scope;
} AstComprehension;

/* Literal text, or `{value!conversion:format}`. `{x=}` arrives as the text "x=" and `{x!r}`. */
typedef struct {
    const char *text; /* NULL in a replacement field */
    AstExpr *value;
    char conversion; /* 'r', 's', 'a' or 0 */
    AstExpr *format; /* an AST_STRING, an AST_FSTRING if it has fields of its own, or NULL */
} AstPart;
typedef VEC(AstPart) AstParts;

/* Each kind with the member of AstExpr that it uses. */
typedef enum {
    AST_NONE,
    AST_ELLIPSIS,
    AST_BOOL,               /* truth */
    AST_INTEGER,            /* integer */
    AST_FLOAT,              /* real */
    AST_STRING,             /* string */
    AST_FSTRING,            /* parts */
    AST_NAME,               /* name */
    AST_TUPLE,              /* items */
    AST_LIST,               /* items */
    AST_DICT,               /* pairs */
    AST_STARRED,            /* starred */
    AST_UNARY,              /* unary */
    AST_BINARY,             /* binary */
    AST_LOGICAL,            /* binary: `and` or `or`; chains lean right, `a or (b or c)` */
    AST_COMPARE,            /* compare */
    AST_CONDITIONAL,        /* conditional */
    AST_CALL,               /* call */
    AST_ATTRIBUTE,          /* attribute */
    AST_SUBSCRIPT,          /* subscript */
    AST_SLICE,              /* slice: only as an index, or as an item of an index that is a tuple */
    AST_LAMBDA,             /* function */
    AST_LIST_COMPREHENSION, /* comprehension */
    AST_DICT_COMPREHENSION, /* comprehension */
    AST_GENERATOR,          /* comprehension */
} AstExprKind;

struct AstExpr {
    AstExprKind kind;
    Span span; /* with the parentheses of a tuple or generator, without any others */
    union {
        bool truth;
        struct {
            const char *digits; /* no sign, prefix or underscore: ready for mpz_set_str */
            int base;
        } integer;
        double real;
        const char *string; /* UTF-8, escapes decoded, neighbours joined; holds no NUL */
        AstParts parts;
        const char *name;
        AstExprs items;
        AstPairs pairs;
        AstExpr *starred;
        struct {
            AstOperator op;
            AstExpr *operand;
        } unary;
        struct {
            AstOperator op;
            AstExpr *left, *right;
        } binary;
        struct {
            AstExpr *left;
            AstComparisons steps;
        } compare;
        struct {
            AstExpr *condition, *then, *otherwise;
        } conditional;
        struct {
            AstExpr *callee;
            AstArguments arguments;
        } call;
        struct {
            AstExpr *object;
            const char *name;
        } attribute;
        struct {
            AstExpr *object, *index;
        } subscript;
        struct {
            AstExpr *start, *stop, *step; /* any may be NULL */
        } slice;
        AstFunction *function;
        AstComprehension *comprehension;
    };
};

/* Visits the operands of an expression, in order. A lambda or comprehension has none, since its
 * parts belong to different scopes. A starred item of a tuple or list stands for its operand. */
void ast_visit_operands(const AstExpr *expr, void (*visit)(void *state, const AstExpr *operand),
                        void *state);

/* `name as alias`. In an AST_IMPORT the name may be dotted: `import a.b` binds `a`. */
typedef struct {
    const char *name;
    const char *alias; /* or NULL */
    Span span;
} AstAlias;
typedef VEC(AstAlias) AstAliases;

/* Each kind with the member of AstStmt that it uses. A target is a name, a subscript, an
 * attribute, or a tuple or list of targets of which at most one is starred. */
typedef enum {
    AST_PASS,
    AST_BREAK,
    AST_CONTINUE,
    AST_EXPRESSION,  /* value */
    AST_RETURN,      /* value, which may be NULL */
    AST_RAISE,       /* value, never NULL */
    AST_ASSERT,      /* assertion */
    AST_ASSIGN,      /* assign */
    AST_AUGMENT,     /* augment */
    AST_IF,          /* branch; `elif` is an AST_IF alone in `otherwise` */
    AST_WHILE,       /* while_loop */
    AST_FOR,         /* for_loop */
    AST_DEF,         /* function */
    AST_IMPORT,      /* import.names */
    AST_IMPORT_FROM, /* import; no names means `*`, which is only found at module level */
} AstStmtKind;

/* The jumps that may leave a statement. A loop keeps its own `break` and `continue`, and a `def`
 * keeps all three. */
enum { AST_BREAKS = 1, AST_CONTINUES = 2, AST_RETURNS = 4 };

struct AstStmt {
    AstStmtKind kind;
    Span span; /* of a compound statement's header alone, without its colon */
    unsigned jumps;
    union {
        AstExpr *value;
        struct {
            AstExpr *condition, *message; /* the message may be NULL */
        } assertion;
        struct {
            AstExprs targets;    /* `a = b = value` has two, stored from left to right */
            AstExpr *annotation; /* or NULL */
            AstExpr *value;      /* NULL in a bare `x: T` */
        } assign;
        struct {
            AstOperator op;
            AstExpr *target, *value; /* the target is not a tuple or list */
        } augment;
        struct {
            AstExpr *condition;
            AstBlock then, otherwise;
        } branch;
        struct {
            AstExpr *condition;
            AstBlock body;
        } while_loop;
        struct {
            AstExpr *target, *iterable;
            AstBlock body;
        } for_loop;
        AstFunction *function;
        struct {
            const char *module; /* dotted */
            AstAliases names;
        } import;
    };
};

/* The jumps that may leave any statement of a block. */
unsigned ast_block_jumps(AstBlock block);

typedef struct {
    const Source *source;
    const char *docstring; /* as a function's */
    AstBlock body;
    AstScope scope;
} AstModule;

/* Parses a whole source, or raises a diagnostic. */
const AstModule *syntax_parse(Context *cx, const Source *source);
