/* The module of kernels: its target, its PTX, and the descriptor that the runtime reads. */
#include "cuda/abi.h"
#include "dsl.h"
#include "support/diagnostic.h"
#include "support/words.h"
#include "llvm/gpu.h"

#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <string.h>

/* Each has the oldest version of PTX that knows it. The driver compiles PTX for any later GPU. */
static const struct {
    const char *name, *ptx;
} architectures[] = {
    {"sm_75", "+ptx70"}, {"sm_80", "+ptx70"}, {"sm_86", "+ptx71"},
    {"sm_87", "+ptx74"}, {"sm_89", "+ptx78"}, {"sm_90", "+ptx78"},
    {"sm_100", NULL},    {"sm_103", NULL},    {"sm_120", NULL},
};

/* PTX for a later architecture than any that has a version above is that for the last that has. */
static Machine open_machine(Context *cx, const BackendOptions *options)
{
    static const char triple[] = "nvptx64-nvidia-cuda";
    Strings names = {0};
    for (int i = 0, described = 0; i < COUNT_OF(architectures); i++) {
        vec_push(cx, &names, architectures[i].name);
        described = architectures[i].ptx ? i : described;
        if (!string_equal(architectures[i].name, options->gpu))
            continue;
        LLVMInitializeNVPTXTargetInfo();
        LLVMInitializeNVPTXTarget();
        LLVMInitializeNVPTXTargetMC();
        LLVMInitializeNVPTXAsmPrinter();
        /* That pass keeps addresses in registers throughout a loop, which costs resident threads.
         */
        static bool is_configured;
        if (!is_configured)
            LLVMParseCommandLineOptions(2, (const char *[]){"dslc", "-disable-machine-licm"}, NULL);
        is_configured = true;
        LLVMTargetRef target;
        char *error;
        if (LLVMGetTargetFromTriple(triple, &target, &error))
            BUG("%s", error);
        const char *name = architectures[described].name;
        LLVMCodeGenOptLevel level =
            options->optimize ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone;
        return (Machine){LLVMCreateTargetMachine(target, triple, name, architectures[described].ptx,
                                                 LLVMCodeGenLevelDefault, LLVMRelocDefault,
                                                 LLVMCodeModelDefault),
                         .processor = {16, .has_masks = true, .has_fma = true}, .cpu = name,
                         .level = level, .is_gpu = true};
    }
    diag_fail(cx, "unknown-gpu", NULL,
              string_printf(cx, "use %s or " GPU_SIMULATOR, strings_join(cx, names, ", ")),
              "%s is not a GPU architecture that dslc knows", options->gpu);
}

Gpu *gpu_open(Backend *host)
{
    Gpu *gpu = MAKE(host->cx, Gpu, .host = host, .device = host);
    if (!string_equal(host->options.gpu, GPU_SIMULATOR)) {
        BackendOptions options = {.optimize = host->options.optimize, .debug_info = true};
        gpu->device = backend_for_machine(host->cx, "kernels", &options,
                                          open_machine(host->cx, &host->options));
    }
    enum { WORDS = sizeof(dsl_gpu_module) / sizeof(void *) };
    LLVMTypeRef type = LLVMArrayType2(LLVMPointerTypeInContext(host->llvm, 0), WORDS);
    gpu->descriptor = LLVMAddGlobal(host->module, type, "dsl.gpu");
    return gpu;
}

void gpu_close(Gpu *gpu)
{
    if (gpu->device != gpu->host)
        backend_free(gpu->device);
}

Text gpu_finish_ptx(Gpu *gpu)
{
    Context *cx = gpu->host->cx;
    Text plain = backend_finish(gpu->device, BACKEND_ASSEMBLY), text = {0};
    const char *rest = text_string(&plain);
    FOR_EACH (kernel, gpu->kernels) {
        const char *entry = strstr(rest, string_printf(cx, ".visible .entry %s(", kernel->name));
        ASSERT(entry);
        text_append(cx, &text, rest, (size_t)(entry - rest));
        text_printf(cx, &text, "\n%s", gpu_describe_kernel(cx, kernel));
        rest = entry;
    }
    text_append(cx, &text, rest, strlen(rest));
    return text;
}

/* ---- The descriptor ---- */

static LLVMValueRef site_record(const Emitter *e, const Stmt *site)
{
    bool is_claim = site->gpu == GPU_CLAIM;
    LlvmValues dtypes = {0};
    for (int i = !is_claim; i < site->operands.count; i++)
        vec_push(e->cx, &dtypes, l_i64(e, site->operands.at[i]->dtype));
    const char *format = is_claim ? "out of memory: cannot allocate {} bytes within a GPU kernel"
                                  : site->message->format;
    return l_constant_record(
        e, LLVM_VALUES(l_i64(e, is_claim ? DSL_MEMORY_ERROR : (int)site->message->fault),
                       l_constant_string(e, origin_location(e->cx, site->origin)),
                       l_constant_string(e, format), l_i64(e, dtypes.count),
                       l_address_of(e, l_constant_record(e, dtypes))));
}

static LLVMValueRef kernel_record(const Emitter *e, const GpuFunction *kernel, bool is_simulated)
{
    return l_constant_record(
        e, LLVM_VALUES(l_constant_string(e, kernel->name),
                       l_constant_string(e, origin_location(e->cx, kernel->launch->origin)),
                       l_i64(e, kernel->params.count), l_i64(e, kernel->flags),
                       is_simulated ? kernel->function : LLVMConstNull(l_pointer_type(e))));
}

void gpu_embed(Gpu *gpu)
{
    Backend *host = gpu->host;
    const Emitter *e = &(Emitter){host, host->cx, .llvm = host->llvm};
    bool is_simulated = gpu->device == host;
    LlvmValues kernels = {0}, sites = {0};
    FOR_EACH (kernel, gpu->kernels)
        vec_push(e->cx, &kernels, kernel_record(e, kernel, is_simulated));
    FOR_EACH (site, gpu->sites)
        vec_push(e->cx, &sites, site_record(e, site));
    Text ptx = is_simulated ? (Text){0} : gpu_finish_ptx(gpu);
    LLVMTypeRef pointer = l_pointer_type(e);
    LLVMValueRef opener =
        LLVMAddFunction(host->module, is_simulated ? "dsl_open_simulator" : "dsl_open_cuda",
                        LLVMFunctionType(pointer, &pointer, 1, false));
    LlvmValues fields =
        LLVM_VALUES(opener, l_constant_string(e, text_string(&ptx)), l_i64(e, kernels.count),
                    l_address_of(e, l_constant_record(e, kernels)),
                    l_address_of(e, l_constant_record(e, sites)));
    LLVMReplaceAllUsesWith(gpu->descriptor, l_address_of(e, l_constant_record(e, fields)));
    LLVMDeleteGlobal(gpu->descriptor);
}
