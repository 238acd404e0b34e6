/* Moves work that is the same on every trip to before its loop.
 *
 * Scalars and checks always move. An array moves only if it is costly enough to be worth a buffer,
 * so views and cheap arithmetic stay where the back end fuses them. Whatever a moved op needs is
 * computed before the loop too. A partial op goes under a guard that the loop runs, and never
 * passes a check that stays; a check never passes a print. */
#include "optimize/passes.h"

/* In arithmetic ops for each element. */
enum { WORTH_MOVING = 4, HEAVY = 16 };

typedef struct {
    bool is_guarded; /* it may only run if the loop does */
    int cost;        /* with that of the invariant ops that would be fused into it */
    bool moves;      /* the loop takes its results from outside */
    bool is_needed;  /* before the loop */
} Invariant;

typedef struct {
    Context *cx;
    const Region *body;
    Map invariants; /* of ops */
} Hoister;

static Invariant *invariant_behind(const Hoister *h, const Value *value)
{
    return value->op ? map_get(&h->invariants, value->op) : NULL;
}

static int own_cost(const Op *op)
{
    switch (op->kind) {
    case OP_DIV:
    case OP_STRONG_DIV:
    case OP_SQRT:
    case OP_FLOORDIV:
    case OP_MOD:
    case OP_GATHER:
    case OP_APPLY: return WORTH_MOVING;
    case OP_REDUCE:
    case OP_CONTRACT:
    case OP_SCATTER: return HEAVY;
    default: return op->regions[0] ? HEAVY : op_is_elementwise(op->kind);
    }
}

/* NULL if the op varies. */
static Invariant *describe(const Hoister *h, const Op *op, bool may_be_partial)
{
    bool is_partial = ir_is_partial(op);
    if (is_partial && !may_be_partial)
        return NULL;
    Invariant found = {.is_guarded = is_partial || (op->effects && op->kind != OP_CHECK),
                       .cost = own_cost(op)};
    FOR_EACH (used, ir_uses(h->cx, op)) {
        const Invariant *source = invariant_behind(h, used);
        if (used->region == h->body && !source)
            return NULL;
        found.is_guarded |= source && source->is_guarded;
        if (source && !source->moves)
            found.cost += source->cost;
    }
    return context_copy(h->cx, &found, sizeof found);
}

static bool should_move(const Op *op, const Invariant *invariant, const Map *overwritten)
{
    if (op->effects)
        return true;
    if (is_view(op))
        return false;
    bool is_scalar = true;
    FOR_EACH (result, op->results) {
        is_scalar &= result->shape.rank == 0;
        if (map_get(overwritten, result) && own_cost(op) < HEAVY)
            return false;
    }
    return (is_scalar && !invariant->is_guarded) || invariant->cost >= WORTH_MOVING;
}

/* Returns whether anything moves. */
static bool choose(Hoister *h, int carried)
{
    Map overwritten = {0};
    FOR_EACH (op, h->body->ops)
        FOR_EACH (array, overwritten_by(h->cx, op))
            map_put(h->cx, &overwritten, array, array);
    FOR_EACH (yield, values_slice(h->body->yields, 0, carried))
        if (yield->shape.rank > 0)
            map_put(h->cx, &overwritten, yield, yield);

    bool any = false;
    int staying = 0; /* effects */
    FOR_EACH (op, h->body->ops) {
        bool is_held = op->effects && (op->effects | staying) & EFFECT_PRINT;
        Invariant *invariant = is_held ? NULL : describe(h, op, !(staying & EFFECT_CHECK));
        if (!invariant) {
            staying |= op->effects;
            continue;
        }
        invariant->is_needed = invariant->moves = should_move(op, invariant, &overwritten);
        any |= invariant->moves;
        map_put(h->cx, &h->invariants, op, invariant);
    }
    return any;
}

static void mark_needed(void *hoister, Value *used)
{
    Invariant *source = invariant_behind(hoister, used);
    if (source)
        source->is_needed = true;
}

/* Stands in for a guarded value when the loop does not run. */
static Value *placeholder(Builder *b, const Region *guarded, const Value *like)
{
    Shape shape = like->shape;
    for (int k = 0; k < shape.rank; k++)
        if (ir_region_defines_size(guarded, shape.dims[k]))
            shape.dims[k] = size_const(b->cx, 0);
    return ir_full(b, like->dtype, &shape, 0);
}

static void emit_check_if(Cloner *c, Builder *b, const Op *check, Value *runs)
{
    Values operands = clone_values(c, check->operands);
    ir_check(b, ir_binary(b, OP_OR, operands.at[0], ir_unary(b, OP_NOT, runs)),
             check->attributes.fault, check->attributes.format,
             values_slice(operands, 1, operands.count));
}

/* Builds the needed ops before the loop, and binds in `moved` the results of those that move. */
static void emit_invariants(Hoister *h, Builder *b, Value *runs, Cloner *moved)
{
    Cloner c = {.cx = h->cx};
    Builder plain = *b, guarded = ir_begin(b), skipped = ir_begin(b);
    Values from_guard = {0};
    FOR_EACH (op, h->body->ops) {
        const Invariant *invariant = map_get(&h->invariants, op);
        if (!invariant || !invariant->is_needed)
            continue;
        plain.origin = guarded.origin = op->origin;
        if (op->kind == OP_CHECK && !invariant->is_guarded) {
            emit_check_if(&c, &plain, op, runs);
            continue;
        }
        Values results = clone_op(&c, invariant->is_guarded ? &guarded : &plain, op);
        if (invariant->moves && !invariant->is_guarded)
            clone_bind_all(moved, op->results, results);
        else if (invariant->moves)
            FOR_EACH (result, op->results)
                vec_push(h->cx, &from_guard, result);
    }
    if (from_guard.count == 0 && !guarded.region->effects)
        return;
    Values yields = clone_values(&c, from_guard), placeholders = {0};
    FOR_EACH (yield, yields)
        vec_push(h->cx, &placeholders, placeholder(&skipped, guarded.region, yield));
    clone_bind_all(moved, from_guard,
                   ir_if(b, runs, ir_end(&guarded, yields), ir_end(&skipped, placeholders)));
}

static bool skip_moved(Cloner *c, Builder *b, const Op *op)
{
    (void)b;
    const Invariant *invariant = map_get(&((Hoister *)c->state)->invariants, op);
    return invariant && invariant->moves;
}

static bool hoist(Builder *b, const Op *loop, Values *results)
{
    Hoister h = {.cx = b->cx, .body = loop->regions[0]};
    if (!choose(&h, carried_count(loop)))
        return false;
    FOR_EACH_REVERSED (op, h.body->ops) {
        const Invariant *invariant = map_get(&h.invariants, op);
        if (invariant && invariant->is_needed)
            ir_visit_uses(op, mark_needed, &h);
    }
    Cloner c = {.cx = b->cx, .rewrite = skip_moved, .state = &h};
    emit_invariants(&h, b, loop_runs(b, loop), &c);
    *results = rebuild_loop(&c, b, loop, NULL);
    return true;
}

const Function *hoist_invariants(Context *cx, const Function *function)
{
    return rewrite_loops(cx, function, hoist);
}
