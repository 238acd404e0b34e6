/* A loop on vector lanes. Its body is emitted twice. The bulk takes several registers at a time,
 * with no mask and with its guards tested. The edge takes one register under a mask,
 * wherever the bulk cannot run. Each lane of each has its own copy of the reductions, folded at the
 * end. */
#include "llvm/emitter.h"

typedef struct {
    const Stmt *stmt;
    const Loop *loop; /* with only the reductions that each lane has a copy of */
    const Variation *variation;
    const Guards *guards;
    LLVMValueRef position, end; /* a slot with the next trip's counter, and where that stops */
} LaneLoop;

/* ---- Reductions ---- */

static LLVMValueRef lanes_of_element(const Emitter *e, const Buffer *buffer, const Memory *memory,
                                     int64_t index)
{
    LLVMValueRef offset = l_i64(e, index * memory->copies);
    return LLVMBuildGEP2(e->builder, l_memory_type(e, buffer->dtype), memory->pointer, &offset, 1,
                         "");
}

/* Memory for each reduction, full of its identity. */
static Memory *begin_reductions(const Emitter *e, const Loop *loop, int width)
{
    Memory *memories = NEW_ARRAY(e->cx, Memory, loop->reductions.count), *memory = memories;
    FOR_EACH (reduction, loop->reductions) {
        const Buffer *buffer = reduction.place.buffer;
        *memory = (Memory){.pointer = emit_local(e, buffer, width), .copies = width};
        LLVMValueRef identity = l_scalar(e, buffer->dtype == DT_BOOL ? DT_U8 : buffer->dtype,
                                         op_identity(reduction.combiner, buffer->dtype));
        for (int64_t i = 0; i < buffer->elements; i++)
            LLVMBuildStore(e->builder, l_splat(e, identity, width),
                           lanes_of_element(e, buffer, memory, i));
        memory++;
    }
    return memories;
}

/* One element's lanes, combined by halves down to `width`. */
static LLVMValueRef folded_lanes(const Emitter *e, OpKind combiner, DType dtype, LLVMValueRef lanes,
                                 int width)
{
    for (int half = l_width(lanes) / 2; half >= width; half /= 2) {
        LLVMValueRef low = l_lanes(e, lanes, 0, 1, half);
        lanes = emit_op(e, combiner, dtype, LLVM_VALUES(low, l_lanes(e, lanes, half, 1, half)));
    }
    return lanes;
}

static void end_reduction(Emitter *e, const Reduction *reduction, const Memory *const *versions,
                          int count)
{
    const Buffer *buffer = reduction->place.buffer;
    DType dtype = buffer->dtype;
    OpKind combiner = reduction->combiner;
    for (int64_t i = 0; i < buffer->elements; i++) {
        LLVMValueRef total = NULL;
        for (int v = 0; v < count; v++) {
            LLVMValueRef lanes = LLVMBuildLoad2(
                e->builder, l_vector_of(l_memory_type(e, dtype), versions[v]->copies),
                lanes_of_element(e, buffer, versions[v], i), "");
            lanes = dtype == DT_BOOL ? emit_convert(e, lanes, DT_U8, DT_BOOL) : lanes;
            lanes = folded_lanes(e, combiner, dtype, lanes, versions[count - 1]->copies);
            total = total ? emit_op(e, combiner, dtype, LLVM_VALUES(total, lanes)) : lanes;
        }
        total = LLVMBuildExtractElement(e->builder, folded_lanes(e, combiner, dtype, total, 1),
                                        l_i32(e, 0), "");
        Access flat = place_flat(e->cx, &reduction->place),
               element = place_at(&flat, size_const(e->cx, i));
        emit_store(e, &element,
                   emit_op(e, combiner, dtype, LLVM_VALUES(emit_load(e, &element), total)));
    }
}

