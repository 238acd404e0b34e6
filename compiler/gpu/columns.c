/* Sums down columns, and other reductions whose outer loops fold and whose inner ones do not.
 *
 * Each folded loop is dealt out like cards to some number of hands. A trip of the new grid takes
 * one hand of each and one column, and keeps its total in a register. Adjacent trips touch adjacent
 * elements, however few the columns are. A second grid combines the hands. */
#include "gpu/gpu.h"

enum {
    WANTED_TRIPS = 1 << 18,
    CARDS_SHIFT = 4, /* 2^4 single elements pay for a hand's partial total */
    MOST_LEVELS = 2 * MAX_RANK,
};

typedef struct {
    const Reduction *reduction;
    Access element; /* the only one that a column combines into */
    Access partials, total;
} Target;

typedef struct {
    Context *cx;
    Stmts levels; /* a perfect nest: the folded loops, and then the columns' */
    int folded;
    VEC(Target) targets;
    VEC(Reduction) others; /* of the whole nest */
    bool is_irregular;
    const Size *hands[MOST_LEVELS], *all_hands, *columns;
} Columns;

/* ---- Finding ---- */

static Target *target_in(const Columns *c, const Buffer *buffer)
{
    for (int i = 0; i < c->targets.count; i++)
        if (c->targets.at[i].reduction->place.buffer == buffer)
            return &c->targets.at[i];
    return NULL;
}

static int count_targets(const Columns *c, const Stmt *loop)
{
    int count = 0;
    FOR_EACH (reduction, loop->loop->reductions)
        count += target_in(c, reduction.place.buffer) != NULL;
    return count;
}

static bool is_known_to_column(const Columns *c, const Size *size)
{
    FOR_EACH (symbol, size->symbols) {
        bool is_known = !block_contains(c->levels.at[0]->blocks[0], symbol->definition->block);
        for (int i = c->folded; i < c->levels.count; i++)
            is_known |= symbol->definition == c->levels.at[i]->loop->counter;
        if (!is_known)
            return false;
    }
    return true;
}

static void note_combination(void *columns, Stmt *stmt)
{
    Columns *c = columns;
    c->is_irregular |= stmt->loop && count_targets(c, stmt);
    Target *target = stmt->accesses.count ? target_in(c, stmt->accesses.at[0].buffer) : NULL;
    if (!target)
        return;
    const Size *offset = access_offset(c->cx, stmt->accesses.at);
    c->is_irregular |= stmt->kind != STMT_COMBINE || !is_known_to_column(c, offset) ||
                       (target->element.buffer && target->element.index.at[0] != offset);
    target->element = gpu_element(stmt->accesses.at[0].buffer, offset);
}

static bool find_columns(Columns *c, Stmt *outermost)
{
    for (int i = 0; i < outermost->loop->reductions.count; i++) {
        const Reduction *reduction = &outermost->loop->reductions.at[i];
        if (gpu_is_small(&reduction->place))
            vec_push(c->cx, &c->others, *reduction);
        else
            vec_push(c->cx, &c->targets, (Target){.reduction = reduction});
    }
    for (Stmt *loop = outermost; loop && c->levels.count < MOST_LEVELS;
         loop = gpu_perfectly_nested(outermost, loop)) {
        int folds = count_targets(c, loop);
        bool is_folded = folds == c->targets.count && c->folded == c->levels.count;
        if ((folds && !is_folded) || loop->loop->reductions.count != folds + c->others.count)
            break;
        FOR_EACH (other, c->others)
            c->is_irregular |= !gpu_reduction_of(loop, other.place.buffer);
        vec_push(c->cx, &c->levels, loop);
        c->folded += is_folded;
    }
    if (!c->targets.count || c->folded == c->levels.count)
        return false;
    block_walk(vec_last(c->levels)->blocks[0], note_combination, c);
    FOR_EACH (target, c->targets)
        c->is_irregular |= !target.element.buffer;
    return !c->is_irregular;
}

/* ---- Rewriting ---- */

/* Inner loops are dealt to as many hands as they can fill, and outer ones make up the rest. */
static void count_hands(Columns *c, const LoopBuilder *b)
{
    bool is_light = !gpu_block_contains(vec_last(c->levels)->blocks[0], gpu_is_heavy);
    c->columns = c->all_hands = size_const(c->cx, 1);
    for (int i = c->folded; i < c->levels.count; i++)
        c->columns = size_mul(c->columns, size_positive_part(c->levels.at[i]->loop->count));
    for (int i = c->folded - 1; i >= 0; i--) {
        Stmt *trips = loop_index(b, size_mul(c->columns, c->all_hands));
        Stmt *most = gpu_shift_up(b, loop_index(b, c->levels.at[i]->loop->count),
                                  gpu_int(b, is_light && i == c->folded - 1 ? CARDS_SHIFT : 0));
        Stmt *hands =
            loop_binary(b, OP_MIN, most, gpu_quotient(b, gpu_int(b, WANTED_TRIPS), trips));
        c->hands[i] =
            loop_bounded_size(c->cx, gpu_with_int(b, OP_MAX, hands, 1), size_const(c->cx, 1), NULL);
        c->all_hands = size_mul(c->all_hands, c->hands[i]);
    }
}

/* Opens a loop for each level from `first` on, over its hands or its columns. Returns a builder for
 * the innermost, and the number of its trip among them all. */
