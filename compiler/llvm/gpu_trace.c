/* Makes a simulated kernel tell the simulator of each access to its buffers. */
#include "llvm/gpu.h"

#include <string.h>

typedef struct {
    const Emitter *e;
    int sites;
} Tracer;

/* Locals would be registers, and a thread's record and arguments stand for special ones. */
static bool is_in_registers(LLVMValueRef pointer)
{
    while (LLVMIsAGetElementPtrInst(pointer))
        pointer = LLVMGetOperand(pointer, 0);
    return LLVMIsAAllocaInst(pointer) || LLVMIsAArgument(pointer) || LLVMIsAConstant(pointer);
}

static void report(Tracer *t, LLVMValueRef pointer, LLVMTypeRef type, bool is_store)
{
    const Emitter *e = t->e;
    uint64_t bytes = LLVMStoreSizeOfType(LLVMGetModuleDataLayout(e->backend->module), type);
    l_runtime(
        e, "dsl_simulated_access", LLVMVoidTypeInContext(e->llvm),
        LLVM_VALUES(pointer, l_i64(e, (int64_t)bytes), l_i64(e, is_store), l_i64(e, t->sites)));
    t->sites++;
}

/* A gather or a scatter has a vector of pointers. */
static void trace(Tracer *t, LLVMValueRef pointer, LLVMValueRef data, bool is_store)
{
    if (is_in_registers(pointer))
        return;
    if (!l_width(pointer))
        report(t, pointer, LLVMTypeOf(data), is_store);
    for (int lane = 0; lane < l_width(pointer); lane++)
        report(t, LLVMBuildExtractElement(t->e->builder, pointer, l_i32(t->e, lane), ""),
               LLVMGetElementType(LLVMTypeOf(data)), is_store);
}

static bool calls(LLVMValueRef instruction, const char *prefix)
{
    return LLVMIsACallInst(instruction) &&
           strncmp(LLVMGetValueName2(LLVMGetCalledValue(instruction), &(size_t){0}), prefix,
                   strlen(prefix)) == 0;
}

void gpu_trace_accesses(const Emitter *e)
{
    Tracer t = {.e = e};
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(e->function); block;
         block = LLVMGetNextBasicBlock(block)) {
        for (LLVMValueRef i = LLVMGetFirstInstruction(block); i; i = LLVMGetNextInstruction(i)) {
            LLVMPositionBuilderBefore(e->builder, i);
            if (LLVMIsALoadInst(i) || calls(i, "llvm.masked.gather"))
                trace(&t, LLVMGetOperand(i, 0), i, false);
            else if (LLVMIsAStoreInst(i) || calls(i, "llvm.masked.scatter"))
                trace(&t, LLVMGetOperand(i, 1), LLVMGetOperand(i, 0), true);
            else if (LLVMIsAAtomicRMWInst(i))
                trace(&t, LLVMGetOperand(i, 0), i, true);
        }
    }
}
