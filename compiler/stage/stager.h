/* The state of staging, and its refusals, faults and limits. */
#pragma once

#include "stage/object.h"
#include "stage/stage.h"
#include "support/diagnostic.h"

typedef struct Frame Frame;

/* Where staging is. Code that catches a diagnostic puts this back. */
typedef struct {
    Builder b;         /* its origin is the expression being evaluated */
    Frame *frame;      /* the variables in scope */
    int64_t epoch;     /* changes to cells born before this are journaled */
    int call_depth;    /* of closures */
    int conditions;    /* run-time branches and loops around here, within this function or map */
    int library_base;  /* `conditions` when the user's code last called the library */
    bool unchecked;    /* inside the intrinsic of that name */
    struct Trip *trip; /* the innermost run-time loop */
    struct TypeBinding *types; /* the members that type variables stand for */
} Place;

struct Stager {
    Context *cx;
    Place at;
    const StageOptions *options;
    int64_t clock;
    int64_t steps, step_limit;
    VEC(struct Change) journal;
    struct Modules *modules;
    Map scopes;  /* syntax of a function to its analysis */
    Map applied; /* callable to the functions that `apply` made of it */
    Objects exports;
    Object *none, *truths[2], *dead;
};

/* Refuses the program at the expression being evaluated. `hint` may be NULL. */
_Noreturn void refuse(Stager *st, const char *kind, const char *hint, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Ends the call if it gets here. That is a refusal, unless getting here depends on run-time values:
 * then it is a check, and staging goes on after the branch or loop around it. The format and
 * arguments are as for ir_check. */
_Noreturn void fault(Stager *st, FaultKind kind, const char *format, Values arguments);
/* A fault where an element of `condition` is false. */
void require(Stager *st, Value *condition, FaultKind kind, const char *format, Values arguments);
/* Whether `fault` raised this after emitting its check. */
bool is_dead_end(const Diagnostic *raised);

/* Runs `body` and returns NULL, or returns what it raised with `st->at` as it was. */
Diagnostic *attempt(Stager *st, void (*body)(Stager *st, void *state), void *state);

/* Counts work against the limits on compile-time evaluation and growth. */
void spend(Stager *st, int64_t steps);
bool is_limit(const Diagnostic *raised);

/* " did you mean" material: the candidate that is a near miss for `name`, or NULL. */
const char *nearest_name(Context *cx, const char *name, Strings candidates);
