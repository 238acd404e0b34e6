/* A launch's body as a function, and the statements that only kernels have. Each has two forms: PTX
 * for a GPU, and calls of the runtime for the simulator, whose kernels take a thread's record and
 * their arguments in words. */
#include "cuda/abi.h"
#include "gpu/gpu.h"
#include "support/diagnostic.h"
#include "llvm/gpu.h"

#include <ctype.h>
#include <string.h>

enum { GLOBAL_SPACE = 1, SHARED_SPACE = 3, WARP = 1 << GPU_WARP_SHIFT, MOST_PARAMETERS = 500 };

typedef struct KernelState {
    Gpu *gpu;
    LLVMValueRef scratch, status;
    LLVMBasicBlockRef escape; /* of the nearest attempt, or NULL */
} KernelState;

static bool is_simulated(const Emitter *e)
{
    return e->kernel->gpu->device == e->kernel->gpu->host;
}

static LLVMValueRef field_address(const Emitter *e, LLVMValueRef record, size_t offset)
{
    LLVMValueRef bytes = l_i64(e, (int64_t)offset);
    return LLVMBuildGEP2(e->builder, l_int_type(e, 8), record, &bytes, 1, "");
}

static LLVMValueRef load_field(const Emitter *e, LLVMTypeRef type, LLVMValueRef record,
                               size_t offset)
{
    return LLVMBuildLoad2(e->builder, type, field_address(e, record, offset), "");
}

/* ---- Positions and shared memory ---- */

static LLVMValueRef position(const Emitter *e, const char *name, size_t offset)
{
    if (is_simulated(e))
        return load_field(e, l_int_type(e, 64), e->worker, offset);
    const char *intrinsic = string_printf(e->cx, "llvm.nvvm.read.ptx.sreg.%s.x", name);
    LLVMValueRef value =
        l_call(e, l_declare_intrinsic(e, intrinsic, (LlvmValues){0}), (LlvmValues){0});
    return LLVMBuildZExt(e->builder, value, l_int_type(e, 64), "");
}

static LLVMValueRef thread_position(const Emitter *e)
{
    return position(e, "tid", offsetof(dsl_simulated_thread, thread));
}

static LLVMValueRef block_position(const Emitter *e)
{
    return position(e, "ctaid", offsetof(dsl_simulated_thread, block));
}

/* Without words, it is the dynamic shared memory of the launch. */
static LLVMValueRef shared_memory(const Emitter *e, const char *name, int words, size_t offset)
{
    if (is_simulated(e))
        return load_field(e, l_pointer_type(e), e->worker, offset);
    LLVMValueRef global = LLVMGetNamedGlobal(e->backend->module, name);
    if (!global) {
        LLVMTypeRef type = LLVMArrayType2(l_int_type(e, 64), (uint64_t)words);
        global = LLVMAddGlobalInAddressSpace(e->backend->module, type, name, SHARED_SPACE);
        LLVMSetAlignment(global, 16);
        if (words) {
            LLVMSetInitializer(global, LLVMGetUndef(type));
            LLVMSetLinkage(global, LLVMInternalLinkage);
        }
    }
    return LLVMConstAddrSpaceCast(global, l_pointer_type(e));
}

static LLVMValueRef global_address(const Emitter *e, LLVMValueRef pointer)
{
    LLVMTypeRef global = LLVMPointerTypeInContext(e->llvm, GLOBAL_SPACE);
    return LLVMBuildPtrToInt(e->builder, LLVMBuildAddrSpaceCast(e->builder, pointer, global, ""),
                             l_int_type(e, 64), "");
}

static LLVMValueRef shared_scratch(const Emitter *e)
{
    return shared_memory(e, "dsl_scratch", 0, offsetof(dsl_simulated_thread, shared));
}

