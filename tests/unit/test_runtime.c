/* The core runtime, called as generated code calls it. */
#include "core/module.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define HERE "test.dsl:1:2"

static dsl_context *with_threads(int threads)
{
    return dsl_context_new(&(dsl_options){.threads = threads});
}

static uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

/* Allocates, grows and frees at random, and checks that no block is written by another's owner.
 * Returns a digest of the addresses. */
static uintptr_t churn(dsl_worker *worker, uint64_t seed)
{
    enum { SLOTS = 24 };
    unsigned char *blocks[SLOTS] = {0};
    int64_t sizes[SLOTS] = {0};
    uintptr_t digest = 0;
    for (int step = 0; step < 3000; step++) {
        uint32_t slot = next_random(&seed) % SLOTS, bits = next_random(&seed) % 19;
        int64_t bytes = next_random(&seed) % (1U << bits), kept = 0;
        if (blocks[slot] && step % 3 == 0) {
            kept = sizes[slot];
            bytes += kept;
            blocks[slot] = dsl_grow(worker, blocks[slot], kept, bytes, HERE);
        } else {
            for (int64_t i = 0; i < sizes[slot]; i += 61)
                assert_int_equal(blocks[slot][i], slot);
            dsl_free(worker, blocks[slot]);
            blocks[slot] = dsl_alloc(worker, bytes, HERE);
        }
        assert_non_null(blocks[slot]);
        assert_int_equal((uintptr_t)blocks[slot] % 64, 0);
        memset(blocks[slot] + kept, (int)slot, (size_t)(bytes - kept));
        sizes[slot] = bytes;
        digest = digest * 31 + (uintptr_t)blocks[slot];
    }
    return digest;
}

static void blocks_are_disjoint_and_a_repeated_call_gets_the_same(void **state)
{
    (void)state;
    dsl_context *context = with_threads(1);
    uintptr_t first = churn(dsl_call_begin(context, ""), 1);
    dsl_call_end(context, DSL_INDEX_ERROR);
    assert_int_equal(churn(dsl_call_begin(context, ""), 1), first);
    dsl_call_end(context, DSL_OK);
    dsl_context_free(context);
}

static void memory_follows_the_live_peak_as_sizes_change(void **state)
{
    (void)state;
    dsl_context *context = with_threads(1);
    char *lowest = NULL;
    for (int64_t bytes = 1 << 20; bytes < 30 << 20; bytes += 123457) {
        dsl_worker *worker = dsl_call_begin(context, "");
        char *a = dsl_alloc(worker, bytes, HERE), *b = dsl_alloc(worker, bytes, HERE);
        assert_in_range((b - a) % 4096, 1024, 3072);
        dsl_free(worker, a);
        dsl_free(worker, b);
        char *both = dsl_alloc(worker, 2 * bytes, HERE);
        lowest = lowest ? lowest : a;
        assert_ptr_equal(a, lowest);
        assert_ptr_equal(both, lowest);
        dsl_call_end(context, DSL_OK);
    }
    dsl_context_free(context);
}

static void impossible_allocations_are_faults(void **state)
{
    (void)state;
    dsl_context *context = with_threads(1);
    const int64_t requests[] = {-1, INT64_MIN, INT64_MAX, (int64_t)1 << 55};
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++) {
        dsl_worker *worker = dsl_call_begin(context, "");
        assert_string_equal(dsl_error(context), "");
        assert_non_null(dsl_alloc_result(worker, 100, HERE));
        assert_null(dsl_alloc(worker, requests[i], HERE));
        dsl_call_end(context, DSL_MEMORY_ERROR);
        assert_memory_equal(dsl_error(context), HERE ": error: ", strlen(HERE ": error: "));
    }
    dsl_context_free(context);
}

enum { MAX_CHUNKS = 200 };

typedef struct {
    int visits[MAX_CHUNKS];
    int64_t failing_chunk;
} Loop;

static int count_inner(dsl_worker *worker, void *count, int64_t chunk)
{
    (void)worker;
    *(atomic_long *)count += chunk;
    return DSL_OK;
}

static int visit(dsl_worker *worker, void *captures, int64_t chunk)
{
    Loop *loop = captures;
    if (chunk == loop->failing_chunk)
        return dsl_fault(worker, DSL_INDEX_ERROR, HERE, "chunk {}",
                         &(dsl_array){&chunk, NULL, 0, DSL_I64});
    atomic_long *sum = dsl_alloc(worker, 8 + chunk * 100, HERE);
    *sum = 0;
    dsl_parallel(worker, count_inner, sum, 4);
    loop->visits[chunk] += *sum == 6;
    dsl_free(worker, sum);
    return DSL_OK;
}

