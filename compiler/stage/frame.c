#include "stage/frame.h"

#include <string.h>

typedef uint64_t *Set;

struct Scope {
    ScopeKind kind;
    Strings names;
    Map slots; /* a name to its place in `names` */
    AstBlock body;
    int words;       /* in each set */
    Set captured;    /* by a closure that may be called at any time */
    Map after, head; /* statements to their sets */
};

static int slot_of(const Scope *scope, const char *name)
{
    const char **slot = map_get_string(&scope->slots, name);
    return slot ? (int)(slot - scope->names.at) : -1;
}

static bool set_has(const uint64_t *set, int slot)
{
    return set && set[slot / 64] >> slot % 64 & 1;
}

/* ---- Liveness: backward sweeps, repeated until the heads of the loops settle ---- */

typedef struct {
    Stager *st;
    Scope *scope;
    Set at_break, at_continue;
    bool changed;
} Sweep;

/* The comprehensions around an expression, whose variables hide the function's. */
typedef struct Shadow {
    Strings names;
    const struct Shadow *outer;
} Shadow;

/* How an expression's reads are recorded. */
typedef struct {
    Scope *scope;
    Set live; /* or scope->captured, within code that runs later */
    const Shadow *shadow;
} Reads;

static Set set_copy(Sweep *s, const uint64_t *set)
{
    spend(s->st, s->scope->words / 8);
    Set copy = NEW_ARRAY(s->st->cx, uint64_t, s->scope->words);
    return set ? memcpy(copy, set, sizeof *copy * (size_t)s->scope->words) : copy;
}

/* Returns whether `set` grew. */
static bool set_unite(const Scope *scope, Set set, const uint64_t *other)
{
    bool grew = false;
    for (int w = 0; w < scope->words; w++) {
        grew |= (other[w] & ~set[w]) != 0;
        set[w] |= other[w];
    }
    return grew;
}

static void read_name(Reads r, const char *name)
{
    for (const Shadow *shadow = r.shadow; shadow; shadow = shadow->outer)
        FOR_EACH (hidden, shadow->names)
            if (string_equal(hidden, name))
                return;
    int slot = slot_of(r.scope, name);
    if (slot >= 0)
        r.live[slot / 64] |= (uint64_t)1 << slot % 64;
}

static void kill_name(Reads r, const char *name)
{
    int slot = slot_of(r.scope, name);
    if (slot >= 0)
        r.live[slot / 64] &= ~((uint64_t)1 << slot % 64);
}

static Reads later(Reads r)
{
    r.live = r.scope->captured;
    return r;
}

static void read_expr(Reads r, const AstExpr *e);

static void read_all(Reads r, AstExprs exprs)
{
    FOR_EACH (e, exprs)
        read_expr(r, e);
}

static void read_function(Reads now, Reads body, const AstFunction *function)
{
    read_all(now, function->decorators);
    read_expr(body, function->returns);
    FOR_EACH (parameter, function->parameters) {
        read_expr(now, parameter.default_value);
        read_expr(body, parameter.annotation);
    }
    FOR_EACH (name, function->scope.free)
        read_name(body, name);
}

static void read_comprehension(Reads now, Reads body, const AstComprehension *c)
{
    body.shadow = &(Shadow){c->scope.locals, body.shadow};
    read_expr(body, c->key);
    read_expr(body, c->element);
    for (int i = 0; i < c->clauses.count; i++) {
        read_expr(i ? body : now, c->clauses.at[i].iterable);
        read_all(body, c->clauses.at[i].conditions);
    }
}

/* The lambda in grad(lambda ...)(x) and the generator in sum(... for ...) are used up at once. If
 * one is kept after all, and then reads a variable that has died, that is refused. */
