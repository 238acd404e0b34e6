/* Lowers a kernel of several nests for the GPU, where a tile is one row and a row may be named by
 * several axes: as many of the leading ones as all the tasks share. */
#include "loops/lowering.h"

/* ---- Temporaries ---- */

typedef struct {
    Context *cx;
    const Buffer *buffer;
    VEC(Access *) uses;
    Stmt *allocation;
} Temporary;

static void note_use(void *state, Stmt *stmt)
{
    Temporary *t = state;
    if (!stmt->accesses.count || stmt->accesses.at[0].buffer != t->buffer)
        return;
    if (stmt->kind == STMT_ALLOCATE)
        t->allocation = stmt;
    else if (stmt->kind != STMT_DECLARE)
        vec_push(t->cx, &t->uses, stmt->accesses.at);
}

/* Takes away each axis along which a row uses one element only. */
static void contract(Context *cx, const Block *row, const Buffer *buffer, const Tile *tile)
{
    Temporary t = {cx, .buffer = buffer};
    block_walk(row, note_use, &t);
    if (t.uses.count == 0)
        return;
    const Access *first = t.uses.at[0];
    for (int axis = 0; axis < first->index.rank; axis++) {
        const Atom *position = size_as_atom(first->index.at[axis]);
        bool is_fixed = position && map_get(&tile->fixed, position);
        bool is_alike = true;
        FOR_EACH (use, t.uses) {
            is_alike &= axis < use->index.rank && use->shape.dims[axis] == first->shape.dims[axis];
            is_fixed &= is_alike && use->index.at[axis] == first->index.at[axis];
        }
        if (!is_alike)
            break;
        for (int i = 0; is_fixed && i < t.uses.count; i++) {
            t.uses.at[i]->index.at[axis] = size_const(cx, 0);
            t.uses.at[i]->shape.dims[axis] = size_const(cx, 1);
        }
    }
    t.allocation->accesses.at[0].shape = first->shape;
}

/* ---- Rows ---- */

static void place_row(Lowering *l, const LoopBuilder *b, Storage *storage, const Tile *tile)
{
    if (storage->tile_axis < 0 || storage->place.buffer || storage->elided)
        return;
    Shape shape = storage->value->shape;
    shape.dims[storage->tile_axis] = size_const(b->cx, 1);
    storage->place = loop_declare_heap(b, storage->value->dtype, &shape);
    storage->tile_begin = tile->begin;
    loop_allocate(b, &storage->place);
    note_storage(l, storage, "buffer for one row");
}

static void lower_row(Lowering *l, const LoopBuilder *b, const Kernel *kernel, const Tile *tile)
{
    FOR_EACH (task, kernel->tasks)
        FOR_EACH (touch, task->touches)
            if (touch.writes)
                place_row(l, b, touch.storage, tile);
    FOR_EACH (nest, kernel->nests)
        lower_nest(l, b, nest, tile);
    FOR_EACH (storage, kernel->dying) {
        if (storage->tile_axis >= 0) {
            contract(b->cx, b->block, storage->place.buffer, tile);
            loop_release(b, &storage->place);
        }
    }
}

/* `tile->fixed` also maps each counter's symbol to itself, for `contract`. */
static void lower_axis(Lowering *l, const LoopBuilder *b, const Kernel *kernel, Tile *tile,
                       int axis)
{
    const TaskAxis *shared = &kernel->tasks.at[0]->axes.at[axis];
    Stmt *stmt = loop_open_range(b, shared->extent);
    const Size *position = stmt->loop->counter->size;
    map_put(b->cx, &tile->fixed, size_as_atom(shared->symbol), position);
    map_put(b->cx, &tile->fixed, size_as_atom(position), position);
    tile->begin = axis == 0 ? position : tile->begin;
    FOR_EACH (task, kernel->tasks)
        if (task->axes.at[0].folded)
            vec_push(b->cx, &stmt->loop->reductions,
                     (Reduction){task->target.storage->place, fold_combiner(task->op),
                                 .accurate = true});
    LoopBuilder inside = loop_inside(b, stmt, 0);
    if (kernel_shares_axis(kernel, axis + 1))
        lower_axis(l, &inside, kernel, tile, axis + 1);
    else
        lower_row(l, &inside, kernel, tile);
    loop_append(b, stmt);
}

void lower_rows(Lowering *l, const LoopBuilder *b, const Kernel *kernel)
{
    FOR_EACH (task, kernel->tasks) {
        const Storage *storage = task->target.storage;
        if (task->axes.at[0].folded)
            loop_fill(b, &storage->place,
                      op_identity(fold_combiner(task->op), storage->value->dtype));
    }
    lower_axis(l, b, kernel, &(Tile){.row = kernel->row, .count = size_const(b->cx, 1)}, 0);
}
