/* An entry as a numpy.ufunc. NumPy resolves types and broadcasts, and hands the loop a run of
 * strided items: the operands' elements, or their core arrays. The compiled code maps over
 * contiguous items that overlap nothing it writes, so other operands pass through buffers, a block
 * of items at a time. */
#include "python/python.h"

#include <fenv.h>

enum {
    BUFFER_BYTES = 256 << 10, /* of all buffers together: they stay in the second-level cache */

    MAX_RANK = 16,
};

/* What NumPy passes to the loop of one variant. */
typedef struct {
    const dsl_variant *variant;
    const PyUFuncObject *ufunc;
} Loop;

/* Axis 0 runs over the items. */
typedef struct {
    char *data;
    int core_rank;
    npy_intp shape[MAX_RANK], strides[MAX_RANK];
    npy_intp element_bytes, item_bytes;
    bool is_buffered;
} Operand;

static int64_t operand_dtype(const dsl_variant *variant, int64_t index)
{
    return index < variant->parameter_count
               ? variant->parameters[index].dtype
               : variant->results[index - variant->parameter_count].dtype;
}

/* ---- Shapes ---- */

/* The place of each of an operand's core dimensions among the ufunc's distinct ones. */
static const int *core_places(const PyUFuncObject *ufunc, int operand)
{
    return ufunc->core_dim_ixs + ufunc->core_offsets[operand];
}

static void set_shape(const Loop *loop, int index, const npy_intp *core_sizes, Operand *operand)
{
    const PyUFuncObject *ufunc = loop->ufunc;
    operand->core_rank = ufunc->core_enabled ? ufunc->core_num_dims[index] : 0;
    operand->shape[0] = 1;
    operand->element_bytes = dsl_dtype_bytes(operand_dtype(loop->variant, index));
    for (int axis = 1; axis <= operand->core_rank; axis++)
        operand->shape[axis] = core_sizes[core_places(ufunc, index)[axis - 1]];
}

/* Finds a gufunc's `sizes` from the core sizes of its inputs. Those of the results are set where
 * they are -1, and checked elsewhere. */
static int bind(dsl_worker *worker, const Loop *loop, npy_intp *core_sizes, int64_t *sizes)
{
    const PyUFuncObject *ufunc = loop->ufunc;
    Operand inputs[ufunc->nargs];
    dsl_array values[ufunc->nargs];
    for (int i = 0; i < ufunc->nin; i++) {
        set_shape(loop, i, core_sizes, &inputs[i]);
        values[i] = (dsl_array){NULL, (int64_t *)inputs[i].shape, 1 + inputs[i].core_rank,
                                (int32_t)operand_dtype(loop->variant, i)};
    }
    int64_t dimensions[dsl_dimension_count(loop->variant)];
    int status = dsl_bind(worker, loop->variant, values, sizes, dimensions, NULL);
    for (int i = ufunc->nin; status == DSL_OK && i < ufunc->nargs; i++) {
        for (int axis = 1; axis < values[i].rank; axis++) {
            npy_intp *size = &core_sizes[core_places(ufunc, i)[axis - 1]];
            if (*size == -1)
                *size = values[i].shape[axis];
            if (*size != values[i].shape[axis])
                return dsl_fail(worker, DSL_VALUE_ERROR,
                                "%s: core dimension %d of output %d should be %zd, not %zd",
                                ufunc->name, axis - 1, i - ufunc->nin,
                                (npy_intp)values[i].shape[axis], *size);
        }
    }
    return status;
}

#if HAS_COMPUTED_CORE_SIZES
static int compute_core_sizes(PyUFuncObject *ufunc, npy_intp *core_sizes)
{
    int64_t sizes[DSL_MAX_SIZES];
    dsl_worker *worker = python_call_begin();
    return worker && python_call_end(bind(worker, ufunc->data[0], core_sizes, sizes)) ? 0 : -1;
}
#endif

/* ---- Buffers ---- */

static void describe_operand(const Loop *loop, int index, char *data, const npy_intp *dimensions,
                             const npy_intp *steps, Operand *operand)
{
    set_shape(loop, index, dimensions + 1, operand);
    operand->data = data;
    operand->shape[0] = dimensions[0];
    operand->strides[0] = steps[index];
    operand->is_buffered = false;
    npy_intp bytes = operand->element_bytes;
    for (int axis = operand->core_rank; axis >= 0; axis--) {
        if (axis > 0)
            operand->strides[axis] =
                steps[loop->ufunc->nargs + loop->ufunc->core_offsets[index] + axis - 1];
        operand->is_buffered |= operand->shape[axis] > 1 && operand->strides[axis] != bytes;
        operand->item_bytes = bytes;
        bytes *= operand->shape[axis];
    }
}

