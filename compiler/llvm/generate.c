/* From a finished module to text or machine code. This is most of the time that a build takes, so
 * code that is about to be linked is dealt into parts, which threads compile. The parts depend on
 * the module alone, so the output is the same on any number of threads. */
#include "core/context.h"
#include "support/sanitizer.h"
#include "llvm/gpu.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Error.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* ---- Passes ---- */

/* The schedule has already vectorised, unrolled and fused, so LLVM only has to tidy up. */
#define TIDY "instcombine<no-verify-fixpoint>,simplifycfg"
#define BETWEEN_FUNCTIONS "function(sroa,early-cse,simplifycfg),always-inline,globaldce"
#define WITHIN_FUNCTIONS                                                                  \
    "function(early-cse,aggressive-instcombine," TIDY                                     \
    ",loop-mssa(loop-rotate,licm),loop(indvars,loop-deletion,loop-unroll-full),sroa,gvn," \
    "loop-load-elim," TIDY ",loop-mssa(licm),adce)"

static void run_passes(LLVMModuleRef module, LLVMTargetMachineRef machine, const char *passes)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(module, passes, machine, options);
    if (error)
        BUG("%s", LLVMGetErrorMessage(error));
    LLVMDisposePassBuilderOptions(options);
}

/* Does all that needs the whole module. Equal functions merge, unless they differ in their lines.
 */
static void close_module(Backend *backend)
{
    if (backend->gpu)
        gpu_embed(backend->gpu);
    debug_finish(backend);
    char *problem;
    if (LLVMVerifyModule(backend->module, LLVMReturnStatusAction, &problem))
        BUG("bad LLVM IR: %s", problem);
    LLVMDisposeMessage(problem);
    run_passes(backend->module, backend->machine.machine,
               !backend->options.optimize    ? "function(sroa)"
               : backend->options.debug_info ? BETWEEN_FUNCTIONS
                                             : BETWEEN_FUNCTIONS ",mergefunc");
}

static void optimize_functions(const Backend *backend, LLVMModuleRef module,
                               LLVMTargetMachineRef machine)
{
    if (backend->machine.level != LLVMCodeGenLevelNone)
        run_passes(module, machine, WITHIN_FUNCTIONS);
#ifdef SANITIZER_PASSES
    if (!backend->machine.is_gpu)
        run_passes(module, machine, SANITIZER_PASSES);
#endif
}

static LLVMMemoryBufferRef machine_code(LLVMModuleRef module, LLVMTargetMachineRef machine,
                                        LLVMCodeGenFileType type)
{
    char *problem;
    LLVMMemoryBufferRef code;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, type, &problem, &code))
        BUG("%s", problem);
    return code;
}

static Text take_buffer(Context *cx, LLVMMemoryBufferRef buffer)
{
    Text text = {0};
    text_append(cx, &text, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
    LLVMDisposeMemoryBuffer(buffer);
    return text;
}

static Text compile_whole(const Backend *backend, BackendOutput output)
{
    LLVMTargetMachineRef machine = backend->machine.machine;
    optimize_functions(backend, backend->module, machine);
    if (output != BACKEND_LLVM) {
        LLVMCodeGenFileType type = output == BACKEND_OBJECT ? LLVMObjectFile : LLVMAssemblyFile;
        return take_buffer(backend->cx, machine_code(backend->module, machine, type));
    }
    Text text = {0};
    char *printed = LLVMPrintModuleToString(backend->module);
    text_append(backend->cx, &text, printed, strlen(printed));
    LLVMDisposeMessage(printed);
    return text;
}

Text backend_finish(Backend *backend, BackendOutput output)
{
    if (output == BACKEND_PTX)
        return gpu_finish_ptx(backend->gpu);
    close_module(backend);
    return compile_whole(backend, output);
}

/* ---- Dealing functions into parts ---- */

/* A part costs about as much as a hundred instructions. */
enum { MOST_PARTS = 16, FEWEST_INSTRUCTIONS = 300, THREAD_STACK_BYTES = 1 << 26 };

typedef struct {
    const char *name;
    int position, length, part;
} Definition;

typedef struct {
    const Backend *backend;
    VEC(Definition) functions;
    int count;
    LLVMMemoryBufferRef bitcode, objects[MOST_PARTS];
    atomic_int next; /* the first part that no thread has claimed */
} Parts;

static int instruction_count(LLVMValueRef function)
{
    int count = 0;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef i = LLVMGetFirstInstruction(block); i; i = LLVMGetNextInstruction(i))
            count++;
    return count;
}

static int longest_first(const void *left, const void *right)
{
    const Definition *a = left, *b = right;
    return a->length != b->length ? b->length - a->length : a->position - b->position;
}

/* Each function, from the longest down, joins the part that has the least so far. The parts number
 * a power of two, as cores tend to. */
