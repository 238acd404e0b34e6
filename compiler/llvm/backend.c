#include "gpu/gpu.h"
#include "llvm/gpu.h"

#include <llvm-c/Target.h>

Backend *backend_for_machine(Context *cx, const char *module_name, const BackendOptions *options,
                             Machine machine)
{
    Backend *backend = MAKE(cx, Backend, .cx = cx, .options = *options, .machine = machine);
    backend->llvm = LLVMContextCreate();
    backend->module = LLVMModuleCreateWithNameInContext(module_name, backend->llvm);
    char *triple = LLVMGetTargetMachineTriple(backend->machine.machine);
    LLVMSetTarget(backend->module, triple);
    LLVMDisposeMessage(triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(backend->machine.machine);
    LLVMSetModuleDataLayout(backend->module, layout);
    LLVMDisposeTargetData(layout);
    debug_begin(backend);
    return backend;
}

Backend *backend_new(Context *cx, const char *module_name, const BackendOptions *options)
{
    Backend *backend = backend_for_machine(cx, module_name, options, machine_open(cx, options));
    backend->lowering = lowering_new(cx, options->optimize, options->gpu != NULL);
    backend->gpu = options->gpu ? gpu_open(backend) : NULL;
    return backend;
}

void backend_free(Backend *backend)
{
    if (backend->gpu)
        gpu_close(backend->gpu);
    debug_finish(backend);
    LLVMDisposeModule(backend->module);
    LLVMContextDispose(backend->llvm);
    LLVMDisposeTargetMachine(backend->machine.machine);
}

Strings backend_features(const Backend *backend)
{
    return backend->machine.features;
}

LLVMValueRef backend_add_entry(Backend *backend, const Entry *entry)
{
    LoopFunction *function = lower_entry(backend->lowering, entry);
    if (backend->gpu)
        schedule_for_gpu(backend->cx, function, backend->options.optimize);
    else
        schedule_for_cpu(backend->cx, function, &backend->machine.processor,
                         backend->options.optimize);
    vec_push(backend->cx, &backend->entries, function);
    return emit_entry(backend, function);
}

LLVMValueRef backend_size(Backend *backend, LLVMBuilderRef builder, const Size *size,
                          LLVMValueRef (*value_of)(void *state, const Atom *symbol), void *state)
{
    Emitter e = {.backend = backend, .cx = backend->cx, .llvm = backend->llvm, .builder = builder};
    return emit_polynomial(&e, size, value_of, state);
}

OpNote backend_note(void *backend, const Op *op)
{
    return lowering_note(((const Backend *)backend)->lowering, op);
}

Listing backend_loops(const Backend *backend)
{
    Listing listing = {0};
    FOR_EACH (function, backend->entries)
        loop_list_function(backend->cx, &listing, function);
    return listing;
}
