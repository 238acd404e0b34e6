/* A GPU on the host, for testing schedules: it stands behind the driver's table of functions, and
 * runs kernels that were compiled for the processor. It says nothing about speed.
 *
 * Blocks run one at a time. Each thread of a block is a fibre, which runs until it must wait for
 * others, so a missing barrier shows as a wrong result. New memory is poisoned. With
 * DSL_SIMULATOR_ORDER=reversed, blocks and threads take their turns from the last. */
#include "cuda/driver.h"
#include "cuda/traffic.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum {
    MOST_THREADS = 1024,
    WARP = 32,
    STACK_BYTES = 256 << 10,
    SHARED_BYTES = 48 << 10,
    MEMORY_SHIFT = 29, /* what it claims to have, from which the heap is sized */
    MOST_POISONED = 16 << 20,
    POISON = 0xfd,
    ERROR_LAUNCH_FAILED = 719,
};

/* Fibres change with the compiler's own setjmp, since the C library's contexts make a system call
 * at each change. One of those only gives a fibre its stack, the first time that it is needed. */
typedef void *Place[5];

typedef struct {
    dsl_simulated_thread thread;
    Place place;
    char *stack;
    bool has_ended;
    int64_t waits_for; /* a width, or 0 */
    uint64_t offered, received;
    int64_t distance;
} Fibre;

typedef struct {
    const dsl_gpu_kernel *kernel;
    const uint64_t *arguments;
    int threads;
    bool is_reversed;
    Fibre *fibres, *running; /* they last as long as the host's thread */
    Place scheduler;
    Traffic *traffic; /* NULL unless there is a trace */
} Block;

static _Thread_local Block block;

/* Work is done as it is queued, so a stream is only a number that the trace shows. */
__attribute__((format(printf, 2, 3))) static int trace(const void *stream, const char *format, ...)
{
    if (!getenv("DSL_SIMULATOR_TRACE"))
        return 0;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, stream ? " on stream %zu\n" : "\n", (size_t)stream);
    return 0;
}

/* ---- Threads ---- */

/* AddressSanitizer would take the frames that these leave for dead. */
__attribute__((noinline, no_sanitize_address)) static void jump(Place to)
{
    __builtin_longjmp(to, 1);
}

__attribute__((noinline, no_sanitize_address)) static void change(Place from, Place to)
{
    if (!__builtin_setjmp(from))
        jump(to);
}

static void run_fibre(void)
{
    for (Fibre *fibre = block.running;; change(fibre->place, block.scheduler)) {
        block.kernel->simulated(&fibre->thread, block.arguments);
        fibre->has_ended = true;
    }
}

__attribute__((noinline)) static void start_fibre(Fibre *fibre)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = fibre->stack, .ss_size = STACK_BYTES};
    makecontext(&context, run_fibre, 0);
    if (!__builtin_setjmp(block.scheduler))
        setcontext(&context);
}

/* Runs a thread until it ends or waits. Fails if there is no memory for its stack. */
static bool resume(Fibre *fibre)
{
    block.running = fibre;
    if (!(block.kernel->flags & DSL_GPU_SYNCHRONIZES)) {
        block.kernel->simulated(&fibre->thread, block.arguments);
        fibre->has_ended = true;
    } else if (fibre->stack) {
        change(block.scheduler, fibre->place);
    } else if ((fibre->stack = malloc(STACK_BYTES))) {
        start_fibre(fibre);
    } else {
        return false;
    }
    return true;
}

uint64_t dsl_simulated_shuffle(dsl_simulated_thread *thread, uint64_t value, int64_t distance,
                               int64_t width)
{
    Fibre *fibre = (Fibre *)thread;
    fibre->offered = value;
    fibre->distance = distance;
    fibre->waits_for = width > WARP ? block.threads : width;
    change(fibre->place, block.scheduler);
    return fibre->received;
}

void dsl_simulated_barrier(dsl_simulated_thread *thread, int64_t width)
{
    dsl_simulated_shuffle(thread, 0, 0, width);
}