/* Each active lane in turn, found by its bit in the mask. */
static void combine_lane_by_lane(Emitter *e, const Stmt *stmt, LLVMValueRef terms)
{
    LLVMBuilderRef b = e->builder;
    const Access *element = stmt->accesses.at;
    LLVMTypeRef type = l_memory_type(e, stmt->dtype), word = l_int_type(e, 64);
    int width = e->lanes.width;
    LLVMValueRef offsets =
        l_record(e, LLVM_VALUES(l_splat(e, emit_size(e, access_offset(e->cx, element)), width)));
    LLVMValueRef values = l_record(e, LLVM_VALUES(terms)),
                 base = emit_buffer_pointer(e, element->buffer);
    LLVMValueRef mask = emit_masked(e, l_scalar(e, DT_BOOL, (Scalar){.i = 1}));
    LLVMValueRef pending =
        l_record(e, LLVM_VALUES(LLVMBuildBitCast(b, mask, l_int_type(e, width), "")));

    LLVMBasicBlockRef next = l_block(e, "lane"), done = l_block(e, "combined");
    l_fall_into(e, next);
    LLVMValueRef bits = LLVMBuildLoad2(b, l_int_type(e, width), pending, "");
    l_continue_if(e, LLVMBuildIsNotNull(b, bits, ""), done);
    LLVMValueRef lane =
        l_intrinsic(e, "llvm.cttz", LLVM_VALUES(bits, l_scalar(e, DT_BOOL, (Scalar){.i = 1})));
    lane = LLVMBuildIntCast2(b, lane, word, false, "");
    LLVMValueRef offset =
        LLVMBuildLoad2(b, word, LLVMBuildGEP2(b, word, offsets, &lane, 1, ""), "");
    LLVMValueRef term = LLVMBuildLoad2(b, type, LLVMBuildGEP2(b, type, values, &lane, 1, ""), "");
    LLVMValueRef pointer = LLVMBuildGEP2(b, type, base, &offset, 1, "");
    LLVMBuildStore(
        b,
        emit_op(e, stmt->op, stmt->dtype, LLVM_VALUES(LLVMBuildLoad2(b, type, pointer, ""), term)),
        pointer);
    LLVMBuildStore(b, LLVMBuildAnd(b, bits, LLVMBuildSub(b, bits, l_int_like(e, bits, 1), ""), ""),
                   pending);
    LLVMBuildBr(b, next);
    l_enter(e, done);
}

void emit_colliding_combine(Emitter *e, const Stmt *stmt)
{
    const Access *element = stmt->accesses.at;
    LLVMValueRef terms = l_splat(e, emit_value(e, stmt->operands.at[0]), e->lanes.width);
    if (size_varies(e->lanes.variation, access_offset(e->cx, element))) {
        combine_lane_by_lane(e, stmt, terms);
        return;
    }
    if (e->lanes.mask)
        terms = emit_op(e, OP_SELECT, stmt->dtype,
                        LLVM_VALUES(e->lanes.mask, terms,
                                    l_scalar(e, stmt->dtype, op_identity(stmt->op, stmt->dtype))));
    LLVMValueRef total = LLVMBuildExtractElement(
        e->builder, folded_lanes(e, stmt->op, stmt->dtype, terms, 1), l_i32(e, 0), "");
    emit_store(e, element,
               emit_op(e, stmt->op, stmt->dtype, LLVM_VALUES(emit_load(e, element), total)));
}

/* ---- Trips ---- */

static void emit_trips(Emitter *e, const LaneLoop *l, Lanes lanes, const Memory *reductions)
{
    const Loop *loop = l->loop;
    for (int i = 0; i < loop->reductions.count; i++)
        bind_memory(e, loop->reductions.at[i].place.buffer, reductions[i]);
    e->lanes = lanes;
    e->lanes.loop = loop;
    e->lanes.bytes = e->kernel ? 0 : e->backend->machine.processor.vector_bytes / loop->lanes;
    bind_value(
        e, loop->counter,
        emit_op(e, OP_ADD, DT_I64, LLVM_VALUES(lanes.first, l_ramp(e, 64, 0, 1, lanes.width))));
    emit_block(e, l->stmt->blocks[0]);
    debug_locate(e, l->stmt->origin);
    e->lanes = (Lanes){0};
    LLVMBuildStore(e->builder, LLVMBuildNSWAdd(e->builder, lanes.first, l_i64(e, lanes.width), ""),
                   l->position);
}

