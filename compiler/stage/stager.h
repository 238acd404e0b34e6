/* The state of staging, and its refusals, faults and limits. */
#pragma once

#include "stage/object.h"
#include "stage/stage.h"
#include "support/diagnostic.h"

typedef struct Frame Frame;

/* Where staging is. Code that catches a diagnostic puts this back. */
typedef struct {
    Builder b;        /* its origin is the expression being evaluated */
    Frame *frame;     /* the variables in scope */
    int64_t epoch;    /* changes to cells born before this are journaled */
    int call_depth;   /* of functions in the language */
    int conditions;   /* the run-time branches and loops around here, since the last transform */
    int library_base; /* `conditions` when the user's code last called the library */
    bool unchecked;   /* inside the intrinsic of that name */
    int derivative_order; /* how many derivatives are being taken of this code */
    int64_t deadline;     /* if not 0, a loop is on trial at compile time until this many steps */
    const struct Trip *trip;         /* the innermost run-time loop */
    const struct TypeBinding *types; /* the members that type variables stand for */
} Place;

struct Stager {
    Context *cx;
    Place at;
    const StageOptions *options;
    int64_t clock; /* orders the births of objects and cells; negative while a module runs */
    int64_t steps;
    const char *stack_base;
    VEC(struct Change) journal;
    struct Modules *modules;
    struct Transformer *transformer; /* made on first use by transform.c */
    Builder root;                    /* the entry's function, where the user's modules run too */
    Builder library;      /* where the library's modules run; values are copied out when used */
    Map scopes;           /* the names of a scope to its analysis */
    Map signatures;       /* a native to its parameters */
    Map applied;          /* a callable to the functions that `apply` made of it */
    Map nonzeros;         /* a mask's value to the indexes of its true elements */
    Map definitions;      /* a decorated function to the `def` that it came from */
    bool tracks_identity; /* merges make exact links; see links.h */
    Objects exports;
    Object *none, *truths[2], *dead;
};

/* A stager with no place yet. */
Stager *stager_new(Context *cx, const StageOptions *options);

/* Refuses the program at the expression being evaluated. `hint` may be NULL. */
_Noreturn void refuse(Stager *st, const char *kind, const char *hint, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Ends the call if it gets here. That is a refusal, unless getting here depends on run-time values:
 * then it is a check, and staging goes on after the branch or loop around it. The format and
 * arguments are as for ir_check. */
_Noreturn void fault(Stager *st, FaultKind kind, const char *format, Values arguments);
/* A fault where an element of `condition` is false. */
void require(Stager *st, Value *condition, FaultKind kind, const char *format, Values arguments);
/* The kind of the diagnostic for a fault at compile time. */
const char *fault_name(FaultKind kind);
/* Whether `fault` raised this after emitting its check. */
bool is_dead_end(const Diagnostic *raised);

/* Runs `body` and returns NULL, or returns what it raised with `st->at` as it was. */
Diagnostic *attempt(Stager *st, void (*body)(Stager *st, void *state), void *state);

/* Counts work against the limits on compile-time evaluation and growth. */
void spend(Stager *st, int64_t steps);
bool is_limit(const Diagnostic *raised);

bool span_equal(Span a, Span b);
/* "1 item", "2 items". */
const char *counted(Context *cx, int64_t count, const char *noun);

/* "did you mean `total`?" if a candidate is a near miss for `name`, else NULL. */
const char *near_miss_hint(Context *cx, const char *name, Strings candidates);