static bool lies_in(const char *address, const void *start, size_t bytes)
{
    return (uintptr_t)address - (uintptr_t)start < bytes;
}

void dsl_simulated_access(dsl_simulated_thread *thread, const char *address, int64_t bytes,
                          int64_t is_store, int64_t site)
{
    if (!block.traffic)
        return;
    bool is_shared = lies_in(address, thread->shared, SHARED_BYTES) ||
                     lies_in(address, thread->exchange, DSL_GPU_EXCHANGE_WORDS * sizeof(uint64_t));
    dsl_traffic_add(block.traffic,
                    (Touch){(uintptr_t)address, (uint32_t)site, (uint16_t)thread->thread,
                            (uint8_t)bytes, is_store, .is_shared = is_shared});
}

/* Lets the run of threads that starts at `first` go on, if all that are left have arrived. */
static bool try_to_release(Fibre *first, int64_t width)
{
    if (first + width > block.fibres + block.threads)
        return false;
    for (int64_t i = 0; i < width; i++)
        if (!first[i].has_ended && first[i].waits_for != width)
            return false;
    for (int64_t i = 0; i < width; i++) {
        first[i].received = first[i ^ first[i].distance].offered;
        first[i].waits_for = 0;
    }
    return true;
}

/* Fails if the threads wait for each other for ever. */
static bool run_block(void)
{
    for (bool progressed = true; progressed;) {
        bool all_ended = true, block_is_stuck = false;
        progressed = false;
        for (int turn = 0; turn < block.threads; turn++) {
            int index = block.is_reversed ? block.threads - 1 - turn : turn;
            Fibre *fibre = &block.fibres[index];
            int64_t width = fibre->waits_for;
            if (fibre->has_ended)
                continue;
            all_ended = false;
            if (width == block.threads && block_is_stuck)
                continue;
            if (!width || try_to_release(&block.fibres[index & -width], width))
                progressed |= resume(fibre);
            else
                block_is_stuck |= width == block.threads;
        }
        if (all_ended)
            return true;
    }
    return false;
}

static bool run_grid(unsigned blocks, unsigned shared_bytes)
{
    _Alignas(16) char shared[shared_bytes + 1];
    uint64_t exchange[DSL_GPU_EXCHANGE_WORDS];
    for (unsigned turn = 0; turn < blocks; turn++) {
        memset(shared, POISON, sizeof shared);
        memset(exchange, POISON, sizeof exchange);
        for (int i = 0; i < block.threads; i++) {
            Fibre *fibre = &block.fibres[i];
            fibre->thread = (dsl_simulated_thread){i, block.is_reversed ? blocks - 1 - turn : turn,
                                                   blocks, exchange, shared};
            fibre->has_ended = false;
            fibre->distance = 0;
        }
        if (!run_block())
            return false;
        if (block.traffic)
            dsl_traffic_end_block(block.traffic);
    }
    return true;
}

static int launch(void *function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                  unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                  void *stream, void **arguments, void **extra)
{
    const dsl_gpu_kernel *kernel = function;
    if (blocks_y * blocks_z * threads_y * threads_z != 1 || extra || threads > MOST_THREADS ||
        shared_bytes > SHARED_BYTES)
        return ERROR_LAUNCH_FAILED;
    int64_t count = kernel->argument_count + !!(kernel->flags & DSL_GPU_TAKES_SCRATCH) +
                    !!(kernel->flags & DSL_GPU_TAKES_STATUS);
    uint64_t words[count + 1];
    for (int64_t i = 0; i < count; i++)
        memcpy(&words[i], arguments[i], sizeof *words);

    const char *order = getenv("DSL_SIMULATOR_ORDER");
    block = (Block){kernel, words, (int)threads, order && strcmp(order, "reversed") == 0,
                    .fibres = block.fibres ? block.fibres : calloc(MOST_THREADS, sizeof(Fibre))};
    Traffic traffic = {0};
    block.traffic = getenv("DSL_SIMULATOR_TRACE") ? &traffic : NULL;
    bool ran = block.fibres && run_grid(blocks, shared_bytes);
    if (block.traffic) {
        fprintf(stderr, "launch %s: %u x %u", kernel->name, blocks, threads);
        if (stream)
            fprintf(stderr, " on stream %zu", (size_t)stream);
        dsl_traffic_end_launch(&traffic);
    }
    block.traffic = NULL;
    return ran ? 0 : ERROR_LAUNCH_FAILED;
}

