#include "ir/blocks.h"

#include <stdlib.h>

Block *block_new(Block **list, const Array *array, int64_t capacity)
{
    size_t bytes = 0;
    bool overflows = capacity > 0 && __builtin_mul_overflow(capacity, sizeof(Scalar), &bytes);
    Block *block = overflows || bytes > PTRDIFF_MAX ? NULL : calloc(1, sizeof(Block) + bytes);
    if (!block)
        return NULL;
    *block = (Block){.next = *list, .holders = 1, .capacity = capacity, .array = *array};
    if (capacity >= 0)
        block->array.data = block->storage;
    if (*list)
        (*list)->previous = block;
    return *list = block;
}

void blocks_free(Block *list)
{
    for (Block *next; list; list = next) {
        next = list->next;
        free(list);
    }
}

void held_release(Block **list, Held *held)
{
    Block *block = held_take(held).block;
    if (!block || --block->holders > 0)
        return;
    *(block->previous ? &block->previous->next : list) = block->next;
    if (block->next)
        block->next->previous = block->previous;
    free(block);
}

Held held_share(Held held)
{
    if (held.block)
        held.block->holders++;
    return held;
}

Held held_take(Held *held)
{
    Held taken = *held;
    held->block = NULL;
    return taken;
}

bool held_is_exclusive(Held held)
{
    return held.block && held.block->holders == 1 && held.block->capacity >= 0;
}

Array held_array(Held *held, DType dtype)
{
    return held->block ? held->block->array : (Array){.dtype = dtype, .data = &held->scalar};
}