static Extent extent_of(const Operand *operand)
{
    return python_extent(operand->data, 1 + operand->core_rank, operand->shape, operand->strides,
                         operand->element_bytes);
}

/* Buffers each output that overlaps an input. Returns whether an item may read what an earlier one
 * wrote, as in `reduce` and `accumulate`. */
static bool separate_outputs(const PyUFuncObject *ufunc, Operand *operands)
{
    bool is_recurrence = false;
    for (Operand *output = operands + ufunc->nin; output < operands + ufunc->nargs; output++) {
        for (const Operand *input = operands; input < operands + ufunc->nin; input++) {
            if (!python_extents_overlap(extent_of(input), extent_of(output)))
                continue;
            output->is_buffered = true;
            is_recurrence |= input->strides[0] != output->strides[0] ||
                             labs(output->data - input->data) >= labs(input->strides[0]);
        }
    }
    return is_recurrence;
}

/* The size of an element is a constant in each loop, so that a copy is one move. */
static void copy_elements(char *to, npy_intp to_step, const char *from, npy_intp from_step,
                          npy_intp count, npy_intp bytes)
{
#define COPY(size)                                               \
    for (; count > 0; count--, to += to_step, from += from_step) \
    memcpy(to, from, size)
    if (count > 1 && to_step == bytes && from_step == bytes)
        memcpy(to, from, (size_t)(count * bytes));
    else if (bytes == 8)
        COPY(8);
    else if (bytes == 4)
        COPY(4);
    else if (bytes == 2)
        COPY(2);
    else
        COPY(1);
#undef COPY
}

/* Copies `length` places along an axis of the operand, from `strided` on, to or from a buffer.
 * Returns the end of what it copied there. */
static char *transfer(const Operand *operand, int axis, npy_intp length, char *strided,
                      char *buffer, bool is_output)
{
    npy_intp step = operand->strides[axis], bytes = operand->element_bytes;
    if (axis < operand->core_rank) {
        for (npy_intp i = 0; i < length; i++)
            buffer = transfer(operand, axis + 1, operand->shape[axis + 1], strided + i * step,
                              buffer, is_output);
        return buffer;
    }
    if (is_output)
        copy_elements(strided, step, buffer, bytes, length, bytes);
    else
        copy_elements(buffer, bytes, strided, step, length, bytes);
    return buffer + length * bytes;
}

/* Fills a buffer with the one item of a broadcast operand. */
static void repeat_item(const Operand *operand, npy_intp count, char *buffer)
{
    npy_intp filled = transfer(operand, 0, 1, operand->data, buffer, false) - buffer;
    for (npy_intp all = count * filled; filled < all; filled *= 2)
        memcpy(buffer + filled, buffer, (size_t)Py_MIN(filled, all - filled));
}

/* ---- The loop ---- */

/* `values` holds the buffers of the operands that have one. Returns a dsl_status. */
static int run_block(dsl_worker *worker, const Loop *loop, const Operand *operands,
                     dsl_array *values, const int64_t *sizes, npy_intp first)
{
    const PyUFuncObject *ufunc = loop->ufunc;
    for (int i = 0; i < ufunc->nargs; i++) {
        const Operand *operand = &operands[i];
        char *start = operand->data + first * operand->strides[0];
        if (!operand->is_buffered)
            values[i].data = start;
        else if (i < ufunc->nin && operand->strides[0] != 0)
            transfer(operand, 0, sizes[0], start, values[i].data, false);
        else if (i < ufunc->nin && first == 0)
            repeat_item(operand, sizes[0], values[i].data);
    }
    int status = python_run(worker, loop->variant, sizes, values);
    for (int i = ufunc->nin; status == DSL_OK && i < ufunc->nargs; i++)
        if (operands[i].is_buffered)
            transfer(&operands[i], 0, sizes[0], operands[i].data + first * operands[i].strides[0],
                     values[i].data, true);
    return status;
}

/* How many items to run at once. An item that runs alone needs no buffer for a scalar input. */
static npy_intp choose_block(const PyUFuncObject *ufunc, Operand *operands, npy_intp count)
{
    if (separate_outputs(ufunc, operands)) {
        for (int i = 0; i < ufunc->nin; i++)
            operands[i].is_buffered &= operands[i].core_rank > 0;
        return 1;
    }
    npy_intp bytes = 0;
    for (int i = 0; i < ufunc->nargs; i++)
        bytes += operands[i].is_buffered ? operands[i].item_bytes : 0;
    return bytes == 0 ? count : Py_MIN(count, BUFFER_BYTES / bytes + 1);
}

