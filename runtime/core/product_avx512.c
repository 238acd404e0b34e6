/* Matrix product kernels for AVX-512: tiles of 6 by 4 vectors, in 32 registers. */
#include "core/product.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f")))
#define VECTOR_BYTES 64
#define PANEL_VECTORS 4

static inline TARGET __m512 load_pieces(const char *from, int64_t bytes_apart)
{
    __m512 v = _mm512_broadcast_f32x4(_mm_loadu_ps((const float *)from));
    v = _mm512_insertf32x4(v, _mm_loadu_ps((const float *)(from + bytes_apart)), 1);
    v = _mm512_insertf32x4(v, _mm_loadu_ps((const float *)(from + 2 * bytes_apart)), 2);
    return _mm512_insertf32x4(v, _mm_loadu_ps((const float *)(from + 3 * bytes_apart)), 3);
}

#define MULTIPLY_ADD NAME(_mm512_fmadd)
#define LOAD_PART(p, count) NAME(_mm512_maskz_loadu)((1U << (count)) - 1, p)
#define STORE_PART(p, count, v) NAME(_mm512_mask_storeu)(p, (1U << (count)) - 1, v)
#define LOAD_PIECES(p, stride) \
    (Vector) load_pieces((const char *)(p), (stride) * (int64_t)sizeof(REAL))
#define ZIP_LOW NAME(_mm512_unpacklo)
#define ZIP_HIGH NAME(_mm512_unpackhi)

#define REAL float
#define NAME(name) name##_ps
#define KERNELS dsl_avx512_f32
#include "core/product_kernels.h"

#define REAL double
#define NAME(name) name##_pd
#define KERNELS dsl_avx512_f64
#include "core/product_kernels.h" // NOLINT(readability-duplicate-include)

#endif
