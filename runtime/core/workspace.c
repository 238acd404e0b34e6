/* The workspace: where a call's temporaries live.
 *
 * Memory comes from the system in segments, whose pages cost nothing until they are touched. A
 * large block takes the lowest hole that fits, and merges with its neighbours when it is freed. So
 * a freed block is the next to be reused, the touched part stays near the peak of live bytes
 * whatever the sizes, and a repeated call gets the same addresses. Small blocks are cut from slabs,
 * which are large blocks, and recycled through one list for each size until the call ends.
 *
 * Every block and hole starts with a header of one cache line. */
#include "core/context.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    LINE = DSL_CACHE_LINE,
    SMALL_LIMIT = (DSL_SIZE_CLASSES - 1) * LINE,
    SLAB_BYTES = 32 << 10,
    PAGE = 4 << 10,
    HUGE_PAGE = 2 << 20,
    /* Arrays that start at nearly the same place in a page compete for cache sets, and loads from
     * one wait for stores to the other. Each large block starts this much further on. */
    STAGGER = 17 * LINE,
    /* A program with few temporaries gets by on one segment of ordinary pages. */
    FIRST_SEGMENT = 512 << 10,
    LATER_SEGMENT = 256 << 20,
};

/* More than any machine can map, and small enough that sums of a few do not overflow. */
static const int64_t BLOCK_LIMIT = (int64_t)1 << 56;

typedef struct dsl_block {
    _Alignas(LINE) size_t bytes; /* with the header */
    struct dsl_block *next;      /* while it is free */
    struct dsl_segment *segment; /* NULL for a small block */
} Block;

/* The header of a mapping. */
typedef struct dsl_segment {
    _Alignas(LINE) size_t bytes;
    struct dsl_segment *next;
    Block *holes; /* by rising address; no two touch */
} Segment;

typedef struct dsl_result_block {
    void *data;
    struct dsl_result_block *next;
} ResultBlock;

/* Tells AddressSanitizer which bytes are the caller's. Headers lie outside those, so the Makefile
 * does not instrument this file. */
#ifdef DSL_SANITIZE
#include <sanitizer/asan_interface.h>
#define ALLOW __asan_unpoison_memory_region
#define FORBID __asan_poison_memory_region
#else
#define ALLOW(start, bytes) ((void)(start), (void)(bytes))
#define FORBID ALLOW
#endif

static void *hand_out(Block *block, int64_t bytes)
{
    FORBID(block, block->bytes);
    ALLOW(block + 1, (size_t)bytes);
    return block + 1;
}

static void unmap_segment(Segment *segment)
{
    ALLOW(segment, segment->bytes);
    munmap(segment, segment->bytes);
}

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

static Block *block_after(Block *block, size_t bytes)
{
    return (Block *)((char *)block + bytes);
}

static void segment_clear(Segment *segment)
{
    segment->holes = (Block *)(segment + 1);
    *segment->holes = (Block){.bytes = segment->bytes - sizeof *segment, .segment = segment};
}

static bool segment_is_clear(const Segment *segment)
{
    return segment->holes && segment->holes->bytes == segment->bytes - sizeof *segment;
}

