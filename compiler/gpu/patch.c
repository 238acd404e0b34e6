/* A nest that transposes has some arrays that run along its innermost loop, and some along an outer
 * one. Its warps then take patches of a few trips of each, and so touch whole sectors of both. */
#include "gpu/gpu.h"

enum { PATCH_SHIFT = 3 };

typedef struct {
    Stmts chain;
    const Stmt *across; /* the outer loop, or NULL */
} Transposition;

static void note_access(void *state, Stmt *stmt)
{
    Transposition *t = state;
    const Stmt *leaf = vec_last(t->chain);
    if (stmt->kind != STMT_LOAD && !gpu_writes_element(stmt))
        return;
    const Size *offset = access_offset(leaf->loop->count->cx, stmt->accesses.at);
    if (!size_uses(offset, size_as_atom(leaf->loop->counter->size)) || gpu_runs_along(offset, leaf))
        return;
    FOR_EACH (loop, t->chain)
        t->across = gpu_is_parallel(loop) && gpu_runs_along(offset, loop) ? loop : t->across;
}

static void append_body(const Transposition *t, Copier *copier, const LoopBuilder *b,
                        const Size *first_across, const Stmt *patches)
{
    const Stmt *leaf = vec_last(t->chain);
    Stmt *number = patches->loop->counter;
    const Size *across = size_add(
        first_across, gpu_count(b->cx, gpu_with_int(b, OP_AND, number, (1 << PATCH_SHIFT) - 1)));
    const Size *along = gpu_count(b->cx, gpu_with_int(b, OP_SHR, number, PATCH_SHIFT));
    Stmt *exists = loop_open_if(b, loop_on_sizes(b, OP_LT, across, t->across->loop->count));
    LoopBuilder then = loop_inside(b, exists, 0);
    copier_bind_counter(copier, &then, t->across, size_add(t->across->loop->begin, across));
    copier_bind_counter(copier, &then, leaf, size_add(leaf->loop->begin, along));
    gpu_copy_nest(copier, &then, t->chain);
    loop_append(b, exists);
}

bool gpu_cut_into_patches(const LoopBuilder *outer, Stmt *grid)
{
    Context *cx = outer->cx;
    Transposition t = {0};
    for (Stmt *loop = grid; loop; loop = gpu_next_in_grid(grid, loop))
        vec_push(cx, &t.chain, loop);
    const Stmt *leaf = vec_last(t.chain);
    if (!gpu_is_parallel(leaf) || gpu_block_contains(leaf->blocks[0], gpu_is_heavy) ||
        gpu_has_large_reduction(grid))
        return false;
    block_walk(leaf->blocks[0], note_access, &t);
    if (!t.across)
        return false;

    LoopBuilder b = *outer;
    Copier copier = {.cx = cx};
    const Size *side = size_const(cx, 1 << PATCH_SHIFT), *first_across = NULL;
    Stmt *copy = NULL;
    FOR_EACH (loop, t.chain) {
        const Size *count = loop->loop->count;
        copy = loop_open_range(&b, loop == leaf       ? size_mul(count, side)
                                   : loop == t.across ? size_ceildiv(count, side)
                                                      : count);
        gpu_inherit_reductions(cx, copy, loop);
        b = loop_inside(&b, loop_append(&b, copy), 0);
        const Size *counter = copy->loop->counter->size;
        if (loop == t.across)
            first_across = size_mul(counter, side);
        else if (loop != leaf)
            copier_bind_counter(&copier, &b, loop, size_add(loop->loop->begin, counter));
    }
    append_body(&t, &copier, &b, first_across, copy);
    return true;
}
