/* Prints the nanoseconds that a call on four elements takes, arithmetic included. */
#include "tiny.h"

#include <stdio.h>
#include <time.h>

enum { CALLS = 1000000, ROUNDS = 9 };

static double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

int main(void)
{
    dsl_context *context = dsl_context_new(NULL);
    double x[4] = {1, 2, 3, 4}, y[4], best = 0;
    int status = DSL_OK;
    for (int round = 0; round < ROUNDS; round++) {
        double start = nanoseconds();
        for (int i = 0; i < CALLS; i++)
            status |= tiny_twice(context, 4, x, y);
        double each = (nanoseconds() - start) / CALLS;
        best = round == 0 || each < best ? each : best;
    }
    printf("%f\n", best);
    dsl_context_free(context);
    return status;
}
