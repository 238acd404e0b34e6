/* Cuts a loop into chunks for the threads, as many as its work calls for. Each chunk has partial
 * results of its own, which are combined in a fixed order, so nothing depends on how many threads
 * there are. */
#include "loops/copy.h"
#include "schedule/cpu.h"

enum {
    MOST_CHUNKS = MOST_LOCAL_ELEMENTS,
    WORK_PER_CHUNK = 16 * 6000, /* several times what it takes to wake a thread */
    /* For each element of a partial result. The first few chunks are worth more than the rest. */
    FEW_CHUNKS = 4,
    WORK_PER_FIRST_PARTIALS = 16 * 4,
    WORK_PER_LATER_PARTIALS = 16 * 128,
};

static const Size *partial_elements(Context *cx, const Loop *loop)
{
    const Size *elements = size_const(cx, 0);
    FOR_EACH (reduction, loop->reductions) {
        Shape shape = place_shape(&reduction.place);
        if (!reduction_fits_registers(&reduction))
            elements = size_add(elements, shape_elements(cx, &shape));
    }
    return elements;
}

/* halvings(units, work, partial_elements) says how often the trips can be halved, so that each
 * chunk still has a unit of them and enough work. */
static LoopFunction *define_halvings(Context *cx, const Origin *origin)
{
    enum { UNITS, WORK, PARTIAL_ELEMENTS, PARAMS };
    LoopFunction *f =
        MAKE(cx, LoopFunction, .name = "halvings", .origin = origin, .body = NEW(cx, Block));
    LoopBuilder b = {cx, f->body, origin, 0};
    const Size *params[PARAMS];
    for (int i = 0; i < PARAMS; i++) {
        Stmt *param = loop_new(&b, (Stmt){.kind = STMT_PARAMETER, .dtype = DT_I64});
        vec_push(cx, &f->params, (LoopParam){.scalar = param});
        params[i] = loop_size_of(cx, param);
    }
    Access halvings = loop_declare(&b, DT_I64, &SCALAR_SHAPE);
    Stmt *stmt = loop_open_while(&b, loop_constant(&b, DT_BOOL, (Scalar){.i = 1}));
    LoopBuilder inside = loop_inside(&b, stmt, 0);
    loop_store(&inside, &halvings, stmt->loop->counter);
    Stmt *next = loop_on_sizes(&inside, OP_SHL, size_const(cx, 2), stmt->loop->counter->size);
    const Size *chunks = loop_size_of(cx, next);
    Stmt *per_element =
        loop_select(&inside, loop_on_sizes(&inside, OP_LE, chunks, size_const(cx, FEW_CHUNKS)),
                    loop_index(&inside, size_const(cx, WORK_PER_FIRST_PARTIALS)),
                    loop_index(&inside, size_const(cx, WORK_PER_LATER_PARTIALS)));
    const Size *least = size_offset(
        size_mul(params[PARTIAL_ELEMENTS], loop_size_of(cx, per_element)), WORK_PER_CHUNK);
    Stmt *most = loop_on_sizes(&inside, OP_MIN, params[UNITS], size_const(cx, MOST_CHUNKS));
    stmt->loop->again =
        loop_binary(&inside, OP_AND, loop_binary(&inside, OP_LE, next, most),
                    loop_on_sizes(&inside, OP_LE, size_mul(chunks, least), params[WORK]));
    loop_append(&b, stmt);
    f->result = loop_load(&b, &halvings);
    return f;
}

/* Whether several chunks can each run the statement, in any order. */
static bool can_repeat(const Stmt *top, const Stmt *stmt)
{
    return stmt->kind == STMT_LOAD ? !block_writes(top->blocks[0], stmt->accesses.at[0].buffer)
                                   : stmt_has_value(stmt);
}

/* The loop that is all of another's work, if its trips can be cut along with those of `top`. */
static Stmt *inner_level(const Stmt *top, const Stmt *outer)
{
    Stmt *inner = NULL;
    FOR_EACH (stmt, outer->blocks[0]->stmts) {
        if (can_repeat(top, stmt))
            continue;
        if (inner || !stmt->loop || !stmt->loop->independent)
            return NULL;
        inner = stmt;
    }
    if (!inner || outer->loop->lanes ||
        (inner->loop->lanes && size_is_const(inner->loop->count, NULL)) ||
        block_defines_size(top->blocks[0], inner->loop->count) ||
        block_defines_size(top->blocks[0], inner->loop->begin))
        return NULL;
    FOR_EACH (reduction, inner->loop->reductions)
        if (!loop_reduces(top->loop, reduction.place.buffer))
            return NULL;
    return inner;
}

