/* The threads of a context, and parallel loops on them.
 *
 * The caller deals a loop's chunks into one contiguous share for each thread, so that a repeated
 * loop finds its data in the same caches. A thread claims chunks from the front of its own share,
 * then from the back of the others'. The loop ends when every chunk is accounted for, so the caller
 * never waits for a thread that claimed nothing.
 *
 * A thread reads a loop's task only while it holds one of its chunks. That keeps the loop alive,
 * so a thread that is late for one loop merely takes part in the next. */
#include "core/clock.h"
#include "core/context.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>

enum {
    MAX_THREADS = 1024,
    STACK_BYTES = 8 << 20,
    /* A waiting thread spins, then offers its core to others between looks, then sleeps. */
    SPIN_NANOSECONDS = 50000,
    YIELD_NANOSECONDS = 1000000,
    SPINS_PER_CLOCK_READING = 32,
    /* Processors fetch cache lines in pairs. */
    APART = 2 * DSL_CACHE_LINE,
};

/* The chunks [begin, end), counted from a share's `first`. */
typedef struct {
    _Alignas(uint64_t) uint32_t begin;
    uint32_t end;
} Range;

typedef struct {
    _Alignas(APART) _Atomic Range unclaimed;
    dsl_task *task;
    void *captures;
    int64_t first;
    atomic_bool is_asleep;

    _Alignas(APART) dsl_worker worker; /* member 0 is the caller, who has the context's instead */
    struct dsl_pool *pool;
    pthread_t thread;
    sem_t alarm;
} Member;

typedef struct dsl_pool {
    _Alignas(APART) atomic_int_fast64_t unfinished; /* chunks of the current loop */
    _Alignas(APART) atomic_bool is_closing;
    int capacity;
    atomic_int started;    /* members, with the caller */
    const unsigned *forks; /* of the copy of the runtime that made the pool */
    unsigned forks_seen;
    Member members[];
} Pool;

static unsigned fork_count;

static void count_fork(void)
{
    fork_count++;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* Returns when `is_ready` holds or `wake` is called, whichever is first. */
static void await(Member *self, bool (*is_ready)(Member *))
{
    int64_t start = 0;
    for (int64_t waited = 0; waited < YIELD_NANOSECONDS;) {
        for (int i = 0; i < SPINS_PER_CLOCK_READING; i++) {
            if (is_ready(self))
                return;
            relax();
        }
        if (waited > SPIN_NANOSECONDS)
            sched_yield();
        int64_t now = dsl_nanoseconds();
        start = start ? start : now;
        waited = now - start;
    }
    /* Whoever clears the flag decides: if it is `wake`, the alarm rings exactly once. */
    self->is_asleep = true;
    if (is_ready(self) && atomic_exchange(&self->is_asleep, false))
        return;
    while (sem_wait(&self->alarm) != 0)
        continue;
}

static void wake(Member *member)
{
    if (member->is_asleep && atomic_exchange(&member->is_asleep, false))
        sem_post(&member->alarm);
}

static bool has_work(Member *self)
{
    Range range = self->unclaimed;
    return range.begin < range.end || self->pool->is_closing;
}

static bool loop_is_finished(Member *self)
{
    return self->pool->unfinished == 0;
}

/* Runs chunks of one share until none is left, and returns how many it took. After a fault it
 * takes them all and runs none. */
static int64_t drain(Member *share, bool is_own, dsl_worker *worker)
{
    int64_t taken = 0;
    for (Range range = share->unclaimed; range.begin < range.end; range = share->unclaimed) {
        bool has_failed = atomic_load_explicit(&worker->context->status, memory_order_relaxed);
        uint32_t count = has_failed ? range.end - range.begin : 1;
        Range rest = is_own ? (Range){range.begin + count, range.end}
                            : (Range){range.begin, range.end - count};
        if (!atomic_compare_exchange_weak(&share->unclaimed, &range, rest))
            continue;
        taken += count;
        /* The fault may have been read during an earlier call, so it is read again. */
        for (uint32_t i = 0; i < count && !worker->context->status; i++)
            share->task(worker, share->captures,
                        share->first + (is_own ? range.begin : rest.end) + i);
    }
    return taken;
}

static void take_part(Member *self, dsl_worker *worker)
{
    Pool *pool = self->pool;
    int index = (int)(self - pool->members), count = pool->started;
    int64_t taken = drain(self, true, worker);
    for (int i = 1; i < count; i++)
        taken += drain(&pool->members[(index + i) % count], false, worker);
    if (taken && atomic_fetch_sub(&pool->unfinished, taken) == taken && index != 0)
        wake(&pool->members[0]);
}

static void *serve(void *member)
{
    Member *self = member;
    while (!self->pool->is_closing) {
        await(self, has_work);
        take_part(self, &self->worker);
    }
    return NULL;
}

/* Leaves the pool with no thread but the caller, as it is when new and in the child of a fork. */
static void forget_threads(Pool *pool)
{
    pool->started = 1;
    pool->forks_seen = *pool->forks;
    for (int i = 0; i < pool->capacity; i++) {
        pool->members[i].is_asleep = false;
        sem_init(&pool->members[i].alarm, 0, 0);
    }
}

static Pool *pool_new(dsl_context *context, int capacity)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    Pool *pool = aligned_alloc(APART, sizeof(Pool) + (size_t)capacity * sizeof(Member));
    if (!pool)
        return NULL;
    *pool = (Pool){.capacity = capacity, .forks = &fork_count};
    for (int i = 0; i < capacity; i++)
        pool->members[i] =
            (Member){.pool = pool, .worker = {.context = context, .is_in_task = true}};
    forget_threads(pool);
    return pool;
}

