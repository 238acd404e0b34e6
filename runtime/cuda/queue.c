/* Launches wait here until something else needs the stream, or until there are many. A batch that
 * is the same as a recent one, argument for argument, is replayed as a CUDA graph, which starts
 * short kernels several times as fast. Loops and repeated calls both give such batches. */
#include "cuda/device.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_LAUNCHES = 240, /* a multiple of many lengths of loop */
    MOST_WORDS = 16 << 10,
    FEWEST_IN_GRAPH = 3,
    REMEMBERED = 64,
};

enum { HEADER_WORDS = sizeof(Launch) / sizeof(uint64_t) }; /* its arguments follow */

typedef struct {
    uint64_t *words;
    size_t length;
    void *executable; /* NULL until it comes a second time */
} Batch;

typedef struct Queue {
    size_t length, launches;
    uint64_t words[MOST_WORDS];
    Batch recent[REMEMBERED];
    size_t oldest;
} Queue;

static int submit(Device *d, void *stream)
{
    Queue *q = d->queue;
    int error = 0;
    for (size_t at = 0; !error && at < q->length;) {
        Launch *l = (Launch *)&q->words[at];
        uint64_t *words = &q->words[at + HEADER_WORDS];
        void *arguments[l->argument_count + 1];
        for (uint32_t i = 0; i < l->argument_count; i++)
            arguments[i] = &words[i];
        error = l->function ? d->driver.cuLaunchKernel(l->function, l->blocks, 1, 1, l->threads, 1,
                                                       1, l->shared_bytes, stream, arguments, NULL)
                            : dsl_gpu_multiply(d, words, stream);
        at += HEADER_WORDS + l->argument_count;
    }
    return error;
}

/* Captures the batch on a stream of its own, since the default stream cannot be captured. NULL if
 * the driver refuses, since the launches can still be made one by one. */
static void *make_graph(Device *d)
{
    const dsl_gpu_driver *driver = &d->driver;
    void *stream, *graph = NULL, *executable = NULL;
    if (driver->cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING))
        return NULL;
    bool failed = driver->cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    if (!failed) {
        failed = submit(d, stream);
        failed |= driver->cuStreamEndCapture(stream, &graph) != 0;
    }
    failed = failed || driver->cuGraphInstantiateWithFlags(&executable, graph, 0);
    if (graph)
        driver->cuGraphDestroy(graph);
    driver->cuStreamDestroy(stream);
    return failed ? NULL : executable;
}

static void forget(Device *d, Batch *batch)
{
    if (batch->executable)
        d->driver.cuGraphExecDestroy(batch->executable);
    free(batch->words);
    *batch = (Batch){0};
}

static void *find_graph(Device *d)
{
    Queue *q = d->queue;
    size_t bytes = q->length * sizeof *q->words;
    for (Batch *batch = q->recent; batch < q->recent + REMEMBERED; batch++)
        if (batch->length == q->length && memcmp(batch->words, q->words, bytes) == 0)
            return batch->executable ? batch->executable : (batch->executable = make_graph(d));
    Batch *batch = &q->recent[q->oldest++ % REMEMBERED];
    forget(d, batch);
    if ((batch->words = malloc(bytes))) {
        memcpy(batch->words, q->words, bytes);
        batch->length = q->length;
    }
    return NULL;
}

int dsl_gpu_flush(Device *d)
{
    Queue *q = d->queue;
    if (!q || !q->launches)
        return DSL_OK;
    /* A caller who is capturing the stream is making a graph already. */
    int is_captured = 0;
    bool may_replay = q->launches >= FEWEST_IN_GRAPH && !d->driver.is_simulated &&
                      d->driver.cuStreamIsCapturing(d->stream, &is_captured) == 0 && !is_captured;
    void *executable = may_replay ? find_graph(d) : NULL;
    int error = executable ? d->driver.cuGraphLaunch(executable, d->stream) : submit(d, d->stream);
    q->length = q->launches = 0;
    return dsl_gpu_check(d, error, "launch a GPU kernel");
}

int dsl_gpu_enqueue(Device *d, Launch launch, const uint64_t *arguments)
{
    if (!d->queue && !(d->queue = calloc(1, sizeof *d->queue)))
        return dsl_fail(d->worker, DSL_MEMORY_ERROR, "error: out of memory");
    Queue *q = d->queue;
    size_t words = HEADER_WORDS + launch.argument_count;
    int failure =
        q->launches == MOST_LAUNCHES || q->length + words > MOST_WORDS ? dsl_gpu_flush(d) : DSL_OK;
    if (failure)
        return failure;
    memcpy(&q->words[q->length], &launch, sizeof launch);
    memcpy(&q->words[q->length + HEADER_WORDS], arguments,
           sizeof *arguments * launch.argument_count);
    q->length += words;
    q->launches++;
    return DSL_OK;
}

void dsl_gpu_close_queue(Device *d)
{
    for (int i = 0; d->queue && i < REMEMBERED; i++)
        forget(d, &d->queue->recent[i]);
    free(d->queue);
    d->queue = NULL;
}