static void deal(Parts *parts)
{
    Context *cx = parts->backend->cx;
    int64_t total = 0, lengths[MOST_PARTS] = {0};
    for (LLVMValueRef f = LLVMGetFirstFunction(parts->backend->module); f;
         f = LLVMGetNextFunction(f)) {
        if (LLVMIsDeclaration(f))
            continue;
        vec_push(cx, &parts->functions,
                 (Definition){LLVMGetValueName2(f, &(size_t){0}), parts->functions.count,
                              .length = instruction_count(f)});
        total += vec_last(parts->functions).length;
    }
    Definition *functions = parts->functions.at;
    qsort(functions, (size_t)parts->functions.count, sizeof *functions, longest_first);

    parts->count = 1;
    while (parts->count < MOST_PARTS && total / parts->count >= 2 * FEWEST_INSTRUCTIONS &&
           total / parts->count > functions->length)
        parts->count *= 2;
    for (Definition *f = functions; f < functions + parts->functions.count; f++) {
        for (int part = 1; part < parts->count; part++)
            f->part = lengths[part] < lengths[f->part] ? part : f->part;
        lengths[f->part] += f->length;
    }
}

/* Lets the other parts refer to it. A dot keeps its name apart from those of C. */
static void share(LLVMValueRef global)
{
    LLVMLinkage linkage = LLVMGetLinkage(global);
    if (linkage != LLVMInternalLinkage && linkage != LLVMPrivateLinkage)
        return;
    if (LLVMIsAGlobalVariable(global))
        LLVMSetValueName2(global, "dsl.data", strlen("dsl.data"));
    LLVMSetLinkage(global, LLVMExternalLinkage);
    LLVMSetVisibility(global, LLVMHiddenVisibility);
}

/* ---- Compiling parts ---- */

/* Only its own functions are read from the bitcode. The first part defines all the data. */
static LLVMModuleRef read_part(const Parts *parts, int part, LLVMContextRef llvm)
{
    LLVMModuleRef module;
    LLVMMemoryBufferRef view = LLVMCreateMemoryBufferWithMemoryRange(
        LLVMGetBufferStart(parts->bitcode), LLVMGetBufferSize(parts->bitcode), "part", false);
    ASSERT(!LLVMGetBitcodeModuleInContext2(llvm, view, &module));

    /* Running no passes on a function is the C interface's way to read its body. */
    LLVMPassManagerRef reader = LLVMCreateFunctionPassManagerForModule(module);
    FOR_EACH (definition, parts->functions) {
        LLVMValueRef function = LLVMGetNamedFunction(module, definition.name);
        if (definition.part == part)
            LLVMRunFunctionPassManager(reader, function);
        else
            LLVMSetLinkage(function, LLVMAvailableExternallyLinkage);
    }
    LLVMDisposePassManager(reader);
    for (LLVMValueRef g = LLVMGetFirstGlobal(module); g && part > 0; g = LLVMGetNextGlobal(g))
        if (!LLVMIsDeclaration(g))
            LLVMSetLinkage(g, LLVMAvailableExternallyLinkage);
    run_passes(module, NULL, "elim-avail-extern,strip-dead-prototypes");
    return module;
}

/* LLVM's contexts and target machines each serve one thread. */
static void compile_parts(Parts *parts, LLVMTargetMachineRef machine)
{
    for (int part; (part = atomic_fetch_add(&parts->next, 1)) < parts->count;) {
        LLVMContextRef llvm = LLVMContextCreate();
        LLVMContextSetDiscardValueNames(llvm, true);
        LLVMModuleRef module = read_part(parts, part, llvm);
        optimize_functions(parts->backend, module, machine);
        parts->objects[part] = machine_code(module, machine, LLVMObjectFile);
        LLVMContextDispose(llvm);
    }
}

static void *help_compile(void *state)
{
    Parts *parts = state;
    LLVMTargetMachineRef machine = machine_instance(&parts->backend->machine);
    compile_parts(parts, machine);
    LLVMDisposeTargetMachine(machine);
    return NULL;
}

/* A thread that cannot be started leaves its parts to the others. */
static void compile_on_threads(Parts *parts)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    pthread_t helpers[MOST_PARTS];
    int started = 0, threads = dsl_default_threads();
    for (int i = 1; i < threads && i < parts->count; i++)
        started += pthread_create(&helpers[started], &attributes, help_compile, parts) == 0;
    pthread_attr_destroy(&attributes);
    compile_parts(parts, parts->backend->machine.machine);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}

Objects backend_finish_in_parts(Backend *backend)
{
    close_module(backend);
    Parts parts = {.backend = backend};
    deal(&parts);
    Objects objects = {0};
    if (parts.count == 1) {
        vec_push(backend->cx, &objects, compile_whole(backend, BACKEND_OBJECT));
        return objects;
    }
    for (LLVMValueRef f = LLVMGetFirstFunction(backend->module); f; f = LLVMGetNextFunction(f))
        share(f);
    for (LLVMValueRef g = LLVMGetFirstGlobal(backend->module); g; g = LLVMGetNextGlobal(g))
        share(g);
    parts.bitcode = LLVMWriteBitcodeToMemoryBuffer(backend->module);
    compile_on_threads(&parts);
    LLVMDisposeMemoryBuffer(parts.bitcode);
    for (int part = 0; part < parts.count; part++)
        vec_push(backend->cx, &objects, take_buffer(backend->cx, parts.objects[part]));
    return objects;
}
