/* One tile of a matrix product, by a whole block. The block copies a shallow panel of each operand
 * to shared memory, and each thread adds that much depth to a square of the tile in its registers.
 *
 * A square's rows are a quarter of the tile apart, as are its columns, so that adjacent threads
 * store adjacent elements. The panels are in an order that makes each side of a square one load. */
#include "schedule/gpu.h"

enum {
    SIDE = 4,
    ACROSS = GPU_TILE / SIDE, /* threads along each axis of the tile */
    THREADS = ACROSS * ACROSS,
    DEPTH = 16,
    PITCH = GPU_TILE + SIDE, /* between a panel's lines, so that they start in different banks */
    PANEL = DEPTH * PITCH,
};

_Static_assert(THREADS == 1 << GPU_BLOCK_SHIFT, "a tile is a block's work");

typedef struct {
    const GpuKernel *kernel;
    const Stmt *product;
    const Size *positions[2]; /* of the thread's first row, and its first column */
    Access totals, fetched; /* the next panels are on their way while these are multiplied */
} Tile;

static const Size *number(const LoopBuilder *b, Stmt *x, OpKind op, int64_t y)
{
    return gpu_count(b->cx, gpu_with_int(b, op, x, y));
}

static Stmt *load_at(const LoopBuilder *b, const Access *values, int index)
{
    Access element = place_at(values, size_const(b->cx, index));
    return loop_load(b, &element);
}

static Access panel_element(const Tile *t, int side, const Size *line, const Size *position)
{
    return gpu_element(t->kernel->panels,
                       size_offset(size_add(size_scale(line, PITCH), position), side * PANEL));
}

/* Where in a panel one of this thread's elements lies. Adjacent threads follow the operand's memory. */
typedef struct {
    const Size *line, *position;
} Spot;

static Spot spot_of(const Tile *t, const LoopBuilder *b, int side, int i)
{
    bool runs_deep = size_is(t->product->product->strides[side][side ? 1 : 2], 1);
    int run = runs_deep ? DEPTH : GPU_TILE;
    const Size *fast = number(b, t->kernel->member, OP_AND, run - 1);
    const Size *slow = number(b, t->kernel->member, OP_SHR, __builtin_ctz((unsigned)run));
    slow = size_offset(slow, i * THREADS / run);
    return runs_deep ? (Spot){fast, slow} : (Spot){slow, fast};
}

/* Loads the panels that begin at a depth. What lies beyond an operand's edges is zero. */
static void fetch_panels(const Tile *t, const LoopBuilder *b, const Size *depth)
{
    const Size *const *extents = t->product->product->extents, *zero = size_const(b->cx, 0);
    loop_fill(b, &t->fetched, (Scalar){0});
    for (int i = 0; i < 2 * SIDE; i++) {
        int side = i / SIDE;
        Spot spot = spot_of(t, b, side, i % SIDE);
        const Size *at = spot.position, *k = size_add(depth, spot.line);
        Stmt *exists =
            loop_open_if(b, loop_binary(b, OP_AND, loop_on_sizes(b, OP_LT, at, extents[1 + side]),
                                        loop_on_sizes(b, OP_LT, k, extents[3])));
        LoopBuilder then = loop_inside(b, exists, 0);
        Access element = gpu_matrix_element(t->product, side, zero, side ? k : at, side ? at : k);
        Access value = place_at(&t->fetched, size_const(b->cx, i));
        loop_store(&then, &value, loop_load(&then, &element));
        loop_append(b, exists);
    }
}

static void share_panels(const Tile *t, const LoopBuilder *b)
{
    for (int i = 0; i < 2 * SIDE; i++) {
        Spot spot = spot_of(t, b, i / SIDE, i % SIDE);
        Stmt *at = loop_index(b, spot.position);
        const Size *place = size_add(size_scale(number(b, at, OP_AND, ACROSS - 1), SIDE),
                                     number(b, at, OP_SHR, __builtin_ctz(ACROSS)));
        Access element = panel_element(t, i / SIDE, spot.line, place);
        loop_store(b, &element, load_at(b, &t->fetched, i));
    }
}

