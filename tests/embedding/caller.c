/* Calls two compiled modules through their headers. It aborts at the first wrong answer. */
#include "model.h"
#include "other.h"

#include <assert.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const double X[] = {1, -2, 3, 4};

static void check_values(dsl_context *context)
{
    double y[4];
    assert(other_twice(context, 4, X, y) == DSL_OK && y[1] == -4);
    assert(model_scaled_f64(context, 4, X, 3, y) == DSL_OK && y[3] == 12);
    assert(model_shift(context, 4, y, X) == DSL_OK && y[3] == 16);
    assert(model_scaled_f64(context, 0, NULL, 3, NULL) == DSL_OK);
    assert(model_norm_f64(context, 1, X + 2, X + 3, y) == DSL_OK && y[0] == 5);

    const float narrow[] = {1.5F};
    float scaled[1];
    assert(model_scaled_f32(context, 1, narrow, 2, scaled) == DSL_OK && scaled[0] == 3);
    const uint16_t counts[] = {65535, 5};
    assert(model_narrow(context, 2, -40, counts, true, 0.5F, y) == DSL_OK && y[0] == 32750);

    double total[2], tail[2];
    int64_t rows = 0;
    bool is_large = false;
    assert(model_summary(context, 2, 2, X, total, &rows, tail, &is_large) == DSL_OK);
    assert(total[0] == 4 && total[1] == 2 && rows == 2 && tail[0] == 3 && is_large);

    double *kept = NULL;
    int64_t length = 0;
    assert(model_positives(context, 4, X, &kept, &length) == DSL_OK);
    assert(length == 3 && kept[1] == 3);
    free(kept);
}

static void check_faults(dsl_context *context)
{
    double y = 0;
    assert(model_pick(context, 4, X, 4, &y) == DSL_INDEX_ERROR);
    assert(strstr(dsl_error(context), "model.dsl:"));
    assert(strstr(dsl_error(context), "index 4 is out of bounds for axis 0 with size 4"));
    assert(model_pick(context, -1, X, 0, &y) == DSL_VALUE_ERROR);
    assert(strstr(dsl_error(context), "negative size"));
    assert(model_pick(context, 4, X, -1, &y) == DSL_OK && y == 4 && !*dsl_error(context));
}

/* Enough work to be shared among threads. */
static void check_long_sum(dsl_context *context)
{
    const int64_t count = 1000000;
    double sum = 0;
    assert(model_squares(context, count, &sum) == DSL_OK);
    assert(fabs(sum - 0.5 * (double)count * (double)(count - 1)) < 1);
}

static void *check_all(void *unused)
{
    const dsl_options options = {3, NULL};
    dsl_context *context = dsl_context_new(&options);
    for (int i = 0; i < 3; i++) {
        check_values(context);
        check_faults(context);
        check_long_sum(context);
    }
    dsl_context_free(context);
    return unused;
}

static void check_fork(void)
{
    dsl_context *context = dsl_context_new(NULL);
    check_long_sum(context);
    pid_t child = fork();
    check_long_sum(context);
    dsl_context_free(context);
    if (child == 0)
        _exit(0);
    int status = -1;
    waitpid(child, &status, 0);
    assert(status == 0);
}

int main(int argc, char **argv)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, check_all, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    if (argc > 1 && strcmp(argv[1], "fork") == 0)
        check_fork();
    puts("right");
    return 0;
}
