/* From a caller's arguments to a variant of an entry, its sizes and the shapes of its results. */
#include "core/element.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool dsl_has_parameter(const dsl_entry *entry, const char *name)
{
    for (int64_t i = 0; i < entry->variants->parameter_count; i++)
        if (strcmp(entry->variants->parameters[i].name, name) == 0)
            return true;
    return false;
}

static bool dtype_varies(const dsl_entry *entry, int64_t parameter)
{
    for (int64_t i = 1; i < entry->variant_count; i++)
        if (entry->variants[i].parameters[parameter].dtype !=
            entry->variants[0].parameters[parameter].dtype)
            return true;
    return false;
}

static bool accepts(const dsl_entry *entry, const dsl_variant *variant, const dsl_array *arguments)
{
    for (int64_t i = 0; i < variant->parameter_count; i++)
        if (arguments[i].dtype != DSL_UNTYPED &&
            !dsl_casts_safely(arguments[i].dtype, variant->parameters[i].dtype) &&
            dtype_varies(entry, i))
            return false;
    return true;
}

static bool agree_where_typed(const dsl_variant *a, const dsl_variant *b,
                              const dsl_array *arguments)
{
    for (int64_t i = 0; i < a->parameter_count; i++)
        if (arguments[i].dtype != DSL_UNTYPED && a->parameters[i].dtype != b->parameters[i].dtype)
            return false;
    return true;
}

const dsl_variant *dsl_choose_variant(const dsl_entry *entry, const dsl_array *arguments)
{
    const dsl_variant *first = entry->variants, *last = first + entry->variant_count - 1;
    while (first < last && !accepts(entry, first, arguments))
        first++;
    while (last > first && !agree_where_typed(first, last, arguments))
        last--;
    return last;
}

int64_t dsl_dimension_count(const dsl_variant *variant)
{
    int64_t count = 0;
    for (int64_t i = 0; i < variant->parameter_count; i++)
        count += variant->parameters[i].rank;
    for (int64_t i = 0; i < variant->result_count; i++)
        count += variant->results[i].rank;
    return count;
}

typedef struct {
    dsl_worker *worker;
    const dsl_variant *variant;
    dsl_array *values;
    int64_t *sizes, *dimensions;
    const char *const *origins;
    uint64_t known;               /* bit i is set once sizes[i] is */
    int16_t giver[DSL_MAX_SIZES]; /* the parameter that each known size came from */
} Binding;

static void compute_shapes(Binding *b)
{
    b->variant->shapes(b->sizes, b->values, b->dimensions, b->variant->user);
}

/* Fails with "argument 'x' (x.npy) has shape [4], but is declared f64[n + 1], where ...".
 * `dimension` is the one at fault, or NULL if the rank is. */
__attribute__((cold)) static int refuse_shape(Binding *b, int64_t index,
                                              const dsl_dimension *dimension, const char *ending)
{
    const dsl_parameter *parameter = &b->variant->parameters[index];
    const dsl_array *value = &b->values[index];
    char *message = NULL, shape[DSL_SHAPE_TEXT];
    size_t length;
    FILE *out = open_memstream(&message, &length);
    if (!out)
        return dsl_fail(b->worker, DSL_MEMORY_ERROR, "error: out of memory");
    fprintf(out, "argument '%s'", parameter->name);
    if (b->origins && b->origins[index])
        fprintf(out, " (%s)", b->origins[index]);
    if (value->rank)
        fprintf(out, " has shape %s", dsl_shape_text(value->shape, value->rank, shape));
    else
        fputs(" is a single number", out);
    fprintf(out, ", but is declared %s", dsl_dtype_name(parameter->dtype));
    for (int64_t axis = 0; axis < parameter->rank; axis++)
        fprintf(out, "%s%s", axis ? ", " : "[", parameter->dimensions[axis].text);
    fputs(parameter->rank ? "]" : ", a single number", out);
    const char *joint = ", where";
    for (int i = 0; dimension && i < b->variant->size_count; i++) {
        if ((dimension->uses & b->known) >> i & 1) {
            fprintf(out, "%s %s = %" PRId64 " (from '%s')", joint, b->variant->size_names[i],
                    b->sizes[i], b->variant->parameters[b->giver[i]].name);
            joint = " and";
        }
    }
    fclose(out);
    dsl_fail(b->worker, DSL_VALUE_ERROR, "error: %s%s", message, ending);
    free(message);
    return DSL_VALUE_ERROR;
}

static void learn(Binding *b, int64_t size, int64_t value, int64_t parameter)
{
    b->sizes[size] = value;
    b->known |= (uint64_t)1 << size;
    b->giver[size] = (int16_t)parameter;
}

static int64_t length_if(Binding *b, int size, int64_t value, int64_t place)
{
    b->sizes[size] = value;
    compute_shapes(b);
    return b->dimensions[place];
}

/* The least value of a size that gives dimensions[place] this length, or -1. Past its first few
 * values, where d * (d - 3) still dips, a dimension is taken to move one way as the size grows. */