/* Whether left op right at the counters of both ends of a vector, or at either. */
static LLVMValueRef compare_ends(Emitter *e, const LaneLoop *l, const LLVMValueRef *ends,
                                 OpKind joiner, const Size *left, OpKind op, const Size *right)
{
    LLVMValueRef results[2];
    e->lanes.variation = l->variation;
    for (int i = 0; i < COUNT_OF(results); i++) {
        LLVMValueRef x = emit_size_at(e, left, ends[i]);
        results[i] = emit_op(e, op, DT_I64, LLVM_VALUES(x, emit_size_at(e, right, ends[i])));
    }
    e->lanes.variation = NULL;
    return emit_op(e, joiner, DT_BOOL, LLVM_VALUES(results[0], results[1]));
}

/* Whether the trips between the ends can be bulk, and then the value of the guard's condition. */
static LLVMValueRef test_guard(Emitter *e, const LaneLoop *l, const Guard *guard,
                               const LLVMValueRef *ends, LLVMValueRef *value)
{
    bool is_equality = guard->comparison == OP_EQ || guard->comparison == OP_NE;
    *value = l_scalar(e, DT_BOOL, (Scalar){.i = guard->comparison != OP_EQ});
    if (guard->is_implied)
        return *value;
    LLVMValueRef always = compare_ends(e, l, ends, OP_AND, guard->left,
                                       is_equality ? OP_LT : guard->comparison, guard->right);
    if (guard->must_hold && !is_equality)
        return always;
    LLVMValueRef ever =
        compare_ends(e, l, ends, OP_OR, guard->left, is_equality ? OP_LE : guard->comparison,
                     size_add(guard->right, guard->slack));
    *value = is_equality ? *value : always;
    return LLVMBuildOr(e->builder, always, LLVMBuildNot(e->builder, ever, ""), "");
}

static void emit_bulk(Emitter *e, const LaneLoop *l, int width, const Memory *reductions,
                      LLVMBasicBlockRef bulk)
{
    LLVMBuilderRef b = e->builder;
    LLVMBasicBlockRef after = l_block(e, "");
    l_fall_into(e, bulk);
    LLVMValueRef first = LLVMBuildLoad2(b, l_int_type(e, 64), l->position, "");
    LLVMValueRef last = LLVMBuildNSWAdd(b, first, l_i64(e, width - 1), "");
    LLVMValueRef fits = LLVMBuildICmp(b, LLVMIntSLT, last, l->end, "");
    Lanes lanes = {width, l->variation, .first = first, .guards = l->guards};
    FOR_EACH (guard, l->guards->all) {
        LLVMValueRef value;
        fits = LLVMBuildAnd(b, fits,
                            test_guard(e, l, &guard, (LLVMValueRef[]){first, last}, &value), "");
        if (guard.condition)
            map_put(e->cx, &lanes.conditions, guard.condition, value);
    }
    l_continue_if(e, fits, after);
    emit_trips(e, l, lanes, reductions);
    LLVMBuildBr(b, bulk);
    l_enter(e, after);
}

/* Whether running a trip twice does no harm, and costs less than a masked vector. */
static bool may_repeat_trips(const LaneLoop *l)
{
    const Block *body = l->stmt->blocks[0];
    FOR_EACH (stmt, body->stmts) {
        bool is_plain = stmt->kind == STMT_LOAD
                            ? !block_writes(body, stmt->accesses.at[0].buffer)
                            : stmt->kind == STMT_STORE || stmt->kind == STMT_CHECK ||
                                  (stmt_has_value(stmt) && stmt->kind != STMT_APPLY);
        if (!is_plain)
            return false;
    }
    return l->loop->independent && !l->guards->all.count;
}

