/* One thread's memory for the temporaries of a call. A zeroed workspace is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DSL_CACHE_LINE = 64, DSL_SIZE_CLASSES = 33 };

typedef struct {
    bool is_used;                     /* since it was last reset */
    uint64_t classes_used;            /* bit i is set once a block of i cache lines exists */
    char *slab;                       /* where the next new small block goes */
    size_t slab_bytes;                /* and how much room is left there */
    struct dsl_segment *segments;     /* oldest first */
    struct dsl_result_block *results; /* from dsl_alloc_result */
    struct dsl_block *small[DSL_SIZE_CLASSES]; /* free blocks of i cache lines, latest first */
} dsl_workspace;

/* Takes back every block, and keeps the memory. Results are freed unless they are handed over. */
void dsl_workspace_reset(dsl_workspace *space, bool hand_over_results);
/* Returns the memory to the system. */
void dsl_workspace_release(dsl_workspace *space);