static void read_call(Reads r, const AstExpr *call, bool is_called)
{
    if (call->call.callee->kind == AST_CALL)
        read_call(r, call->call.callee, true);
    else
        read_expr(r, call->call.callee);
    FOR_EACH (argument, call->call.arguments) {
        const AstExpr *value = argument.value;
        if (value->kind == AST_LAMBDA && is_called)
            read_function(r, r, value->function);
        else if (value->kind == AST_GENERATOR)
            read_comprehension(r, r, value->comprehension);
        else if (value->kind == AST_CALL)
            read_call(r, value, is_called);
        else
            read_expr(r, value);
    }
}

static void read_operand(void *reads, const AstExpr *operand)
{
    read_expr(*(Reads *)reads, operand);
}

/* Accepts NULL, for a part that was left out. */
static void read_expr(Reads r, const AstExpr *e)
{
    if (!e)
        return;
    switch (e->kind) {
    case AST_NAME: read_name(r, e->name); break;
    case AST_CALL: read_call(r, e, false); break;
    case AST_LAMBDA: read_function(r, later(r), e->function); break;
    case AST_GENERATOR: read_comprehension(r, later(r), e->comprehension); break;
    case AST_LIST_COMPREHENSION:
    case AST_DICT_COMPREHENSION: read_comprehension(r, r, e->comprehension); break;
    default: ast_visit_operands(e, read_operand, &r);
    }
}

static void write_target(Reads r, const AstExpr *target)
{
    if (target->kind == AST_NAME)
        kill_name(r, target->name);
    else if (target->kind == AST_STARRED)
        write_target(r, target->starred);
    else if (target->kind != AST_TUPLE && target->kind != AST_LIST)
        read_expr(r, target);
    else
        FOR_EACH_REVERSED (item, target->items)
            write_target(r, item);
}

static void sweep_block(Sweep *s, AstBlock block, Set live);

static Set recorded(Sweep *s, Map *sets, const AstStmt *statement, const uint64_t *live)
{
    if (!map_get(sets, statement))
        map_put(s->st->cx, sets, statement, set_copy(s, NULL));
    Set set = map_get(sets, statement);
    set_unite(s->scope, set, live);
    return set;
}

static void sweep_loop(Sweep *s, const AstStmt *loop, Set live)
{
    Sweep inner = *s;
    inner.at_break = recorded(s, &s->scope->after, loop, live);
    Set head = inner.at_continue = recorded(s, &s->scope->head, loop, live);
    if (loop->kind == AST_WHILE)
        read_expr((Reads){.scope = s->scope, .live = head}, loop->while_loop.condition);
    Set body = set_copy(s, head);
    sweep_block(&inner, loop->kind == AST_FOR ? loop->for_loop.body : loop->while_loop.body, body);
    if (loop->kind == AST_FOR)
        write_target((Reads){.scope = s->scope, .live = body}, loop->for_loop.target);
    s->changed = set_unite(s->scope, head, body) || inner.changed;
    set_unite(s->scope, live, head);
    if (loop->kind == AST_FOR)
        read_expr((Reads){.scope = s->scope, .live = live}, loop->for_loop.iterable);
}

/* Turns the set of what is live after a statement into the set before it. */
static void sweep_statement(Sweep *s, const AstStmt *statement, Set live)
{
    Reads r = {.scope = s->scope, .live = live};
    size_t bytes = sizeof *live * (size_t)s->scope->words;
    spend(s->st, 1);
    switch (statement->kind) {
    case AST_PASS:
    case AST_IMPORT:
    case AST_IMPORT_FROM: break;
    case AST_BREAK: memcpy(live, s->at_break, bytes); break;
    case AST_CONTINUE: memcpy(live, s->at_continue, bytes); break;
    case AST_RETURN:
    case AST_RAISE: memset(live, 0, bytes); __attribute__((fallthrough));
    case AST_EXPRESSION: read_expr(r, statement->value); break;
    case AST_ASSERT:
        read_expr(r, statement->assertion.condition);
        read_expr(r, statement->assertion.message);
        break;
    case AST_AUGMENT:
        read_expr(r, statement->augment.target);
        read_expr(r, statement->augment.value);
        break;
    case AST_WHILE:
    case AST_FOR: sweep_loop(s, statement, live); break;
    case AST_ASSIGN:
        if (statement->assign.value)
            FOR_EACH_REVERSED (target, statement->assign.targets)
                write_target(r, target);
        read_expr(r, statement->assign.value);
        break;
    case AST_DEF:
        kill_name(r, statement->function->name);
        read_function(r, later(r), statement->function);
        break;
    case AST_IF: {
        Set otherwise = set_copy(s, recorded(s, &s->scope->after, statement, live));
        sweep_block(s, statement->branch.then, live);
        sweep_block(s, statement->branch.otherwise, otherwise);
        set_unite(s->scope, live, otherwise);
        read_expr(r, statement->branch.condition);
        break;
    }
    }
}