/* Sends the last trips through the bulk, together with some that it has already run. */
static void step_back(Emitter *e, const LaneLoop *l, LLVMValueRef begin, int width,
                      LLVMBasicBlockRef bulk)
{
    LLVMBuilderRef b = e->builder;
    LLVMValueRef next = LLVMBuildLoad2(b, l_int_type(e, 64), l->position, "");
    LLVMValueRef has_run = LLVMBuildICmp(b, LLVMIntNE, next, begin, "");
    LLVMBasicBlockRef otherwise = l_block(e, "");
    l_continue_if(e, LLVMBuildAnd(b, has_run, LLVMBuildICmp(b, LLVMIntSLT, next, l->end, ""), ""),
                  otherwise);
    LLVMBuildStore(b, LLVMBuildSub(b, l->end, l_i64(e, width), ""), l->position);
    LLVMBuildBr(b, bulk);
    l_enter(e, otherwise);
}

/* A guard's value in each lane, from the gap between its sides in the first. That takes one narrow
 * comparison instead of several wide ones. NULL if the gap might wrap, or does not move by one. */
static LLVMValueRef guard_in_lanes(Emitter *e, const LaneLoop *l, const Guard *guard,
                                   const Lanes *lanes)
{
    const Size *gap = guard_gap(guard), *step = gap ? lane_stride(l->variation, gap) : NULL;
    if (!guard->condition || !size_is(guard->slack, 0) || !step ||
        !(size_is(step, 1) || size_is(step, -1)))
        return NULL;
    e->lanes.variation = l->variation;
    LLVMValueRef first = emit_size_at(e, gap, lanes->first);
    e->lanes.variation = NULL;
    first = emit_op(e, OP_MAX, DT_I64, LLVM_VALUES(first, l_i64(e, -lanes->width)));
    first = emit_op(e, OP_MIN, DT_I64, LLVM_VALUES(first, l_i64(e, lanes->width)));
    return emit_op(e, OP_LT, DT_I32,
                   LLVM_VALUES(l_ramp(e, 32, 0, (int)-step->constant, lanes->width),
                               emit_convert(e, first, DT_I64, DT_I32)));
}

/* After one step it goes to `next`, or repeats if that is NULL. */
static void emit_edge(Emitter *e, const LaneLoop *l, Lanes lanes, const Memory *reductions,
                      LLVMBasicBlockRef next)
{
    LLVMBuilderRef b = e->builder;
    LLVMBasicBlockRef edge = l_block(e, "edge"), done = l_block(e, "done");
    l_fall_into(e, edge);
    lanes.first = LLVMBuildLoad2(b, l_int_type(e, 64), l->position, "");
    l_continue_if(e, LLVMBuildICmp(b, LLVMIntSLT, lanes.first, l->end, ""), done);
    LLVMValueRef left =
        emit_op(e, OP_MIN, DT_I64,
                LLVM_VALUES(LLVMBuildSub(b, l->end, lanes.first, ""), l_i64(e, lanes.width)));
    lanes.mask = emit_op(
        e, OP_LT, DT_I32,
        LLVM_VALUES(l_ramp(e, 32, 0, 1, lanes.width), emit_convert(e, left, DT_I64, DT_I32)));
    bool assumes_forms = l->guards->linear.count || l->guards->clamps.count;
    FOR_EACH (guard, l->guards->all) {
        LLVMValueRef value = assumes_forms ? NULL : guard_in_lanes(e, l, &guard, &lanes);
        if (value)
            map_put(e->cx, &lanes.conditions, guard.condition, value);
    }
    emit_trips(e, l, lanes, reductions);
    LLVMBuildBr(b, next ? next : edge);
    l_enter(e, done);
}

