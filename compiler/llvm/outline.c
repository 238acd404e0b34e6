/* LLVM's time grows faster than the length of a function, so a long block is cut into runs, each of
 * which becomes a function. What a run defines for later statements comes back through memory. */
#include "llvm/emitter.h"

enum { SHORTEST_RUN = 50, LONGEST_RUN = 400, LONGEST_BLOCK = 2 * LONGEST_RUN };

/* Roughly, the instructions and branches that the statement adds to its function. */
static int weight_of(const Stmt *stmt)
{
    if (stmt->loop && stmt->loop->threaded)
        return 10;
    int inner = 0;
    for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
        FOR_EACH (nested, stmt->blocks[i]->stmts)
            inner += weight_of(nested);
    if (stmt->loop && stmt->loop->lanes)
        inner = 2 * inner + 10;
    return inner + (stmt_has_value(stmt) ? stmt->kind != STMT_CONSTANT : 2);
}

typedef struct {
    Context *cx;
    Map last_users; /* from a value or a buffer to the last statement of the block that needs it */
    Stmt *const *user;
    Map inside; /* of the current run: what it defines, or is already given */
    LoopParams inputs;
} Outliner;

static void note_value_user(void *state, Stmt *input)
{
    Outliner *o = state;
    map_put(o->cx, &o->last_users, input, (const void *)o->user);
    if (input->kind == STMT_INDEX) /* guards may read it as a size */
        stmt_visit_inputs(input, note_value_user, o);
}

static void note_user(void *state, Stmt *stmt)
{
    Outliner *o = state;
    stmt_visit_inputs(stmt, note_value_user, o);
    FOR_EACH (access, stmt->accesses)
        map_put(o->cx, &o->last_users, access.buffer, (const void *)o->user);
}

static bool outlives(const Outliner *o, const void *thing, Stmts run)
{
    Stmt *const *last = map_get(&o->last_users, thing);
    return last && last >= run.at + run.count;
}

static void note_definition(void *state, Stmt *stmt)
{
    Outliner *o = state;
    const void *defined = stmt->loop                   ? (const void *)stmt->loop->counter
                          : stmt->kind == STMT_DECLARE ? (const void *)stmt->accesses.at[0].buffer
                                                       : stmt;
    map_put(o->cx, &o->inside, defined, defined);
}

static void take_in(Outliner *o, const void *thing, LoopParam param)
{
    if (!map_get(&o->inside, thing)) {
        map_put(o->cx, &o->inside, thing, thing);
        vec_push(o->cx, &o->inputs, param);
    }
}

static void take_in_value(void *state, Stmt *input)
{
    if (input->kind != STMT_CONSTANT)
        take_in(state, input, (LoopParam){.scalar = input});
    if (input->kind == STMT_INDEX)
        stmt_visit_inputs(input, take_in_value, state);
}

static void take_in_inputs(void *state, Stmt *stmt)
{
    stmt_visit_inputs(stmt, take_in_value, state);
    FOR_EACH (access, stmt->accesses)
        if (access.buffer->kind != BUFFER_CONSTANT)
            take_in(state, access.buffer, (LoopParam){.buffer = access.buffer});
}

static void emit_run(Emitter *e, Outliner *o, Stmts run)
{
    Block body = {0};
    Stmts outputs = {0};
    FOR_EACH (stmt, run) {
        if (stmt->kind == STMT_DECLARE && outlives(o, stmt->accesses.at[0].buffer, run))
            emit_statements(e, STMTS(stmt));
        else
            vec_push(e->cx, &body.stmts, stmt);
        if (stmt->kind != STMT_CONSTANT && outlives(o, stmt, run))
            vec_push(e->cx, &outputs, stmt);
    }
    Buffer results = {.kind = BUFFER_LOCAL, .dtype = DT_I64, .elements = outputs.count};
    bind_memory(e, &results, (Memory){.pointer = emit_local(e, &results, 0)});
    o->inside = (Map){0};
    o->inputs = (LoopParams){0};
    vec_push(e->cx, &o->inputs, (LoopParam){.buffer = &results});
    block_walk(&body, note_definition, o);
    block_walk(&body, take_in_inputs, o);

    Emitter inner =
        begin_procedure(e->backend, "dsl.part", run.at[0]->origin, o->inputs.at, o->inputs.count);
    l_add_attribute(&inner, inner.function, LLVMAttributeFunctionIndex, "noinline");
    inner.site = e->site;
    LlvmValues arguments = LLVM_VALUES(e->worker);
    FOR_EACH (input, o->inputs) {
        const Memory *memory = input.buffer ? map_get(&e->memories, input.buffer) : NULL;
        if (memory) {
            Memory passed = *memory;
            passed.pointer = LLVMGetParam(inner.function, (unsigned)arguments.count);
            bind_memory(&inner, input.buffer, passed);
        }
        vec_push(e->cx, &arguments, memory ? memory->pointer : emit_argument(e, input.scalar));
    }
    emit_statements(&inner, body.stmts);
    for (int i = 0; i < outputs.count; i++) {
        Access slot = {
            &results, {1, {size_const(e->cx, outputs.count)}}, {1, {size_const(e->cx, i)}}};
        LLVMBuildStore(inner.builder, emit_value(&inner, outputs.at[i]),
                       emit_address(&inner, &slot));
    }
    l_pass_on_failure(e, l_call(e, end_function(&inner, l_i32(e, 0)), arguments));
    for (int i = 0; i < outputs.count; i++) {
        Access slot = {
            &results, {1, {size_const(e->cx, outputs.count)}}, {1, {size_const(e->cx, i)}}};
        bind_value(e, outputs.at[i],
                   LLVMBuildLoad2(e->builder, l_type(e, outputs.at[i]->dtype),
                                  emit_address(e, &slot), ""));
    }
}

bool emit_outlined(Emitter *e, const Block *block)
{
    Stmts stmts = block->stmts;
    int total = 0, movable = 0;
    FOR_EACH (stmt, stmts) {
        int weight = weight_of(stmt);
        total += weight;
        movable += weight <= LONGEST_BLOCK ? weight : 0;
    }
    if (total <= LONGEST_BLOCK || movable < SHORTEST_RUN)
        return false;

    Outliner o = {.cx = e->cx};
    for (o.user = stmts.at; o.user < stmts.at + stmts.count; o.user++)
        block_walk(&(Block){.stmts = STMTS(*o.user)}, note_user, &o);
    if (e->again)
        map_put(e->cx, &o.last_users, e->again, (const void *)o.user);
    for (int begin = 0, end; begin < stmts.count; begin = end) {
        int weight = weight_of(stmts.at[begin]);
        for (end = begin + 1; end < stmts.count && weight + weight_of(stmts.at[end]) <= LONGEST_RUN;
             end++)
            weight += weight_of(stmts.at[end]);
        Stmts run = {stmts.at + begin, end - begin, 0};
        /* A long statement has its own blocks cut up, and a short run is not worth a call. */
        if (weight > LONGEST_BLOCK || weight < SHORTEST_RUN)
            emit_statements(e, run);
        else
            emit_run(e, &o, run);
    }
    return true;
}