static void sweep_block(Sweep *s, AstBlock block, Set live)
{
    FOR_EACH_REVERSED (statement, block)
        sweep_statement(s, statement, live);
}

/* ---- Scopes and frames ---- */

static void analyse_function(Stager *st, Scope *scope)
{
    Sweep s = {.st = st, .scope = scope};
    scope->captured = set_copy(&s, NULL);
    do {
        s.changed = false;
        sweep_block(&s, scope->body, set_copy(&s, NULL));
    } while (s.changed);
    AstStmt *last = MAKE(st->cx, AstStmt, .kind = AST_RETURN, .span = vec_last(scope->body)->span,
                         .jumps = AST_RETURNS);
    scope->body.capacity = 0;
    vec_push(st->cx, &scope->body, last);
}

const Scope *scope_of(Stager *st, ScopeKind kind, const AstScope *names, AstBlock body)
{
    Scope *scope = map_get(&st->scopes, names);
    if (scope)
        return scope;
    scope = MAKE(st->cx, Scope, .kind = kind, .names = names->locals, .body = body,
                 .words = names->locals.count / 64 + 1);
    for (int slot = 0; slot < scope->names.count; slot++)
        map_put_string(st->cx, &scope->slots, scope->names.at[slot], &scope->names.at[slot]);
    if (kind == SCOPE_FUNCTION)
        analyse_function(st, scope);
    map_put(st->cx, &st->scopes, names, scope);
    return scope;
}

AstBlock scope_body(const Scope *scope)
{
    return scope->body;
}

Strings scope_names(const Scope *scope)
{
    return scope->names;
}

Live live_after(const Scope *scope, const AstStmt *statement)
{
    return (Live){{map_get(&scope->after, statement)}};
}

Live live_at_head(const Scope *scope, const AstStmt *loop)
{
    return (Live){{map_get(&scope->head, loop)}};
}

Frame *frame_new(Stager *st, const Scope *scope, Frame *parent)
{
    Frame *frame = MAKE(st->cx, Frame, .scope = scope, .parent = parent,
                        .variables = NEW_ARRAY(st->cx, Cell, scope->names.count));
    for (int slot = 0; slot < scope->names.count; slot++)
        frame->variables[slot] =
            (Cell){.birth = st->clock, .name = scope->names.at[slot], .owner = frame};
    if (parent) {
        frame->module = parent->module;
        frame->name = parent->name;
        frame->call = parent->call;
    }
    frame->skipping = cell_new(st, object_bool(st, false));
    frame->returned = cell_new(st, object_bool(st, false));
    frame->result = cell_new(st, st->dead);
    return frame;
}

Cell *frame_variable(const Frame *frame, const char *name)
{
    int slot = slot_of(frame->scope, name);
    return slot < 0 ? NULL : &frame->variables[slot];
}

bool variable_is_live(const Cell *variable)
{
    const Frame *frame = variable->owner;
    int slot = (int)(variable - frame->variables);
    return frame->scope->kind == SCOPE_MODULE || set_has(frame->scope->captured, slot) ||
           set_has(frame->live.sets[0], slot) || set_has(frame->live.sets[1], slot);
}

const Origin *move_to(Stager *st, Span span)
{
    const Origin *before = st->at.b.origin;
    st->at.b.origin = origin_new(st->cx, span, st->at.frame->name, st->at.frame->call);
    return before;
}