/* How one loop of a nest is cut. Its part of a chunk is a field of bits in the chunk's number. */
typedef struct {
    Loop *loop;
    Stmt *halvings;
    const Size *trips; /* the most in one chunk */
} Cut;
typedef VEC(Cut) Cuts;

static const Size *power_of_two(const LoopBuilder *b, Stmt *halvings)
{
    const Size *one = size_const(b->cx, 1);
    return loop_bounded_size(b->cx, loop_binary(b, OP_SHL, loop_index(b, one), halvings), one,
                             size_const(b->cx, MOST_CHUNKS));
}

/* Cuts a loop, and the loops inside it if that gave few chunks. Returns the number of chunks. */
static const Size *plan_cuts(Scheduler *s, const LoopBuilder *b, const Stmt *top, const Size *work,
                             Cuts *cuts)
{
    enum { ENOUGH_CHUNKS = 32 };
    Context *cx = b->cx;
    if (!s->halvings)
        s->halvings = define_halvings(cx, b->origin);
    Stmt *done = loop_index(b, size_const(cx, 0));
    for (const Stmt *stmt = top; stmt; stmt = inner_level(top, stmt)) {
        Loop *loop = stmt->loop;
        const Size *unit = size_const(cx, loop->lanes ? loop->lanes * loop->unroll : 1);
        const Size *units = size_ceildiv(loop->count, unit);
        Stmt *most = stmt == top ? loop_index(b, units)
                                 : loop_on_sizes(b, OP_MIN, size_mul(units, power_of_two(b, done)),
                                                 size_const(cx, ENOUGH_CHUNKS));
        Stmt *total = loop_index(b, work);
        Stmt *all = loop_apply(b, s->halvings,
                               STMTS(most, total, loop_index(b, partial_elements(cx, top->loop))));
        all = stmt == top ? all : loop_binary(b, OP_MAX, all, done);
        Stmt *own = stmt == top ? all : loop_binary(b, OP_SUB, all, done);
        Stmt *share = loop_binary(
            b, OP_SHR, loop_index(b, size_offset(size_add(units, power_of_two(b, own)), -1)), own);
        vec_push(cx, cuts,
                 (Cut){loop, own,
                       size_mul(loop_bounded_size(cx, share, size_const(cx, 0), NULL), unit)});
        done = all;
        if (size_proves_le(size_const(cx, ENOUGH_CHUNKS), units))
            break;
    }
    return power_of_two(b, done);
}

/* Leaves each loop with its trips in one chunk. */
static void apply_cuts(const LoopBuilder *b, Cuts cuts, Stmt *chunk)
{
    const Size *zero = size_const(b->cx, 0);
    FOR_EACH_REVERSED (cut, cuts) {
        const Size *part = loop_size_of(b->cx, chunk);
        if (cut.loop != cuts.at[0].loop) {
            part =
                loop_size_of(b->cx, loop_on_sizes(b, OP_AND, part,
                                                  size_offset(power_of_two(b, cut.halvings), -1)));
            chunk = loop_binary(b, OP_SHR, chunk, cut.halvings);
        }
        const Size *done = size_mul(part, cut.trips);
        Stmt *count = loop_on_sizes(b, OP_MIN, size_positive_part(size_sub(cut.loop->count, done)),
                                    cut.trips);
        cut.loop->begin = size_add(cut.loop->begin, done);
        cut.loop->count = loop_bounded_size(b->cx, count, zero, cut.loop->count);
    }
}

/* The partial results of one reduction. A small one is kept in registers, and each chunk copies it
 * to a row. In a large one the first chunk works on the final place, and each other on a row. */
typedef struct {
    Reduction whole;
    Access own, rows;
    const Size *row_count;
    bool is_small;
} Partials;

/* Returns a builder for the second case. */
static LoopBuilder point_at_either(const LoopBuilder *b, const Access *pointer, Stmt *condition,
                                   const Access *if_true, const Access *if_false)
{
    Stmt *branch = loop_append(b, loop_open_if(b, condition));
    LoopBuilder then = loop_inside(b, branch, 0), otherwise = loop_inside(b, branch, 1);
    loop_transfer(&then, STMT_POINT, pointer, if_true);
    loop_transfer(&otherwise, STMT_POINT, pointer, if_false);
    return otherwise;
}

