/* The transpose of a map is a map. What its trips add to a captured value's cotangent leaves them
 * in a form that costs no more than they read: summed if every trip reads the same part, stacked if
 * each reads its own row, and otherwise stacked with indexes for one scatter afterwards. */
#include "ir/loop.h"
#include "transform/narrow.h"
#include "transform/sweep.h"

/* A term for `old`, as a result of the new map. */
typedef struct {
    const Value *old;
    enum { EXPORT_SUM, EXPORT_ROWS, EXPORT_SCATTERED } kind;
    Patch patch; /* with no window or indexes, all of it; for rows, where all of them go */
    int axis;    /* of rows, in the shape of their window */
    Adjoint row;
} Export;

typedef struct {
    Sweep *inner;
    Loop *loop;
    VEC(Export *) exports;
} Exporter;

static Export *add_export(Exporter *e, Export export)
{
    Context *cx = e->inner->b->cx;
    vec_push(cx, &e->exports, context_copy(cx, &export, sizeof export));
    return vec_last(e->exports);
}

/* Whether a window takes a few elements from somewhere along a long axis, as when the index is the
 * counter of an outer loop. A row that spanned the axis would be nearly all zeros. */
static bool takes_few(const WindowAxis *taken, const Size *dim)
{
    return !size_is_const(taken->start, NULL) && !shape_is_small(&(Shape){1, {dim}}) &&
           (!taken->step || size_is_const(taken->length, NULL));
}

/* Succeeds if only one index varies, and in step with the counter. */
static bool export_as_row(Exporter *e, const Value *old, const Shape *shape, const Patch *patch)
{
    Builder *b = e->inner->b;
    Window rows = window_whole(b->cx, shape), within = {0};
    WindowAxis along;
    int axis = patch_moving_axis(patch, e->loop, &along);
    if (axis < 0)
        return false;
    int place = 0;
    for (int k = 0; k < shape->rank; k++) {
        WindowAxis taken = patch->window->axes[k];
        bool is_narrowed = k != axis && takes_few(&taken, shape->dims[k]);
        rows.axes[k] = k == axis ? along : is_narrowed ? taken : rows.axes[k];
        place += k < axis && rows.axes[k].step;
        if (is_narrowed && taken.step)
            within.axes[within.rank++] = window_whole(b->cx, &(Shape){1, {taken.length}}).axes[0];
        else if (!is_narrowed && k != axis)
            within.axes[within.rank++] = taken;
    }
    Export *shared = NULL;
    FOR_EACH (export, e->exports)
        if (export->old == old && export->kind == EXPORT_ROWS && export->axis == place &&
            window_equal(export->patch.window, &rows))
            shared = export;
    if (!shared)
        shared = add_export(e, (Export){old,
                                        EXPORT_ROWS,
                                        {.window = context_copy(b->cx, &rows, sizeof rows)},
                                        .axis = place});
    if (within.rank)
        adjoint_add_window(b, &shared->row, &within, patch->part);
    else
        adjoint_add(b, &shared->row, patch->part);
    return true;
}

/* The indexes with which a gather reads the window. */
static Values indexes_of(Builder *b, const Window *window, const Shape *shape)
{
    Window indexed = *window;
    while (indexed.rank > 1 && window_takes_whole_axis(window, shape, indexed.rank - 1))
        indexed.rank--;
    Shape grid = window_shape(&indexed);
    Values indexes = {0};
    for (int k = 0, kept = 0; k < indexed.rank; k++) {
        const WindowAxis *axis = &indexed.axes[k];
        Value *index = ir_splat(b, ir_size(b, axis->start), &grid);
        if (axis->step) {
            Value *steps = ir_iota(b, DT_I64, &grid, kept++);
            index =
                ir_binary(b, OP_ADD, index, ir_binary(b, OP_MUL, steps, ir_size(b, axis->step)));
        }
        vec_push(b->cx, &indexes, index);
    }
    return indexes;
}

static void export_cotangent(Exporter *e, const Value *old)
{
    Builder *b = e->inner->b;
    Shape shape = sweep_shape(e->inner, old);
    const Adjoint *adjoint = sweep_adjoint(e->inner, old);
    Adjoint whole = {.dense = adjoint->dense};
    FOR_EACH (patch, adjoint->patches) {
        if (patch.window && !window_axes_varying_in(b->region, patch.window)) {
            add_export(e, (Export){old, EXPORT_SUM, .patch = patch});
        } else if (axes_sized_in(b->region, patch.part)) {
            adjoint_add_patch(b, &whole, patch);
        } else if (!export_as_row(e, old, &shape, &patch)) {
            Values indexes = patch.window ? indexes_of(b, patch.window, &shape) : patch.indexes;
            add_export(e, (Export){old, EXPORT_SCATTERED, .patch = {NULL, indexes, patch.part}});
        }
    }
    if (!adjoint_is_zero(&whole))
        add_export(e, (Export){old, EXPORT_SUM,
                               .patch.part = adjoint_total(b, &whole, old->dtype, &shape)});
}

