/* The threads of a warp make one request when each runs an instruction for the n-th time. In global
 * memory a request costs the 32-byte sectors that it touches. In shared memory it costs as many
 * passes as its busiest bank has distinct words. */
#include "cuda/traffic.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { WARP = 32, SECTOR = 32, BANKS = 32, WORD = 4 };

/* A trace is for tests, and is of no use with parts missing. */
static void *extend(Log *log, size_t bytes)
{
    if (log->count == log->capacity) {
        log->capacity = 2 * log->capacity + 1024;
        if (!(log->at = reallocarray(log->at, log->capacity, bytes)))
            abort();
    }
    return (char *)log->at + bytes * log->count++;
}

void dsl_traffic_add(Traffic *traffic, Touch touch)
{
    touch.turn = (uint32_t)traffic->touches.count;
    *(Touch *)extend(&traffic->touches, sizeof touch) = touch;
}

static int order(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static uint64_t walker_of(const Touch *touch)
{
    return (uint64_t)touch->site << 16 | touch->thread;
}

static int by_walker(const void *left, const void *right)
{
    const Touch *a = left, *b = right;
    return order(walker_of(a), walker_of(b)) ?: order(a->turn, b->turn);
}

static uint64_t request_of(const Touch *touch)
{
    return walker_of(touch) / WARP << 32 | touch->turn;
}

static int by_request(const void *left, const void *right)
{
    const Touch *a = left, *b = right;
    return order(request_of(a), request_of(b)) ?: order(a->address, b->address);
}

static int by_value(const void *left, const void *right)
{
    return order(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The touches are in order of address. */
static void count_request(Traffic *traffic, const Touch *first, const Touch *end)
{
    uint64_t unit = first->is_shared ? WORD : SECTOR, next = 0;
    int64_t bytes = 0, units = 0, passes = 0, in_bank[BANKS] = {0};
    for (const Touch *touch = first; touch < end; touch++) {
        bytes += touch == first || touch->address != touch[-1].address ? touch->bytes : 0;
        next = touch->address / unit > next ? touch->address / unit : next;
        for (; next * unit < touch->address + touch->bytes; next++, units++) {
            passes += ++in_bank[next % BANKS] > passes;
            if (!touch->is_shared)
                *(uint64_t *)extend(&traffic->sectors[touch->is_store], sizeof next) = next;
        }
    }
    Cost *cost = first->is_shared ? &traffic->shared : &traffic->global;
    cost->taken += first->is_shared ? passes : units;
    cost->least += (bytes - 1) / (first->is_shared ? BANKS * WORD : SECTOR) + 1;
}

void dsl_traffic_end_block(Traffic *traffic)
{
    Touch *touches = traffic->touches.at;
    size_t count = traffic->touches.count;
    if (!count)
        return;
    qsort(touches, count, sizeof *touches, by_walker);
    for (size_t i = 0; i < count; i++)
        touches[i].turn =
            i && walker_of(&touches[i]) == walker_of(&touches[i - 1]) ? touches[i - 1].turn + 1 : 0;
    qsort(touches, count, sizeof *touches, by_request);
    for (size_t first = 0, end = 1; end <= count; end++) {
        if (end == count || request_of(&touches[end]) != request_of(&touches[first])) {
            count_request(traffic, &touches[first], &touches[end]);
            first = end;
        }
    }
    traffic->touches.count = 0;
}

static int64_t distinct_bytes(Log *log)
{
    uint64_t *sectors = log->at;
    int64_t bytes = 0;
    if (log->count)
        qsort(sectors, log->count, sizeof *sectors, by_value);
    for (size_t i = 0; i < log->count; i++)
        bytes += i == 0 || sectors[i] != sectors[i - 1] ? SECTOR : 0;
    free(sectors);
    return bytes;
}

void dsl_traffic_end_launch(Traffic *traffic)
{
    int64_t loaded = distinct_bytes(&traffic->sectors[0]);
    int64_t stored = distinct_bytes(&traffic->sectors[1]);
    fprintf(stderr,
            ", loads %" PRId64 " and stores %" PRId64 " bytes, sectors %" PRId64 " for %" PRId64
            ", shared passes %" PRId64 " for %" PRId64 "\n",
            loaded, stored, traffic->global.taken, traffic->global.least, traffic->shared.taken,
            traffic->shared.least);
    free(traffic->touches.at);
}
