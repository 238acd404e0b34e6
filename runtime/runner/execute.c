/* Makes the call: binds the sizes, places the values where the code runs, calls it once or many
 * times, and collects the results. */
#include "core/clock.h"
#include "cuda/mirror.h"
#include "runner/command.h"
#include "runner/profile.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

/* Long enough for new threads to settle on cores of their own. */
static const double WARM_UP_SECONDS = 0.05;

typedef struct {
    Session *session;
    Call *call;
    const char *features;
    const dsl_gpu_module *gpu; /* or NULL */
    dsl_context *context;
    int64_t sizes[DSL_MAX_SIZES];
    dsl_array *placed; /* the values, as the code sees them */
} Execution;

static void free_context(void *context)
{
    dsl_context_free(context);
}

static dsl_worker *begin(Execution *e)
{
    dsl_worker *worker = dsl_call_begin(e->context, e->features);
    if (!worker)
        runner_fail_call(e->session, e->context);
    return worker;
}

static void end(Execution *e, int status)
{
    if (dsl_call_end(e->context, status))
        runner_fail_call(e->session, e->context);
}

static dsl_worker *begin_on_gpu(Execution *e)
{
    dsl_worker *worker = begin(e);
    int status = dsl_gpu_begin(worker, e->gpu);
    if (status)
        end(e, status);
    return worker;
}

static void bind_sizes(Execution *e)
{
    const Call *call = e->call;
    int64_t *dimensions = RUNNER_NEW(e->session, int64_t, dsl_dimension_count(call->variant));
    end(e, dsl_bind(begin(e), call->variant, call->values, e->sizes, dimensions, call->origins));
}

/* A benchmark works on copies, which are in huge pages like an array of NumPy's and unlike a mapped
 * file, and which leave the originals to restore updated parameters from. */
static void place_values(Execution *e, bool is_benchmark)
{
    const dsl_variant *variant = e->call->variant;
    int64_t first_result = variant->parameter_count;
    e->placed = RUNNER_NEW(e->session, dsl_array, first_result + variant->result_count);
    for (int64_t i = 0; i < first_result + variant->result_count; i++) {
        const dsl_array *value = &e->call->values[i];
        e->placed[i] =
            i < first_result && is_benchmark ? runner_copy_array(e->session, value) : *value;
        if (i >= first_result && variant->results[i - first_result].is_sized)
            e->placed[i].data = runner_buffer(e->session, dsl_array_bytes(value));
    }
}

/* The blocks on the device last as long as the program. */
static void mirror_values(Execution *e)
{
    const dsl_variant *variant = e->call->variant;
    e->call->values = e->placed;
    e->placed = RUNNER_NEW(e->session, dsl_array, variant->parameter_count + variant->result_count);
    end(e,
        dsl_gpu_mirror(begin_on_gpu(e), variant, e->call->values, e->placed, dsl_gpu_alloc_result));
}

/* Undoes a call, so that the next does the same work. */
static void restore(Execution *e)
{
    const dsl_variant *variant = e->call->variant;
    if (e->gpu) {
        end(e, dsl_gpu_restore(begin_on_gpu(e), variant, e->call->values, e->placed));
        return;
    }
    for (int64_t i = 0; i < variant->parameter_count; i++)
        if (variant->parameters[i].is_updated)
            memcpy(e->placed[i].data, e->call->values[i].data,
                   (size_t)dsl_array_bytes(&e->placed[i]));
    for (int64_t i = 0; i < variant->result_count; i++)
        if (!variant->results[i].is_sized)
            free(e->placed[variant->parameter_count + i].data);
}

static void collect_results(Execution *e)
{
    const dsl_variant *variant = e->call->variant;
    if (e->gpu)
        end(e, dsl_gpu_collect(begin_on_gpu(e), variant, e->placed, e->call->values));
    else
        e->call->values = e->placed;
    for (int64_t i = 0; i < variant->result_count; i++)
        if (!variant->results[i].is_sized)
            runner_defer(e->session, free, e->call->values[variant->parameter_count + i].data);
}

/* Returns the seconds that it took. */
static double call_once(Execution *e)
{
    const dsl_variant *variant = e->call->variant;
    int64_t start = dsl_nanoseconds();
    dsl_worker *worker = begin(e);
    int status = variant->call(worker, e->sizes, e->placed, variant->user);
    end(e, e->gpu && !status ? dsl_gpu_fetch(worker, NULL, NULL, 0) : status);
    return (double)(dsl_nanoseconds() - start) * 1e-9;
}

static int compare_times(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static Timing benchmark(Execution *e, int runs)
{
    /* Results from malloc then reuse their pages too. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    double *times = RUNNER_NEW(e->session, double, runs), warm_up = call_once(e);
    for (int i = 1; i < runs && warm_up < WARM_UP_SECONDS; i++) {
        restore(e);
        warm_up += call_once(e);
    }
    for (int i = 0; i < runs; i++) {
        restore(e);
        times[i] = call_once(e);
    }
    qsort(times, (size_t)runs, sizeof *times, compare_times);
    return (Timing){(times[(runs - 1) / 2] + times[runs / 2]) / 2, times[0]};
}

/* After a benchmark, it makes as many calls again, so that its timers do not slow those. */
static void profile(Execution *e, int bench_runs)
{
    int calls = bench_runs ? bench_runs : 1;
    for (int i = 0; i < calls; i++) {
        if (bench_runs)
            restore(e);
        runner_profile_begin(e->gpu ? e->context : NULL);
        call_once(e);
    }
    runner_write_profile(e->session, calls, e->session->errors);
}

Timing runner_execute(Session *session, const Command *command, Call *call)
{
    Execution e = {.session = session,
                   .call = call,
                   .features = command->module->features,
                   .gpu = command->module->gpu};
    e.context = dsl_context_new(&(dsl_options){.threads = command->threads});
    if (!e.context)
        runner_fail(session, STATUS_FAULT, "out of memory");
    runner_defer(session, free_context, e.context);
    bind_sizes(&e);
    place_values(&e, command->bench_runs > 0 && !e.gpu);
    if (e.gpu)
        mirror_values(&e);
    Timing timing = {0};
    if (command->bench_runs)
        timing = benchmark(&e, command->bench_runs);
    if (command->wants_profile)
        profile(&e, command->bench_runs);
    else if (!command->bench_runs)
        call_once(&e);
    collect_results(&e);
    return timing;
}