static bool has_fold(const Block *body)
{
    FOR_EACH (stmt, body->stmts)
        if (stmt->loop && stmt->loop->reductions.count)
            return true;
    return false;
}

/* Such a body waits on its inner loop's latency, so several registers cost no more than one. */
static bool is_short_recurrence(const Block *body)
{
    enum { LONGEST = 16 };
    return has_fold(body) && block_length(body) <= LONGEST;
}

/* An aligned loop is one vector of trips. */
static void emit_one_vector(Emitter *e, const LaneLoop *l, const Memory *reductions)
{
    const Loop *loop = l->stmt->loop;
    emit_trips(
        e, l,
        (Lanes){loop->lanes, l->variation, .first = emit_size(e, loop->begin), .is_aligned = true},
        reductions);
}

void emit_loop_on_lanes(Emitter *e, const Stmt *stmt)
{
    enum { LONGEST_REPEATED = 400 }; /* beside a longer body, the mask costs next to nothing */
    Loop *loop = context_copy(e->cx, stmt->loop, sizeof(Loop));
    loop->reductions.count = loop->reductions.capacity = 0;
    FOR_EACH (reduction, stmt->loop->reductions)
        if (reduction_fits_registers(&reduction))
            vec_push(e->cx, &loop->reductions, reduction);
    LaneLoop l = {.stmt = stmt, .loop = loop, .variation = variation_of_loop(e->cx, stmt)};
    ASSERT(l.variation->feasible);
    l.guards = loop->is_aligned ? NEW(e->cx, Guards) : guards_of_loop(l.variation);
    LLVMValueRef begin = emit_size(e, loop->begin);
    l.end = LLVMBuildAdd(e->builder, begin, emit_size(e, loop->count), "");
    l.position = l_record(e, LLVM_VALUES(begin));

    int wide = loop->lanes * loop->unroll, reductions = loop->reductions.count;
    bool has_bulk = wide && !size_proves_lt(loop->count, size_const(e->cx, wide)) &&
                    block_length(stmt->blocks[0]) <= LONGEST_REPEATED;
    bool has_edge = !has_bulk || l.guards->all.count ||
                    !size_is(size_mod(loop->count, size_const(e->cx, wide)), 0);
    int narrow = wide && is_short_recurrence(stmt->blocks[0]) ? wide : loop->lanes;
    Memory *outside = NEW_ARRAY(e->cx, Memory, reductions);
    for (int i = 0; i < reductions; i++)
        outside[i] = *(Memory *)map_get(&e->memories, loop->reductions.at[i].place.buffer);
    const Memory *in_bulk = has_bulk ? begin_reductions(e, loop, wide) : NULL;
    const Memory *in_edge = has_edge ? begin_reductions(e, loop, narrow) : NULL;

    LLVMBasicBlockRef bulk = has_bulk && !loop->is_aligned ? l_block(e, "bulk") : NULL;
    if (loop->is_aligned)
        emit_one_vector(e, &l, in_bulk);
    else if (has_bulk)
        emit_bulk(e, &l, wide, in_bulk, bulk);
    if (bulk && has_edge && !e->kernel && may_repeat_trips(&l))
        step_back(e, &l, begin, wide, bulk);
    bool prefetches = !e->kernel && (reductions || has_fold(stmt->blocks[0]));
    if (has_edge)
        emit_edge(e, &l,
                  (Lanes){narrow, l.variation, .is_rare = has_bulk, .prefetches = prefetches},
                  in_edge, l.guards->all.count ? bulk : NULL);

    for (int i = 0; i < reductions; i++) {
        bind_memory(e, loop->reductions.at[i].place.buffer, outside[i]);
        const Memory *versions[] = {has_bulk ? &in_bulk[i] : &in_edge[i],
                                    has_edge ? &in_edge[i] : NULL};
        end_reduction(e, &loop->reductions.at[i], versions, has_bulk + has_edge);
    }
}