static Partials begin_partials(Scheduler *s, const LoopBuilder *b, const LoopBuilder *inside,
                               Stmt *stmt, int index, const Size *chunks, const Size *chunk)
{
    Context *cx = b->cx;
    const Reduction *own = &stmt->loop->reductions.at[index];
    Shape shape = place_shape(&own->place);
    DType dtype = own->place.buffer->dtype;
    Partials p = {.is_small = reduction_fits_registers(own)};
    p.row_count = size_offset(chunks, p.is_small ? 0 : -1);
    p.rows = loop_temporary(b, dtype,
                            shape.rank ? &(Shape){2, {p.row_count, shape_elements(cx, &shape)}}
                                       : &(Shape){1, {size_const(cx, MOST_CHUNKS)}});
    p.own = (p.is_small ? loop_declare : loop_declare_heap)(inside, dtype, &shape);
    p.whole = redirect_reduction(stmt, index, p.own.buffer);
    if (p.is_small) {
        fill_with_identity(s, inside, own);
        return p;
    }
    Access row = place_at(&p.rows, size_offset(chunk, -1));
    Stmt *is_first = loop_on_sizes(inside, OP_LT, chunk, size_const(cx, 1));
    LoopBuilder later = point_at_either(inside, &p.own, is_first, &p.whole.place, &row);
    fill_with_identity(s, &later, own);
    return p;
}

/* The rows form a binary heap, and each is combined into its parent, from the last. The parent of
 * the first is the final place. */
static void end_partials(Scheduler *s, const LoopBuilder *b, const Partials *p)
{
    Context *cx = b->cx;
    const Size *zero = size_const(cx, 0);
    Stmt *stmt = loop_open_for(b, zero, size_offset(p->row_count, -p->is_small), NULL);
    LoopBuilder inside = loop_inside(b, stmt, 0);
    const Size *row = size_offset(size_sub(p->row_count, stmt->loop->counter->size), -1);
    Access child = place_at(&p->rows, row), first = place_at(&p->rows, zero);
    Access parent = place_at(&p->rows, size_floordiv(size_offset(row, -1), size_const(cx, 2)));
    if (!p->is_small) {
        Access either = loop_declare_heap(&inside, child.buffer->dtype, &p->own.shape);
        point_at_either(&inside, &either, loop_on_sizes(&inside, OP_LE, row, zero), &p->whole.place,
                        &parent);
        parent = either;
    }
    give_plain_lanes(s, loop_combine_places(&inside, &parent, p->whole.combiner, &child));
    loop_append(b, stmt);
    if (p->is_small)
        loop_combine_places(b, &p->whole.place, p->whole.combiner, &first);
    loop_release(b, &p->rows);
}

static void append_chunks(Scheduler *s, const LoopBuilder *b, Stmt *stmt, const Size *work,
                          Nesting nesting)
{
    Loop *loop = stmt->loop;
    Cuts cuts = {0};
    const Size *chunks = plan_cuts(s, b, stmt, work, &cuts);
    Stmt *outer = loop_open_range(b, chunks);
    outer->loop->threaded = true;
    LoopBuilder inside = loop_inside(b, outer, 0);
    const Size *chunk = outer->loop->counter->size;
    apply_cuts(&inside, cuts, outer->loop->counter);

    int reductions = loop->reductions.count;
    Partials partials[reductions + 1];
    for (int i = 0; i < reductions; i++)
        partials[i] = begin_partials(s, b, &inside, stmt, i, chunks, chunk);
    append_serial(s, &inside, stmt, nesting);
    for (int i = 0; i < reductions; i++) {
        Access row = place_at(&partials[i].rows, chunk);
        if (partials[i].is_small)
            loop_copy(&inside, &row, &partials[i].own);
    }
    loop_append(b, outer);
    for (int i = 0; i < reductions; i++)
        end_partials(s, b, &partials[i]);
}

bool append_threaded(Scheduler *s, const LoopBuilder *b, Stmt *stmt, Nesting nesting)
{
    enum { LONGEST_COPIED = 32 };
    Context *cx = b->cx;
    const Loop *loop = stmt->loop;
    if (!loop->independent || size_proves_le(loop->count, size_const(cx, 1)))
        return false;
    const Size *work = size_mul(work_per_trip(cx, stmt), loop->count);
    const Size *enough = size_const(cx, 2 * WORK_PER_CHUNK);
    if (size_proves_lt(work, enough))
        return false;
    nesting.on_threads = true;
    if (nesting.loops == 0 || !loop_is_short_innermost(stmt, LONGEST_COPIED)) {
        append_chunks(s, b, stmt, work, nesting);
        return true;
    }
    /* A short loop that runs again and again gets a copy for when it has little work, with no call.
     */
    Stmt *is_small = loop_open_if(b, loop_on_sizes(b, OP_LT, work, enough));
    LoopBuilder small = loop_inside(b, is_small, 0), large = loop_inside(b, is_small, 1);
    append_serial(s, &small, copy_detached(&(Copier){.cx = cx}, &small, stmt), nesting);
    append_chunks(s, &large, stmt, work, nesting);
    loop_append(b, is_small);
    return true;
}