static LLVMValueRef scratch_of_block(const Emitter *e, LLVMValueRef bytes)
{
    LLVMValueRef offset = LLVMBuildMul(e->builder, block_position(e), bytes, "");
    LLVMValueRef global = e->kernel->scratch;
    return LLVMBuildSelect(e->builder, LLVMBuildIsNull(e->builder, global, ""), shared_scratch(e),
                           LLVMBuildGEP2(e->builder, l_int_type(e, 8), global, &offset, 1, ""), "");
}

/* ---- Threads together ---- */

/* The intrinsics for these have changed their names between versions of LLVM, and PTX has not. */
static LLVMValueRef call_ptx(const Emitter *e, LLVMTypeRef result, const char *text,
                             const char *constraints, LlvmValues arguments)
{
    LLVMTypeRef types[arguments.count + 1];
    for (int i = 0; i < arguments.count; i++)
        types[i] = LLVMTypeOf(arguments.at[i]);
    LLVMTypeRef type = LLVMFunctionType(result, types, (unsigned)arguments.count, false);
    LLVMValueRef code = LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints),
                                         true, false, LLVMInlineAsmDialectATT, false);
    LLVMValueRef call =
        LLVMBuildCall2(e->builder, type, code, arguments.at, (unsigned)arguments.count, "");
    l_add_attribute(e, call, LLVMAttributeFunctionIndex, "convergent");
    return call;
}

LLVMValueRef gpu_opaque(const Emitter *e, LLVMValueRef value)
{
    return is_simulated(e)
               ? value
               : call_ptx(e, LLVMTypeOf(value), "mov.b64 $0, $1;", "=l,l", LLVM_VALUES(value));
}

/* The lanes of this thread's run, for a width of at most a warp. */
static LLVMValueRef lane_mask(const Emitter *e, LLVMValueRef width)
{
    LLVMBuilderRef b = e->builder;
    width = emit_convert(e, width, DT_I64, DT_I32);
    LLVMValueRef spare = LLVMBuildSub(b, l_i32(e, WARP), width, "");
    LLVMValueRef first =
        LLVMBuildAnd(b, emit_convert(e, thread_position(e), DT_I64, DT_I32), spare, "");
    return LLVMBuildShl(b, LLVMBuildLShr(b, l_i32(e, -1), spare, ""), first, "");
}

static void emit_barrier(const Emitter *e, LLVMValueRef width)
{
    LLVMTypeRef nothing = LLVMVoidTypeInContext(e->llvm);
    if (is_simulated(e)) {
        l_runtime(e, "dsl_simulated_barrier", nothing, LLVM_VALUES(width));
        return;
    }
    LLVMBasicBlockRef in_warp = l_block(e, "warp"), done = l_block(e, "met");
    l_continue_if(e, LLVMBuildICmp(e->builder, LLVMIntSGT, width, l_i64(e, WARP), ""), in_warp);
    call_ptx(e, nothing, "barrier.sync 0;", "~{memory}", (LlvmValues){0});
    LLVMBuildBr(e->builder, done);
    l_enter(e, in_warp);
    call_ptx(e, nothing, "bar.warp.sync $0;", "r,~{memory}", LLVM_VALUES(lane_mask(e, width)));
    l_fall_into(e, done);
}

static LLVMValueRef emit_shuffle(const Emitter *e, DType dtype, const LLVMValueRef *operands)
{
    LLVMBuilderRef b = e->builder;
    LLVMValueRef word = l_to_word(e, operands[0]), result = l_i64(e, 0);
    if (is_simulated(e))
        return l_from_word(e,
                           l_runtime(e, "dsl_simulated_shuffle", l_int_type(e, 64),
                                     LLVM_VALUES(word, operands[1], operands[2])),
                           dtype);
    LLVMValueRef distance = emit_convert(e, operands[1], DT_I64, DT_I32);
    for (int low = 0; low < 8 * dtype_bytes(dtype); low += 32) {
        LLVMValueRef half =
            emit_convert(e, LLVMBuildLShr(b, word, l_i64(e, low), ""), DT_U64, DT_U32);
        half = call_ptx(e, l_int_type(e, 32), "shfl.sync.bfly.b32 $0, $1, $2, 31, $3;", "=r,r,r,r",
                        LLVM_VALUES(half, distance, lane_mask(e, operands[2])));
        result = LLVMBuildOr(
            b, result, LLVMBuildShl(b, emit_convert(e, half, DT_U32, DT_U64), l_i64(e, low), ""),
            "");
    }
    return l_from_word(e, result, dtype);
}

