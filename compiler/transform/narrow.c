#include "transform/narrow.h"

#include "ir/loop.h"
#include "transform/lambda.h"
#include "transform/plan.h"

/* A slice that is to come from `part` of its array. */
typedef struct {
    const Op *read;
    const Region *body; /* of the map that the part is taken before */
    Window part;
    Value *taken; /* the part, in the copy */
} Narrowed;

typedef VEC(Narrowed *) NarrowedList;

typedef struct {
    Context *cx;
    const Flow *linear;
    Ops around;  /* the control ops that the survey is inside, outermost first */
    Map by_read; /* of Narrowed */
    Map by_map;  /* of NarrowedList */
} Narrower;

bool depends_on_trip(const Region *body, const Size *size)
{
    FOR_EACH (symbol, size->symbols) {
        const Value *value = symbol->value;
        if (ir_region_defines(body, value) && (value->op || value->index || value->region == body))
            return true;
    }
    return false;
}

bool is_regular_map(const Region *body, const Op *op)
{
    return op->kind == OP_MAP && !ir_region_defines_size(body, op->attributes.size);
}

/* ---- Parts ---- */

/* The greatest or least that an index is in any trip, or NULL if that is not known. */
static const Size *extreme(const Region *body, const Size *index, bool greatest)
{
    while (index && ir_region_defines_size(body, index)) {
        const Atom *counter = vec_last(index->symbols);
        const Size *slope, *rest;
        if (depends_on_trip(body, index) || !ir_region_defines(body, counter->value) ||
            !counter->high || !size_split_linear(index, counter, &slope, &rest))
            return NULL;
        bool rises = size_proves_nonnegative(slope);
        if (!rises && !size_is_const(slope, NULL))
            return NULL;
        index = rises == greatest ? size_add(rest, size_mul(slope, counter->high)) : rest;
    }
    return index;
}

static bool is_fixed(const Region *body, const WindowAxis *taken)
{
    return !taken->step && !ir_region_defines_size(body, taken->start);
}

/* What all the trips may take of an axis. It is clamped, since the checks come later, if at all. */
static WindowAxis bounding(Context *cx, const Region *body, WindowAxis taken, const Size *dim)
{
    const Size *zero = size_const(cx, 0), *one = size_const(cx, 1);
    if (taken.step && !size_is_const(taken.step, NULL))
        return (WindowAxis){zero, one, dim};
    const Size *last =
        taken.step ? size_add(taken.start, size_mul(taken.step, size_offset(taken.length, -1)))
                   : taken.start;
    bool falls = taken.step && taken.step->constant < 0;
    const Size *low = extreme(body, falls ? last : taken.start, false);
    const Size *high = extreme(body, falls ? taken.start : last, true);
    if (is_fixed(body, &taken) && window_axis_is_inside(&taken, dim))
        return taken;
    low = low ? size_min(size_positive_part(low), dim) : zero;
    const Size *end = high ? size_min(size_offset(high, 1), dim) : dim;
    return (WindowAxis){low, one, size_positive_part(size_sub(end, low))};
}

static bool find_part(Context *cx, Narrowed *n)
{
    const Region *body = n->body;
    const Value *array = n->read->operands.at[0];
    if (ir_region_defines(body, array))
        return false;
    n->part = *n->read->attributes.window;
    for (int k = 0; k < n->part.rank; k++) {
        if (depends_on_trip(body, n->part.axes[k].start))
            return false;
        n->part.axes[k] = bounding(cx, body, n->part.axes[k], array->shape.dims[k]);
    }
    return !window_is_most_of(&n->part, &array->shape);
}

/* ---- The survey ---- */

/* Whether the terms for a read would leave a map as they are, with no need of a whole cotangent. */
static bool stays_a_patch(const Op *read, const Op *map, Ops around)
{
    const Region *body = map->regions[0];
    for (int i = around.count - 1; around.at[i] != map; i--)
        if (!is_regular_map(body, around.at[i]))
            return false;
    return !axes_sized_in(body, read->results.at[0]);
}

/* It leaves the outermost map that it can. */
static bool narrow_read(Narrower *narrower, const Op *read)
{
    Context *cx = narrower->cx;
    FOR_EACH (map, narrower->around) {
        Narrowed n = {read, .body = map->regions[0]};
        if (map->kind != OP_MAP || stays_a_patch(read, map, narrower->around) || !find_part(cx, &n))
            continue;
        NarrowedList *list = map_get(&narrower->by_map, map);
        if (!list)
            map_put(cx, &narrower->by_map, map, list = NEW(cx, NarrowedList));
        vec_push(cx, list, context_copy(cx, &n, sizeof n));
        map_put(cx, &narrower->by_read, read, vec_last(*list));
        return true;
    }
    return false;
}

static bool survey(Narrower *narrower, const Region *region)
{
    bool any = false;
    FOR_EACH (op, region->ops) {
        if (op->kind == OP_SLICE && flow_reaches(narrower->linear, op->operands.at[0]) &&
            !shape_is_small(&op->operands.at[0]->shape))
            any |= narrow_read(narrower, op);
        vec_push(narrower->cx, &narrower->around, op);
        for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++)
            any |= survey(narrower, op->regions[r]);
        narrower->around.count--;
    }
    return any;
}

/* ---- The copy ---- */

/* A fixed index that was clamped leaves one element or none, whose sum does as well as it. The
 * barrier keeps the builder from making one slice of the part and the read again. */
static Value *take_part(Cloner *c, Builder *b, const Narrowed *n)
{
    Axes clamped = {0};
    for (int k = 0, kept = 0; k < n->part.rank; kept += n->part.axes[k++].step != NULL)
        if (n->part.axes[k].step && is_fixed(n->body, &n->read->attributes.window->axes[k]))
            axes_push(&clamped, kept);
    Window part = clone_window(c, &n->part);
    Value *taken = ir_slice(b, clone_value(c, n->read->operands.at[0]), &part);
    return ir_unary(b, OP_BARRIER, clamped.count ? ir_reduce(b, OP_ADD, taken, clamped) : taken);
}

static bool rewrite(Cloner *c, Builder *b, const Op *op)
{
    const Narrower *narrower = c->state;
    const NarrowedList *before = map_get(&narrower->by_map, op);
    for (int i = 0; before && i < before->count; i++)
        before->at[i]->taken = take_part(c, b, before->at[i]);
    const Narrowed *n = map_get(&narrower->by_read, op);
    if (!n)
        return false;
    Window within = {0};
    for (int k = 0; k < n->part.rank; k++) {
        WindowAxis taken = op->attributes.window->axes[k];
        if (is_fixed(n->body, &taken))
            continue;
        taken.start = size_sub(taken.start, n->part.axes[k].start);
        within.axes[within.rank++] = taken;
    }
    within = clone_window(c, &within);
    clone_bind(c, op->results.at[0], ir_slice(b, n->taken, &within));
    return true;
}

const Region *narrow_mapped_reads(const Builder *outer, const Region *lambda, const Flow *linear)
{
    Narrower narrower = {outer->cx, .linear = linear};
    if (!survey(&narrower, lambda))
        return lambda;
    Cloner c = {.cx = outer->cx, .rewrite = rewrite, .state = &narrower};
    Builder b = lambda_begin_copy(&c, outer, lambda);
    return lambda_end(outer, &b, clone_ops(&c, &b, lambda));
}
