/* Atomics on a small array would wait for each other, far from the threads. So each block keeps a
 * tally of its own in shared memory, and passes that on at its end. Zero changes neither a sum nor
 * the maxima that scatters take, so tallies start there, and elements still at zero are skipped. */
#include "cuda/abi.h"
#include "gpu/gpu.h"

enum { ALIGNMENT = 16, TERMS_SHIFT = 10 /* for each element, that pay for all blocks' tallies */ };

typedef struct {
    GpuKernel *kernel;
    bool is_unfit;
} Search;

static GpuTally *tally_for(const GpuKernel *k, const Buffer *buffer)
{
    FOR_EACH (tally, k->tallies)
        if (tally->target == buffer)
            return tally;
    return NULL;
}

static void note_atomic(void *state, Stmt *stmt)
{
    Search *s = state;
    GpuKernel *k = s->kernel;
    const Access *element = stmt->accesses.at;
    if (stmt->gpu != GPU_ATOMIC || tally_for(k, element->buffer))
        return;
    const Size *elements = shape_elements(k->cx, &element->shape);
    s->is_unfit |= block_defines_size(k->code, elements) ||
                   (stmt->op == OP_MAX && element->buffer->dtype != DT_I32);
    Buffer *own =
        loop_buffer(k->cx, (Buffer){.kind = BUFFER_HEAP, .dtype = element->buffer->dtype});
    vec_push(k->cx, &k->tallies,
             MAKE(k->cx, GpuTally, element->buffer, own, stmt->op, .elements = elements));
}

static void redirect(void *kernel, Stmt *stmt)
{
    if (stmt->gpu == GPU_ATOMIC)
        stmt->accesses.at[0].buffer = tally_for(kernel, stmt->accesses.at[0].buffer)->own;
}

Stmt *gpu_keep_tallies(GpuKernel *k, const LoopBuilder *host, Stmt *loop, const Size *terms)
{
    Search s = {.kernel = k};
    stmt_walk(loop, note_atomic, &s);
    if (s.is_unfit || !k->tallies.count || k->slots.count)
        return NULL;
    stmt_walk(loop, redirect, k);
    const Size *elements = k->tally_bytes = size_const(k->cx, 0);
    FOR_EACH (tally, k->tallies) {
        tally->offset = k->tally_bytes;
        const Size *bytes = size_scale(tally->elements, dtype_bytes(tally->own->dtype));
        k->tally_bytes =
            size_add(k->tally_bytes,
                     size_scale(size_ceildiv(bytes, size_const(k->cx, ALIGNMENT)), ALIGNMENT));
        elements = size_max(elements, tally->elements);
    }
    return loop_binary(
        host, OP_AND,
        loop_on_sizes(host, OP_LE, k->tally_bytes, size_const(k->cx, DSL_GPU_SURELY_SHARED)),
        loop_on_sizes(host, OP_LT, size_scale(elements, 1 << TERMS_SHIFT), terms));
}

void gpu_open_tallies(const GpuKernel *k, const LoopBuilder *b, Stmt *block_shift)
{
    Access shared = loop_declare_heap(b, DT_U8, &SCALAR_SHAPE);
    gpu_on_memory(b, GPU_SHARED, &shared, NULL, (Stmts){0});
    FOR_EACH (tally, k->tallies) {
        Access start = gpu_element(shared.buffer, tally->offset);
        gpu_declare_at(b, tally->own, &start);
        Stmt *at,
            *share = gpu_open_share(b, loop_index(b, tally->elements), k->thread, block_shift, &at);
        LoopBuilder inside = loop_inside(b, share, 0);
        Access element = gpu_element(tally->own, gpu_count(k->cx, at));
        loop_store(&inside, &element, loop_constant(b, tally->own->dtype, (Scalar){0}));
        loop_append(b, share);
    }
}

void gpu_pass_on_tallies(const GpuKernel *k, const LoopBuilder *b, Stmt *block_shift)
{
    FOR_EACH (tally, k->tallies) {
        Stmt *at,
            *share = gpu_open_share(b, loop_index(b, tally->elements), k->thread, block_shift, &at);
        LoopBuilder inside = loop_inside(b, share, 0);
        Access element = gpu_element(tally->own, gpu_count(k->cx, at));
        Stmt *total = loop_load(&inside, &element);
        Stmt *matters =
            loop_open_if(&inside, loop_compute(&inside, OP_CONVERT, DT_BOOL, STMTS(total)));
        LoopBuilder then = loop_inside(&inside, matters, 0);
        element.buffer = tally->target;
        gpu_on_memory(&then, GPU_ATOMIC, &element, NULL, STMTS(total))->op = tally->combiner;
        loop_append(&inside, matters);
        loop_append(b, share);
    }
}