/* ---- Faults ---- */

static void leave(const Emitter *e, LLVMBasicBlockRef escape)
{
    if (escape)
        LLVMBuildBr(e->builder, escape);
    else
        LLVMBuildRetVoid(e->builder);
}

/* Goes on only if the condition holds. */
static void require(Emitter *e, const Stmt *site, LLVMValueRef condition, Stmts arguments)
{
    LLVMBuilderRef b = e->builder;
    Gpu *gpu = e->kernel->gpu;
    if (arguments.count > DSL_GPU_MOST_FAULT_ARGUMENTS)
        diag_fail(e->cx, "gpu-limit", site->origin, "shorten the message",
                  "on a GPU a message can show at most %d values", DSL_GPU_MOST_FAULT_ARGUMENTS);
    vec_push(e->cx, &gpu->sites, (Stmt *)site);
    LLVMBasicBlockRef next = l_on_failure(e, LLVMBuildNot(b, condition, ""));
    LLVMValueRef claim =
        LLVMBuildAtomicCmpXchg(b, e->kernel->status, l_i64(e, 0), l_i64(e, gpu->sites.count),
                               LLVMAtomicOrderingMonotonic, LLVMAtomicOrderingMonotonic, false);
    LLVMBasicBlockRef recorded = l_block(e, "recorded");
    l_continue_if(e, LLVMBuildExtractValue(b, claim, 1, ""), recorded);
    for (int i = 0; i < arguments.count; i++)
        LLVMBuildStore(
            b, l_to_word(e, emit_value(e, arguments.at[i])),
            field_address(e, e->kernel->status,
                          offsetof(dsl_gpu_status, arguments) + sizeof(uint64_t) * (size_t)i));
    l_fall_into(e, recorded);
    leave(e, e->kernel->escape);
    l_enter(e, next);
}

static LLVMValueRef emit_attempt(Emitter *e, const Stmt *stmt)
{
    LLVMBasicBlockRef outer = e->kernel->escape, done = l_block(e, "attempted");
    LLVMBasicBlockRef edges[] = {e->kernel->escape = l_block(e, "failed"), NULL};
    emit_block(e, stmt->blocks[0]);
    edges[1] = LLVMGetInsertBlock(e->builder);
    LLVMBuildBr(e->builder, done);
    l_enter(e, edges[0]);
    l_fall_into(e, done);
    e->kernel->escape = outer;
    LLVMValueRef failed = LLVMBuildPhi(e->builder, l_type(e, DT_BOOL), "");
    LLVMValueRef outcomes[] = {l_int_like(e, failed, -1), l_int_like(e, failed, 0)};
    LLVMAddIncoming(failed, outcomes, edges, 2);
    return failed;
}

static LLVMValueRef emit_claim(Emitter *e, const Stmt *stmt, LLVMValueRef wanted)
{
    LLVMBuilderRef b = e->builder;
    LLVMValueRef status = e->kernel->status;
    LLVMValueRef bytes =
        LLVMBuildAnd(b, LLVMBuildAdd(b, wanted, l_i64(e, 15), ""), l_i64(e, -16), "");
    LLVMValueRef begin = LLVMBuildAtomicRMW(
        b, LLVMAtomicRMWBinOpAdd, field_address(e, status, offsetof(dsl_gpu_status, heap_next)),
        bytes, LLVMAtomicOrderingMonotonic, false);
    LLVMValueRef end = load_field(e, l_int_type(e, 64), status, offsetof(dsl_gpu_status, heap_end));
    LLVMValueRef room =
        emit_op(e, OP_MAX, DT_I64, LLVM_VALUES(LLVMBuildSub(b, end, begin, ""), l_i64(e, 0)));
    require(e, stmt, LLVMBuildICmp(b, LLVMIntULE, bytes, room, ""), stmt->operands);
    return LLVMBuildIntToPtr(b, begin, l_pointer_type(e), "");
}

