/* What the files that emit code for a GPU share.
 *
 * The host's code goes in the backend's own module. Each launch in it becomes a kernel, in a second
 * module that ends up in the first as PTX. For the simulator the kernels stay in the first. */
#pragma once

#include "llvm/emitter.h"

typedef struct {
    const char *name;
    const Stmt *launch;
    LoopParams params;
    int64_t flags; /* as cuda/abi.h has them */
    LLVMValueRef function;
} GpuFunction;

typedef struct Gpu {
    Backend *host, *device; /* one and the same when simulating */
    VEC(GpuFunction *) kernels;
    Stmts sites; /* the checks and claims in kernels */
    LLVMValueRef descriptor;
} Gpu;

/* ---- gpu_module.c ---- */

/* Raises a diagnostic for an unknown architecture. */
Gpu *gpu_open(Backend *host);
void gpu_close(Gpu *gpu);
/* The kernels alone. Call it, or else gpu_embed, once. */
Text gpu_finish_ptx(Gpu *gpu);
/* Defines the descriptor in the host's module. */
void gpu_embed(Gpu *gpu);

/* ---- gpu_host.c ---- */

/* A STMT_GPU_VALUE or STMT_GPU_EFFECT, on either side. */
void emit_gpu(Emitter *e, const Stmt *stmt);

/* ---- gpu_kernel.c ---- */

GpuFunction *gpu_emit_kernel(Gpu *gpu, const Stmt *launch);
/* The same i64, but LLVM cannot tell how it changes in a loop, and so keeps no pointers in step. */
LLVMValueRef gpu_opaque(const Emitter *e, LLVMValueRef value);
/* Returns the statement's value, if it has one. */
LLVMValueRef gpu_emit_in_kernel(Emitter *e, const Stmt *stmt);

/* ---- gpu_trace.c ---- */

/* Of a kernel for the simulator that has been emitted whole. */
void gpu_trace_accesses(const Emitter *e);

/* ---- gpu_comment.c ---- */

/* What a kernel takes and how it is launched, as comments for PTX. */
const char *gpu_describe_kernel(Context *cx, const GpuFunction *kernel);
