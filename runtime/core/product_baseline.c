/* Matrix product kernels for any processor, on vectors of 16 bytes. */
#include "core/product.h"

#define TARGET
#define VECTOR_BYTES 16

typedef float Floats __attribute__((vector_size(VECTOR_BYTES)));
typedef double Doubles __attribute__((vector_size(VECTOR_BYTES)));

#if defined(__aarch64__)
#include <arm_neon.h>
#define PANEL_VECTORS 4
#define MULTIPLY_ADD(a, b, c) NAME(vfmaq)(c, a, b)
#else
#define PANEL_VECTORS 2
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#endif

static inline Floats load_part_f32(const float *p, int count)
{
    return (Floats){p[0], count > 1 ? p[1] : 0, count > 2 ? p[2] : 0, count > 3 ? p[3] : 0};
}

static inline Doubles load_part_f64(const double *p, int count)
{
    return (Doubles){p[0], count > 1 ? p[1] : 0};
}

#define LOW_LANES_f32 0, 4, 1, 5
#define HIGH_LANES_f32 2, 6, 3, 7
#define LOW_LANES_f64 0, 2
#define HIGH_LANES_f64 1, 3

#define LOAD_PART NAME(load_part)
#define STORE_PART(p, count, v) memcpy(p, &(Vector[]){v}, (count) * sizeof(REAL))
#define LOAD_PIECES(p, stride) NAME(load)(p)
#define ZIP_LOW(a, b) __builtin_shufflevector(a, b, NAME(LOW_LANES))
#define ZIP_HIGH(a, b) __builtin_shufflevector(a, b, NAME(HIGH_LANES))

#define REAL float
#define NAME(name) name##_f32
#define KERNELS dsl_baseline_f32
#include "core/product_kernels.h"

#define REAL double
#define NAME(name) name##_f64
#define KERNELS dsl_baseline_f64
#include "core/product_kernels.h" // NOLINT(readability-duplicate-include)
