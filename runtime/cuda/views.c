/* A view that is on the device, row-major and of the declared type is used in place. Any other has
 * a stand-in from the workspace, which is filled before the call and, if written, emptied after. */
#include "cuda/views.h"

#include "core/extent.h"

#include <string.h>

static int64_t element_count(const dsl_view *view)
{
    int64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        count *= view->shape[axis];
    return count;
}

static dsl_extent extent_of(const dsl_view *view)
{
    return dsl_extent_of(view->data, view->rank, view->shape, view->strides,
                         dsl_dtype_bytes(view->dtype));
}

/* ---- Layouts ---- */

/* From the last axis to the first, with neighbours merged where they step as one. */
typedef struct {
    int64_t rank; /* at least 1 */
    struct {
        int64_t length, step; /* in elements */
    } axes[DSL_MOST_VIEW_AXES + 1];
} Layout;

static void find_layout(const dsl_view *view, Layout *layout)
{
    int last = 0;
    layout->axes[0].length = layout->axes[0].step = 1;
    for (int axis = view->rank; axis-- > 0;) {
        int64_t step = view->strides[axis] / dsl_dtype_bytes(view->dtype);
        if (view->shape[axis] != 1 && step != layout->axes[last].length * layout->axes[last].step) {
            last += layout->axes[last].length != 1;
            layout->axes[last].length = 1;
            layout->axes[last].step = step;
        }
        layout->axes[last].length *= view->shape[axis];
    }
    layout->rank = last + 1;
}

static bool is_row_major(const dsl_view *view)
{
    Layout layout;
    find_layout(view, &layout);
    return layout.rank == 1 && layout.axes[0].step == 1;
}

/* The compiler has included every variant that can be asked for. */
static const dsl_variant *find_kernel(const dsl_module *module, const char *name, int given,
                                      int declared)
{
    const dsl_entry *entry = module->entries;
    while (strcmp(entry->name, name) != 0)
        entry++;
    const dsl_variant *variant = entry->variants;
    while (variant->parameters[0].dtype != given || variant->parameters[3].dtype != declared)
        variant++;
    return variant;
}

static void *upload(dsl_worker *worker, const void *data, int64_t bytes, const char *name)
{
    void *copy = dsl_gpu_alloc(worker, bytes, name);
    return copy && dsl_gpu_copy(worker, copy, data, bytes) == DSL_OK ? copy : NULL;
}

/* Runs ".gather" or ".scatter" between a view, which is not empty, and its stand-in. */
static int rearrange(dsl_worker *worker, const dsl_module *module, const char *kernel,
                     const dsl_view *view, const dsl_array *stand_in)
{
    Layout layout;
    find_layout(view, &layout);
    dsl_extent extent = extent_of(view);
    int64_t bytes = extent.high - extent.low, element_bytes = dsl_dtype_bytes(view->dtype);
    int64_t first = (view->data - extent.low) / element_bytes;
    void *memory = view->is_on_device ? extent.low : upload(worker, extent.low, bytes, view->name);
    void *axes =
        upload(worker, layout.axes, layout.rank * (int64_t)sizeof *layout.axes, view->name);
    if (!memory || !axes)
        return DSL_MEMORY_ERROR;
    const dsl_variant *variant = find_kernel(module, kernel, view->dtype, stand_in->dtype);
    int64_t sizes[] = {bytes / element_bytes, layout.rank, element_count(view)};
    dsl_array values[] = {{.data = memory}, {.data = axes}, {.data = &first}, *stand_in, *stand_in};
    return variant->call(worker, sizes, values, variant->user);
}

/* ---- A call ---- */

static int64_t value_count(const dsl_view_call *call)
{
    return call->variant->parameter_count + call->variant->result_count;
}

static bool overlaps_another(const dsl_view_call *call, const dsl_view *view)
{
    for (const dsl_view *other = call->views; other < call->views + value_count(call); other++)
        if (other != view && other->is_on_device &&
            dsl_extents_overlap(extent_of(view), extent_of(other)))
            return true;
    return false;
}

static int admit(dsl_worker *worker, const dsl_view *view)
{
    if (!view->is_on_device || element_count(view) == 0)
        return DSL_OK;
    int status = dsl_gpu_check_address(worker, view->data, view->name);
    return status ? status : dsl_gpu_follow(worker, view->stream);
}

/* Sets the `data` of a value. A scalar parameter is read on the host. */
static int place(dsl_worker *worker, const dsl_view_call *call, int64_t index)
{
    const dsl_view *view = &call->views[index];
    dsl_array *value = &call->values[index];
    int64_t result = index - call->variant->parameter_count;
    bool is_result = result >= 0;
    if (is_result && !call->variant->results[result].is_sized)
        return DSL_OK;
    bool is_as_declared = view->data && view->dtype == value->dtype && is_row_major(view);
    value->data = view->data;
    if (is_result ? is_as_declared && view->is_on_device && !overlaps_another(call, view)
                  : value->rank == 0 || (is_as_declared && view->is_on_device))
        return DSL_OK;
    int64_t bytes = dsl_array_bytes(value);
    if (!(value->data = dsl_gpu_alloc(worker, bytes, view->name)))
        return DSL_MEMORY_ERROR;
    if (is_result || bytes == 0)
        return DSL_OK;
    return is_as_declared ? dsl_gpu_copy(worker, value->data, view->data, bytes)
                          : rearrange(worker, call->module, ".gather", view, value);
}

static int deliver(dsl_worker *worker, const dsl_view_call *call, int64_t index)
{
    dsl_view *view = &call->views[index];
    const dsl_array *value = &call->values[index];
    int64_t bytes = dsl_array_bytes(value);
    if (!view->data)
        return (view->block = dsl_gpu_keep(worker, value->data)) ? DSL_OK : DSL_MEMORY_ERROR;
    if (value->data == view->data || bytes == 0)
        return DSL_OK;
    if (!view->is_on_device)
        return dsl_gpu_fetch(worker, view->data, value->data, bytes);
    return is_row_major(view) ? dsl_gpu_copy(worker, view->data, value->data, bytes)
                              : rearrange(worker, call->module, ".scatter", view, value);
}

int dsl_gpu_call_views(dsl_worker *worker, void *state)
{
    const dsl_view_call *call = state;
    const dsl_variant *variant = call->variant;
    int status = DSL_OK;
    for (int64_t i = 0; !status && i < value_count(call); i++)
        status = admit(worker, &call->views[i]);
    for (int64_t i = 0; !status && i < value_count(call); i++)
        status = place(worker, call, i);
    status = status ? status : variant->call(worker, call->sizes, call->values, variant->user);
    for (int64_t i = 0; !status && i < value_count(call); i++)
        if (i >= variant->parameter_count || variant->parameters[i].is_updated)
            status = deliver(worker, call, i);
    for (int64_t i = 0; !status && i < value_count(call); i++)
        status = dsl_gpu_precede(worker, call->views[i].stream);

    /* After a fault, too, the owners may free their arrays as soon as this returns. */
    int late = status || call->waits ? dsl_gpu_fetch(worker, NULL, NULL, 0) : DSL_OK;
    return status ? status : late;
}

int dsl_gpu_download(dsl_worker *worker, void *state)
{
    const dsl_download *download = state;
    const dsl_view *view = download->from;
    int status = admit(worker, view);
    return status ? status
                  : dsl_gpu_fetch(worker, download->to, view->data,
                                  element_count(view) * dsl_dtype_bytes(view->dtype));
}