static LLVMValueRef atomically(const Emitter *e, OpKind op, LLVMValueRef address, LLVMValueRef term)
{
    return LLVMBuildAtomicRMW(e->builder,
                              op == OP_ADD ? LLVMAtomicRMWBinOpAdd : LLVMAtomicRMWBinOpMax, address,
                              term, LLVMAtomicOrderingMonotonic, false);
}

/* Most terms of a maximum change nothing, which a load can tell at less cost. Shared memory adds
 * only 32 bits at a time, but the carry is seldom needed. */
static void emit_atomic(Emitter *e, const Stmt *stmt, LLVMValueRef term)
{
    LLVMBuilderRef b = e->builder;
    const Buffer *buffer = stmt->accesses.at[0].buffer;
    LLVMValueRef address = emit_address(e, stmt->accesses.at);
    LLVMBasicBlockRef done = l_block(e, "combined");
    if (stmt->op == OP_MAX) {
        LLVMValueRef old = LLVMBuildLoad2(b, LLVMTypeOf(term), address, "");
        l_continue_if(e, LLVMBuildICmp(b, LLVMIntSLT, old, term, ""), done);
    } else if (!buffer->on_device && dtype_bytes(buffer->dtype) == 8) {
        LLVMValueRef old = atomically(e, OP_ADD, address, emit_convert(e, term, DT_U64, DT_U32));
        LLVMValueRef sum = LLVMBuildAdd(b, emit_convert(e, old, DT_U32, DT_U64), term, "");
        term = emit_convert(e, LLVMBuildLShr(b, sum, l_i64(e, 32), ""), DT_U64, DT_U32);
        address = field_address(e, address, sizeof(uint32_t));
        l_continue_if(e, LLVMBuildIsNotNull(b, term, ""), done);
    }
    atomically(e, stmt->op, address, term);
    l_fall_into(e, done);
}

static LLVMValueRef emit_high_word(const Emitter *e, const LLVMValueRef *factors)
{
    LLVMBuilderRef b = e->builder;
    LLVMTypeRef wide = l_int_type(e, 128);
    LLVMValueRef left = LLVMBuildZExt(b, factors[0], wide, "");
    LLVMValueRef product = LLVMBuildMul(b, left, LLVMBuildZExt(b, factors[1], wide, ""), "");
    return LLVMBuildTrunc(b, LLVMBuildLShr(b, product, LLVMConstInt(wide, 64, false), ""),
                          l_int_type(e, 64), "");
}

