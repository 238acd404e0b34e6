/* Prints how many times the C library is asked for memory by calls that repeat an earlier one. It
 * is linked with --wrap for each of these functions. */
#include "model.h"

#include <stdio.h>
#include <sys/types.h>

static _Atomic int requests;

#define COUNTED(name, parameters, arguments) \
    void *__real_##name parameters;          \
    void *__wrap_##name parameters;          \
    void *__wrap_##name parameters           \
    {                                        \
        requests++;                          \
        return __real_##name arguments;      \
    }

COUNTED(malloc, (size_t bytes), (bytes))
COUNTED(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes))
COUNTED(mmap, (void *at, size_t bytes, int access, int flags, int file, off_t offset),
        (at, bytes, access, flags, file, offset))

int main(void)
{
    enum { N = 100000 };
    static double x[N], edges[N + 1];
    dsl_context *context = dsl_context_new(&(dsl_options){.threads = 1});
    int status = model_edges(context, 1, N, x, edges), first = requests;
    for (int i = 0; i < 20; i++)
        status |= model_edges(context, 1, N, x, edges);
    printf("%s %d\n", first ? "counted" : "blind", requests - first);
    dsl_context_free(context);
    return status;
}
