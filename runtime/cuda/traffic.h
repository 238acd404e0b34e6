/* Counts what the accesses of a simulated launch would cost a GPU. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t address;
    uint32_t site; /* the instruction */
    uint16_t thread;
    uint8_t bytes;
    bool is_store, is_shared;
    uint32_t turn; /* how often the thread has run the instruction before; set by the counter */
} Touch;

typedef struct {
    void *at;
    size_t count, capacity;
} Log;

/* What the requests of warps took, and the least that requests for as many bytes could take. */
typedef struct {
    int64_t taken, least;
} Cost;

/* Zeroed at the start of a launch. */
typedef struct {
    Log touches;         /* of the block that is running */
    Log sectors[2];      /* of global memory that the launch has loaded from, and stored to */
    Cost global, shared; /* in sectors, and in passes over the banks */
} Traffic;

void dsl_traffic_add(Traffic *traffic, Touch touch);
void dsl_traffic_end_block(Traffic *traffic);
/* Ends a line of the trace with the totals, and releases the logs. */
void dsl_traffic_end_launch(Traffic *traffic);
