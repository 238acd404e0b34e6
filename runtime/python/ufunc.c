/* An entry as a numpy.ufunc. NumPy resolves types and broadcasts, and hands the loop a run of
 * strided items: the operands' elements, or their core arrays. The compiled code maps over
 * contiguous items that overlap nothing it writes, so other operands pass through buffers, a block
 * of items at a time, and threads share the blocks. */
#include "python/python.h"

#include <fenv.h>

enum {
    BUFFER_BYTES = 16 << 10, /* of a block's buffers together: they stay in the first-level cache */
    GPU_BUFFER_BYTES = 64 << 20, /* where each block is a journey to the device and back */
    MAX_RANK = 16,
};

/* What NumPy passes to the loop of one variant. */
typedef struct {
    const dsl_entry *entry;
    const dsl_variant *variant;
    const dsl_variant *scan; /* or NULL: it with each result fed back as the first argument */
    const PyUFuncObject *ufunc;
} Loop;

/* Axis 0 runs over the items. */
typedef struct {
    char *data;
    int core_rank;
    npy_intp shape[MAX_RANK], strides[MAX_RANK];
    npy_intp element_bytes, item_bytes;
    bool needs_buffer; /* even for one item */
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
    operand->needs_buffer = false;
    operand->item_bytes = operand->element_bytes;
    for (int axis = operand->core_rank; axis > 0; axis--) {
        operand->strides[axis] =
            steps[loop->ufunc->nargs + loop->ufunc->core_offsets[index] + axis - 1];
        operand->needs_buffer |=
            operand->shape[axis] > 1 && operand->strides[axis] != operand->item_bytes;
        operand->item_bytes *= operand->shape[axis];
    }
}

static bool is_buffered(const Operand *operand, npy_intp items)
{
    return operand->needs_buffer || (items > 1 && operand->strides[0] != operand->item_bytes);
}

static dsl_extent extent_of(const Operand *operand)
{
    return dsl_extent_of(operand->data, 1 + operand->core_rank, operand->shape, operand->strides,
                         operand->element_bytes);
}

/* Buffers each output that overlaps an input. Returns whether an item may read what an earlier one
 * wrote, as in `reduce` and `accumulate`. */
static bool separate_outputs(const PyUFuncObject *ufunc, Operand *operands)
{
    bool is_recurrence = false;
    for (Operand *output = operands + ufunc->nin; output < operands + ufunc->nargs; output++) {
        for (const Operand *input = operands; input < operands + ufunc->nin; input++) {
            if (!dsl_extents_overlap(extent_of(input), extent_of(output)))
                continue;
            output->needs_buffer = true;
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
    else if (count > 1 && to_step == 0)
        memcpy(to, from + (count - 1) * from_step, (size_t)bytes);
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

/* One call of the loop. */
typedef struct {
    const PyUFuncObject *ufunc;
    const dsl_variant *variant;
    bool is_scan; /* a block then reads only the first item of the first operand */
    Operand *operands;
    const int64_t *sizes;
    npy_intp block; /* items */
} Run;

/* A dsl_task. */
static int run_block(dsl_worker *worker, void *state, int64_t index)
{
    const Run *run = state;
    const PyUFuncObject *ufunc = run->ufunc;
    npy_intp first = index * run->block,
             items = Py_MIN(run->block, run->operands[0].shape[0] - first);
    int64_t sizes[DSL_MAX_SIZES];
    sizes[0] = items;
    for (int64_t i = 1; i < run->variant->size_count; i++)
        sizes[i] = run->sizes[i];

    dsl_array values[ufunc->nargs];
    for (int i = 0; i < ufunc->nargs; i++) {
        const Operand *operand = &run->operands[i];
        char *start = values[i].data = operand->data + first * operand->strides[0];
        if (!is_buffered(operand, items) || (run->is_scan && i == 0))
            continue;
        values[i].data = dsl_alloc(worker, operand->item_bytes * items, ufunc->name);
        if (!values[i].data)
            return DSL_MEMORY_ERROR;
        if (i < ufunc->nin && operand->strides[0] == 0)
            repeat_item(operand, items, values[i].data);
        else if (i < ufunc->nin)
            transfer(operand, 0, items, start, values[i].data, false);
    }
    int status = python_run(worker, run->variant, sizes, values);
    for (int i = 0; status == DSL_OK && i < ufunc->nargs; i++) {
        const Operand *operand = &run->operands[i];
        char *start = operand->data + first * operand->strides[0];
        if (values[i].data == start)
            continue;
        if (i >= ufunc->nin)
            transfer(operand, 0, items, start, values[i].data, true);
        dsl_free(worker, values[i].data);
    }
    return status;
}

static npy_intp choose_block(const PyUFuncObject *ufunc, const Operand *operands)
{
    npy_intp bytes = 0, count = operands[0].shape[0];
    for (int i = 0; i < ufunc->nargs; i++)
        bytes += is_buffered(&operands[i], count) ? operands[i].item_bytes : 0;
    npy_intp room = dsl_main_module.gpu ? GPU_BUFFER_BYTES : BUFFER_BYTES;
    return Py_MAX(bytes == 0 ? count : room / bytes, 1);
}

/* Whether each item's first argument is the result before it, as in `reduce` and `accumulate`. */
static bool feeds_back(const Operand operands[3])
{
    const Operand *fed = &operands[0], *result = &operands[2];
    return fed->strides[0] == result->strides[0] && fed->data + fed->strides[0] == result->data &&
           !dsl_extents_overlap(extent_of(&operands[1]), extent_of(result));
}

static int run_items(dsl_worker *worker, const Loop *loop, Operand *operands, const int64_t *sizes)
{
    bool is_scan = loop->scan && feeds_back(operands);
    bool is_recurrence = !is_scan && separate_outputs(loop->ufunc, operands);
    Run run = {loop->ufunc, is_scan ? loop->scan : loop->variant,
               is_scan,     operands,
               sizes,       is_recurrence ? 1 : choose_block(loop->ufunc, operands)};
    int64_t blocks = (operands[0].shape[0] + run.block - 1) / run.block;
    if (!is_scan && !is_recurrence)
        return dsl_parallel(worker, run_block, &run, blocks);
    int status = DSL_OK;
    for (int64_t index = 0; status == DSL_OK && index < blocks; index++)
        status = run_block(worker, &run, index);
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

vectorcallfunc python_call_numpy;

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

static const dsl_variant *find_scan(const dsl_entry *entry, const dsl_variant *variant)
{
    size_t length = strlen(entry->name);
    for (const dsl_entry *scan = entry;
         scan < dsl_main_module.entries + dsl_main_module.entry_count; scan++) {
        if (strncmp(scan->name, entry->name, length) != 0 || scan->name[length] != '.')
            continue;
        for (const dsl_variant *form = scan->variants; form < scan->variants + scan->variant_count;
             form++)
            if (operand_dtype(form, 0) == operand_dtype(variant, 0) &&
                operand_dtype(form, 1) == operand_dtype(variant, 1))
                return form;
    }
    return NULL;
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
        loops[i] = (Loop){entry, &entry->variants[i], find_scan(entry, &entry->variants[i]), ufunc};
#if HAS_COMPUTED_CORE_SIZES
    ufunc->process_core_dims_func = has_core ? compute_core_sizes : NULL;
#endif
    python_call_numpy = ufunc->vectorcall;
    ufunc->vectorcall = python_call_ufunc;
    return ufunc;
}

const dsl_entry *python_ufunc_entry(const PyUFuncObject *ufunc)
{
    return ((const Loop *)ufunc->ptr)->entry;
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