static int64_t solve(Binding *b, int size, int64_t place, int64_t length)
{
    enum { TRIED_IN_TURN = 8 };
    for (int64_t value = 0; value <= TRIED_IN_TURN; value++)
        if (length_if(b, size, value, place) == length)
            return value;
    int64_t low = TRIED_IN_TURN, high = 2 * low;
    int64_t direction = b->dimensions[place] < length ? 1 : -1;
    for (; (length_if(b, size, high, place) - length) * direction < 0; low = high, high *= 2)
        if (high > (int64_t)1 << 48)
            return -1;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        if ((length_if(b, size, middle, place) - length) * direction < 0)
            low = middle;
        else
            high = middle;
    }
    return length_if(b, size, high, place) == length ? high : -1;
}

/* Solves for a size that some dimension has as its only unknown, preferring one that has a single
 * solution: n + 1 says more than n // 2. */
static int solve_one_size(Binding *b)
{
    int64_t place = 0, vague_parameter = -1, vague_value = 0;
    int vague_size = 0;
    for (int64_t i = 0; i < b->variant->parameter_count; i++) {
        const dsl_parameter *parameter = &b->variant->parameters[i];
        for (int64_t axis = 0; axis < parameter->rank; axis++, place++) {
            const dsl_dimension *dimension = &parameter->dimensions[axis];
            uint64_t unknown = dimension->uses & ~b->known;
            if (!unknown || unknown & (unknown - 1))
                continue;
            int size = __builtin_ctzll(unknown);
            int64_t length = b->values[i].shape[axis], value = solve(b, size, place, length);
            if (value < 0)
                return refuse_shape(b, i, dimension, "; no size gives that shape");
            if (length_if(b, size, value + 1, place) != length) {
                learn(b, size, value, i);
                return DSL_OK;
            }
            /* Any solution describes an empty axis equally well. */
            if (length == 0) {
                vague_parameter = i;
                vague_size = size;
                vague_value = value;
            }
        }
    }
    if (vague_parameter >= 0) {
        learn(b, vague_size, vague_value, vague_parameter);
        return DSL_OK;
    }
    const char *name = b->variant->size_names[__builtin_ctzll(~b->known)];
    return dsl_fail(b->worker, DSL_VALUE_ERROR,
                    "error: the shapes of the arguments do not determine the size %s\n"
                    "hint: make %s an int parameter, or a whole dimension of an array",
                    name, name);
}

static int find_sizes(Binding *b)
{
    const dsl_variant *variant = b->variant;
    int64_t missing = variant->size_count;
    for (int64_t i = 0; i < variant->parameter_count; i++) {
        const dsl_parameter *parameter = &variant->parameters[i];
        if (b->values[i].rank != parameter->rank)
            return refuse_shape(b, i, NULL, "");
        for (int64_t axis = 0; axis < parameter->rank; axis++) {
            int64_t size = parameter->dimensions[axis].size;
            if (size >= 0 && !(b->known >> size & 1)) {
                learn(b, size, b->values[i].shape[axis], i);
                missing--;
            }
        }
    }
    for (int64_t size = 0; missing && size < variant->size_count; size++)
        if (!(b->known >> size & 1))
            b->sizes[size] = 0;
    int status = DSL_OK;
    for (; missing && !status; missing--)
        status = solve_one_size(b);
    return status;
}

int dsl_bind(dsl_worker *worker, const dsl_variant *variant, dsl_array *values, int64_t *sizes,
             int64_t *dimensions, const char *const *origins)
{
    Binding b; /* not zeroed: this is on the path of every call from Python */
    b.worker = worker;
    b.variant = variant;
    b.values = values;
    b.sizes = sizes;
    b.dimensions = dimensions;
    b.origins = origins;
    b.known = 0;
    int status = find_sizes(&b);
    if (status)
        return status;
    compute_shapes(&b);

    char text[DSL_SHAPE_TEXT];
    int64_t *shape = dimensions;
    for (int64_t i = 0; i < variant->parameter_count; shape += values[i++].rank) {
        for (int axis = 0; axis < values[i].rank; axis++) {
            if (shape[axis] == values[i].shape[axis])
                continue;
            char ending[2 * DSL_SHAPE_TEXT];
            snprintf(ending, sizeof ending, "; it should have shape %s",
                     dsl_shape_text(shape, values[i].rank, text));
            return refuse_shape(&b, i, &variant->parameters[i].dimensions[axis], ending);
        }
    }
    for (int64_t i = 0; i < variant->result_count; i++) {
        const dsl_result *result = &variant->results[i];
        dsl_array *value = &values[variant->parameter_count + i];
        *value = (dsl_array){NULL, shape, (int32_t)result->rank, (int32_t)result->dtype};
        if (result->is_sized && dsl_array_bytes(value) < 0)
            return dsl_fail(worker, DSL_MEMORY_ERROR, "error: a result of shape %s is too big",
                            dsl_shape_text(shape, value->rank, text));
        shape += result->rank;
    }
    return DSL_OK;
}
