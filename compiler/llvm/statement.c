/* Statements and control flow. Where lanes diverge, control flow becomes masks, and a block is
 * entered only if some lane needs it, so its uniform statements are safe. */
#include "llvm/gpu.h"

/* ---- Values ---- */

LLVMValueRef emit_value(const Emitter *e, const Stmt *stmt)
{
    if (stmt->kind == STMT_CONSTANT)
        return l_scalar(e, stmt->dtype, stmt->constant);
    LLVMValueRef value = map_get(&e->values, stmt);
    ASSERT(value);
    return value;
}

void bind_value(Emitter *e, const Stmt *stmt, LLVMValueRef value)
{
    map_put(e->cx, &e->values, stmt,
            varies(e->lanes.variation, stmt) ? l_splat(e, value, e->lanes.width) : value);
}

typedef struct {
    const Emitter *emitter;
    LLVMValueRef counter; /* or NULL */
} Symbols;

static LLVMValueRef symbol_value(void *state, const Atom *symbol)
{
    const Symbols *symbols = state;
    const Emitter *e = symbols->emitter;
    if (symbols->counter && symbol->definition == e->lanes.variation->counter)
        return symbols->counter;
    return emit_value(e, symbol->definition);
}

LLVMValueRef emit_size_at(const Emitter *e, const Size *size, LLVMValueRef counter)
{
    return emit_polynomial(e, size, symbol_value, &(Symbols){e, counter});
}

LLVMValueRef emit_size(const Emitter *e, const Size *size)
{
    return emit_size_at(e, size, NULL);
}

static LLVMValueRef emit_compute(const Emitter *e, const Stmt *stmt)
{
    LLVMValueRef known = map_get(&e->lanes.conditions, stmt);
    const Size *linear = e->lanes.guards ? map_get(&e->lanes.guards->linear, stmt) : NULL;
    if (known || linear)
        return known ? known : emit_size(e, linear);
    LLVMValueRef operands[3];
    for (int i = 0; i < stmt->operands.count; i++)
        operands[i] = emit_value(e, stmt->operands.at[i]);
    DType from = vec_last(stmt->operands)->dtype;
    if (stmt->op == OP_CONVERT && l_width(operands[0]) && dtype_is_float(stmt->dtype) &&
        stmt->operands.at[0]->kind <= STMT_INDEX && size_is_tame(stmt->operands.at[0]->size) &&
        !e->kernel)
        return emit_convert(e, emit_small_integer_as_f64(e, operands[0]), DT_F64, stmt->dtype);
    if (stmt->op == OP_CONVERT)
        return emit_convert_quickly(e, operands[0], from, stmt->dtype);
    if (stmt->op == OP_BITCAST)
        return LLVMBuildBitCast(e->builder, operands[0],
                                l_vector_of(l_type(e, stmt->dtype), l_width(operands[0])), "");
    LLVMValueRef result =
        emit_op(e, stmt->op, from, (LlvmValues){operands, stmt->operands.count, 0});
    /* As a branch, the wrapping of a negative index does not delay the access. */
    if (stmt_wraps_index(stmt) && !l_width(result) && LLVMIsASelectInst(result))
        l_expect(e, result, true);
    return result;
}

/* Whether it adds small terms to an i64 total of the loop on lanes, of which a register has few. */
static bool counts_in_narrow_lanes(const Emitter *e, const Stmt *stmt)
{
    const Lanes *lanes = &e->lanes;
    const Access *total = stmt->accesses.at;
    return lanes->loop && lanes->bytes && lanes->bytes < 4 && !lanes->mask && stmt->op == OP_ADD &&
           total->shape.rank == 0 && loop_reduces(lanes->loop, total->buffer) &&
           stmt_fits_bits(stmt->operands.at[0], 20);
}

/* LLVM has instructions that count bits and sum bytes for this. */
static LLVMValueRef summed_into_first_lane(const Emitter *e, LLVMValueRef terms)
{
    terms = l_splat(e, terms, e->lanes.width);
    LLVMValueRef sum = l_intrinsic(e, "llvm.vector.reduce.add",
                                   LLVM_VALUES(emit_convert(e, terms, DT_I64, DT_I32)));
    return LLVMBuildInsertElement(e->builder, LLVMConstNull(LLVMTypeOf(terms)),
                                  emit_convert(e, sum, DT_I32, DT_I64), l_i32(e, 0), "");
}

