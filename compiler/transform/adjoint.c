#include "transform/adjoint.h"

#include "transform/linear.h"
#include "transform/plan.h"

/* Comparing every patch with every other is only worth it for so many. */
enum { MOST_COMPARED = 128 };

const Size *last_index(const Size *count)
{
    return size_offset(size_if_positive(count), -1);
}

bool adjoint_is_zero(const Adjoint *adjoint)
{
    return !adjoint->dense && !adjoint->patches.count;
}

void adjoint_add(Builder *b, Adjoint *adjoint, Value *term)
{
    if (!linear_is_zero(term))
        adjoint->dense = adjoint->dense ? ir_binary(b, OP_ADD, adjoint->dense, term) : term;
}

void adjoint_add_patch(Builder *b, Adjoint *adjoint, Patch patch)
{
    if (linear_is_zero(patch.part))
        return;
    for (int i = 0; patch.window && i < adjoint->patches.count && i < MOST_COMPARED; i++) {
        Patch *same = &adjoint->patches.at[i];
        if (same->window && window_equal(same->window, patch.window)) {
            same->part = ir_binary(b, OP_ADD, same->part, patch.part);
            return;
        }
    }
    vec_push(b->cx, &adjoint->patches, patch);
}

/* A window that runs backwards is turned round, with its part, so that it can be a pad or a tile.
 */
void adjoint_add_window(Builder *b, Adjoint *adjoint, const Window *window, Value *part)
{
    Window *rising = context_copy(b->cx, window, sizeof *window);
    for (int k = 0, kept = 0; k < window->rank; kept += window->axes[k++].step != NULL) {
        WindowAxis *axis = &rising->axes[k];
        int64_t step;
        if (!axis->step || !size_is_const(axis->step, &step) || step > 0)
            continue;
        axis->start = size_add(axis->start, size_scale(last_index(axis->length), step));
        axis->step = size_const(b->cx, -step);
        part = ir_reverse(b, part, kept);
    }
    adjoint_add_patch(b, adjoint, (Patch){.window = rising, .part = part});
}

/* ---- Patches in loops ---- */

unsigned window_axes_varying_in(const Region *region, const Window *window)
{
    unsigned axes = 0;
    for (int k = 0; k < window->rank; k++) {
        const WindowAxis *axis = &window->axes[k];
        if (ir_region_defines_size(region, axis->start) ||
            (axis->step && (ir_region_defines_size(region, axis->step) ||
                            ir_region_defines_size(region, axis->length))))
            axes |= 1U << k;
    }
    return axes;
}

int patch_moving_axis(const Patch *patch, const Loop *loop, WindowAxis *along)
{
    const Region *body = loop->body.region;
    unsigned varying = patch->window ? window_axes_varying_in(body, patch->window) : 0;
    if (__builtin_popcount(varying) != 1 || axes_sized_in(body, patch->part))
        return -1;
    int axis = __builtin_ctz(varying);
    const WindowAxis *index = &patch->window->axes[axis];
    const Atom *counter = size_as_atom(loop_counter(loop)->size);
    along->length = loop->count;
    bool moves = !index->step &&
                 size_split_linear(index->start, counter, &along->step, &along->start) &&
                 size_is_const(along->step, NULL) && !size_is(along->step, 0) &&
                 !ir_region_defines_size(body, along->start);
    return moves ? axis : -1;
}

/* ---- Tiles ---- */

bool window_takes_whole_axis(const Window *window, const Shape *shape, int axis)
{
    const WindowAxis *taken = &window->axes[axis];
    return taken->step && size_is(taken->step, 1) && size_is(taken->start, 0) &&
           size_proves_equal(taken->length, shape->dims[axis]);
}

static bool is_tile(const Patch *patch, const Shape *shape, int axis, const Size *start)
{
    if (!patch->window)
        return false;
    const WindowAxis *along = &patch->window->axes[axis];
    if ((along->step && !size_is(along->step, 1)) || !size_proves_equal(along->start, start))
        return false;
    for (int k = 0; k < shape->rank; k++)
        if (k != axis && !window_takes_whole_axis(patch->window, shape, k))
            return false;
    return true;
}

