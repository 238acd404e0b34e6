/* The host's side of the GPU statements: calls of runtime/cuda/abi.h. */
#include "llvm/gpu.h"

static void call_checked(const Emitter *e, const char *name, LlvmValues arguments)
{
    l_pass_on_failure(e, l_runtime(e, name, l_int_type(e, 32), arguments));
}

/* In the low bytes of a word. */
static LLVMValueRef argument_word(Emitter *e, LoopParam param)
{
    if (param.buffer)
        return emit_buffer_pointer(e, param.buffer);
    return l_to_word(e, emit_value(e, param.scalar));
}

static void emit_launch(Emitter *e, const Stmt *stmt)
{
    Gpu *gpu = e->backend->gpu;
    LlvmValues job = LLVM_VALUES(l_i64(e, gpu->kernels.count));
    const GpuFunction *kernel = gpu_emit_kernel(gpu, stmt);
    FOR_EACH (operand, stmt->operands)
        vec_push(e->cx, &job, emit_value(e, operand));
    FOR_EACH (param, kernel->params)
        vec_push(e->cx, &job, argument_word(e, param));
    call_checked(e, "dsl_gpu_launch", LLVM_VALUES(l_record(e, job)));
}

static LLVMValueRef emit_bytes(Emitter *e, const Access *place)
{
    return emit_size(
        e, size_scale(shape_elements(e->cx, &place->shape), dtype_bytes(place->buffer->dtype)));
}

static void emit_fetch(Emitter *e, const Stmt *stmt)
{
    LLVMValueRef to = LLVMConstNull(l_pointer_type(e)), from = to, bytes = l_i64(e, 0);
    if (stmt->accesses.count) {
        const Access *place = stmt->accesses.at;
        to = emit_address(e, &place[0]);
        from = emit_address(e, &place[1]);
        bytes = emit_bytes(e, place);
    }
    call_checked(e, "dsl_gpu_fetch", LLVM_VALUES(to, from, bytes));
}

static void emit_realign(Emitter *e, const Stmt *stmt)
{
    const Access *place = stmt->accesses.at;
    LLVMValueRef slot = l_record(e, LLVM_VALUES(emit_address(e, place)));
    LLVMValueRef is_written = l_i64(e, stmt->operands.at[0]->constant.i);
    call_checked(e, "dsl_gpu_realign",
                 LLVM_VALUES(slot, emit_bytes(e, place), is_written, l_location(e)));
    bind_memory(e, place->buffer,
                (Memory){.pointer = LLVMBuildLoad2(e->builder, l_pointer_type(e), slot, "")});
}

static LLVMValueRef emit_library_product(Emitter *e, const Stmt *stmt)
{
    LLVMValueRef done = l_alloca(e, l_int_type(e, 8));
    LLVMValueRef dtype = l_i64(e, stmt->accesses.at[0].buffer->dtype);
    call_checked(e, "dsl_gpu_product", LLVM_VALUES(emit_product_record(e, stmt), dtype, done));
    return LLVMBuildIsNotNull(e->builder, LLVMBuildLoad2(e->builder, l_int_type(e, 8), done, ""),
                              "");
}

static LLVMValueRef emit_log2(const Emitter *e, LLVMValueRef n)
{
    LLVMValueRef below = LLVMBuildSub(e->builder, n, l_i64(e, 1), "");
    LLVMValueRef zeros =
        l_intrinsic(e, "llvm.ctlz", LLVM_VALUES(below, l_scalar(e, DT_BOOL, (Scalar){0})));
    return LLVMBuildSub(e->builder, l_i64(e, 64), zeros, "");
}

static LLVMValueRef emit_is_aligned(Emitter *e, const Stmt *stmt)
{
    LLVMBuilderRef b = e->builder;
    LLVMValueRef address =
        LLVMBuildPtrToInt(b, emit_address(e, stmt->accesses.at), l_int_type(e, 64), "");
    return LLVMBuildIsNull(b, LLVMBuildURem(b, address, emit_value(e, stmt->operands.at[0]), ""),
                           "");
}

void emit_gpu(Emitter *e, const Stmt *stmt)
{
    LLVMValueRef value = NULL;
    switch ((int)stmt->gpu) {
    case GPU_LOG2: value = emit_log2(e, emit_value(e, stmt->operands.at[0])); break;
    case GPU_ALIGNED: value = emit_is_aligned(e, stmt); break;
    case GPU_BEGIN:
        call_checked(e, "dsl_gpu_begin", LLVM_VALUES(e->backend->gpu->descriptor));
        break;
    case GPU_REALIGN: emit_realign(e, stmt); break;
    case GPU_COPY_BACK: call_checked(e, "dsl_gpu_copy_back", (LlvmValues){0}); break;
    case GPU_LAUNCH: emit_launch(e, stmt); break;
    case GPU_FETCH: emit_fetch(e, stmt); break;
    case GPU_PRODUCT: value = emit_library_product(e, stmt); break;
    default: value = gpu_emit_in_kernel(e, stmt);
    }
    if (value)
        bind_value(e, stmt, value);
}