/* Starts as many of the missing threads as the system allows. They leave signals to the host. */
static void start_threads(Pool *pool, int wanted)
{
    sigset_t blocked, saved;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &saved);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    while (pool->started < wanted) {
        Member *member = &pool->members[pool->started];
        if (pthread_create(&member->thread, &attributes, serve, member) != 0)
            break;
        pool->started++;
    }
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

int dsl_thread_count(dsl_worker *worker)
{
    if (worker->is_in_task)
        return 1;
    dsl_options *options = &worker->context->options;
    if (options->threads <= 0)
        options->threads = dsl_default_threads();
    return options->threads < MAX_THREADS ? options->threads : MAX_THREADS;
}

/* How many threads, at most `wanted`, are ready for a loop. */
static int gather_threads(dsl_worker *worker, int wanted)
{
    dsl_context *context = worker->context;
    if (!context->pool)
        context->pool = pool_new(context, dsl_thread_count(worker));
    Pool *pool = context->pool;
    if (!pool)
        return 1;
    if (pool->forks_seen != *pool->forks)
        forget_threads(pool);
    if (pool->started < wanted)
        start_threads(pool, wanted);
    return pool->started < wanted ? pool->started : wanted;
}

static void run_shared(dsl_worker *worker, int threads, dsl_task *task, void *captures,
                       int64_t first, int64_t chunks)
{
    Pool *pool = worker->context->pool;
    atomic_store_explicit(&pool->unfinished, chunks, memory_order_relaxed);
    for (int i = threads - 1; i >= 0; i--) {
        Member *member = &pool->members[i];
        member->task = task;
        member->captures = captures;
        member->first = first;
        member->unclaimed =
            (Range){(uint32_t)(chunks * i / threads), (uint32_t)(chunks * (i + 1) / threads)};
        wake(member);
    }
    Member *self = &pool->members[0];
    take_part(self, worker);
    while (!loop_is_finished(self))
        await(self, loop_is_finished);
}

int dsl_parallel(dsl_worker *worker, dsl_task *task, void *captures, int64_t chunks)
{
    int threads = chunks > 1 ? dsl_thread_count(worker) : 1;
    if (threads > 1)
        threads = gather_threads(worker, chunks < threads ? (int)chunks : threads);
    if (threads == 1) {
        int status = DSL_OK;
        for (int64_t chunk = 0; chunk < chunks && !status; chunk++)
            status = task(worker, captures, chunk);
        return status;
    }
    dsl_context *context = worker->context;
    context->pool_is_used = true;
    worker->is_in_task = true;
    for (int64_t first = 0; first < chunks && !context->status; first += UINT32_MAX)
        run_shared(worker, threads, task, captures, first,
                   chunks - first < UINT32_MAX ? chunks - first : UINT32_MAX);
    worker->is_in_task = false;
    return context->status;
}

void dsl_pool_reset(Pool *pool, bool hand_over_results)
{
    for (int i = 1; i < pool->started; i++)
        if (pool->members[i].worker.space.is_used)
            dsl_workspace_reset(&pool->members[i].worker.space, hand_over_results);
}

void dsl_pool_free(Pool *pool)
{
    if (pool->forks_seen != *pool->forks)
        forget_threads(pool);
    pool->is_closing = true;
    for (int i = 1; i < pool->started; i++)
        wake(&pool->members[i]);
    for (int i = 1; i < pool->started; i++)
        pthread_join(pool->members[i].thread, NULL);
    for (int i = 0; i < pool->capacity; i++) {
        dsl_workspace_release(&pool->members[i].worker.space);
        sem_destroy(&pool->members[i].alarm);
    }
    free(pool);
}