LLVMValueRef gpu_emit_in_kernel(Emitter *e, const Stmt *stmt)
{
    LLVMBuilderRef b = e->builder;
    LLVMValueRef operands[3] = {0};
    for (int i = 0; i < stmt->operands.count && i < COUNT_OF(operands); i++)
        operands[i] = emit_value(e, stmt->operands.at[i]);
    const Buffer *buffer = stmt->accesses.count ? stmt->accesses.at[0].buffer : NULL;
    switch ((int)stmt->gpu) {
    case GPU_THREAD: return thread_position(e);
    case GPU_BLOCK: return block_position(e);
    case GPU_BLOCKS: return position(e, "nctaid", offsetof(dsl_simulated_thread, blocks));
    case GPU_HIGH: return emit_high_word(e, operands);
    case GPU_SHUFFLE: return emit_shuffle(e, stmt->dtype, operands);
    case GPU_ATTEMPT: return emit_attempt(e, stmt);
    case GPU_PREFETCH:
        if (!is_simulated(e))
            call_ptx(e, LLVMVoidTypeInContext(e->llvm), "prefetch.global.L2 [$0];", "l",
                     LLVM_VALUES(global_address(e, emit_address(e, stmt->accesses.at))));
        break;
    case GPU_ATOMIC: emit_atomic(e, stmt, operands[0]); break;
    case GPU_FAULTED:
        return LLVMBuildIsNotNull(b, load_field(e, l_int_type(e, 64), e->kernel->status, 0), "");
    case GPU_BARRIER: emit_barrier(e, operands[0]); break;
    case GPU_EXCHANGE:
        emit_point(e, buffer,
                   shared_memory(e, "dsl_exchange", DSL_GPU_EXCHANGE_WORDS,
                                 offsetof(dsl_simulated_thread, exchange)));
        break;
    case GPU_SCRATCH: emit_point(e, buffer, scratch_of_block(e, operands[0])); break;
    case GPU_SHARED: emit_point(e, buffer, shared_scratch(e)); break;
    case GPU_CLAIM: emit_point(e, buffer, emit_claim(e, stmt, operands[0])); break;
    case GPU_CHECK:
        require(e, stmt, operands[0], (Stmts){stmt->operands.at + 1, stmt->operands.count - 1, 0});
        break;
    case GPU_EXIT:
        leave(e, NULL);
        l_enter(e, l_block(e, "unreachable"));
        break;
    default: BUG("a statement of the host is in a kernel");
    }
    return NULL;
}

/* ---- The function ---- */

static void note_flags(void *flags, Stmt *stmt)
{
    static const int64_t by_op[] = {
        [GPU_BARRIER] = DSL_GPU_SYNCHRONIZES,
        [GPU_SHUFFLE] = DSL_GPU_SYNCHRONIZES,
        [GPU_SCRATCH] = DSL_GPU_TAKES_SCRATCH,
        [GPU_SHARED] = DSL_GPU_TAKES_SCRATCH,
        [GPU_CLAIM] = DSL_GPU_TAKES_STATUS | DSL_GPU_MAY_FAULT | DSL_GPU_USES_HEAP,
        [GPU_CHECK] = DSL_GPU_TAKES_STATUS | DSL_GPU_MAY_FAULT,
        [GPU_FAULTED] = DSL_GPU_TAKES_STATUS,
        [GPU_EXIT] = 0,
    };
    *(int64_t *)flags |= by_op[stmt->gpu];
}

/* "main_2_line7": the entry, the kernel's number in the module, and a line. */
static const char *kernel_name(const Gpu *gpu, const Stmt *launch)
{
    char *name =
        (char *)string_printf(gpu->host->cx, "%s_%d_line%d", vec_last(gpu->host->entries)->name,
                              gpu->kernels.count + 1, origin_line(launch->origin));
    for (char *c = name; *c; c++)
        *c = isascii(*c) && isalnum(*c) ? *c : '_';
    return name;
}

static LLVMTypeRef parameter_type(const Emitter *e, const GpuFunction *kernel, int index)
{
    const Stmt *scalar = index < kernel->params.count ? kernel->params.at[index].scalar : NULL;
    return scalar ? l_memory_type(e, scalar->dtype) : l_pointer_type(e);
}

static LLVMValueRef parameter(const Emitter *e, const GpuFunction *kernel, int index)
{
    if (!is_simulated(e))
        return LLVMGetParam(e->function, (unsigned)index);
    return load_field(e, parameter_type(e, kernel, index), LLVMGetParam(e->function, 1),
                      sizeof(uint64_t) * (size_t)index);
}

/* LLVM takes a pointer without aliases to be unchanged across a barrier, so a buffer that threads
 * write for each other must not be marked so. */
