#include "transform/unwritten.h"

#include "transform/adjoint.h"
#include "transform/lambda.h"

/* A read that is to come from `part` of the array that a loop starts with. */
typedef struct {
    const Op *read;
    int carried; /* which array */
    Window part, within_part;
    Value *taken; /* the part, in the copy */
} Hoisted;

typedef VEC(Hoisted *) HoistedList;

typedef struct {
    Context *cx;
    Map by_read; /* of Hoisted */
    Map by_loop; /* of HoistedList */
} Hoister;

/* An array that a loop carries, and changes only by updates. */
typedef struct {
    Hoister *hoister;
    const Op *loop;
    int carried;
    Map versions;
    Ops writes;
} Updated;

/* ---- Writes ---- */

static bool trace_loop(Updated *u, const Op *loop, int carried);

/* Returns the version that the region starts from, or NULL if there is more to it than updates. */
static const Value *trace(Updated *u, const Region *region, const Value *version)
{
    while (version) {
        map_put(u->hoister->cx, &u->versions, version, version);
        Op *op = version->op;
        if (!op || version->region != region)
            break;
        int index = version->index;
        if (op->kind == OP_UPDATE) {
            vec_push(u->hoister->cx, &u->writes, op);
            version = op->operands.at[0];
        } else if (op->kind == OP_IF) {
            version = trace(u, op->regions[0], op->regions[0]->yields.at[index]);
            if (version != trace(u, op->regions[1], op->regions[1]->yields.at[index]))
                return NULL;
        } else {
            version = op->regions[0] && trace_loop(u, op, index) ? op->operands.at[index] : NULL;
        }
    }
    return version;
}

static bool trace_loop(Updated *u, const Op *loop, int carried)
{
    const Region *body = loop->regions[0];
    return carried < loop_carried(loop).count &&
           trace(u, body, body->yields.at[carried]) == loop_carried(loop).at[carried];
}

/* ---- Reads ---- */

/* The counter of an inner loop, if the index is a multiple of just that plus an invariant, and the
 * inner loop always has the same length. Sets `*swept` to what the index then goes through. */
static const Atom *sweeping_counter(const Region *body, const Size *index, WindowAxis *swept)
{
    const Atom *counter = vec_last(index->symbols);
    const Value *value = counter->value;
    if (value->op || value->index > 0 || value->region == body || !counter->high ||
        ir_region_defines_size(body, counter->high) ||
        !size_split_linear(index, counter, &swept->step, &swept->start) ||
        !size_is_const(swept->step, NULL) || ir_region_defines_size(body, swept->start))
        return NULL;
    swept->length = size_positive_part(size_offset(counter->high, 1));
    return counter;
}

/* Finds the elements that a read takes in one trip, if they are the same in every trip. */
static bool find_part(Context *cx, const Region *body, Hoisted *h)
{
    Map counters = {0};
    h->part = *h->read->attributes.window;
    unsigned varying = window_axes_varying_in(body, &h->part);
    for (int k = 0; k < h->part.rank; k++) {
        WindowAxis *axis = &h->part.axes[k];
        WindowAxis within = {size_const(cx, 0), size_const(cx, 1), axis->length};
        if (varying >> k & 1) {
            const Atom *counter = axis->step ? NULL : sweeping_counter(body, axis->start, axis);
            if (!counter || map_get(&counters, counter))
                return false;
            map_put(cx, &counters, counter, counter);
            within = (WindowAxis){.start = size_atom(cx, counter)};
        }
        if (axis->step)
            h->within_part.axes[h->within_part.rank++] = within;
    }
    Op early = *h->read;
    early.attributes.window = &h->part;
    return !ir_is_partial(&early);
}

/* It must also be matched by a write beside the read, so that recording the part never takes more
 * memory than undoing the writes would. */
static bool is_unwritten(const Updated *u, const Hoisted *h)
{
    bool is_matched = false;
    FOR_EACH (write, u->writes) {
        if (!window_disjoint(&h->part, write->attributes.window))
            return false;
        is_matched |= write->parent == h->read->parent &&
                      shape_equal(&write->operands.at[1]->shape, &h->read->results.at[0]->shape);
    }
    return is_matched;
}

/* Whether taking the part costs no more than the loop does, even if no trip reads it. */
static bool is_cheap_beside(Context *cx, const Op *loop, const Window *part)
{
    Shape shape = window_shape(part);
    const Size *trips = loop->attributes.size ? loop->attributes.size : size_const(cx, 0);
    return size_proves_le(shape_elements(cx, &shape), size_offset(trips, SMALL_ARRAY));
}

static void find_reads(const Updated *u, const Region *region, bool in_branch, HoistedList *found)
{
    Context *cx = u->hoister->cx;
    FOR_EACH (op, region->ops) {
        for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++)
            find_reads(u, op->regions[r], in_branch || op->kind == OP_IF, found);
        if (op->kind != OP_SLICE || !map_get(&u->versions, op->operands.at[0]) ||
            map_get(&u->hoister->by_read, op))
            continue;
        Hoisted h = {.read = op, .carried = u->carried};
        if (find_part(cx, u->loop->regions[0], &h) && is_unwritten(u, &h) &&
            (!in_branch || is_cheap_beside(cx, u->loop, &h.part))) {
            vec_push(cx, found, context_copy(cx, &h, sizeof h));
            map_put(cx, &u->hoister->by_read, op, vec_last(*found));
        }
    }
}

/* Outer loops go first, so a read leaves as many as it can. Returns whether any does. */
static bool survey(Hoister *hoister, const Region *region)
{
    bool any = false;
    FOR_EACH (op, region->ops) {
        if (op->kind == OP_FOR || op->kind == OP_WHILE) {
            HoistedList *found = NEW(hoister->cx, HoistedList);
            FOR_EACH (param, loop_carried(op)) {
                Updated u = {.hoister = hoister, .loop = op, .carried = param->index - 1};
                if (!shape_is_small(&param->shape) && trace_loop(&u, op, u.carried))
                    find_reads(&u, op->regions[0], false, found);
            }
            map_put(hoister->cx, &hoister->by_loop, op, found);
            any |= found->count > 0;
        }
        for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++)
            any |= survey(hoister, op->regions[r]);
    }
    return any;
}

/* ---- The copy ---- */

static bool rewrite(Cloner *c, Builder *b, const Op *op)
{
    const Hoister *hoister = c->state;
    const HoistedList *before = map_get(&hoister->by_loop, op);
    for (int i = 0; before && i < before->count; i++) {
        Hoisted *h = before->at[i];
        Window part = clone_window(c, &h->part);
        h->taken = ir_slice(b, clone_value(c, op->operands.at[h->carried]), &part);
    }
    const Hoisted *h = map_get(&hoister->by_read, op);
    if (h) {
        Window within = clone_window(c, &h->within_part);
        clone_bind(c, op->results.at[0], ir_slice(b, h->taken, &within));
    }
    return h != NULL;
}

Region *hoist_unwritten_reads(const Builder *outer, Region *lambda)
{
    Hoister hoister = {.cx = outer->cx};
    if (!survey(&hoister, lambda))
        return lambda;
    Cloner c = {.cx = outer->cx, .rewrite = rewrite, .state = &hoister};
    Builder b = lambda_begin_copy(&c, outer, lambda);
    return lambda_end(outer, &b, clone_ops(&c, &b, lambda));
}