static char *map_pages(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

/* The kernel gives huge pages only to aligned addresses. `bytes` is a multiple of HUGE_PAGE. */
static char *map_huge_pages(size_t bytes)
{
    char *pages = map_pages(bytes + HUGE_PAGE);
    if (!pages)
        return NULL;
    size_t skipped = -(uintptr_t)pages % HUGE_PAGE;
    if (skipped)
        munmap(pages, skipped);
    munmap(pages + skipped + bytes, HUGE_PAGE - skipped);
    madvise(pages + skipped, bytes, MADV_HUGEPAGE);
    return pages + skipped;
}

/* A segment with room for a block of `bytes`, and for more if the system allows. */
static Segment *segment_new(size_t bytes, bool is_first)
{
    size_t least = round_up(bytes + sizeof(Segment), HUGE_PAGE);
    char *pages;
    if (is_first && bytes <= FIRST_SEGMENT / 2) {
        bytes = FIRST_SEGMENT;
        pages = map_pages(bytes);
    } else {
        bytes = 4 * least > LATER_SEGMENT ? 4 * least : LATER_SEGMENT;
        pages = map_huge_pages(bytes);
        if (!pages) {
            bytes = least;
            pages = map_huge_pages(bytes);
        }
    }
    Segment *segment = (Segment *)pages;
    if (segment) {
        *segment = (Segment){.bytes = bytes};
        segment_clear(segment);
    }
    return segment;
}

static Block *segment_take(Segment *segment, size_t bytes)
{
    for (Block **link = &segment->holes; *link; link = &(*link)->next) {
        Block *hole = *link;
        if (hole->bytes < bytes)
            continue;
        *link = hole->next;
        if (hole->bytes > bytes) {
            *link = block_after(hole, bytes);
            **link = (Block){hole->bytes - bytes, hole->next, segment};
            hole->bytes = bytes;
        }
        return hole;
    }
    return NULL;
}

static void merge_with_next(Block *hole)
{
    if (hole->next && block_after(hole, hole->bytes) == hole->next) {
        hole->bytes += hole->next->bytes;
        hole->next = hole->next->next;
    }
}

static void segment_give_back(Block *block)
{
    Block *before = NULL, **link = &block->segment->holes;
    for (; *link && *link < block; link = &before->next)
        before = *link;
    block->next = *link;
    *link = block;
    merge_with_next(block);
    if (before)
        merge_with_next(before);
}

/* Unmaps the big segments that hold nothing, since they have proved too small, and adds one. */
static Segment *add_segment(dsl_workspace *space, size_t bytes)
{
    Segment **link = &space->segments;
    while (*link) {
        Segment *segment = *link;
        if (segment->bytes > FIRST_SEGMENT && segment_is_clear(segment)) {
            *link = segment->next;
            unmap_segment(segment);
        } else {
            link = &segment->next;
        }
    }
    *link = segment_new(bytes, !space->segments);
    return *link;
}

static Block *take_large(dsl_workspace *space, size_t payload)
{
    size_t bytes = round_up(payload + sizeof(Block) - STAGGER, PAGE) + STAGGER;
    space->is_used = true;
    for (Segment *segment = space->segments; segment; segment = segment->next) {
        Block *block = segment_take(segment, bytes);
        if (block)
            return block;
    }
    Segment *segment = add_segment(space, bytes);
    return segment ? segment_take(segment, bytes) : NULL;
}

static Block *cut_small(dsl_workspace *space, size_t payload)
{
    size_t bytes = round_up(payload, LINE) + sizeof(Block);
    if (space->slab_bytes < bytes) {
        Block *slab = take_large(space, SLAB_BYTES);
        if (!slab)
            return NULL;
        space->slab = (char *)(slab + 1);
        space->slab_bytes = SLAB_BYTES;
    }
    Block *block = (Block *)space->slab;
    *block = (Block){.bytes = bytes};
    space->classes_used |= (uint64_t)1 << (bytes / LINE - 1);
    space->slab += bytes;
    space->slab_bytes -= bytes;
    return block;
}

static void *out_of_memory(dsl_worker *worker, int64_t bytes, const char *location)
{
    if (bytes < 0)
        dsl_fail(worker, DSL_MEMORY_ERROR, "%s: error: array is too big: its size overflows",
                 location);
    else
        dsl_fail(worker, DSL_MEMORY_ERROR,
                 "%s: error: out of memory: cannot allocate %" PRId64 " bytes", location, bytes);
    return NULL;
}

/* Kept out of line so that dsl_alloc's usual path saves no registers. */
__attribute__((noinline)) static void *alloc_new(dsl_worker *worker, int64_t bytes,
                                                 const char *location)
{
    if (bytes < 0 || bytes > BLOCK_LIMIT)
        return out_of_memory(worker, bytes, location);
    Block *block = bytes <= SMALL_LIMIT ? cut_small(&worker->space, (size_t)bytes)
                                        : take_large(&worker->space, (size_t)bytes);
    return block ? hand_out(block, bytes) : out_of_memory(worker, bytes, location);
}

void *dsl_alloc(dsl_worker *worker, int64_t bytes, const char *location)
{
    if ((uint64_t)bytes <= SMALL_LIMIT) {
        Block **list = &worker->space.small[((size_t)bytes + LINE - 1) / LINE];
        Block *block = *list;
        if (block) {
            *list = block->next;
            return hand_out(block, bytes);
        }
    }
    return alloc_new(worker, bytes, location);
}

void dsl_free(dsl_worker *worker, void *block)
{
    if (!block)
        return;
    Block *header = (Block *)block - 1;
    FORBID(header, header->bytes);
    if (header->segment) {
        segment_give_back(header);
    } else {
        Block **list = &worker->space.small[header->bytes / LINE - 1];
        header->next = *list;
        *list = header;
    }
}

void *dsl_grow(dsl_worker *worker, void *block, int64_t kept, int64_t bytes, const char *location)
{
    if (!block || bytes < 0)
        return dsl_alloc(worker, bytes, location);
    int64_t capacity = (int64_t)(((Block *)block - 1)->bytes - sizeof(Block));
    if (bytes <= capacity)
        return hand_out((Block *)block - 1, bytes);
    void *grown = dsl_alloc(worker, bytes > 2 * capacity ? bytes : 2 * capacity, location);
    if (grown) {
        memcpy(grown, block, (size_t)kept);
        dsl_free(worker, block);
    }
    return grown;
}

void *dsl_alloc_result(dsl_worker *worker, int64_t bytes, const char *location)
{
    ResultBlock *result = dsl_alloc(worker, sizeof *result, location);
    if (!result)
        return NULL;
    if (bytes < 0 || bytes > BLOCK_LIMIT)
        return out_of_memory(worker, bytes, location);
    result->data = aligned_alloc(LINE, round_up(bytes ? (size_t)bytes : 1, LINE));
    if (!result->data)
        return out_of_memory(worker, bytes, location);
    result->next = worker->space.results;
    worker->space.results = result;
    return result->data;
}

void dsl_workspace_reset(dsl_workspace *space, bool hand_over_results)
{
    if (!hand_over_results)
        for (ResultBlock *result = space->results; result; result = result->next)
            free(result->data);
    for (Segment *segment = space->segments; segment; segment = segment->next)
        segment_clear(segment);
    for (; space->classes_used; space->classes_used &= space->classes_used - 1)
        space->small[__builtin_ctzll(space->classes_used)] = NULL;
    space->slab_bytes = 0;
    space->results = NULL;
    space->is_used = false;
}

void dsl_workspace_release(dsl_workspace *space)
{
    while (space->segments) {
        Segment *segment = space->segments;
        space->segments = segment->next;
        unmap_segment(segment);
    }
}
