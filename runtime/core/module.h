/* How the runner and the Python module see a compiled module, and how any caller makes a call.
 *
 * The descriptors are constant data, emitted by the compiler or built by hand for its interpreter.
 * Every field is one 64-bit word, so a descriptor has no padding.
 *
 * A generic caller describes each argument as a dsl_array (a scalar has rank 0), and then:
 *     dsl_call_begin, dsl_choose_variant, converts the arguments to the variant's element types,
 *     dsl_bind, allocates the sized results, variant->call, dsl_call_end. */
#pragma once

#include "core/abi.h"
#include "dsl.h"

enum { DSL_MAX_SIZES = 64 };

/* One axis of a parameter. */
typedef struct {
    const char *text; /* "n", "3", "n + 1" */
    int64_t size;     /* which of the variant's sizes it is, if it is just one; otherwise -1 */
    uint64_t uses;    /* bit i is set if it depends on size i */
} dsl_dimension;

typedef struct {
    const char *name;
    const char *default_text; /* a command-line literal; NULL if the parameter is required */
    int64_t dtype, rank;
    const dsl_dimension *dimensions;
    int64_t is_python_number; /* annotated int, float or bool */
    int64_t is_updated;       /* the entry writes to the caller's array */
} dsl_parameter;

typedef struct {
    int64_t dtype, rank;
    int64_t is_sized;         /* its shape follows from the sizes and integer parameters */
    int64_t is_python_number; /* an int, float or bool rather than a NumPy scalar */
} dsl_result;

typedef enum {
    DSL_TREE_NONE,
    DSL_TREE_LEAF,
    DSL_TREE_TUPLE,
    DSL_TREE_LIST,
    DSL_TREE_DICT,
} dsl_tree_kind;

/* How results nest. The leaves, in order, are the variant's results. */
typedef struct dsl_tree {
    int64_t kind;
    const char *key; /* within a dict; otherwise NULL */
    int64_t child_count;
    const struct dsl_tree *children;
} dsl_tree;

/* Writes the dimensions of each parameter and then of each result, end to end. A result that is
 * not sized has its places too, which are left alone. Of `values` it reads only the data of scalar
 * integer parameters. It is called with trial sizes, so it must never trap. */
typedef void dsl_shapes_function(const int64_t *sizes, const dsl_array *values, int64_t *dimensions,
                                 void *user);

/* Runs the entry and returns a dsl_status. `values` holds the parameters, then the results. Only
 * their `data` need be read, and that of a scalar points to it. For a result that is not sized, it
 * sets `data` to a block from dsl_alloc_result and writes the dimensions through `shape`. */
typedef int dsl_call_function(dsl_worker *worker, const int64_t *sizes, dsl_array *values,
                              void *user);

/* An entry, compiled for one choice of its type variables. */
typedef struct {
    int64_t size_count; /* at most DSL_MAX_SIZES */
    const char *const *size_names;
    int64_t parameter_count;
    const dsl_parameter *parameters;
    int64_t result_count;
    const dsl_result *results;
    const dsl_tree *result_tree;
    dsl_shapes_function *shapes;
    dsl_call_function *call;
    void *user; /* passed to both */
} dsl_variant;

/* Its variants have the same parameters but for their element types. */
typedef struct {
    const char *name;
    const char *doc;       /* or NULL */
    const char *signature; /* as written, from the name to the result annotation */
    /* For a ufunc, NumPy's signature: "(),()->()" if all is scalar. Each parameter and result is
     * then described with one more, leading, axis, whose length is size 0. Otherwise NULL. */
    const char *ufunc_signature;
    const char *ufunc_identity; /* a literal, or NULL */
    int64_t variant_count;
    const dsl_variant *variants;
} dsl_entry;

typedef struct {
    const char *name;
    const char *doc;      /* or NULL */
    const char *features; /* that the processor needs, as LLVM names them: "avx2,fma" or "" */
    int64_t entry_count;
    const dsl_entry *entries;
    const struct dsl_gpu_module *gpu; /* if not NULL, calls take arrays that are on the device */
} dsl_module;

/* Clears the context's fault and gives the calling thread's worker. If the processor lacks one of
 * `features`, it returns NULL instead: the call is then over, with status DSL_RUNTIME_ERROR. So the
 * code that calls this must itself run on any processor. */
dsl_worker *dsl_call_begin(dsl_context *context, const char *features);
/* Takes back the workspace and, unless `status` is 0, the blocks from dsl_alloc_result, which are
 * otherwise the caller's to release with free(). Returns `status`, or a GPU's late fault. */
int dsl_call_end(dsl_context *context, int status);
/* Records a fault that has no place in the source, with printf's formatting. Returns `status`. */
int dsl_fail(dsl_worker *worker, int status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* "f32", and 4. */
const char *dsl_dtype_name(dsl_dtype dtype);
int dsl_dtype_bytes(dsl_dtype dtype);
/* NumPy's can_cast(from, to, "safe"). */
bool dsl_casts_safely(dsl_dtype from, dsl_dtype to);

bool dsl_has_parameter(const dsl_entry *entry, const char *name);

/* The element type of an argument that has none of its own: text, a default, a Python number. */
enum { DSL_UNTYPED = -1 };

/* The first variant to which the arguments cast safely, or the last if there is none. A type
 * variable that only untyped arguments use takes its last member. Reads only each `dtype`. */
const dsl_variant *dsl_choose_variant(const dsl_entry *entry, const dsl_array *arguments);

/* How many numbers the variant's `shapes` writes. */
int64_t dsl_dimension_count(const dsl_variant *variant);

/* Finds `sizes` from the shapes of the parameters in `values` and checks every shape against them.
 * Scalar integer parameters must already have the declared type. It then describes the results in
 * `values`, with `data` NULL and `shape` pointing into `dimensions`, which has room for
 * dsl_dimension_count numbers. The byte count of each sized result fits an int64_t.
 * Returns 0, or records a fault. `origins` may be NULL, or name the file of each argument. */
int dsl_bind(dsl_worker *worker, const dsl_variant *variant, dsl_array *values, int64_t *sizes,
             int64_t *dimensions, const char *const *origins);

/* The number of bytes in an array, or -1 if that overflows or a dimension is negative. */
int64_t dsl_array_bytes(const dsl_array *array);
