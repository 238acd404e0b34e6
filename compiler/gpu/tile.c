/* One tile of a matrix product, by a whole block. The block copies a shallow panel of each operand
 * to shared memory, and each thread adds that much depth to a square of the tile in its registers.
 *
 * A square's rows are a quarter of the tile apart, as are its columns, so that adjacent threads
 * store adjacent elements. The panels are in an order that makes each side of a square one load. */
#include "gpu/gpu.h"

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
    Access totals, fetched;   /* the next panels are on their way while these are multiplied */
} Tile;

static const Size *number(const LoopBuilder *b, Stmt *x, OpKind op, int64_t y)
{
    return gpu_count(b->cx, gpu_with_int(b, op, x, y));
}

/* As a symbol, so that it is computed here, and not again under each of the conditions that use it.
 */
static const Size *pinned(const LoopBuilder *b, const Size *size)
{
    return loop_bounded_size(b->cx, loop_index(b, size), NULL, NULL);
}

/* A thread's first element of a matrix, and how many rows and columns there are from it on. */
typedef struct {
    Buffer *buffer;
    const Size *offset, *const *strides, *rows, *columns;
} Corner;

static Corner corner_of(const Tile *t, const LoopBuilder *b, int matrix, const Size *row,
                        const Size *column)
{
    const Product *p = t->product->product;
    Access first = gpu_matrix_element(t->product, matrix, size_const(b->cx, 0), row, column);
    return (Corner){
        first.buffer, pinned(b, first.index.at[0]), p->strides[matrix],
        pinned(b, size_sub(p->extents[matrix == MATRIX_B ? PRODUCT_DEPTH : PRODUCT_ROWS], row)),
        pinned(b,
               size_sub(p->extents[matrix == MATRIX_A ? PRODUCT_DEPTH : PRODUCT_COLUMNS], column))};
}

/* Appends a test that an element beyond the corner exists, and returns a builder for when it does.
 */
static LoopBuilder if_inside(const LoopBuilder *b, const Corner *c, int down, int across,
                             Access *element)
{
    *element =
        gpu_element(c->buffer, size_add(c->offset, size_add(size_scale(c->strides[1], down),
                                                            size_scale(c->strides[2], across))));
    Stmt *exists = loop_binary(b, OP_AND, loop_on_sizes(b, OP_LT, size_const(b->cx, down), c->rows),
                               loop_on_sizes(b, OP_LT, size_const(b->cx, across), c->columns));
    return loop_inside(b, loop_append(b, loop_open_if(b, exists)), 0);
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

/* Where in a panel one of this thread's elements lies. Adjacent threads follow the operand's
 * memory. */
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
    loop_fill(b, &t->fetched, (Scalar){0});
    for (int side = 0; side < 2; side++) {
        Spot first = spot_of(t, b, side, 0);
        const Size *k = size_add(depth, first.line);
        Corner corner = corner_of(t, b, side, side ? k : first.position, side ? first.position : k);
        for (int i = 0; i < SIDE; i++) {
            Spot spot = spot_of(t, b, side, i);
            int deeper = (int)spot.line->constant, further = (int)spot.position->constant;
            Access element, value = place_at(&t->fetched, size_const(b->cx, side * SIDE + i));
            LoopBuilder then =
                if_inside(b, &corner, side ? deeper : further, side ? further : deeper, &element);
            loop_store(&then, &value, loop_load(&then, &element));
        }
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
    Corner corner = corner_of(t, b, MATRIX_C, t->positions[0], t->positions[1]);
    for (int i = 0; i < SIDE * SIDE; i++) {
        Access element;
        LoopBuilder then = if_inside(b, &corner, i / SIDE * ACROSS, i % SIDE * ACROSS, &element);
        gpu_write_product(&then, t->product, &element, load_at(&then, &t->totals, i));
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
    const Size *count =
        size_ceildiv(product->product->extents[PRODUCT_DEPTH], size_const(cx, DEPTH));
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