/* Replaces patches that lie end to end across the whole array by one dense term. */
static void join_tiles(Builder *b, Adjoint *adjoint, const Shape *shape, int axis)
{
    int count = adjoint->patches.count;
    bool *is_used = NEW_ARRAY(b->cx, bool, count);
    VEC(Patch) tiles = {0};
    const Size *end = size_const(b->cx, 0);
    do {
        int i = 0;
        while (i < count && (is_used[i] || !is_tile(&adjoint->patches.at[i], shape, axis, end)))
            i++;
        if (i == count)
            return;
        is_used[i] = true;
        vec_push(b->cx, &tiles, adjoint->patches.at[i]);
        const WindowAxis *along = &vec_last(tiles).window->axes[axis];
        end = along->step ? size_add(end, along->length) : size_offset(end, 1);
    } while (!size_proves_equal(end, shape->dims[axis]));

    Values parts = {0};
    FOR_EACH (tile, tiles) {
        Shape slab = tile.part->shape;
        if (!tile.window->axes[axis].step)
            slab = shape_insert(&slab, axis, size_const(b->cx, 1));
        vec_push(b->cx, &parts, ir_reshape(b, tile.part, &slab));
    }
    adjoint_add(b, adjoint, ir_concat(b, parts, axis));
    adjoint->patches.count = 0;
    for (int i = 0; i < count; i++)
        if (!is_used[i])
            adjoint->patches.at[adjoint->patches.count++] = adjoint->patches.at[i];
}

/* ---- The total ---- */

static bool is_padded(const Patch *patch, const Shape *shape)
{
    return patch->window && !shape_is_small(shape) && window_is_most_of(patch->window, shape);
}

static bool misses_earlier_patches(const Adjoint *adjoint, int index)
{
    const Patch *patches = adjoint->patches.at;
    bool misses = patches[index].window && index < MOST_COMPARED;
    for (int i = 0; misses && i < index; i++)
        misses = patches[i].window && window_disjoint(patches[i].window, patches[index].window);
    return misses;
}

/* The transpose of x[i] = f(x[i]) clears an element and then adds to it, which is one store. */
static void fill_cleared(Builder *b, Adjoint *adjoint)
{
    const Op *store = adjoint->dense ? ir_defined_by(adjoint->dense, OP_UPDATE) : NULL;
    if (!store || store->attributes.accumulate || !linear_is_zero(store->operands.at[1]) ||
        store->parent != b->region)
        return;
    for (Patch *patch = adjoint->patches.at; patch < adjoint->patches.at + adjoint->patches.count;
         patch++) {
        if (patch->window && window_equal(patch->window, store->attributes.window)) {
            adjoint->dense = ir_update(b, store->operands.at[0], patch->window, patch->part, false);
            *patch = adjoint->patches.at[--adjoint->patches.count];
            return;
        }
    }
}

Value *adjoint_total(Builder *b, Adjoint *adjoint, DType dtype, const Shape *shape)
{
    fill_cleared(b, adjoint);
    for (int axis = 0; axis < shape->rank && adjoint->patches.count <= MOST_COMPARED; axis++)
        join_tiles(b, adjoint, shape, axis);
    FOR_EACH (patch, adjoint->patches)
        if (is_padded(&patch, shape))
            adjoint_add(b, adjoint,
                        ir_update(b, ir_full(b, dtype, shape, 0), patch.window, patch.part, false));

    Value *total = adjoint->dense ? adjoint->dense : ir_full(b, dtype, shape, 0);
    for (int i = 0; i < adjoint->patches.count; i++) {
        const Patch *patch = &adjoint->patches.at[i];
        if (!patch->window)
            total = ir_scatter(b, total, patch->indexes, patch->part, true);
        else if (!is_padded(patch, shape))
            total = ir_update(b, total, patch->window, patch->part,
                              adjoint->dense || !misses_earlier_patches(adjoint, i));
    }
    *adjoint = (Adjoint){.dense = ir_cast_shape(b, total, shape)};
    return adjoint->dense;
}