static Access load_side(const Tile *t, const LoopBuilder *b, int side, int line)
{
    Access values = loop_temporary(b, t->product->dtype, &(Shape){1, {size_const(b->cx, SIDE)}});
    int lanes = gpu_lanes_for(t->product->dtype);
    for (int done = 0; done < SIDE; done += lanes) {
        Stmt *vector = gpu_open_vector(b, lanes);
        LoopBuilder inside = loop_inside(b, vector, 0);
        const Size *at = size_offset(vector->loop->counter->size, done);
        Access value = place_at(&values, at);
        Access element = panel_element(t, side, size_const(b->cx, line),
                                       size_add(size_scale(t->positions[side], SIDE), at));
        loop_store(&inside, &value, loop_load(&inside, &element));
        loop_append(b, vector);
    }
    return values;
}

static void add_line(const Tile *t, const LoopBuilder *b, int line)
{
    Access left = load_side(t, b, 0, line), right = load_side(t, b, 1, line);
    for (int i = 0; i < SIDE * SIDE; i++) {
        Access total = place_at(&t->totals, size_const(b->cx, i));
        Stmt *factor = load_at(b, &left, i / SIDE);
        loop_combine(b, &total, OP_FMA, STMTS(factor, load_at(b, &right, i % SIDE)));
    }
}

static void write_square(const Tile *t, const LoopBuilder *b)
{
    const Size *const *extents = t->product->product->extents;
    for (int i = 0; i < SIDE * SIDE; i++) {
        const Size *row = size_offset(t->positions[0], i / SIDE * ACROSS);
        const Size *column = size_offset(t->positions[1], i % SIDE * ACROSS);
        Stmt *exists =
            loop_open_if(b, loop_binary(b, OP_AND, loop_on_sizes(b, OP_LT, row, extents[1]),
                                        loop_on_sizes(b, OP_LT, column, extents[2])));
        LoopBuilder then = loop_inside(b, exists, 0);
        gpu_write_product(&then, t->product, size_const(b->cx, 0), row, column,
                          load_at(&then, &t->totals, i));
        loop_append(b, exists);
    }
}

void gpu_make_room_for_tile(GpuKernel *k, const Stmt *product)
{
    k->panels = loop_buffer(k->cx, (Buffer){.dtype = product->dtype});
    gpu_add_slot(k, k->panels, size_const(k->cx, 2 * PANEL));
}

void gpu_multiply_tile(const GpuKernel *k, const LoopBuilder *b, const Stmt *product)
{
    Context *cx = b->cx;
    Tile t = {k,
              product,
              {number(b, k->member, OP_SHR, __builtin_ctz(ACROSS)),
               number(b, k->member, OP_AND, ACROSS - 1)},
              loop_temporary(b, product->dtype, &(Shape){1, {size_const(cx, SIDE * SIDE)}}),
 loop_temporary(b, product->dtype, &(Shape){1, {size_const(cx, 2 * SIDE)}})};
    loop_fill(b, &t.totals, (Scalar){0});
    const Size *count = size_ceildiv(product->product->extents[3], size_const(cx, DEPTH));
    fetch_panels(&t, b, size_const(cx, 0));
    Stmt *panels = loop_open_for(b, size_const(cx, 0), count, NULL);
    panels->loop->stays_rolled = true;
    LoopBuilder inside = loop_inside(b, panels, 0);
    share_panels(&t, &inside);
    gpu_effect(&inside, GPU_BARRIER, STMTS(gpu_int(b, THREADS)));
    fetch_panels(&t, &inside, size_scale(size_offset(panels->loop->counter->size, 1), DEPTH));
    for (int line = 0; line < DEPTH; line++)
        add_line(&t, &inside, line);
    gpu_effect(&inside, GPU_BARRIER, STMTS(gpu_int(b, THREADS)));
    loop_append(b, panels);
    write_square(&t, b);
}
