/* Matrix product kernels for AVX2 with FMA: tiles of 6 by 2 vectors, in 16 registers. */
#include "core/product.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,fma")))
#define VECTOR_BYTES 32
#define PANEL_VECTORS 2

static inline TARGET __m256i first_bytes(int count)
{
    static const int32_t EDGE[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return _mm256_loadu_si256((const __m256i *)((const char *)(EDGE + 8) - count));
}

#define MULTIPLY_ADD NAME(_mm256_fmadd)
#define LOAD_PART(p, count) NAME(_mm256_maskload)(p, first_bytes((count) * sizeof(REAL)))
#define STORE_PART(p, count, v) NAME(_mm256_maskstore)(p, first_bytes((count) * sizeof(REAL)), v)
#define LOAD_PIECES(p, stride) \
    (Vector) _mm256_loadu2_m128((const float *)((p) + (stride)), (const float *)(p))
#define ZIP_LOW NAME(_mm256_unpacklo)
#define ZIP_HIGH NAME(_mm256_unpackhi)

#define REAL float
#define NAME(name) name##_ps
#define KERNELS dsl_avx2_f32
#include "core/product_kernels.h"

#define REAL double
#define NAME(name) name##_pd
#define KERNELS dsl_avx2_f64
#include "core/product_kernels.h" // NOLINT(readability-duplicate-include)

#endif
