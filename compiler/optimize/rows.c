/* `out = np.empty(n)` followed by `for i in range(n): out[i] = ...` stacks rows. Saying so removes
 * the fill, and the dependence of each trip on the one before. The loops may be nested, if together
 * they write every element once and read none. They may run backwards, and
 * may add to the fill, as the derivative of reading x[i] does. Loops that add contractions to any
 * array stack them too, so that batching can make them one product. */
#include "optimize/passes.h"

typedef struct {
    Context *cx;
    Tally uses;
    Map counted;   /* regions */
    Map stacked;   /* carried parameters that become rows, and the updates of them, to the fill */
    Map backwards; /* carried parameters whose last row is written first */
} Stacker;

/* The axis that the counter indexes, which must be the last single index before any range, with
 * the rest of the window the same on every trip; or -1. */
static int counter_axis(Context *cx, const Op *loop, const Window *window, bool *backwards)
{
    int found = -1;
    for (int k = 0; k < window->rank && !window->axes[k].step; k++)
        found = k;
    if (found < 0)
        return -1;
    const Size *counter = ir_size_of(cx, counter_of(loop)), *index = window->axes[found].start;
    *backwards = size_add(index, counter) == size_as_atom(counter)->high;
    if (index != counter && !*backwards)
        return -1;
    for (int k = 0; k < window->rank; k++) {
        const WindowAxis *axis = &window->axes[k];
        const Size *sizes[] = {k == found ? NULL : axis->start, axis->step, axis->length};
        for (int i = 0; i < COUNT_OF(sizes); i++)
            if (sizes[i] && ir_region_defines_size(loop->regions[0], sizes[i]))
                return -1;
    }
    return found;
}

/* Finds the window that the loop writes in one carried array, if that is all it does with it.
 * Appends the parameters and the update involved to `path`. */
static bool find_written(Stacker *s, const Op *loop, int index, Window *window, Values *path)
{
    const Region *body = loop->regions[0];
    if (loop->kind != OP_FOR || index >= carried_count(loop))
        return false;
    if (!map_get(&s->counted, body))
        tally_uses(&s->uses, body);
    map_put(s->cx, &s->counted, body, body);

    Value *param = loop_carried(loop).at[index], *yield = body->yields.at[index];
    const Op *writer = yield->op;
    if (!writer || *tally_of(&s->uses, param) != 1 || *tally_of(&s->uses, yield) != 1 ||
        yield->index >= writer->operands.count || writer->operands.at[yield->index] != param)
        return false;
    vec_push(s->cx, path, param);
    if (writer->kind == OP_UPDATE) {
        *window = *writer->attributes.window;
        vec_push(s->cx, path, yield);
    } else if (!find_written(s, writer, yield->index, window, path)) {
        return false;
    }
    bool backwards = false;
    int axis = counter_axis(s->cx, loop, window, &backwards);
    map_put(s->cx, &s->backwards, param, backwards ? param : NULL);
    if (axis >= 0)
        window->axes[axis] =
            (WindowAxis){size_const(s->cx, 0), size_const(s->cx, 1), loop->attributes.size};
    return axis >= 0;
}

/* The rows of a loop that carries nothing, from its last trip to its first. */
static Values run_backwards(Builder *b, const Op *loop)
{
    Cloner c = {.cx = b->cx};
    Builder body = ir_begin_loop(b, loop->attributes.size);
    const Size *counter = ir_size_of(b->cx, body.region->params.at[0]);
    Value *mirrored = ir_size(&body, size_sub(size_as_atom(counter)->high, counter));
    Values rows = clone_inline(&c, &body, loop->regions[0], VALUES(mirrored));
    return ir_for(b, loop->attributes.size, NO_VALUES, ir_end(&body, rows));
}

static Values stack_loop(Cloner *c, Builder *b, const Op *loop)
{
    const Stacker *s = c->state;
    Values results = rebuild_loop(c, b, loop, &s->stacked), mirrored = {0};
    FOR_EACH (param, loop_carried(loop)) {
        if (!map_get(&s->stacked, param) || !map_get(&s->backwards, param))
            continue;
        Value **rows = &results.at[param->index - 1];
        const Op *built = ir_defined_by(*rows, OP_FOR);
        if (!mirrored.count && built && carried_count(built) == 0 && !built->effects)
            mirrored = run_backwards(b, built);
        *rows = mirrored.count ? mirrored.at[(*rows)->index] : ir_reverse(b, *rows, 0);
    }
    return results;
}

static bool stack_op(Cloner *c, Builder *b, const Op *op)
{
    if (op->kind == OP_FOR) {
        clone_bind_all(c, op->results, stack_loop(c, b, op));
        return true;
    }
    const Stacker *s = c->state;
    const Value *fill = op->kind == OP_UPDATE ? map_get(&s->stacked, op->results.at[0]) : NULL;
    if (!fill)
        return false;
    Scalar element;
    Value *row = clone_value(c, op->operands.at[1]);
    if (op->attributes.accumulate && ir_is_splat(fill, &element))
        row = ir_binary(b, OP_ADD, ir_scalar(b, row->dtype, element), row);
    clone_bind(c, op->results.at[0], row);
    return true;
}

static bool adds_contraction(const Op *update)
{
    const Value *part = update->operands.at[1];
    if (ir_defined_by(part, OP_NEG))
        part = part->op->operands.at[0];
    return update->attributes.accumulate && ir_defined_by(part, OP_CONTRACT);
}

static bool stack(Builder *b, const Op *loop, Values *results)
{
    Stacker s = {.cx = b->cx, .uses.cx = b->cx};
    for (int i = 0; i < carried_count(loop); i++) {
        const Value *initial = loop->operands.at[i];
        Window written, whole = window_whole(b->cx, &initial->shape);
        Values path = {0};
        if (find_written(&s, loop, i, &written, &path) && window_equal(&written, &whole) &&
            (ir_is_splat(initial, NULL) || adds_contraction(vec_last(path)->op)))
            FOR_EACH (value, path)
                map_put(b->cx, &s.stacked, value, initial);
    }
    if (s.stacked.count == 0)
        return false;
    Cloner c = {.cx = b->cx, .rewrite = stack_op, .state = &s};
    *results = stack_loop(&c, b, loop);
    for (int i = 0; i < carried_count(loop); i++)
        if (map_get(&s.stacked, loop_carried(loop).at[i]) &&
            !ir_is_splat(loop->operands.at[i], NULL))
            results->at[i] = ir_binary(b, OP_ADD, loop->operands.at[i], results->at[i]);
    return true;
}

const Function *stack_rows(Context *cx, const Function *function)
{
    return rewrite_loops(cx, function, stack);
}
