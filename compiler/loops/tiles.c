/* Lowers a kernel of several nests for processors: a loop over tiles of rows, in which each nest
 * takes its turn while the tile is in the cache. The number of rows is chosen at run time, from
 * sizes alone. */
#include "loops/lowering.h"

static bool is_indexed_by(const Touch *touch, const Size *row, int *axis)
{
    for (*axis = 0; *axis < touch->index.rank; ++*axis)
        if (touch->index.at[*axis] && size_uses(touch->index.at[*axis], size_as_atom(row)))
            return true;
    return false;
}

/* The elements of an array that go with one row, or with all rows if it has none. */
static const Size *elements_per_row(Context *cx, const Kernel *kernel, const Touch *touch)
{
    Shape shape = touch->storage->value->shape;
    for (int i = 0, axis; i <= kernel->depth; i++)
        if (is_indexed_by(touch, kernel->tasks.at[0]->axes.at[i].symbol, &axis))
            shape.dims[axis] = size_const(cx, 1);
    return shape_elements(cx, &shape);
}

static const Size *row_count(const Kernel *kernel)
{
    return kernel->tasks.at[0]->axes.at[kernel->depth].extent;
}

/* How many matrices of rows there are. */
static const Size *batch_count(Context *cx, const Kernel *kernel)
{
    const Size *count = size_const(cx, 1);
    for (int i = 0; i < kernel->depth; i++)
        count = size_mul(count, kernel->tasks.at[0]->axes.at[i].extent);
    return count;
}

/* The bytes that a kernel touches for each row. */
static const Size *bytes_per_row(Context *cx, const Kernel *kernel)
{
    const Size *bytes = size_const(cx, 1);
    Map counted = {0};
    FOR_EACH (task, kernel->tasks) {
        for (int i = 0, axis; i < task->touches.count; i++) {
            const Touch *touch = &task->touches.at[i];
            if (!is_indexed_by(touch, kernel->row, &axis) || touch->storage->elided ||
                map_get(&counted, touch->storage))
                continue;
            map_put(cx, &counted, touch->storage, touch);
            bytes = size_add(bytes, size_scale(elements_per_row(cx, kernel, touch),
                                               dtype_bytes(touch->storage->value->dtype)));
        }
    }
    return bytes;
}

/* A tile should fit the first-level cache. Failing that it takes a vector's worth of rows, for the
 * work that is done once per row, as long as those fit the second level. */
static const Size *rows_per_tile(const LoopBuilder *b, const Kernel *kernel, int most)
{
    enum {
        FIRST_LEVEL = 24 << 10,
        SECOND_LEVEL = 256 << 10,
        FEW = 8,
        MANY = 32,
        FEWEST_TILES = 16
    };
    Context *cx = b->cx;
    Stmt *one = loop_index(b, size_const(cx, 1)), *few = loop_index(b, size_const(cx, FEW));
    Stmt *bytes = loop_binary(b, OP_MAX, loop_index(b, bytes_per_row(cx, kernel)), one);
    Stmt *far = loop_binary(b, OP_FLOORDIV, loop_index(b, size_const(cx, SECOND_LEVEL)), bytes);
    Stmt *near =
        loop_binary(b, OP_FLOORDIV, far, loop_index(b, size_const(cx, SECOND_LEVEL / FIRST_LEVEL)));
    const Size *extent = size_mul(row_count(kernel), batch_count(cx, kernel));
    near = loop_binary(b, OP_MIN, near,
                       loop_index(b, size_floordiv(extent, size_const(cx, FEWEST_TILES))));
    /* One nest reuses nothing, and is in tiles only to add to its totals less often. */
    Stmt *rows = kernel->nests.count == 1
                     ? few
                     : loop_binary(b, OP_MAX, loop_binary(b, OP_MIN, far, few), one);
    const int multiples[] = {FEW, MANY};
    for (int i = 0; i < COUNT_OF(multiples); i++) {
        Stmt *rounded = loop_binary(b, OP_AND, near, loop_index(b, size_const(cx, -multiples[i])));
        rows = loop_select(b, loop_binary(b, OP_LT, rounded, one), rows, rounded);
    }
    rows = loop_binary(b, OP_MIN, rows, loop_index(b, size_const(cx, most)));
    return loop_bounded_size(cx, rows, size_const(cx, 1), size_const(cx, most));
}

/* The operand of a product that has the kernel's rows, if the other is the same for all of them. */
static const Touch *tiled_operand(const Task *task, const Size **shared)
{
    const Touch *tiled = NULL, *whole = NULL;
    for (int i = 0, axis; task->kind == TASK_PRODUCT && i < task->touches.count; i++) {
        const Touch *touch = &task->touches.at[i];
        if (!touch->writes && touch->index.rank)
            *(is_indexed_by(touch, task->kernel->row, &axis) ? &tiled : &whole) = touch;
    }
    if (!whole || !tiled)
        return NULL;
    *shared = size_add(*shared, elements_per_row((*shared)->cx, task->kernel, whole));
    return tiled;
}

/* Each tile packs the shared matrices again, so the larger they are the more rows it takes. The
 * tiles are few, so their number is made even. NULL if the kernel shares no matrix. */