/* ---- The rest of the driver ---- */

static int allocate(void **memory, size_t bytes)
{
    if (posix_memalign(memory, 256, bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;
    memset(*memory, POISON, bytes < MOST_POISONED ? bytes : MOST_POISONED);
    return trace(NULL, "allocate %zu", bytes);
}

static int release(void *memory)
{
    free(memory);
    return trace(NULL, "free");
}

static int measure_memory(size_t *available, size_t *total)
{
    *available = *total = (size_t)1 << MEMORY_SHIFT;
    return 0;
}

static int copy(void *to, const void *from, size_t bytes, void *stream)
{
    memcpy(to, from, bytes);
    return trace(stream, "copy %zu", bytes);
}

static int synchronize(void *stream)
{
    return trace(stream, "wait");
}

static int synchronize_device(void)
{
    return trace(NULL, "wait for the device");
}

/* An event holds the stream that it was last recorded on. */
static int create_event(void **event, unsigned flags)
{
    *event = calloc(1, sizeof(void *));
    return !*event || flags != CU_EVENT_DISABLE_TIMING;
}

static int record_event(void *event, void *stream)
{
    *(void **)event = stream;
    return 0;
}

static int follow_event(void *stream, void *event, unsigned flags)
{
    return flags != 0 || trace(stream, "follow stream %zu", (size_t)*(void **)event);
}

static int locate(void *ordinal, int attribute, const void *address)
{
    *(int *)ordinal = 0;
    return attribute != CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL || !address;
}

static int load_module(void **module, const void *image)
{
    *module = (void *)image;
    return 0;
}

static int find_function(void **function, void *handle, const char *name)
{
    const dsl_gpu_kernel *kernel = ((const dsl_gpu_module *)handle)->kernels;
    while (kernel->name != name)
        kernel++;
    *function = (void *)kernel;
    return 0;
}

static int describe_error(int error, const char **text)
{
    *text = error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory"
                                              : "the simulated launch is invalid, or is deadlocked";
    return 0;
}

static int get_attribute(int *value, int attribute, int device)
{
    *value = SHARED_BYTES;
    return attribute != CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN || device != 0;
}

static int set_attribute(void *function, int attribute, int value)
{
    return !function || attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
           value > SHARED_BYTES;
}

static int initialize(unsigned flags)
{
    return flags != 0;
}

/* There is one device, and its one context is always current. */
static int get_device(int *device)
{
    return *device = 0;
}

static int get_context(void **context)
{
    static char only;
    *context = &only;
    return 0;
}

static int accept_handle(void *handle)
{
    return handle == NULL;
}

const char *dsl_open_simulator(dsl_gpu_driver *driver)
{
    *driver = (dsl_gpu_driver){
        .cuInit = initialize,
        .cuGetErrorString = describe_error,
        .cuDeviceGetAttribute = get_attribute,
        .cuCtxGetCurrent = get_context,
        .cuCtxGetDevice = get_device,
        .cuCtxPushCurrent = accept_handle,
        .cuCtxPopCurrent = get_context,
        .cuCtxSynchronize = synchronize_device,
        .cuModuleLoadData = load_module,
        .cuModuleUnload = accept_handle,
        .cuModuleGetFunction = find_function,
        .cuFuncSetAttribute = set_attribute,
        .cuMemAlloc = allocate,
        .cuMemFree = release,
        .cuMemGetInfo = measure_memory,
        .cuPointerGetAttribute = locate,
        .cuMemcpyAsync = copy,
        .cuLaunchKernel = launch,
        .cuEventCreate = create_event,
        .cuEventRecord = record_event,
        .cuStreamWaitEvent = follow_event,
        .cuStreamSynchronize = synchronize,
        .is_simulated = true,
    };
    return NULL;
}