static LLVMValueRef combined_value(Emitter *e, const Stmt *stmt)
{
    const Access *element = stmt->accesses.at;
    LLVMValueRef old = emit_load(e, element), term = emit_value(e, stmt->operands.at[0]);
    if (counts_in_narrow_lanes(e, stmt))
        term = summed_into_first_lane(e, term);
    LlvmValues operands = stmt->op == OP_FMA
                              ? LLVM_VALUES(term, emit_value(e, stmt->operands.at[1]), old)
                              : LLVM_VALUES(old, term);
    return emit_op(e, stmt->op, stmt->dtype, operands);
}

/* A store or a combine. */
static void emit_write(Emitter *e, const Stmt *stmt)
{
    if (lanes_may_collide(e->lanes.variation, stmt)) {
        emit_colliding_combine(e, stmt);
        return;
    }
    LLVMValueRef value =
        stmt->kind == STMT_STORE ? emit_value(e, stmt->operands.at[0]) : combined_value(e, stmt);
    Record record;
    if (e->lanes.mask || e->kernel || !find_record(e->lanes.variation, stmt, &record)) {
        emit_store(e, stmt->accesses.at, value);
        return;
    }
    bind_value(e, stmt, value);
    if (stmt == record.last)
        emit_store_record(e, &record);
}

/* ---- Branches ---- */

static LLVMValueRef masked_by(const Emitter *e, LLVMValueRef lanes, LLVMValueRef mask)
{
    return LLVMBuildSelect(e->builder, mask, lanes, LLVMConstNull(LLVMTypeOf(lanes)), "");
}

LLVMValueRef emit_masked(const Emitter *e, LLVMValueRef condition)
{
    condition = l_splat(e, condition, e->lanes.width);
    return e->lanes.mask ? masked_by(e, condition, e->lanes.mask) : condition;
}

static void emit_under_mask(Emitter *e, const Block *block, LLVMValueRef mask)
{
    LLVMValueRef outer = e->lanes.mask;
    e->lanes.mask = mask;
    emit_block(e, block);
    e->lanes.mask = outer;
}

/* Whether running the block with every lane off is harmless, and cheaper than a branch. */
static bool is_trivial(const Emitter *e, const Block *block)
{
    enum { LONGEST = 12 };
    FOR_EACH (stmt, block->stmts) {
        bool on_variable = (stmt->kind == STMT_STORE || stmt->kind == STMT_COMBINE) &&
                           stmt->accesses.at[0].shape.rank == 0 &&
                           varies(e->lanes.variation, stmt->accesses.at[0].buffer);
        bool is_cheap = stmt->kind == STMT_COMPUTE && stmt->op != OP_DIV && stmt->op != OP_SQRT;
        if (!on_variable && !is_cheap && stmt->kind != STMT_CONSTANT && stmt->kind != STMT_INDEX)
            return false;
    }
    return block_length(block) <= LONGEST;
}

static void emit_divergent_branch(Emitter *e, const Block *block, LLVMValueRef condition)
{
    LLVMValueRef mask = emit_masked(e, condition);
    if (is_trivial(e, block)) {
        emit_under_mask(e, block, mask);
        return;
    }
    LLVMBasicBlockRef done = NULL;
    if (e->lanes.is_applied)
        done = l_on_failure(e, l_any(e, mask));
    else
        l_continue_if(e, l_any(e, mask), done = l_block(e, "joined"));
    emit_under_mask(e, block, mask);
    l_fall_into(e, done);
}

/* A condition whose varying parts are all guards is uniform after all. NULL if it is not. */
static LLVMValueRef uniform_condition(const Emitter *e, const Stmt *condition)
{
    if (!varies(e->lanes.variation, condition))
        return emit_value(e, condition);
    if (!e->lanes.guards)
        return NULL;
    OpKind op = condition->op;
    if (condition->kind != STMT_COMPUTE || (op != OP_AND && op != OP_OR && op != OP_NOT))
        return map_get(&e->lanes.conditions, condition);
    LlvmValues parts = {0};
    FOR_EACH (operand, condition->operands) {
        vec_push(e->cx, &parts, uniform_condition(e, operand));
        if (!vec_last(parts))
            return NULL;
    }
    return emit_op(e, op, DT_BOOL, parts);
}

