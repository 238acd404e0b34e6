/* LLVM functions: entries, applied functions at each width, and the tasks of threaded loops. */
#include "support/sanitizer.h"
#include "llvm/emitter.h"

typedef VEC(LLVMTypeRef) LlvmTypes;

static void add_target_attributes(const Emitter *e)
{
    const Machine *machine = &e->backend->machine;
    LLVMAddTargetDependentFunctionAttr(e->function, "target-cpu", machine->cpu);
    l_add_attribute(e, e->function, LLVMAttributeFunctionIndex, "nounwind");
    if (machine->is_gpu)
        return;
    LLVMAddTargetDependentFunctionAttr(e->function, "tune-cpu", machine->tuning);
    const char *bits = string_printf(e->cx, "%d", 8 * machine->processor.vector_bytes);
    LLVMAddTargetDependentFunctionAttr(e->function, "prefer-vector-width", bits);
    LLVMAddTargetDependentFunctionAttr(e->function, "min-legal-vector-width", bits);
    LLVMAddTargetDependentFunctionAttr(e->function, "probe-stack", "inline-asm");
    LLVMAddTargetDependentFunctionAttr(e->function, "no-builtins", "");
#ifdef SANITIZER_ATTRIBUTE
    l_add_attribute(e, e->function, LLVMAttributeFunctionIndex, SANITIZER_ATTRIBUTE);
#endif
}

Emitter emitter_for_function(Backend *backend, const char *name, const Origin *origin,
                             LLVMTypeRef type)
{
    Emitter e = {backend, backend->cx, backend->llvm, LLVMCreateBuilderInContext(backend->llvm),
                 .origin = origin};
    e.function = LLVMAddFunction(backend->module, name, type);
    LLVMSetLinkage(e.function, LLVMInternalLinkage);
    add_target_attributes(&e);
    LLVMPositionBuilderAtEnd(e.builder, l_block(&e, "entry"));
    l_fall_into(&e, l_block(&e, "start"));
    return e;
}

static Emitter begin_function(Backend *backend, const char *name, const Origin *origin,
                              DType result, int width, LlvmTypes params)
{
    LLVMTypeRef type = l_vector_of(l_type(&(Emitter){.llvm = backend->llvm}, result), width);
    return emitter_for_function(backend, name, origin,
                                LLVMFunctionType(type, params.at, (unsigned)params.count, false));
}

LLVMValueRef end_function(Emitter *e, LLVMValueRef result)
{
    LLVMBuildRet(e->builder, result);
    LLVMDisposeBuilder(e->builder);
    return e->function;
}

Emitter begin_procedure(Backend *backend, const char *name, const Origin *origin,
                        const LoopParam *params, int count)
{
    Emitter types = {.llvm = backend->llvm};
    LlvmTypes signature = {0};
    vec_push(backend->cx, &signature, l_pointer_type(&types));
    for (int i = 0; i < count; i++)
        vec_push(backend->cx, &signature,
                 params[i].scalar ? l_memory_type(&types, params[i].scalar->dtype)
                                  : l_pointer_type(&types));
    Emitter e = begin_function(backend, name, origin, DT_I32, 0, signature);
    debug_begin_function(&e);

    e.worker = LLVMGetParam(e.function, 0);
    for (int i = 0; i < count; i++) {
        LLVMValueRef value = LLVMGetParam(e.function, (unsigned)i + 1);
        const Stmt *scalar = params[i].scalar;
        if (scalar) {
            bind_value(&e, scalar,
                       scalar->dtype == DT_BOOL ? emit_convert(&e, value, DT_U8, DT_BOOL) : value);
            continue;
        }
        l_add_attribute(&e, e.function, (unsigned)i + 2, "noalias");
        bind_memory(&e, params[i].buffer, (Memory){.pointer = value});
    }
    return e;
}

LLVMValueRef emit_argument(const Emitter *e, const Stmt *scalar)
{
    LLVMValueRef value = emit_value(e, scalar);
    return scalar->dtype == DT_BOOL ? emit_convert(e, value, DT_BOOL, DT_U8) : value;
}

LLVMValueRef emit_entry(Backend *backend, const LoopFunction *function)
{
    const char *name = string_printf(backend->cx, "dsl.%s", function->name);
    Emitter e = begin_procedure(backend, name, function->origin, function->params.at,
                                function->params.count);
    FOR_EACH (param, function->params)
        if (param.buffer && param.buffer->kind == BUFFER_RESULT)
            ((Memory *)map_get(&e.memories, param.buffer))->is_slot = true;
    l_add_attribute(&e, e.function, LLVMAttributeFunctionIndex, "noinline");
    profile_begin_entry(&e, function);
    emit_block(&e, function->body);
    profile_end(&e, NULL);
    return end_function(&e, l_i32(&e, 0));
}

/* ---- Applied functions ---- */

/* It has no line information, so once inlined it belongs to the line that applies it. */
static LLVMValueRef define_applied(const Emitter *caller, const LoopFunction *function, int width)
{
    Context *cx = caller->cx;
    LlvmTypes types = {0};
    FOR_EACH (param, function->params)
        vec_push(cx, &types, l_vector_of(l_type(caller, param.scalar->dtype), width));
    const char *name = string_printf(cx, "dsl.%s.%s.x%d", function->name,
                                     dtype_name(function->result->dtype), width ? width : 1);
    Emitter e = begin_function(caller->backend, name, function->origin, function->result->dtype,
                               width, types);
    e.lanes = (Lanes){.width = width,
                      .variation = width ? variation_of_function(cx, function) : NULL,
                      .is_applied = true};
    ASSERT(!width || e.lanes.variation->feasible);
    for (int i = 0; i < types.count; i++)
        bind_value(&e, function->params.at[i].scalar,
                   LLVMBuildFreeze(e.builder, LLVMGetParam(e.function, (unsigned)i), ""));
    emit_block(&e, function->body);
    return end_function(&e, l_splat(&e, emit_value(&e, function->result), width));
}

