/* The interpreter holds each element as a Scalar, so arrays are converted on the way in and out. */
#include "driver/interpret.h"

#include "driver/describe.h"
#include "ir/entry.h"
#include "ir/interpret.h"
#include "ir/scalar.h"
#include "runner/runner.h"

#include <string.h>

static void store_elements(void *data, const Array *array)
{
    for (int64_t i = 0, count = array_elements(array); i < count; i++)
        scalar_store(array->dtype, data, i, array->data[i]);
}

static int64_t bytes_of(const Array *array)
{
    return array_elements(array) * dtype_bytes(array->dtype);
}

static Array from_runtime(Context *cx, const dsl_array *from)
{
    Array array = {(DType)from->dtype, .rank = from->rank};
    for (int axis = 0; axis < from->rank; axis++)
        array.dims[axis] = from->shape[axis];
    int64_t count = array_elements(&array);
    Scalar *data = NEW_ARRAY(cx, Scalar, count);
    for (int64_t i = 0; i < count; i++)
        data[i] = scalar_load(array.dtype, from->data, i);
    array.data = data;
    return array;
}

static const dsl_array *to_runtime(Context *cx, const Array *arrays, int count)
{
    dsl_array *converted = NEW_ARRAY(cx, dsl_array, count);
    for (int i = 0; i < count; i++) {
        const Array *array = &arrays[i];
        converted[i] = (dsl_array){context_alloc(cx, (size_t)bytes_of(array)), array->dims,
                                   array->rank, (int32_t)array->dtype};
        store_elements(converted[i].data, array);
    }
    return converted;
}

/* One call of an entry. */
typedef struct {
    const Entry *entry;
    const int64_t *sizes;
    const dsl_array *values;
    Context *cx;
    dsl_worker *worker;
    int status;
} Call;

static int64_t symbol_value(void *state, const Atom *symbol)
{
    const Call *call = state;
    int index = symbol->value->index, sizes = call->entry->size_names.count;
    if (index < sizes)
        return call->sizes[index];
    return scalar_load(symbol->value->dtype, call->values[index - sizes].data, 0).i;
}

static void write_shapes(const int64_t *sizes, const dsl_array *values, int64_t *dimensions,
                         void *user)
{
    Call call = {.entry = user, .sizes = sizes, .values = values};
    for (int i = 0; i < entry_value_count(call.entry); i++) {
        const Shape *shape = &entry_value(call.entry, i)->shape;
        for (int axis = 0; axis < shape->rank && entry_value_is_sized(call.entry, i); axis++)
            dimensions[axis] = size_evaluate(shape->dims[axis], symbol_value, &call);
        dimensions += shape->rank;
    }
}

static void on_print(void *state, const char *format, const Array *arguments, int count)
{
    Call *call = state;
    dsl_print(call->worker, format, to_runtime(call->cx, arguments, count));
}

static void on_fault(void *state, FaultKind fault, const Origin *origin, const char *format,
                     const Array *arguments, int count)
{
    Call *call = state;
    call->status = dsl_fault(call->worker, (int)fault, origin_location(call->cx, origin), format,
                             to_runtime(call->cx, arguments, count));
}

static int deliver(const Call *call, const Array *yields, dsl_array *values)
{
    const Entry *entry = call->entry;
    for (int i = entry->params.count; i < entry_value_count(entry); i++, yields++) {
        if (!entry_value_is_sized(entry, i)) {
            const char *location = origin_location(call->cx, entry->function->origin);
            values[i].data = dsl_alloc_result(call->worker, bytes_of(yields), location);
            if (!values[i].data)
                return DSL_MEMORY_ERROR;
            memcpy((int64_t *)values[i].shape, yields->dims,
                   sizeof(int64_t) * (size_t)yields->rank);
        }
        store_elements(values[i].data, yields);
    }
    for (int i = 0; i < entry->params.count; i++)
        if (entry->params.at[i].is_updated)
            store_elements(values[i].data, yields++);
    return DSL_OK;
}

static int call_entry(dsl_worker *worker, const int64_t *sizes, dsl_array *values, void *user)
{
    Context *cx = context_new();
    Call call = {user, sizes, values, cx, worker, DSL_OK};
    const Function *function = call.entry->function;
    Array *arguments = NEW_ARRAY(cx, Array, function->body->params.count), *next = arguments;
    for (int i = 0; i < call.entry->size_names.count; i++)
        *next++ = (Array){DT_I64, .data = MAKE(cx, Scalar, .i = sizes[i])};
    for (int i = 0; i < call.entry->params.count; i++)
        *next++ = from_runtime(cx, &values[i]);

    Array *yields = NEW_ARRAY(cx, Array, function->body->yields.count);
    InterpretOptions options = {.print = on_print, .fault = on_fault, .state = &call};
    if (ir_interpret(cx, function, arguments, yields, &options))
        call.status = deliver(&call, yields, values);
    context_free(cx);
    return call.status;
}

int interpret_program(Context *cx, const Program *program, Strings words)
{
    const dsl_module *module = describe_program(cx, program);
    for (const dsl_entry *entry = module->entries; entry < module->entries + module->entry_count;
         entry++) {
        for (int i = 0; i < entry->variant_count; i++) {
            dsl_variant *variant = (dsl_variant *)&entry->variants[i];
            variant->shapes = write_shapes;
            variant->call = call_entry;
        }
    }
    vec_push(cx, &words, NULL);
    return dsl_run(module, words.count - 1, (char **)words.at);
}
