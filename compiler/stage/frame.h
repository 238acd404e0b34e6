/* Variables: where they live, and where their values still matter. Control flow merges only the
 * variables that are live, so that temporaries are never carried and never conflict. */
#pragma once

#include "stage/cell.h"
#include "syntax/ast.h"

typedef struct Scope Scope;
typedef struct Module Module;

/* The variables that may yet be read: those in either set, and those that closures hold. */
typedef struct {
    const uint64_t *sets[2]; /* either may be NULL */
} Live;

/* A loop statement that is running. */
typedef struct {
    Live head;  /* before each trip, and so after each */
    Cell *stop; /* NULL if it has no `break` or `return` */
} LoopExits;

/* One run of a function, comprehension or module. */
struct Frame {
    const Scope *scope;
    Cell *variables;
    Entries sizes; /* the names that annotations bind */
    Frame *parent; /* around it in the source; NULL for a module */
    Module *module;
    const char *name;   /* for origins */
    const Origin *call; /* likewise */
    Live live;          /* after the branch or loop that is being merged */
    /* Jumps are flags, which hold Python bools. `skipping` is set until any jump has landed. */
    Cell *skipping, *returned, *result;
    const LoopExits *loop; /* the innermost; each arm and trip sets it, as unwinding does not */
};

typedef enum { SCOPE_FUNCTION, SCOPE_COMPREHENSION, SCOPE_MODULE } ScopeKind;

/* Analyses a scope once. A function's body gains a last `return`. */
const Scope *scope_of(Stager *st, ScopeKind kind, const AstScope *names, AstBlock body);
AstBlock scope_body(const Scope *scope);
Strings scope_names(const Scope *scope);
/* For an `if`, `for` or `while`. */
Live live_after(const Scope *scope, const AstStmt *statement);
Live live_at_head(const Scope *scope, const AstStmt *loop);

/* It takes its module, name and call from `parent`, if there is one. */
Frame *frame_new(Stager *st, const Scope *scope, Frame *parent);
/* The frame's own variable of this name, or NULL. */
Cell *frame_variable(const Frame *frame, const char *name);
bool variable_is_live(const Cell *variable);
/* Moves the origin to a span in the current frame, and returns what it was. */
const Origin *move_to(Stager *st, Span span);