static const Size *rows_for_products(const LoopBuilder *b, const Kernel *kernel)
{
    enum { FEWEST = 48, MOST = 256, FEWEST_TILES = 4, ELEMENTS_PER_ROW = 2048 };
    Context *cx = b->cx;
    const Size *zero = size_const(cx, 0), *one = size_const(cx, 1), *shared = zero;
    const Size *extent = row_count(kernel), *matrix_rows = NULL;
    FOR_EACH (task, kernel->tasks) {
        const Touch *tiled = tiled_operand(task, &shared);
        matrix_rows = tiled ? one : matrix_rows;
        for (int i = kernel->depth, axis; tiled && i < task->axes.count; i++)
            if (!task->axes.at[i].folded && is_indexed_by(tiled, task->axes.at[i].symbol, &axis))
                matrix_rows = size_mul(matrix_rows, task->axes.at[i].extent);
    }
    if (!matrix_rows)
        return NULL;
    Stmt *wanted =
        loop_on_sizes(b, OP_MIN, size_floordiv(matrix_rows, size_const(cx, FEWEST_TILES)),
                      size_floordiv(shared, size_const(cx, ELEMENTS_PER_ROW)));
    wanted = loop_binary(b, OP_MAX, wanted, loop_index(b, size_const(cx, FEWEST)));
    wanted = loop_binary(b, OP_MIN, wanted, loop_index(b, size_const(cx, MOST)));
    Stmt *tiles = loop_binary(b, OP_FLOORDIV, loop_index(b, matrix_rows), wanted);
    tiles = loop_binary(b, OP_MAX, loop_binary(b, OP_AND, tiles, loop_index(b, size_const(cx, -2))),
                        loop_index(b, one));
    Stmt *rows = loop_on_sizes(b, OP_MAX, size_ceildiv(extent, loop_size_of(cx, tiles)), one);
    return loop_bounded_size(cx, rows, one, size_const(cx, 3 * MOST));
}

static bool has_recurrence(const Region *region)
{
    FOR_EACH (op, region->ops) {
        if (op->kind == OP_FOR || op->kind == OP_WHILE)
            return true;
        for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++)
            if (has_recurrence(op->regions[r]))
                return true;
    }
    return false;
}

/* Where a row has a recurrence, each lane should take a row through the whole kernel, with the
 * temporaries of the lanes interleaved. Tiles of one row let the schedule do that. */
static bool wants_lanes_across_rows(const Kernel *kernel)
{
    bool wants = false;
    FOR_EACH (task, kernel->tasks) {
        FOR_EACH (touch, task->touches)
            if (touch_is_total(task, &touch) && touch.index.rank)
                return false;
        wants |= task->kind == TASK_MAP && has_recurrence(task->op->regions[0]);
    }
    return wants;
}

void begin_total(const LoopBuilder *b, const Stmt *loop, const Access *place, OpKind combiner)
{
    loop_fill(b, place, op_identity(combiner, place->buffer->dtype));
    vec_push(b->cx, &loop->loop->reductions, (Reduction){*place, combiner, .accurate = true});
}

/* Splits a number that counts through several axes into its last digit and the rest. */
static const Size *next_digit(const LoopBuilder *b, const Size **number, const Size *base)
{
    const Size *zero = size_const(b->cx, 0), *whole = *number;
    *number = loop_bounded_size(b->cx, loop_on_sizes(b, OP_FLOORDIV, whole, base), zero, NULL);
    Stmt *digit = loop_index(b, size_sub(whole, size_mul(*number, base)));
    return loop_bounded_size(b->cx, digit, zero, size_offset(size_if_positive(base), -1));
}

void lower_tiles(Lowering *l, const LoopBuilder *b, const Kernel *kernel)
{
    enum { MOST_ROWS = 128 }; /* also the longest run that a column sum adds in order */
    Context *cx = b->cx;
    const Size *extent = row_count(kernel), *zero = size_const(cx, 0);
    const Size *rows = rows_for_products(b, kernel);
    if (!rows)
        rows = wants_lanes_across_rows(kernel) ? size_const(cx, 1)
                                               : rows_per_tile(b, kernel, MOST_ROWS);
    const Size *tiles =
        loop_bounded_size(cx, loop_index(b, size_ceildiv(extent, rows)), zero, NULL);
    Stmt *stmt = loop_open_range(b, size_mul(tiles, batch_count(cx, kernel)));
    LoopBuilder inside = loop_inside(b, stmt, 0);
    Tile tile = {.row = kernel->row};
    const Size *number = stmt->loop->counter->size;
    tile.begin = size_mul(kernel->depth ? next_digit(&inside, &number, tiles) : number, rows);
    for (int i = kernel->depth - 1; i >= 0; i--) {
        const TaskAxis *axis = &kernel->tasks.at[0]->axes.at[i];
        map_put(cx, &tile.fixed, size_as_atom(axis->symbol),
                next_digit(&inside, &number, axis->extent));
    }
    Stmt *count = loop_on_sizes(&inside, OP_MIN, rows, size_sub(extent, tile.begin));
    tile.count = size_is(rows, 1) ? rows : loop_bounded_size(cx, count, zero, rows);

    FOR_EACH (task, kernel->tasks) {
        FOR_EACH (touch, task->touches) {
            Storage *storage = touch.storage;
            if (touch_is_total(task, &touch)) {
                begin_total(b, stmt, &storage->place, fold_combiner(task->op));
            } else if (touch.writes && !storage->place.buffer && storage->tile_axis >= 0) {
                Shape shape = storage->value->shape;
                shape.dims[storage->tile_axis] = rows;
                for (int i = 0; i < storage->fixed.count; i++)
                    shape.dims[storage->fixed.at[i]] = size_const(cx, 1);
                storage->place = loop_declare_heap(&inside, storage->value->dtype, &shape);
                storage->tile_begin = tile.begin;
                loop_allocate(&inside, &storage->place);
                note_storage(l, storage, "buffer for one tile of rows");
            }
        }
    }
    FOR_EACH (nest, kernel->nests)
        lower_nest(l, &inside, nest, &tile);
    FOR_EACH (storage, kernel->dying)
        if (storage->tile_axis >= 0)
            loop_release(&inside, &storage->place);
    loop_append(b, stmt);
}
