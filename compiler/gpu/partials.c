/* The reductions of a grid. Each block leaves one partial result for each, and a later kernel
 * combines those. */
#include "gpu/grid.h"

static const Size *elements_of(Context *cx, const Access *place)
{
    Shape shape = place_shape(place);
    return shape_elements(cx, &shape);
}

void grid_privatize_reductions(Grid *g, const LoopBuilder *b, Stmt *loop)
{
    GpuKernel *k = &g->kernel;
    for (int i = 0; i < loop->loop->reductions.count; i++) {
        LoopBuilder discarded = gpu_aside(b);
        bool is_small = gpu_is_small(&loop->loop->reductions.at[i].place);
        vec_push(k->cx, &g->targets, privatize_reduction(is_small ? b : &discarded, loop, i));
        Reduction own = loop->loop->reductions.at[i];
        vec_push(k->cx, &g->own, own);
        if (is_small) {
            loop_fill(b, &own.place, op_identity(own.combiner, own.place.buffer->dtype));
            map_put(k->cx, &k->partials, own.place.buffer, own.place.buffer);
        } else {
            gpu_add_slot(k, own.place.buffer, elements_of(k->cx, &own.place));
            g->has_partial_arrays = true;
        }
    }
}

void grid_wait(const Grid *g, const LoopBuilder *b)
{
    gpu_effect(b, GPU_BARRIER, STMTS(loop_binary(b, OP_SHL, gpu_int(b, 1), g->block_shift)));
}

bool grid_clear_partial_arrays(const Grid *g, const LoopBuilder *b)
{
    bool cleared = false;
    const GpuKernel *k = &g->kernel;
    FOR_EACH (own, g->own) {
        const Slot *slot = gpu_slot_of(k, own.place.buffer);
        if (!slot || slot->is_held)
            continue;
        Stmt *at,
            *share = gpu_open_share(b, loop_index(b, slot->elements), k->member, k->shift, &at);
        LoopBuilder inside = loop_inside(b, share, 0);
        Access element =
            gpu_slot_element(k, slot, gpu_count(k->cx, at), size_const(k->cx, 0), g->groups);
        DType dtype = slot->buffer->dtype;
        loop_store(&inside, &element, loop_constant(b, dtype, op_identity(own.combiner, dtype)));
        loop_append(b, share);
        cleared = true;
    }
    return cleared;
}

/* The block's threads share out the elements, and each combines those of all the groups. */
static void leave_partial_array(const Grid *g, const LoopBuilder *b, const Reduction *own,
                                const Access *partial, const Size *group)
{
    const GpuKernel *k = &g->kernel;
    Stmt *count = loop_index(b, elements_of(k->cx, &own->place));
    Stmt *at, *share = gpu_open_share(b, count, k->thread, g->block_shift, &at);
    LoopBuilder inside = loop_inside(b, share, 0);
    Access total = gpu_begin_total(&inside, own);
    Stmt *groups = loop_open_for(&inside, size_const(k->cx, 0), g->groups, NULL);
    LoopBuilder each = loop_inside(&inside, groups, 0);
    Access element = gpu_slot_element(k, gpu_slot_of(k, own->place.buffer), gpu_count(k->cx, at),
                                      size_sub(groups->loop->counter->size, group), g->groups);
    loop_combine(&each, &total, own->combiner, STMTS(loop_load(&each, &element)));
    loop_append(&inside, groups);
    Access result = place_at(partial, gpu_count(k->cx, at));
    loop_store(&inside, &result, loop_load(&inside, &total));
    loop_append(b, share);
}

void grid_leave_partials(const Grid *g, const LoopBuilder *b, const Access *partials,
                         const Size *block, const Size *group)
{
    const GpuKernel *k = &g->kernel;
    VEC(Reduction) small = {0};
    Stmt *is_first = loop_open_if(b, gpu_with_int(b, OP_EQ, k->thread, 0));
    LoopBuilder first = loop_inside(b, is_first, 0);
    if (g->has_partial_arrays)
        grid_wait(g, b);
    for (int i = 0; i < g->own.count; i++) {
        Access partial = place_at(&partials[i], block);
        if (gpu_slot_of(k, g->own.at[i].place.buffer)) {
            leave_partial_array(g, b, &g->own.at[i], &partial, group);
        } else {
            Access flat = place_flat(k->cx, &g->own.at[i].place);
            vec_push(k->cx, &small, g->own.at[i]);
            loop_copy(&first, &partial, &flat);
        }
    }
    gpu_reduce_across(k, b, small.at, small.count, g->block_shift);
    if (small.count)
        loop_append(b, is_first);
}

/* A loop over the target's elements, for a later kernel. Reductions of one size share it. */
static void combine_partials(const Grid *g, Finish *finish, int index, const Access *partials)
{
    Context *cx = g->kernel.cx;
    const Reduction *target = &g->targets.at[index];
    LoopBuilder b = gpu_aside(g->host);
    Stmt *elements = NULL;
    FOR_EACH (loop, finish->loops)
        elements = loop->loop->count == partials->shape.dims[1] ? loop : elements;
    if (!elements) {
        elements = loop_open_range(&b, partials->shape.dims[1]);
        vec_push(cx, &finish->loops, elements);
    }
    LoopBuilder inside = loop_inside(&b, elements, 0);
    Access total = gpu_begin_total(&inside, target);
    Stmt *blocks = loop_open_range(&inside, partials->shape.dims[0]);
    vec_push(cx, &blocks->loop->reductions, (Reduction){total, target->combiner, .accurate = true});
    LoopBuilder each = loop_inside(&inside, blocks, 0);
    Access row = place_at(partials, blocks->loop->counter->size);
    Access partial = place_at(&row, elements->loop->counter->size);
    loop_combine(&each, &total, target->combiner, STMTS(loop_load(&each, &partial)));
    loop_append(&inside, blocks);
    Access flat = place_flat(cx, &target->place);
    Access element = place_at(&flat, elements->loop->counter->size);
    gpu_finish_element(&inside, target, &element, loop_load(&inside, &total));
    loop_release(&b, partials);
    vec_push(cx, &finish->releases, vec_last(b.block->stmts));
}

Access grid_finish_reduction(const Grid *g, Finish *finish, int index, Stmt *blocks)
{
    Context *cx = g->kernel.cx;
    const Access *place = &g->targets.at[index].place;
    Shape shape = {2, {gpu_count(cx, blocks), elements_of(cx, place)}};
    Access partials = loop_declare_heap(g->host, place->buffer->dtype, &shape);
    partials.buffer->on_device = true;
    loop_allocate(g->host, &partials);
    combine_partials(g, finish, index, &partials);
    return partials;
}
