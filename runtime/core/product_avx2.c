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

/* A masked store takes dozens of micro-operations on AMD's processors. */
static inline __attribute__((always_inline)) TARGET void store_bytes(char *to, int count, __m256 v)
{
    __m128 rest = _mm256_castps256_ps128(v);
    if (count >= 16) {
        _mm_storeu_ps((float *)to, rest);
        rest = _mm256_extractf128_ps(v, 1), to += 16, count -= 16;
    }
    if (count == 16)
        _mm_storeu_ps((float *)to, rest);
    if (count & 8) {
        _mm_storel_pi((__m64 *)to, rest);
        rest = _mm_movehl_ps(rest, rest), to += 8;
    }
    if (count & 4)
        _mm_store_ss((float *)to, rest);
}

#define MULTIPLY_ADD NAME(_mm256_fmadd)
#define LOAD_PART(p, count) NAME(_mm256_maskload)(p, first_bytes((count) * sizeof(REAL)))
#define STORE_PART(p, count, v) store_bytes((char *)(p), (count) * sizeof(REAL), (__m256)(v))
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