static void emit_if(Emitter *e, const Stmt *stmt)
{
    LLVMValueRef condition = uniform_condition(e, stmt->operands.at[0]);
    if (!condition) {
        condition = emit_value(e, stmt->operands.at[0]);
        LLVMValueRef masks[] = {condition, LLVMBuildNot(e->builder, condition, "")};
        /* A trivial side goes first, so that the blends are skipped along with the other. */
        int first = is_trivial(e, stmt->blocks[1]);
        emit_divergent_branch(e, stmt->blocks[first], masks[first]);
        emit_divergent_branch(e, stmt->blocks[!first], masks[!first]);
        return;
    }
    LLVMBasicBlockRef otherwise = l_block(e, "else"), done = l_block(e, "joined");
    LLVMBasicBlockRef from = LLVMGetInsertBlock(e->builder);
    l_continue_if(e, condition, otherwise);
    const Stmt *test = stmt->operands.at[0];
    if (test->kind == STMT_COMPUTE && (test->op == OP_AND || test->op == OP_OR) && !e->kernel)
        l_expect_nothing(e, LLVMGetBasicBlockTerminator(from));
    emit_block(e, stmt->blocks[0]);
    LLVMBuildBr(e->builder, done);
    l_enter(e, otherwise);
    emit_block(e, stmt->blocks[1]);
    l_fall_into(e, done);
}

/* ---- Loops ---- */

static void unmask_confined(Emitter *e, const Stmt *loop)
{
    FOR_EACH (stmt, loop->block->stmts) {
        const Buffer *buffer = stmt->kind == STMT_DECLARE ? stmt->accesses.at[0].buffer : NULL;
        if (buffer && is_confined_to(e->lanes.variation, buffer, loop->blocks[0]))
            ((Memory *)map_get(&e->memories, buffer))->mask = e->lanes.mask;
    }
}

/* Without mask registers, LLVM packs a vector of bools that crosses blocks into one register, and
 * unpacks it for each use. So a loop carries its mask as integers that are as wide as its lanes. */
static LLVMValueRef carried_mask(const Emitter *e, LLVMValueRef mask)
{
    if (e->backend->machine.processor.has_masks || !e->lanes.bytes)
        return mask;
    return LLVMBuildSExt(e->builder, mask,
                         l_vector_of(l_int_type(e, 8 * e->lanes.bytes), e->lanes.width), "");
}

static LLVMValueRef lanes_that_are_on(const Emitter *e, LLVMValueRef carried)
{
    return LLVMBuildICmp(e->builder, LLVMIntSLT, carried, LLVMConstNull(LLVMTypeOf(carried)), "");
}

/* Turns off the carried lanes where a condition fails. The parts of it that are the same in all
 * lanes are left out, and joined to `goes_on` instead. */
static LLVMValueRef narrowed_mask(const Emitter *e, LLVMValueRef carried, const Stmt *condition,
                                  LLVMValueRef *goes_on)
{
    if (!varies(e->lanes.variation, condition)) {
        *goes_on = LLVMBuildAnd(e->builder, *goes_on, emit_value(e, condition), "");
        return carried;
    }
    if (condition->kind != STMT_COMPUTE || condition->op != OP_AND)
        return masked_by(e, carried, emit_value(e, condition));
    FOR_EACH (part, condition->operands)
        carried = narrowed_mask(e, carried, part, goes_on);
    return carried;
}

