/* The workspace on the device: blocks that are kept from call to call. All work is on one stream,
 * so a block can be handed out again as soon as the host frees it. A repeated call gets the same
 * addresses, and allocates nothing. */
#include "cuda/device.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SMALLEST_BLOCK = 512, STEPS_SHIFT = 3 };

/* There are eight sizes between one power of two and the next. */
static size_t rounded_size(size_t bytes)
{
    if (bytes <= SMALLEST_BLOCK)
        return SMALLEST_BLOCK;
    size_t step = (size_t)1 << (63 - __builtin_clzll(bytes) - STEPS_SHIFT);
    return (bytes + step - 1) & -step;
}

static DeviceBlock *find_block(Device *d, const void *data)
{
    for (size_t i = 0; i < d->block_count; i++)
        if (d->blocks[i].data == data)
            return &d->blocks[i];
    return NULL;
}

/* Forgets the blocks in a state, and gives them to the driver unless they have a new owner. */
static void drop_blocks(Device *d, BlockState state, bool frees)
{
    size_t kept = 0;
    for (size_t i = 0; i < d->block_count; i++) {
        if (d->blocks[i].state != state)
            d->blocks[kept++] = d->blocks[i];
        else if (frees)
            d->driver.cuMemFree(d->blocks[i].data);
    }
    d->block_count = kept;
}

void dsl_gpu_release_blocks(Device *d)
{
    dsl_gpu_drain(d->worker->context);
    drop_blocks(d, BLOCK_FREE, true);
}

void dsl_gpu_reset_blocks(Device *d, bool hand_over_results)
{
    drop_blocks(d, BLOCK_RESULT, !hand_over_results);
    for (size_t i = 0; i < d->block_count; i++)
        d->blocks[i].state = BLOCK_FREE;
}

static bool make_room_in_list(Device *d)
{
    if (d->block_count < d->block_capacity)
        return true;
    DeviceBlock *blocks = reallocarray(d->blocks, 2 * d->block_capacity + 16, sizeof *blocks);
    if (blocks) {
        d->blocks = blocks;
        d->block_capacity = 2 * d->block_capacity + 16;
    }
    return blocks != NULL;
}

int64_t dsl_gpu_remove_block(Device *d, const void *data)
{
    DeviceBlock *block = find_block(d, data);
    int64_t bytes = (int64_t)block->bytes;
    *block = d->blocks[--d->block_count];
    return bytes;
}

void dsl_gpu_add_block(Device *d, void *data, int64_t bytes)
{
    if (make_room_in_list(d))
        d->blocks[d->block_count++] = (DeviceBlock){data, (size_t)bytes, .state = BLOCK_FREE};
    else
        d->driver.cuMemFree(data);
}

static void *new_block(Device *d, int64_t wanted, const char *location)
{
    if (wanted < 0) {
        dsl_fail(d->worker, DSL_MEMORY_ERROR, "%s: error: array is too big: its size overflows",
                 location);
        return NULL;
    }
    DeviceBlock block = {NULL, rounded_size((size_t)wanted), .state = BLOCK_TAKEN};
    int error = make_room_in_list(d) ? d->driver.cuMemAlloc(&block.data, block.bytes)
                                     : CUDA_ERROR_OUT_OF_MEMORY;
    if (error && d->block_count < d->block_capacity) {
        dsl_gpu_release_blocks(d);
        block.bytes = (size_t)wanted;
        error = d->driver.cuMemAlloc(&block.data, block.bytes);
    }
    if (error) {
        dsl_fail(d->worker, DSL_MEMORY_ERROR,
                 "%s: error: out of memory: cannot allocate %" PRId64 " bytes on the GPU", location,
                 wanted);
        return NULL;
    }
    d->blocks[d->block_count++] = block;
    return block.data;
}

/* The smallest free block that fits, unless more than half of it would be wasted. */
void *dsl_gpu_alloc(dsl_worker *worker, int64_t bytes, const char *location)
{
    Device *d = device_of(worker);
    size_t most = 2 * rounded_size(bytes < 0 ? 0 : (size_t)bytes);
    DeviceBlock *best = NULL;
    for (DeviceBlock *block = d->blocks; block < d->blocks + d->block_count; block++)
        if (block->state == BLOCK_FREE && block->bytes >= (size_t)bytes && block->bytes <= most &&
            (!best || block->bytes < best->bytes))
            best = block;
    if (!best)
        return new_block(d, bytes, location);
    best->state = BLOCK_TAKEN;
    return best->data;
}

void dsl_gpu_free(dsl_worker *worker, void *block)
{
    if (block)
        find_block(device_of(worker), block)->state = BLOCK_FREE;
}

void *dsl_gpu_grow(dsl_worker *worker, void *block, int64_t kept, int64_t bytes,
                   const char *location)
{
    if (!block || bytes < 0)
        return dsl_gpu_alloc(worker, bytes, location);
    int64_t capacity = (int64_t)find_block(device_of(worker), block)->bytes;
    if (bytes <= capacity)
        return block;
    void *grown = dsl_gpu_alloc(worker, bytes > 2 * capacity ? bytes : 2 * capacity, location);
    if (!grown || dsl_gpu_copy(worker, grown, block, kept))
        return NULL;
    dsl_gpu_free(worker, block);
    return grown;
}

int dsl_gpu_realign(dsl_worker *worker, void **data, int64_t bytes, int64_t is_written,
                    const char *location)
{
    enum { ALIGNMENT = 16 };
    void *original = *data;
    if ((uintptr_t)original % ALIGNMENT == 0)
        return DSL_OK;
    if (!(*data = dsl_gpu_alloc(worker, bytes, location)))
        return DSL_MEMORY_ERROR;
    DeviceBlock *block = find_block(device_of(worker), *data);
    block->original = original;
    block->copied = is_written ? bytes : 0;
    return dsl_gpu_copy(worker, *data, original, bytes);
}

int dsl_gpu_copy_back(dsl_worker *worker)
{
    Device *d = device_of(worker);
    int failure = DSL_OK;
    for (DeviceBlock *block = d->blocks; block < d->blocks + d->block_count; block++) {
        if (!block->original)
            continue;
        failure = failure ?: dsl_gpu_copy(worker, block->original, block->data, block->copied);
        block->original = NULL;
        block->state = BLOCK_FREE;
    }
    return failure;
}

void *dsl_gpu_alloc_result(dsl_worker *worker, int64_t bytes, const char *location)
{
    void *block = dsl_gpu_alloc(worker, bytes, location);
    if (block)
        find_block(device_of(worker), block)->state = BLOCK_RESULT;
    return block;
}

void dsl_gpu_free_result(dsl_worker *worker, void *block)
{
    Device *d = device_of(worker);
    DeviceBlock *known = find_block(d, block);
    if (known)
        known->state = BLOCK_FREE;
    else
        d->driver.cuMemFree(block);
}