static LLVMValueRef call_applied(const Emitter *e, const LoopFunction *function,
                                 LlvmValues arguments, int width)
{
    LLVMValueRef *versions = map_get(&e->backend->applied, function);
    if (!versions)
        map_put(e->cx, &e->backend->applied, function,
                versions = NEW_ARRAY(e->cx, LLVMValueRef, MOST_LANES + 1));
    if (!versions[width])
        versions[width] = define_applied(e, function, width);
    return l_call(e, versions[width], arguments);
}

/* In statements: of one applied function, and of all those in one caller. */
enum { LONGEST_INLINED = 200, MOST_INLINED = 3000 };

/* The lanes of a GPU's thread are separate registers, so they can branch for themselves. */
static LLVMValueRef apply_by_lane(const Emitter *e, const LoopFunction *function,
                                  LlvmValues arguments, int width)
{
    LLVMValueRef result = LLVMGetPoison(l_vector_of(l_type(e, function->result->dtype), width));
    for (int lane = 0; lane < width || lane == 0; lane++) {
        LlvmValues own = {0};
        FOR_EACH (argument, arguments)
            vec_push(e->cx, &own,
                     width ? LLVMBuildExtractElement(e->builder, argument, l_i32(e, lane), "")
                           : argument);
        LLVMValueRef call = call_applied(e, function, own, 0);
        if (block_length(function->body) <= LONGEST_INLINED)
            l_add_attribute(e, call, LLVMAttributeFunctionIndex, "alwaysinline");
        result =
            width ? LLVMBuildInsertElement(e->builder, result, call, l_i32(e, lane), "") : call;
    }
    return result;
}

LLVMValueRef emit_apply(Emitter *e, const Stmt *stmt)
{
    int width = varies(e->lanes.variation, stmt) ? e->lanes.width : 0;
    LlvmValues arguments = {0};
    FOR_EACH (operand, stmt->operands)
        vec_push(e->cx, &arguments, l_splat(e, emit_value(e, operand), width));
    if (e->kernel)
        return apply_by_lane(e, stmt->callee, arguments, width);
    LLVMValueRef call = call_applied(e, stmt->callee, arguments, width);
    int length = block_length(stmt->callee->body);
    if (width && !e->lanes.is_rare && !e->lanes.is_applied && length <= LONGEST_INLINED &&
        e->inlined < MOST_INLINED) {
        e->inlined += length;
        l_add_attribute(e, call, LLVMAttributeFunctionIndex, "alwaysinline");
    }
    return call;
}

/* ---- Threads ---- */

/* A dsl_task that calls `body` with the chunk and the fields of a record. The body is inlined, and
 * is a function at all only to say that its buffers do not overlap. */
static LLVMValueRef define_task(const Emitter *caller, const char *name, LLVMValueRef body,
                                LLVMTypeRef record)
{
    LLVMTypeRef types[] = {l_pointer_type(caller), l_pointer_type(caller), l_int_type(caller, 64)};
    Emitter e = begin_function(caller->backend, name, caller->origin, DT_I32, 0,
                               (LlvmTypes){types, COUNT_OF(types), 0});
    debug_begin_function(&e);
    LlvmValues arguments = LLVM_VALUES(LLVMGetParam(e.function, 0), LLVMGetParam(e.function, 2));
    for (unsigned i = 0; i < LLVMCountStructElementTypes(record); i++) {
        LLVMValueRef field =
            LLVMBuildStructGEP2(e.builder, record, LLVMGetParam(e.function, 1), i, "");
        vec_push(e.cx, &arguments,
                 LLVMBuildLoad2(e.builder, LLVMStructGetTypeAtIndex(record, i), field, ""));
    }
    l_add_attribute(&e, body, LLVMAttributeFunctionIndex, "alwaysinline");
    return end_function(&e, l_call(&e, body, arguments));
}

void emit_loop_on_threads(Emitter *e, const Stmt *stmt)
{
    LoopParams params = {0};
    vec_push(e->cx, &params, (LoopParam){.scalar = stmt->loop->counter});
    block_add_captures(e->cx, stmt->blocks[0], &params);
    Emitter inner = begin_procedure(e->backend, "dsl.chunk", stmt->origin, params.at, params.count);
    emit_block(&inner, stmt->blocks[0]);
    LLVMValueRef body = end_function(&inner, l_i32(e, 0));

    LlvmValues fields = {0};
    for (const LoopParam *param = params.at + 1; param < params.at + params.count; param++)
        vec_push(e->cx, &fields,
                 param->scalar ? emit_argument(e, param->scalar)
                               : emit_buffer_pointer(e, param->buffer));
    const char *name =
        string_printf(e->cx, "dsl.kernel%d.line%d", stmt->kernel, origin_line(stmt->origin));
    LLVMValueRef record = l_record(e, fields),
                 task = define_task(e, name, body, LLVMGetAllocatedType(record));
    l_pass_on_failure(e, l_runtime(e, "dsl_parallel", l_int_type(e, 32),
                                   LLVM_VALUES(task, record, emit_size(e, stmt->loop->count))));
}