static void bind_parameters(Emitter *e, const GpuFunction *kernel)
{
    Footprint footprint = {0};
    footprint_add(e->cx, &footprint, kernel->launch);
    int index = 0;
    FOR_EACH (param, kernel->params) {
        LLVMValueRef value = parameter(e, kernel, index++);
        if (param.scalar) {
            bool is_bool = param.scalar->dtype == DT_BOOL;
            bind_value(e, param.scalar, is_bool ? emit_convert(e, value, DT_U8, DT_BOOL) : value);
            continue;
        }
        bind_memory(e, param.buffer, (Memory){.pointer = value});
        bool is_written = map_get(&footprint.written, param.buffer);
        if (!is_simulated(e) && (!is_written || !(kernel->flags & DSL_GPU_SYNCHRONIZES)))
            l_add_attribute(e, e->function, (unsigned)index, "noalias");
        if (!is_simulated(e) && !is_written)
            l_add_attribute(e, e->function, (unsigned)index, "readonly");
    }
    if (kernel->flags & DSL_GPU_TAKES_SCRATCH)
        e->kernel->scratch = parameter(e, kernel, index++);
    if (kernel->flags & DSL_GPU_TAKES_STATUS)
        e->kernel->status = parameter(e, kernel, index);
}

static Emitter begin_kernel(Gpu *gpu, const GpuFunction *kernel)
{
    Emitter types = {.llvm = gpu->device->llvm};
    bool simulates = gpu->device == gpu->host;
    int count = kernel->params.count + !!(kernel->flags & DSL_GPU_TAKES_SCRATCH) +
                !!(kernel->flags & DSL_GPU_TAKES_STATUS);
    LLVMTypeRef signature[count + 2];
    for (int i = 0; i < count + 2; i++)
        signature[i] = simulates ? l_pointer_type(&types) : parameter_type(&types, kernel, i);
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(types.llvm), signature,
                                        simulates ? 2 : (unsigned)count, false);
    Emitter e = emitter_for_function(gpu->device, kernel->name, kernel->launch->origin, type);
    e.kernel = MAKE(e.cx, KernelState, .gpu = gpu);
    if (simulates) {
        e.worker = LLVMGetParam(e.function, 0);
    } else {
        LLVMSetLinkage(e.function, LLVMExternalLinkage);
        LLVMSetFunctionCallConv(e.function, LLVMPTXKernelCallConv);
        l_add_attribute(&e, e.function, LLVMAttributeFunctionIndex, "convergent");
        LLVMAddTargetDependentFunctionAttr(
            e.function, "nvvm.maxntid", string_printf(e.cx, "%d", kernel->launch->limits.threads));
        if (kernel->launch->limits.registers)
            LLVMAddTargetDependentFunctionAttr(
                e.function, "nvvm.maxnreg",
                string_printf(e.cx, "%d", kernel->launch->limits.registers));
    }
    debug_begin_function(&e);
    return e;
}

GpuFunction *gpu_emit_kernel(Gpu *gpu, const Stmt *launch)
{
    Context *cx = gpu->host->cx;
    GpuFunction *kernel = MAKE(cx, GpuFunction, kernel_name(gpu, launch), .launch = launch);
    block_add_captures(cx, launch->blocks[0], &kernel->params);
    block_walk(launch->blocks[0], note_flags, &kernel->flags);
    if (kernel->params.count > MOST_PARAMETERS)
        diag_fail(cx, "gpu-limit", launch->origin, "gather the values into arrays",
                  "this needs %d separate values and arrays, and a GPU kernel can take %d",
                  kernel->params.count, MOST_PARAMETERS);
    Emitter e = begin_kernel(gpu, kernel);
    bind_parameters(&e, kernel);
    emit_block(&e, launch->blocks[0]);
    LLVMBuildRetVoid(e.builder);
    if (is_simulated(&e))
        gpu_trace_accesses(&e);
    LLVMDisposeBuilder(e.builder);
    kernel->function = e.function;
    vec_push(cx, &gpu->kernels, kernel);
    return kernel;
}