/* A loop whose trips run one after another, although lanes may take different numbers of them. */
static void emit_loop(Emitter *e, const Stmt *stmt)
{
    LLVMBuilderRef b = e->builder;
    const Loop *loop = stmt->loop;
    bool is_divergent = diverges_under(e->lanes.guards, e->lanes.variation, stmt);
    const Size *trips = loop->count ? guarded_size(e->lanes.guards, loop->count) : NULL;
    LLVMValueRef begin = emit_size(e, loop->begin), count = trips ? emit_size(e, trips) : NULL;
    LLVMValueRef zero = l_i64(e, 0);
    LLVMValueRef starts = count ? emit_op(e, OP_LT, DT_I64, LLVM_VALUES(zero, count))
                                : emit_value(e, stmt->operands.at[0]);
    starts = is_divergent ? emit_masked(e, starts) : starts;

    LLVMBasicBlockRef body = l_block(e, "loop"), done = l_block(e, "done");
    LLVMValueRef enters = l_any(e, starts);
    LLVMValueRef first_mask = is_divergent ? carried_mask(e, starts) : NULL;
    LLVMBasicBlockRef edges[] = {LLVMGetInsertBlock(b), NULL};
    LLVMBuildCondBr(b, enters, body, done);
    l_enter(e, body);
    LLVMValueRef trip = LLVMBuildPhi(b, LLVMTypeOf(zero), ""), outer_mask = e->lanes.mask;
    LLVMValueRef mask = NULL, next_mask = NULL;
    if (is_divergent) {
        mask = LLVMBuildPhi(b, LLVMTypeOf(first_mask), "");
        e->lanes.mask = lanes_that_are_on(e, mask);
        unmask_confined(e, stmt);
    }
    LLVMValueRef counter = emit_op(e, OP_ADD, DT_I64, LLVM_VALUES(begin, trip));
    bind_value(e, loop->counter,
               loop->stays_rolled && e->kernel ? gpu_opaque(e, counter) : counter);
    e->again = loop->again;
    emit_block(e, stmt->blocks[0]);

    debug_locate(e, stmt->origin);
    LLVMValueRef next = LLVMBuildNSWAdd(b, trip, l_i64(e, 1), "");
    LLVMValueRef again =
        count ? emit_op(e, OP_LT, DT_I64, LLVM_VALUES(next, count)) : emit_value(e, loop->again);
    if (is_divergent) {
        LLVMValueRef goes_on = l_scalar(e, DT_BOOL, (Scalar){.i = 1});
        next_mask =
            count ? masked_by(e, mask, again) : narrowed_mask(e, mask, loop->again, &goes_on);
        again = LLVMBuildAnd(b, goes_on, l_any(e, lanes_that_are_on(e, next_mask)), "");
    }
    LLVMValueRef latch = LLVMBuildCondBr(b, again, body, done);
    if (loop->stays_rolled)
        l_leave_loop_alone(e, latch);
    edges[1] = LLVMGetInsertBlock(b);
    LLVMAddIncoming(trip, (LLVMValueRef[]){zero, next}, edges, 2);
    if (is_divergent)
        LLVMAddIncoming(mask, (LLVMValueRef[]){first_mask, next_mask}, edges, 2);
    e->lanes.mask = outer_mask;
    l_enter(e, done);
}

static void emit_statement(Emitter *e, const Stmt *stmt)
{
    switch (stmt->kind) {
    case STMT_CONSTANT:
    case STMT_PARAMETER:
    case STMT_COUNTER: break;
    case STMT_INDEX:
        bind_value(e, stmt, emit_size(e, guarded_size(e->lanes.guards, stmt->size)));
        break;
    case STMT_COMPUTE: bind_value(e, stmt, emit_compute(e, stmt)); break;
    case STMT_APPLY: bind_value(e, stmt, emit_apply(e, stmt)); break;
    case STMT_LOAD: bind_value(e, stmt, emit_load(e, stmt->accesses.at)); break;
    case STMT_STORE:
    case STMT_COMBINE: emit_write(e, stmt); break;
    case STMT_DECLARE:
    case STMT_ALLOCATE:
    case STMT_GROW:
    case STMT_MOVE:
    case STMT_POINT:
    case STMT_FREE: emit_lifetime(e, stmt); break;
    case STMT_PRODUCT: emit_product(e, stmt); break;
    case STMT_IF: emit_if(e, stmt); break;
    case STMT_FOR:
    case STMT_WHILE:
        if (stmt->loop->threaded)
            emit_loop_on_threads(e, stmt);
        else if (stmt->loop->lanes && !e->lanes.width)
            emit_loop_on_lanes(e, stmt);
        else
            emit_loop(e, stmt);
        break;
    case STMT_CHECK: emit_check(e, stmt); break;
    case STMT_PRINT: emit_print(e, stmt); break;
    case STMT_GPU_VALUE:
    case STMT_GPU_EFFECT: emit_gpu(e, stmt); break;
    }
}

void emit_block(Emitter *e, const Block *block)
{
    if (e->lanes.width || e->kernel || !e->worker || !emit_outlined(e, block))
        emit_statements(e, block->stmts);
}

void emit_statements(Emitter *e, Stmts stmts)
{
    FOR_EACH (stmt, stmts) {
        debug_locate(e, stmt->origin);
        profile_begin(e, stmt);
        emit_statement(e, stmt);
        profile_end(e, stmt);
    }
}