static LoopBuilder open_levels(const Columns *c, LoopBuilder b, int first, Stmt **loops,
                               const Size **number)
{
    *number = size_const(c->cx, 0);
    for (int i = first; i < c->levels.count; i++) {
        const Size *count = i < c->folded ? c->hands[i] : c->levels.at[i]->loop->count;
        loops[i] = loop_append(&b, loop_open_range(&b, count));
        *number = size_add(size_mul(*number, count), loops[i]->loop->counter->size);
        b = loop_inside(&b, loops[i], 0);
    }
    return b;
}

static void bind_columns(const Columns *c, Copier *copier, const LoopBuilder *b, Stmt **loops)
{
    for (int i = c->folded; i < c->levels.count; i++)
        copier_bind_counter(copier, b, c->levels.at[i],
                            size_add(c->levels.at[i]->loop->begin, loops[i]->loop->counter->size));
}

static void combine_into_totals(void *columns, Stmt *stmt)
{
    const Target *target =
        stmt->accesses.count ? target_in(columns, stmt->accesses.at[0].buffer) : NULL;
    if (target)
        stmt->accesses.at[0] = target->total;
}

/* The loops over the cards of one hand, from a level on, around all of the nest's statements. */
static void append_cards(Columns *c, Copier *copier, const LoopBuilder *b, Stmt **hands, int level)
{
    if (level == c->folded) {
        gpu_copy_nest(copier, b, c->levels);
        block_walk(b->block, combine_into_totals, c);
        return;
    }
    const Loop *old = c->levels.at[level]->loop;
    const Size *hand = hands[level]->loop->counter->size, *step = c->hands[level];
    const Size *left = size_sub(size_positive_part(old->count), hand);
    Stmt *count =
        gpu_quotient(b, loop_index(b, size_add(left, size_offset(step, -1))), loop_index(b, step));
    Stmt *cards = loop_open_for(b, size_const(c->cx, 0), gpu_count(c->cx, count), NULL);
    gpu_inherit_reductions(c->cx, cards, hands[0]);
    FOR_EACH (target, c->targets)
        vec_push(c->cx, &cards->loop->reductions,
                 (Reduction){target.total, target.reduction->combiner, .accurate = true});
    LoopBuilder inside = loop_inside(b, cards, 0);
    const Size *position = size_add(hand, size_mul(cards->loop->counter->size, step));
    copier_bind_counter(copier, &inside, c->levels.at[level], size_add(old->begin, position));
    append_cards(c, copier, &inside, hands, level + 1);
    loop_append(b, cards);
}

static void append_dealing(Columns *c, const LoopBuilder *outer)
{
    Stmt *loops[MOST_LEVELS];
    const Size *number;
    LoopBuilder b = open_levels(c, *outer, 0, loops, &number);
    for (int i = 0; i < c->levels.count; i++)
        FOR_EACH (other, c->others)
            vec_push(c->cx, &loops[i]->loop->reductions, other);
    Copier copier = {.cx = c->cx};
    bind_columns(c, &copier, &b, loops);
    for (int i = 0; i < c->targets.count; i++)
        c->targets.at[i].total = gpu_begin_total(&b, c->targets.at[i].reduction);
    append_cards(c, &copier, &b, loops, 0);
    FOR_EACH (target, c->targets) {
        Access partial = place_at(&target.partials, number);
        loop_store(&b, &partial, loop_load(&b, &target.total));
    }
}

static void append_gathering(Columns *c, const LoopBuilder *outer)
{
    Stmt *loops[MOST_LEVELS];
    const Size *column;
    LoopBuilder b = open_levels(c, *outer, c->folded, loops, &column);
    Copier copier = {.cx = c->cx};
    bind_columns(c, &copier, &b, loops);
    Stmt *hands = loop_open_range(&b, c->all_hands);
    LoopBuilder each = loop_inside(&b, hands, 0);
    const Size *number = size_add(size_mul(hands->loop->counter->size, c->columns), column);
    for (Target *t = c->targets.at; t < c->targets.at + c->targets.count; t++) {
        OpKind combiner = t->reduction->combiner;
        t->total = gpu_begin_total(&b, t->reduction);
        vec_push(c->cx, &hands->loop->reductions,
                 (Reduction){t->total, combiner, .accurate = true});
        Access partial = place_at(&t->partials, number);
        loop_combine(&each, &t->total, combiner, STMTS(loop_load(&each, &partial)));
    }
    loop_append(&b, hands);
    FOR_EACH (target, c->targets) {
        Access element = copied_access(&copier, &target.element);
        gpu_finish_element(&b, target.reduction, &element, loop_load(&b, &target.total));
    }
}

bool gpu_deal_columns(const LoopBuilder *b, Stmt *grid)
{
    Columns c = {.cx = b->cx};
    if (!find_columns(&c, grid))
        return false;
    count_hands(&c, b);
    for (Target *t = c.targets.at; t < c.targets.at + c.targets.count; t++) {
        Shape whole = place_shape(&t->reduction->place);
        if (t->reduction->starts_afresh && shape_elements(b->cx, &whole) != c.columns)
            loop_fill(b, &t->reduction->place,
                      op_identity(t->reduction->combiner, t->element.buffer->dtype));
        t->partials = loop_temporary(b, t->element.buffer->dtype,
                                     &(Shape){1, {size_mul(c.all_hands, c.columns)}});
    }
    append_dealing(&c, b);
    append_gathering(&c, b);
    FOR_EACH (target, c.targets)
        loop_release(b, &target.partials);
    return true;
}
