/* The statements that only the GPU schedule makes. A "width" is a power of two: the threads of a
 * block are cut into runs of that many, and a width above that of a warp is the whole block. */
#pragma once

#define GPU_OPS(X)                                                                                 \
    X(NONE, "")                                                                                    \
    /* Anywhere */                                                                                 \
    X(LOG2, "log2_up")    /* (n): the least k with 2^k >= n, for n >= 1 */                         \
    X(ALIGNED, "aligned") /* (bytes): whether the access is at a multiple of that */               \
    /* On the host */                                                                              \
    X(BEGIN, "begin")         /* opens the device and loads the kernels */                         \
    X(REALIGN, "realign")     /* (is written): has an aligned copy stand for the caller's place */ \
    X(COPY_BACK, "copy_back") /* ends all such copies */                                           \
    X(LAUNCH, "launch")       /* (blocks, threads, bytes of scratch): each thread runs the body */ \
    X(FETCH, "fetch")         /* waits, and copies the second place to the first, on the host */   \
    X(PRODUCT, "library") /* a matrix product, if the vendor's library will do it; says whether */ \
    /* In a kernel */                                                                              \
    X(THREAD, "thread")     /* within the block */                                                 \
    X(BLOCK, "block")       /* within the grid */                                                  \
    X(BLOCKS, "blocks")     /* in the grid */                                                      \
    X(HIGH, "high_word")    /* (x, y): of their product as u64 */                                  \
    X(BARRIER, "barrier")   /* (width): also orders those threads' accesses to memory */           \
    X(SHUFFLE, "shuffle")   /* (x, distance, width): the x of the thread at thread ^ distance */   \
    X(PREFETCH, "prefetch") /* a hint that the access will be loaded; it need not exist */         \
    X(ATOMIC, "atomic")     /* (integer): combines it into the element, by the op ADD or MAX */    \
    X(EXCHANGE, "exchange") /* points the buffer at the block's few words of shared memory */      \
    X(SCRATCH, "scratch")   /* (bytes for each block): points the buffer at this block's */        \
    X(SHARED, "shared")     /* the same, where it is known to be small enough for shared memory */ \
    X(CLAIM, "claim")       /* (bytes): points the buffer at memory that lasts for the kernel */   \
    X(CHECK, "check")       /* records a fault, and leaves the kernel or the nearest attempt */    \
    X(ATTEMPT, "attempt")   /* runs the body, and says whether a check in it failed */             \
    X(FAULTED, "faulted")   /* whether a fault has been recorded */                                \
    X(EXIT, "exit")

typedef enum {
#define X(name, spelling) GPU_##name,
    GPU_OPS(X)
#undef X
} GpuOp;

/* The most that a kernel has: threads in a block, and registers in a thread, or 0 for any number.
 */
typedef struct {
    int threads, registers;
} GpuLimits;
