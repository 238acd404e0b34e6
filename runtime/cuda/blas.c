/* Large matrix products through cuBLAS, where it is installed. Its default mode keeps the full
 * precision of the elements, and gives the same bits on every run. */
#include "core/product.h"
#include "cuda/device.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

/* Fewer multiplications do not repay loading the library. */
static const double LEAST_TERMS = 1 << 22;

typedef int Gemm(void *handle, int transposes_a, int transposes_b, int m, int n, int k,
                 const void *alpha, const void *a, int lda, long long stride_a, const void *b,
                 int ldb, long long stride_b, const void *beta, void *c, int ldc,
                 long long stride_c, int batch);

typedef struct Blas {
    void *handle; /* NULL if the library is not there */
    int (*destroy)(void *handle), (*set_stream)(void *handle, void *stream);
    Gemm *gemm_f32, *gemm_f64;
} Blas;

static void open_blas(Blas *blas)
{
    static const char *const names[] = {"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"};
    void *library = NULL;
    for (size_t i = 0; !library && i < sizeof names / sizeof *names; i++)
        library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    int (*create)(void **) = dlsym(library, "cublasCreate_v2");
    blas->set_stream = dlsym(library, "cublasSetStream_v2");
    blas->destroy = dlsym(library, "cublasDestroy_v2");
    blas->gemm_f32 = dlsym(library, "cublasSgemmStridedBatched");
    blas->gemm_f64 = dlsym(library, "cublasDgemmStridedBatched");
    if (create(&blas->handle) != 0)
        blas->handle = NULL;
}

void dsl_gpu_close_blas(Device *d)
{
    if (d->blas && d->blas->handle)
        d->blas->destroy(d->blas->handle);
    free(d->blas);
}

/* How cuBLAS, whose matrices are column-major, can see one. */
typedef struct {
    bool is_possible, is_transposed;
    int leading;
} Layout;

static Layout layout_of(const dsl_matrix *matrix, int64_t rows, int64_t columns)
{
    for (int transposed = 0; transposed < 2; transposed++) {
        int64_t inner = transposed ? columns : rows, outer = transposed ? rows : columns;
        int64_t step = transposed ? matrix->column_stride : matrix->row_stride;
        int64_t leading = transposed ? matrix->row_stride : matrix->column_stride;
        leading = outer == 1 ? inner : leading;
        if ((step == 1 || inner == 1) && leading >= inner && leading <= INT_MAX &&
            outer <= INT_MAX && matrix->batch_stride >= 0)
            return (Layout){true, transposed, (int)leading};
    }
    return (Layout){0};
}

int dsl_gpu_product(dsl_worker *worker, const dsl_product *product, int64_t dtype, bool *done)
{
    Device *d = device_of(worker);
    bool flips = layout_of(&product->c, product->m, product->n).is_transposed;
    dsl_product p = flips ? dsl_flipped(product) : *product;
    Layout a = layout_of(&p.a, p.m, p.k), b = layout_of(&p.b, p.k, p.n);
    Layout c = layout_of(&p.c, p.m, p.n);
    *done = false;
    if (d->driver.is_simulated || !a.is_possible || !b.is_possible || !c.is_possible ||
        p.batch > INT_MAX ||
        (double)p.batch * (double)p.m * (double)p.n * (double)p.k < LEAST_TERMS)
        return DSL_OK;
    if (!d->blas && (d->blas = calloc(1, sizeof *d->blas)))
        open_blas(d->blas);
    if (!d->blas || !d->blas->handle)
        return DSL_OK;

    int failure = dsl_gpu_flush(d);
    if (failure)
        return failure;
    d->blas->set_stream(d->blas->handle, d->stream);
    static const float singles[] = {0, 1};
    static const double doubles[] = {0, 1};
    bool is_single = dtype == DSL_F32, adds = p.flags & DSL_PRODUCT_ACCUMULATE;
    const void *one = is_single ? (const void *)&singles[1] : &doubles[1];
    const void *beta = is_single ? (const void *)&singles[adds] : &doubles[adds];
    int error = (is_single ? d->blas->gemm_f32 : d->blas->gemm_f64)(
        d->blas->handle, a.is_transposed, b.is_transposed, (int)p.m, (int)p.n, (int)p.k, one,
        p.a.data, a.leading, p.a.batch_stride, p.b.data, b.leading, p.b.batch_stride, beta,
        p.c.data, c.leading, p.c.batch_stride, (int)p.batch);
    *done = true;
    return error ? dsl_fail(worker, DSL_RUNTIME_ERROR, "error: cuBLAS failed with status %d", error)
                 : DSL_OK;
}
