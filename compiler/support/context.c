#include "support/context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 1 << 20, ALIGNMENT = 16 };

typedef struct ArenaBlock {
    struct ArenaBlock *previous;
    _Alignas(ALIGNMENT) char bytes[];
} ArenaBlock;

static void *zeroed_or_exit(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory) {
        fputs("dslc: error: out of memory\n", stderr);
        exit(1);
    }
    return memory;
}

Context *context_new(void)
{
    return zeroed_or_exit(sizeof(Context));
}

void context_free(Context *cx)
{
    while (cx->blocks) {
        ArenaBlock *block = cx->blocks;
        cx->blocks = block->previous;
        free(block);
    }
    free(cx);
}

static char *add_block(Context *cx, size_t bytes)
{
    ArenaBlock *block = zeroed_or_exit(sizeof(ArenaBlock) + bytes);
    block->previous = cx->blocks;
    cx->blocks = block;
    return block->bytes;
}

void *context_alloc(Context *cx, size_t bytes)
{
    bytes = bytes ? (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT;
    cx->allocated += bytes;
    if (bytes > BLOCK_BYTES / 8)
        return add_block(cx, bytes);
    if (!cx->free_begin || (size_t)(cx->free_end - cx->free_begin) < bytes) {
        cx->free_begin = add_block(cx, BLOCK_BYTES);
        cx->free_end = cx->free_begin + BLOCK_BYTES;
    }
    cx->free_begin += bytes;
    return cx->free_begin - bytes;
}

void *context_copy(Context *cx, const void *data, size_t bytes)
{
    void *copy = context_alloc(cx, bytes);
    return bytes ? memcpy(copy, data, bytes) : copy;
}

void report_bug(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "dslc: internal error at %s:%d: ", file, line);
    vfprintf(stderr, format, arguments);
    fputs("\nThis is a bug in dslc. Please report it with the program that caused it.\n", stderr);
    va_end(arguments);
    exit(70);
}