/* Whether loops of many lengths each ran every chunk once. */
static bool loops_are_right(dsl_context *context, int rounds)
{
    bool is_right = true;
    for (int round = 0; round < rounds; round++) {
        Loop loop = {.failing_chunk = -1};
        int chunks = round % 7 ? round % 9 : round % MAX_CHUNKS;
        int status = dsl_parallel(dsl_call_begin(context, ""), visit, &loop, chunks);
        is_right &= dsl_call_end(context, status) == DSL_OK;
        for (int i = 0; i < MAX_CHUNKS; i++)
            is_right &= loop.visits[i] == (i < chunks);
        if (round % 500 == 499)
            usleep(3000); /* lets the threads fall asleep */
    }
    return is_right;
}

static void *use_own_context(void *is_right)
{
    dsl_context *context = with_threads(3);
    *(bool *)is_right = loops_are_right(context, 2000);
    dsl_context_free(context);
    return NULL;
}

static void concurrent_contexts_run_each_chunk_once(void **state)
{
    (void)state;
    pthread_t other;
    bool is_right[2];
    pthread_create(&other, NULL, use_own_context, &is_right[0]);
    use_own_context(&is_right[1]);
    pthread_join(other, NULL);
    assert_true(is_right[0] && is_right[1]);
}

static int fail_at_once(dsl_worker *worker, void *started, int64_t chunk)
{
    (void)chunk;
    ++*(atomic_int *)started;
    return dsl_fail(worker, DSL_VALUE_ERROR, "stop");
}

static void a_fault_stops_the_loop_and_spares_the_next_call(void **state)
{
    (void)state;
    for (int threads = 1; threads < 8; threads += 3) {
        dsl_context *context = with_threads(threads);
        Loop loop = {.failing_chunk = 150};
        int status = dsl_parallel(dsl_call_begin(context, ""), visit, &loop, MAX_CHUNKS);
        assert_int_equal(dsl_call_end(context, status), DSL_INDEX_ERROR);
        assert_string_equal(dsl_error(context), HERE ": error: chunk 150");

        atomic_int started = 0;
        status = dsl_parallel(dsl_call_begin(context, ""), fail_at_once, &started, INT64_MAX);
        assert_int_equal(dsl_call_end(context, status), DSL_VALUE_ERROR);
        assert_in_range(started, 1, threads);
        assert_true(loops_are_right(context, 100));
        dsl_context_free(context);
    }
}

/* Ends only if another thread takes the other chunk. */
static int meet(dsl_worker *worker, void *arrived, int64_t chunk)
{
    (void)worker, (void)chunk;
    for (++*(atomic_int *)arrived; *(atomic_int *)arrived < 2;)
        usleep(100);
    return DSL_OK;
}

static bool threads_meet(dsl_context *context)
{
    atomic_int arrived = 0;
    return !dsl_call_end(context, dsl_parallel(dsl_call_begin(context, ""), meet, &arrived, 2));
}

static void a_context_has_threads_on_both_sides_of_a_fork(void **state)
{
    (void)state;
#ifdef __SANITIZE_THREAD__
    skip(); /* ThreadSanitizer refuses new threads after a fork */
#endif
    dsl_context *context = with_threads(2);
    assert_true(threads_meet(context));
    pid_t child = fork();
    bool is_right = threads_meet(context) && loops_are_right(context, 100);
    dsl_context_free(context);
    if (child == 0)
        _exit(!is_right);
    int status;
    waitpid(child, &status, 0);
    assert_true(is_right && status == 0);
}

static void the_default_thread_count_follows_affinity(void **state)
{
    (void)state;
    unsetenv("DSL_THREADS");
    cpu_set_t saved, one;
    sched_getaffinity(0, sizeof saved, &saved);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    dsl_context *context = dsl_context_new(NULL);
    int threads = dsl_thread_count(dsl_call_begin(context, ""));
    dsl_context_free(context);
    sched_setaffinity(0, sizeof saved, &saved);
    assert_int_equal(threads, 1);
}

static void missing_instructions_are_reported(void **state)
{
    (void)state;
#ifdef __x86_64__
    dsl_context *context = dsl_context_new(NULL);
    /* No processor has had both. */
    assert_null(dsl_call_begin(context, "sse2,xop,avx512f"));
    assert_non_null(strstr(dsl_error(context), "--cpu"));
    assert_int_equal(dsl_call_begin(context, "avx2") != NULL, !!__builtin_cpu_supports("avx2"));
    dsl_context_free(context);
#else
    skip();
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_disjoint_and_a_repeated_call_gets_the_same),
        cmocka_unit_test(memory_follows_the_live_peak_as_sizes_change),
        cmocka_unit_test(impossible_allocations_are_faults),
        cmocka_unit_test(concurrent_contexts_run_each_chunk_once),
        cmocka_unit_test(a_fault_stops_the_loop_and_spares_the_next_call),
        cmocka_unit_test(a_context_has_threads_on_both_sides_of_a_fork),
        cmocka_unit_test(the_default_thread_count_follows_affinity),
        cmocka_unit_test(missing_instructions_are_reported),
    };
    alarm(120);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
