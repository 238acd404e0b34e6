#include "schedule/variation.h"

#include "schedule/schedule.h"

bool varies(const Variation *v, const void *thing)
{
    return v && map_get(&v->varying, thing);
}

bool size_varies(const Variation *v, const Size *size)
{
    FOR_EACH (symbol, size->symbols)
        if (varies(v, symbol->definition))
            return true;
    return false;
}

bool diverges(const Variation *v, const Stmt *stmt)
{
    if (stmt->kind == STMT_FOR)
        return size_varies(v, stmt->loop->count);
    return varies(v, stmt->operands.at[0]) || (stmt->loop && varies(v, stmt->loop->again));
}

static const Size *as_counter(void *counter, const Atom *symbol)
{
    return symbol->definition == counter ? symbol->definition->size : NULL;
}

const Size *lane_stride(const Variation *v, const Size *size)
{
    const Size *slope, *rest;
    if (!size_varies(v, size))
        return size_const(size->cx, 0);
    /* Several symbols may stand for the counter. */
    size = size_substitute(size, as_counter, (void *)v->counter);
    bool is_linear =
        v->counter && size_split_linear(size, size_as_atom(v->counter->size), &slope, &rest);
    return is_linear && !size_varies(v, slope) && !size_varies(v, rest) ? slope : NULL;
}

bool lanes_may_collide(const Variation *v, const Stmt *stmt)
{
    if (!v || stmt->kind != STMT_COMBINE ||
        !map_get(&v->shared_totals, stmt->accesses.at[0].buffer))
        return false;
    const Size *stride = lane_stride(v, access_offset(v->cx, stmt->accesses.at));
    return !stride || !size_proves_different(stride, size_const(v->cx, 0));
}

bool is_confined_to(const Variation *v, const Buffer *buffer, const Block *loop_body)
{
    const Stmt *last = map_get(&v->confined, buffer);
    return last && last->loop && last->blocks[0] == loop_body && buffer->kind == BUFFER_LOCAL;
}

typedef struct {
    Variation *variation;
    const Stmt *outermost;
} Mentions;

static void note_mentions(void *state, Stmt *stmt)
{
    const Mentions *m = state;
    FOR_EACH (access, stmt->accesses)
        if (access.buffer->scope == m->outermost->block)
            map_put(m->variation->cx, &m->variation->confined, access.buffer, m->outermost);
}

static void find_last_mentions(void *v, Stmt *stmt)
{
    stmt_walk(stmt, note_mentions, &(Mentions){v, stmt});
}

/* ---- Propagation ---- */

static void mark(Variation *v, const void *thing)
{
    if (!varies(v, thing)) {
        map_put(v->cx, &v->varying, thing, thing);
        v->changed = true;
    }
}

typedef struct {
    const Variation *variation;
    bool found;
} Search;

static void note_input(void *state, Stmt *input)
{
    Search *search = state;
    search->found |= varies(search->variation, input);
}

static void propagate_memory(Variation *v, const Stmt *stmt, bool inputs_vary, const Block *masked)
{
    FOR_EACH (access, stmt->accesses) {
        const Buffer *buffer = access.buffer;
        bool is_private = block_contains(v->body, buffer->scope);
        /* Whether some lanes that can see the buffer skip this statement. */
        bool is_partial =
            masked && !block_contains(masked, buffer->scope) && !is_confined_to(v, buffer, masked);
        if (stmt->kind == STMT_STORE || stmt->kind == STMT_COMBINE) {
            if (is_private && (inputs_vary || is_partial))
                mark(v, buffer);
        } else if (stmt->kind == STMT_GROW || stmt->kind == STMT_PRODUCT || inputs_vary ||
                   is_partial) {
            v->feasible = false;
        } else if (buffer->kind == BUFFER_HEAP) {
            mark(v, buffer);
        }
    }
}

/* `masked` is the innermost enclosing block that only some lanes run, or NULL. */
static void propagate(Variation *v, const Block *block, const Block *masked)
{
    FOR_EACH (stmt, block->stmts) {
        Search inputs = {v, false};
        stmt_visit_inputs(stmt, note_input, &inputs);
        if (stmt_has_value(stmt)) {
            if (inputs.found || (stmt->kind == STMT_LOAD && varies(v, stmt->accesses.at[0].buffer)))
                mark(v, stmt);
        } else if (stmt->kind == STMT_PRINT) {
            v->feasible = false;
        } else if (!stmt->blocks[0]) {
            propagate_memory(v, stmt, inputs.found, masked);
        }
        if (stmt->loop && size_varies(v, stmt->loop->begin))
            mark(v, stmt->loop->counter);
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            propagate(v, stmt->blocks[i], diverges(v, stmt) ? stmt->blocks[i] : masked);
    }
}

static const Variation *solve(Variation *v)
{
    block_walk(v->body, find_last_mentions, v);
    while (v->changed && v->feasible) {
        v->changed = false;
        propagate(v, v->body, NULL);
    }
    return v;
}

const Variation *variation_of_loop(Context *cx, const Stmt *loop)
{

    Variation *v = MAKE(cx, Variation, .cx = cx, .counter = loop->loop->counter,
                        .body = loop->blocks[0], .feasible = true);
    mark(v, v->counter);
    FOR_EACH (reduction, loop->loop->reductions) {
        v->feasible &=
            reduction_fits_registers(&reduction) || reduction.place.buffer->dtype != DT_BOOL;
        if (reduction_fits_registers(&reduction))
            mark(v, reduction.place.buffer);
        else
            map_put(cx, &v->shared_totals, reduction.place.buffer, reduction.place.buffer);
    }
    return solve(v);
}

const Variation *variation_of_function(Context *cx, const LoopFunction *function)
{
    Variation *v = MAKE(cx, Variation, .cx = cx, .body = function->body, .feasible = true);
    FOR_EACH (param, function->params)
        mark(v, param.scalar);
    return solve(v);
}
