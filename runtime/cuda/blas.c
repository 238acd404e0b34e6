/* Large matrix products through cuBLAS, where it is installed. Its default mode keeps the full
 * precision of the elements, and gives the same bits on every run. */
#include "core/product.h"
#include "cuda/device.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Fewer multiplications do not repay loading the library. */
static const double LEAST_TERMS = 1 << 22;

/* What NVIDIA advises for its largest GPUs. With memory of its own, it allocates none in a graph.
 */
enum { WORKSPACE_BYTES = 32 << 20 };

typedef int Gemm(void *handle, int transposes_a, int transposes_b, int m, int n, int k,
                 const void *alpha, const void *a, int lda, const void *b, int ldb,
                 const void *beta, void *c, int ldc);
typedef int BatchedGemm(void *handle, int transposes_a, int transposes_b, int m, int n, int k,
                        const void *alpha, const void *a, int lda, long long stride_a,
                        const void *b, int ldb, long long stride_b, const void *beta, void *c,
                        int ldc, long long stride_c, int batch);

typedef struct Blas {
    void *handle; /* NULL if the library is not there */
    void *workspace;
    int (*destroy)(void *handle), (*set_stream)(void *handle, void *stream);
    int (*set_workspace)(void *handle, void *workspace, size_t bytes);
    Gemm *gemm[2]; /* for f64 and f32 */
    BatchedGemm *batched_gemm[2];
} Blas;

static void open_blas(const Device *d, Blas *blas)
{
    static const char *const names[] = {"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"};
    void *library = NULL;
    for (size_t i = 0; !library && i < sizeof names / sizeof *names; i++)
        library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    int (*create)(void **) = dlsym(library, "cublasCreate_v2");
    blas->set_stream = dlsym(library, "cublasSetStream_v2");
    blas->set_workspace = dlsym(library, "cublasSetWorkspace_v2");
    blas->destroy = dlsym(library, "cublasDestroy_v2");
    blas->gemm[0] = dlsym(library, "cublasDgemm_v2");
    blas->gemm[1] = dlsym(library, "cublasSgemm_v2");
    blas->batched_gemm[0] = dlsym(library, "cublasDgemmStridedBatched");
    blas->batched_gemm[1] = dlsym(library, "cublasSgemmStridedBatched");
    if (!blas->set_workspace || d->driver.cuMemAlloc(&blas->workspace, WORKSPACE_BYTES) ||
        create(&blas->handle))
        blas->handle = NULL;
}

void dsl_gpu_close_blas(Device *d)
{
    if (d->blas && d->blas->handle)
        d->blas->destroy(d->blas->handle);
    if (d->blas && d->blas->workspace)
        d->driver.cuMemFree(d->blas->workspace);
    free(d->blas);
}

/* A product waits in the queue as its element type and its description. */
enum { PRODUCT_WORDS = 1 + sizeof(dsl_product) / sizeof(uint64_t) };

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
        open_blas(d, d->blas);
    if (!d->blas || !d->blas->handle)
        return DSL_OK;

    uint64_t words[PRODUCT_WORDS] = {(uint64_t)dtype};
    memcpy(&words[1], &p, sizeof p);
    *done = true;
    return dsl_gpu_enqueue(d, (Launch){.argument_count = PRODUCT_WORDS}, words);
}

int dsl_gpu_multiply(const Device *d, const uint64_t *words, void *stream)
{
    static const float singles[] = {0, 1};
    static const double doubles[] = {0, 1};
    const Blas *blas = d->blas;
    dsl_product p;
    memcpy(&p, &words[1], sizeof p);
    Layout a = layout_of(&p.a, p.m, p.k), b = layout_of(&p.b, p.k, p.n);
    Layout c = layout_of(&p.c, p.m, p.n);
    bool is_single = words[0] == DSL_F32, adds = p.flags & DSL_PRODUCT_ACCUMULATE;
    const void *one = is_single ? (const void *)&singles[1] : &doubles[1];
    const void *beta = is_single ? (const void *)&singles[adds] : &doubles[adds];
    /* Setting the stream also resets the workspace. */
    int error = blas->set_stream(blas->handle, stream)
                    ?: blas->set_workspace(blas->handle, blas->workspace, WORKSPACE_BYTES);
    if (!error && p.batch == 1)
        error = blas->gemm[is_single](blas->handle, a.is_transposed, b.is_transposed, (int)p.m,
                                      (int)p.n, (int)p.k, one, p.a.data, a.leading, p.b.data,
                                      b.leading, beta, p.c.data, c.leading);
    else if (!error)
        error = blas->batched_gemm[is_single](
            blas->handle, a.is_transposed, b.is_transposed, (int)p.m, (int)p.n, (int)p.k, one,
            p.a.data, a.leading, p.a.batch_stride, p.b.data, b.leading, p.b.batch_stride, beta,
            p.c.data, c.leading, p.c.batch_stride, (int)p.batch);
    return error ? DSL_CUBLAS_FAILED : 0;
}