static void yield_export(Exporter *e, Export *export)
{
    if (export->kind == EXPORT_ROWS) {
        Shape shape = window_shape(export->patch.window), row = shape_remove(&shape, export->axis);
        export->patch.part = adjoint_total(e->inner->b, &export->row, export->old->dtype, &row);
    }
    (export->kind == EXPORT_SUM ? loop_sum : loop_stack)(e->loop, export->patch.part);
    FOR_EACH (index, export->patch.indexes)
        loop_stack(e->loop, index);
}

/* With no trips, the checks of an index have not run either. So a sum for a place that may not
 * exist gets a window that is then empty. */
static Patch unless_empty(Builder *b, Patch patch, const Shape *shape, const Size *trips)
{
    const Size *one = size_const(b->cx, 1), *runs = size_min(trips, one);
    for (int k = 0, place = 0; runs != one && k < shape->rank; k++) {
        WindowAxis taken = patch.window->axes[k];
        bool is_checked = !taken.step || size_is_const(taken.length, NULL);
        if (!is_checked || window_axis_is_inside(&taken, shape->dims[k])) {
            place += taken.step != NULL;
            continue;
        }
        Window *window = context_copy(b->cx, patch.window, sizeof *window);
        Shape full = taken.step ? patch.part->shape : shape_insert(&patch.part->shape, place, one);
        Window first = window_whole(b->cx, &full);
        first.axes[place].length = size_mul(full.dims[place], runs);
        window->axes[k] =
            (WindowAxis){taken.start, taken.step ? taken.step : one, first.axes[place].length};
        return (Patch){window, .part = ir_slice(b, ir_reshape(b, patch.part, &full), &first)};
    }
    return patch;
}

static void import(Sweep *s, const Loop *loop, const Export *export)
{
    Patch patch = {.window = export->patch.window};
    patch.part =
        (export->kind == EXPORT_SUM ? loop_summed : loop_stacked)(loop, export->patch.part);
    Shape shape = sweep_shape(s, export->old);
    if (export->kind == EXPORT_SUM && patch.window)
        patch = unless_empty(s->b, patch, &shape, loop->count);
    if (export->kind == EXPORT_ROWS)
        patch.part = ir_move_axis(s->b, patch.part, 0, export->axis);
    FOR_EACH (index, export->patch.indexes)
        vec_push(s->b->cx, &patch.indexes, loop_stacked(loop, index));
    if (patch.window || patch.indexes.count)
        adjoint_add_patch(s->b, sweep_adjoint(s, export->old), patch);
    else
        sweep_add(s, export->old, patch.part);
}

/* ---- Maps that are better reversed in order ---- */

/* Whether some op reads a part of a large captured array that differs by trip, and that cannot
 * leave the map as a row. Each trip would then need a whole cotangent of its own. */
static bool reads_irregularly(const Sweep *s, const Region *body, const Region *region,
                              bool is_nested)
{
    FOR_EACH (op, region->ops) {
        for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++)
            if (reads_irregularly(s, body, op->regions[r], is_nested || !is_regular_map(body, op)))
                return true;
        if (op->kind != OP_SLICE && op->kind != OP_GATHER)
            continue;
        const Value *array = op->operands.at[0];
        if (!sweep_is_linear(s, array) || ir_region_defines(body, array) ||
            shape_is_small(&array->shape) || !(is_nested || axes_sized_in(body, op->results.at[0])))
            continue;
        const Window *window = op->attributes.window;
        bool moves = !window;
        for (int k = 0; window && k < window->rank; k++)
            moves |= depends_on_trip(body, window->axes[k].start);
        if (moves)
            return true;
    }
    return false;
}

void transpose_map(Sweep *s, const Op *op)
{
    const Region *body = op->regions[0];
    if (reads_irregularly(s, body, body, false)) {
        transpose_loop(s, op);
        return;
    }
    Loop loop = loop_begin(s->b, OP_MAP, sweep_size(s, op->attributes.size));
    Sweep inner = sweep_enter(s, &loop.body, op, 0, (Primals){0});
    sweep_bind(&inner, body->params.at[0], loop_counter(&loop));
    transpose_rows(&inner, op, loop_counter(&loop)->size);
    sweep_run(&inner);

    Exporter e = {.inner = &inner, .loop = &loop};
    FOR_EACH (captured, body->captures)
        if (sweep_is_linear(s, captured))
            export_cotangent(&e, captured);
    FOR_EACH (export, e.exports)
        yield_export(&e, export);
    loop_end(&loop);
    FOR_EACH (export, e.exports)
        import(s, &loop, export);
}
