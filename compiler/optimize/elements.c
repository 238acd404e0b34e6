/* A loop that touches only a few fixed elements of a carried array carries those instead: it reads
 * them before, and writes them after. `for k: c[i, j] += a[i, k] * b[k, j]` becomes a plain sum. */
#include "optimize/passes.h"

enum { MOST_ELEMENTS = 16 };

typedef struct {
    const Window *window;
    Value *current; /* while the new body is built */
} Element;

/* One carried array. Its versions form a chain of updates from the parameter to the yield. */
typedef struct {
    VEC(Element *) elements;
    const Value *newest;
    bool is_rejected;
} Chain;

typedef struct {
    Context *cx;
    const Region *body;
    bool always_runs;
    Map chains;   /* of each version */
    Map elements; /* that each slice and update touches */
} Carrier;

static bool is_fixed_element(const Region *body, const Window *window)
{
    for (int k = 0; k < window->rank; k++)
        if (window->axes[k].step || ir_region_defines_size(body, window->axes[k].start))
            return false;
    return true;
}

/* NULL if the window may or may not be that of a known element. */
static Element *element_at(Context *cx, Chain *chain, const Window *window)
{
    FOR_EACH (element, chain->elements) {
        if (window_equal(element->window, window))
            return element;
        if (!window_disjoint(element->window, window))
            return NULL;
    }
    if (chain->elements.count == MOST_ELEMENTS)
        return NULL;
    vec_push(cx, &chain->elements, MAKE(cx, Element, .window = window));
    return vec_last(chain->elements);
}

static void reject(void *carrier, Value *used)
{
    Chain *chain = map_get(&((Carrier *)carrier)->chains, used);
    if (chain)
        chain->is_rejected = true;
}

static void follow(Carrier *k, const Op *op, bool after_check)
{
    const Window *window = op->attributes.window;
    Chain *chain = window ? map_get(&k->chains, op->operands.at[0]) : NULL;
    bool fits = chain && chain->newest == op->operands.at[0] && is_fixed_element(k->body, window) &&
                ((k->always_runs && !after_check) || !ir_is_partial(op));
    Element *element = fits ? element_at(k->cx, chain, window) : NULL;
    if (!element) {
        ir_visit_uses(op, reject, k);
        return;
    }
    map_put(k->cx, &k->elements, op, element);
    if (op->kind == OP_UPDATE) {
        chain->newest = op->results.at[0];
        map_put(k->cx, &k->chains, chain->newest, chain);
    }
}

static Chain *accepted_chain(const Carrier *k, const Value *version)
{
    Chain *chain = map_get(&k->chains, version);
    return chain && !chain->is_rejected && chain->elements.count > 0 ? chain : NULL;
}

static Chain *chain_at(const Carrier *k, const Op *loop, int index)
{
    return index < carried_count(loop) ? accepted_chain(k, loop_carried(loop).at[index]) : NULL;
}

static bool find_chains(Carrier *k, const Op *loop)
{
    FOR_EACH (param, loop_carried(loop))
        if (param->shape.rank > 0)
            map_put(k->cx, &k->chains, param, MAKE(k->cx, Chain, .newest = param));
    bool after_check = false, any = false;
    FOR_EACH (op, k->body->ops) {
        follow(k, op, after_check);
        after_check |= op->effects & EFFECT_CHECK;
    }
    for (int i = 0; i < k->body->yields.count; i++) {
        Value *yield = k->body->yields.at[i];
        Value *param = i < carried_count(loop) ? loop_carried(loop).at[i] : NULL;
        const Chain *own = param ? map_get(&k->chains, param) : NULL;
        if (own && own->newest == yield)
            continue;
        reject(k, yield);
        if (param)
            reject(k, param);
    }
    FOR_EACH (param, loop_carried(loop))
        any |= accepted_chain(k, param) != NULL;
    return any;
}

static bool use_element(Cloner *c, Builder *b, const Op *op)
{
    const Carrier *k = c->state;
    Element *element = map_get(&k->elements, op);
    if (!element || !accepted_chain(k, op->operands.at[0]))
        return false;
    if (op->kind == OP_SLICE) {
        clone_bind(c, op->results.at[0], element->current);
        return true;
    }
    Value *part = clone_value(c, op->operands.at[1]);
    element->current =
        op->attributes.accumulate ? ir_binary(b, OP_ADD, element->current, part) : part;
    return true;
}

/* One value for each carried value of the new loop, from `whole`, which has one for each of the
 * old: an array that is taken apart gives the current values of its elements. */
static Values taken_apart(const Carrier *k, const Op *loop, Values whole)
{
    Values parts = {0};
    for (int i = 0; i < whole.count; i++) {
        Chain *chain = chain_at(k, loop, i);
        if (!chain)
            vec_push(k->cx, &parts, whole.at[i]);
        else
            FOR_EACH (element, chain->elements)
                vec_push(k->cx, &parts, element->current);
    }
    return parts;
}

static bool carry(Builder *b, const Op *loop, Values *results)
{
    Scalar runs = {0};
    ir_is_splat(loop_runs(b, loop), &runs);
    Carrier k = {.cx = b->cx, .body = loop->regions[0], .always_runs = runs.i};
    if (!find_chains(&k, loop))
        return false;

    Op apart = *loop;
    FOR_EACH (param, loop_carried(loop))
        if (accepted_chain(&k, param))
            FOR_EACH (element, accepted_chain(&k, param)->elements)
                element->current =
                    ir_slice(b, loop->operands.at[param->index - 1], element->window);
    apart.operands = taken_apart(&k, loop, loop->operands);

    Cloner c = {.cx = b->cx, .rewrite = use_element, .state = &k};
    Builder body = clone_begin_loop(&c, b, loop);
    FOR_EACH (param, loop_carried(loop)) {
        if (!accepted_chain(&k, param))
            clone_param(&c, &body, param);
        else
            FOR_EACH (element, accepted_chain(&k, param)->elements)
                element->current = ir_param(&body, param->dtype, &SCALAR_SHAPE);
    }
    apart.regions[0] = ir_end(&body, taken_apart(&k, loop, clone_ops(&c, &body, k.body)));

    Value **next = ir_build(b, &apart).at;
    for (int i = 0; i < k.body->yields.count; i++) {
        Chain *chain = chain_at(&k, loop, i);
        Value *result = chain ? loop->operands.at[i] : *next++;
        for (int e = 0; chain && e < chain->elements.count; e++)
            result = ir_update(b, result, chain->elements.at[e]->window, *next++, false);
        vec_push(b->cx, results, result);
    }
    return true;
}

const Function *carry_elements(Context *cx, const Function *function)
{
    return rewrite_loops(cx, function, carry);
}