static int run_items(dsl_worker *worker, const Loop *loop, Operand *operands, int64_t *sizes)
{
    const PyUFuncObject *ufunc = loop->ufunc;
    npy_intp count = operands[0].shape[0], block = choose_block(ufunc, operands, count);
    dsl_array values[ufunc->nargs];
    for (int i = 0; i < ufunc->nargs; i++)
        if (operands[i].is_buffered &&
            !(values[i].data = dsl_alloc(worker, operands[i].item_bytes * block, ufunc->name)))
            return DSL_MEMORY_ERROR;
    int status = DSL_OK;
    for (npy_intp first = 0; status == DSL_OK && first < count; first += block) {
        sizes[0] = Py_MIN(block, count - first);
        status = run_block(worker, loop, operands, values, sizes, first);
    }
    return status;
}

static void run_loop(char **data, const npy_intp *dimensions, const npy_intp *steps, void *state)
{
    const Loop *loop = state;
    const PyUFuncObject *ufunc = loop->ufunc;
    dsl_worker *worker = python_call_begin();
    if (!worker)
        return;
    Operand operands[ufunc->nargs];
    for (int i = 0; i < ufunc->nargs; i++)
        describe_operand(loop, i, data[i], dimensions, steps, &operands[i]);
    int64_t sizes[DSL_MAX_SIZES];
    /* Every core size is known by now, so `bind` writes none of them. */
    int status =
        ufunc->core_enabled ? bind(worker, loop, (npy_intp *)dimensions + 1, sizes) : DSL_OK;
    python_call_end(status == DSL_OK ? run_items(worker, loop, operands, sizes) : status);

    /* NumPy would warn of these, but they come as well from lanes whose values were discarded. */
    int warnings = fetestexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW);
    if (warnings)
        feclearexcept(warnings);
}

/* ---- The ufunc ---- */

/* NumPy 2.2 gives a ufunc these attributes. Before that, pickle searches the modules for it. */
static bool set_home(PyObject *ufunc, const dsl_entry *entry, PyObject *module_name)
{
    if (!PyObject_HasAttrString(ufunc, "__dict__"))
        return true;
    PyObject *name = PyUnicode_FromString(entry->name);
    bool is_set = name && PyObject_SetAttrString(ufunc, "__qualname__", name) == 0 &&
                  PyObject_SetAttrString(ufunc, "__module__", module_name) == 0;
    Py_XDECREF(name);
    return is_set;
}

/* NumPy keeps pointers to these tables, and frees the block that is in `ptr`. */
static PyUFuncObject *ufunc_with_tables(const dsl_entry *entry, const char *doc, PyObject *identity)
{
    int count = (int)entry->variant_count, inputs = (int)entry->variants->parameter_count;
    int operands = inputs + (int)entry->variants->result_count;
    Loop *loops = PyArray_malloc(
        (size_t)count * (sizeof(Loop) + 2 * sizeof(void *) + (size_t)operands) + strlen(doc) + 1);
    if (!loops)
        return (PyUFuncObject *)PyErr_NoMemory();
    PyUFuncGenericFunction *functions = (PyUFuncGenericFunction *)(loops + count);
    void **states = (void **)(functions + count);
    char *types = (char *)(states + count);
    for (int i = 0; i < count; i++) {
        functions[i] = run_loop;
        states[i] = &loops[i];
        for (int k = 0; k < operands; k++)
            types[i * operands + k] =
                (char)python_type_number(operand_dtype(&entry->variants[i], k));
    }
    bool has_core = dsl_dimension_count(entry->variants) > operands;
    PyUFuncObject *ufunc = (PyUFuncObject *)PyUFunc_FromFuncAndDataAndSignatureAndIdentity(
        functions, states, types, count, inputs, operands - inputs,
        identity ? PyUFunc_IdentityValue : PyUFunc_None, entry->name,
        strcpy(types + count * operands, doc), 0, has_core ? entry->ufunc_signature : NULL,
        identity);
    if (!ufunc) {
        PyArray_free(loops);
        return NULL;
    }
    ufunc->ptr = loops;
    for (int i = 0; i < count; i++)
        loops[i] = (Loop){&entry->variants[i], ufunc};
#if HAS_COMPUTED_CORE_SIZES
    ufunc->process_core_dims_func = has_core ? compute_core_sizes : NULL;
#endif
    return ufunc;
}

PyObject *python_ufunc_new(const dsl_entry *entry, PyObject *module_name)
{
    PyObject *identity = entry->ufunc_identity ? python_literal(entry->ufunc_identity) : NULL;
    PyObject *description = PyErr_Occurred() ? NULL : python_description(entry);
    const char *doc = description ? PyUnicode_AsUTF8(description) : NULL;
    PyObject *ufunc = doc ? (PyObject *)ufunc_with_tables(entry, doc, identity) : NULL;
    if (ufunc && !set_home(ufunc, entry, module_name))
        Py_CLEAR(ufunc);
    Py_XDECREF(description);
    Py_XDECREF(identity);
    return ufunc;
}
