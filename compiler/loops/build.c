#include "loops/build.h"

#include "ir/scalar.h"

Stmt *loop_new(const LoopBuilder *b, Stmt description)
{
    Stmt *stmt = context_copy(b->cx, &description, sizeof description);
    stmt->id = b->cx->next_id++;
    stmt->origin = b->origin;
    stmt->kernel = b->kernel;
    stmt->block = b->block;
    stmt->operands.at = context_copy(b->cx, (const void *)stmt->operands.at,
                                     sizeof(Stmt *) * (size_t)stmt->operands.count);
    stmt->accesses.at =
        context_copy(b->cx, stmt->accesses.at, sizeof(Access) * (size_t)stmt->accesses.count);
    stmt->operands.capacity = stmt->accesses.capacity = 0;
    return stmt;
}

Stmt *loop_append(const LoopBuilder *b, Stmt *stmt)
{
    stmt->block = b->block;
    for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
        stmt->blocks[i]->parent = b->block;
    vec_push(b->cx, &b->block->stmts, stmt);
    return stmt;
}

static Stmt *add(const LoopBuilder *b, Stmt description)
{
    return loop_append(b, loop_new(b, description));
}

LoopBuilder loop_inside(const LoopBuilder *b, const Stmt *stmt, int block)
{
    LoopBuilder inside = *b;
    inside.block = stmt->blocks[block];
    return inside;
}

/* ---- Placing pure statements ---- */

typedef struct {
    const Block *block;
    bool depends;
} Dependence;

static void note_input(void *state, Stmt *input)
{
    Dependence *dependence = state;
    dependence->depends |= input->block == dependence->block;
}

static LoopBuilder hoisted(const LoopBuilder *b, const Stmt *stmt)
{
    LoopBuilder outer = *b;
    while (outer.block->hoists) {
        Dependence dependence = {.block = outer.block};
        stmt_visit_inputs(stmt, note_input, &dependence);
        if (dependence.depends)
            break;
        outer.block = outer.block->parent;
    }
    return outer;
}

static bool same_pure(const void *left, const void *right)
{
    const Stmt *a = left, *b = right;
    bool same = a->kind == b->kind && a->dtype == b->dtype && a->op == b->op &&
                a->constant.u == b->constant.u && a->callee == b->callee &&
                (a->kind != STMT_INDEX || a->size == b->size);
    for (int i = 0; same && i < a->operands.count; i++)
        same = a->operands.at[i] == b->operands.at[i];
    return same;
}

static Stmt *add_pure(const LoopBuilder *b, Stmt description)
{
    uint64_t hash =
        hash_word(hash_word(description.op, description.constant.u), (uintptr_t)description.size);
    FOR_EACH (operand, description.operands)
        hash = hash_word(hash, (uint64_t)operand->id);
    for (const Block *block = b->block; block; block = block->parent) {
        Stmt *found = map_find(&block->known, &description, hash, same_pure);
        if (found)
            return found;
    }
    LoopBuilder home = hoisted(b, &description);
    Stmt *stmt = add(&home, description);
    map_insert(b->cx, &home.block->known, stmt, hash, same_pure, stmt);
    return stmt;
}

/* ---- Values ---- */

Stmt *loop_constant(const LoopBuilder *b, DType dtype, Scalar value)
{
    return add_pure(b, (Stmt){.kind = STMT_CONSTANT,
                              .dtype = dtype,
                              .constant = value,
                              .size = dtype == DT_I64 ? size_const(b->cx, value.i) : NULL});
}

Stmt *loop_index(const LoopBuilder *b, const Size *size)
{
    const Atom *atom = size_as_atom(size);
    if (atom && atom->kind == ATOM_SYMBOL)
        return atom->definition;
    if (size_is_const(size, NULL))
        return loop_constant(b, DT_I64, (Scalar){.i = size->constant});
    return add_pure(b, (Stmt){.kind = STMT_INDEX, .dtype = DT_I64, .size = size});
}

const Size *loop_bounded_size(Context *cx, Stmt *value, const Size *low, const Size *high)
{
    if (value->kind == STMT_CONSTANT)
        return value->size;
    return size_symbol(cx, (Atom){.low = low, .high = high, .definition = value});
}

const Size *loop_size_of(Context *cx, Stmt *value)
{
    if (!value->size)
        value->size = loop_bounded_size(cx, value, NULL, NULL);
    return value->size;
}

void loop_define_symbol(const Size *symbol, Stmt *value)
{
    ((Atom *)size_as_atom(symbol))->definition = value;
    if (!value->size)
        value->size = symbol;
}

bool size_is_tame(const Size *size)
{
    const int64_t limit = (int64_t)1 << 31;
    bool tame = size && size->constant < limit && size->constant > -limit;
    for (int i = 0; tame && i < size->term_count; i++)
        tame = size->terms[i].degree == 1 && size->terms[i].coefficient < 1024 &&
               size->terms[i].coefficient > -1024;
    if (tame)
        FOR_EACH (symbol, size->symbols)
            tame &= symbol->low != NULL;
    return tame;
}

/* Index arithmetic stays in the size algebra, where strides can be read from it. */
static Stmt *fold_sizes(const LoopBuilder *b, OpKind op, const Size *x, const Size *y)
{
    enum { MOST_TERMS = 6 };
    if (!x || !y || x->term_count + y->term_count > MOST_TERMS)
        return NULL;
    if (op == OP_ADD || op == OP_SUB)
        return loop_index(b, op == OP_ADD ? size_add(x, y) : size_sub(x, y));
    if (!size_is_tame(x) || !size_is_tame(y))
        return NULL;
    if (op == OP_MUL)
        return loop_index(b, size_mul(x, y));
    if (op != OP_LT && op != OP_LE)
        return NULL;
    const Size *least_above = size_offset(x, op == OP_LT);
    bool holds = size_proves_le(least_above, y);
    return holds || size_proves_lt(y, least_above) ? loop_constant(b, DT_BOOL, (Scalar){.i = holds})
                                                   : NULL;
}

/* LLVM narrows the sums and products that lead to a narrow division. */
static Stmt *narrow_division(const LoopBuilder *b, OpKind op, Stmt *x, Stmt *y)
{
    if (!stmt_fits_bits(y, 31) || !stmt_fits_bits(x, 31))
        return NULL;
    Stmt *dividend = loop_compute(b, OP_CONVERT, DT_I32, STMTS(x));
    Stmt *result = loop_binary(b, op, dividend, loop_compute(b, OP_CONVERT, DT_I32, STMTS(y)));
    return loop_compute(b, OP_CONVERT, DT_I64, STMTS(result));
}

static Stmt *fold(const LoopBuilder *b, OpKind op, DType result, Stmts operands)
{
    Stmt *x = operands.at[0], *y = vec_last(operands);
    if (op == OP_SELECT)
        return x->kind == STMT_CONSTANT ? operands.at[x->constant.i ? 1 : 2] : NULL;
    if (op == OP_STOP_GRADIENT || op == OP_BARRIER || (op == OP_CONVERT && x->dtype == result))
        return x;

    Scalar values[3];
    int known = 0;
    for (; known < operands.count && operands.at[known]->kind == STMT_CONSTANT; known++)
        values[known] = operands.at[known]->constant;
    if (known == operands.count)
        return loop_constant(b, result,
                             op == OP_CONVERT   ? scalar_convert(values[0], x->dtype, result)
                             : op == OP_BITCAST ? scalar_bitcast(values[0], x->dtype, result)
                                                : scalar_apply(op, x->dtype, values));
    if (op == OP_AND && result == DT_BOOL && (known || y->kind == STMT_CONSTANT))
        return (known ? x : y)->constant.i == (known != 0) ? y : x;
    if (op == OP_FLOORDIV || op == OP_MOD)
        return narrow_division(b, op, x, y);
    return operands.count == 2 ? fold_sizes(b, op, x->size, y->size) : NULL;
}

Stmt *loop_compute(const LoopBuilder *b, OpKind op, DType result, Stmts operands)
{
    Stmt *folded = fold(b, op, result, operands);
    return folded
               ? folded
               : add_pure(
                     b,
                     (Stmt){.kind = STMT_COMPUTE, .dtype = result, .op = op, .operands = operands});
}

Stmt *loop_binary(const LoopBuilder *b, OpKind op, Stmt *x, Stmt *y)
{
    DType result = op_info(op)->class == CLASS_COMPARISON ? DT_BOOL : x->dtype;
    return loop_compute(b, op, result, STMTS(x, y));
}

Stmt *loop_select(const LoopBuilder *b, Stmt *condition, Stmt *if_true, Stmt *if_false)
{
    return loop_compute(b, OP_SELECT, if_true->dtype, STMTS(condition, if_true, if_false));
}

Stmt *loop_on_sizes(const LoopBuilder *b, OpKind op, const Size *x, const Size *y)
{
    Stmt *left = loop_index(b, x);
    return loop_binary(b, op, left, loop_index(b, y));
}

Stmt *loop_apply(const LoopBuilder *b, LoopFunction *callee, Stmts operands)
{
    return add_pure(b, (Stmt){.kind = STMT_APPLY,
                              .dtype = callee->result->dtype,
                              .callee = callee,
                              .operands = operands});
}

/* ---- Memory ---- */

static Stmt on_memory(StmtKind kind, const Access *access)
{
    return (Stmt){
        .kind = kind, .dtype = access->buffer->dtype, .accesses = {(Access *)access, 1, 0}};
}

Stmt *loop_load(const LoopBuilder *b, const Access *element)
{
    return add(b, on_memory(STMT_LOAD, element));
}

Stmt *loop_load_unchanging(const LoopBuilder *b, const Access *element)
{
    const Buffer *buffer = element->buffer;
    int64_t at;
    if (buffer->kind == BUFFER_CONSTANT && size_is_const(access_offset(b->cx, element), &at) &&
        at >= 0 && at < buffer->elements)
        return loop_constant(b, buffer->dtype, buffer->data[at]);
    Stmt load = on_memory(STMT_LOAD, element);
    LoopBuilder home = hoisted(b, &load);
    return add(&home, load);
}

void loop_store(const LoopBuilder *b, const Access *element, Stmt *value)
{
    Stmt store = on_memory(STMT_STORE, element);
    store.operands = STMTS(value);
    add(b, store);
}

void loop_combine(const LoopBuilder *b, const Access *element, OpKind op, Stmts operands)
{
    Stmt combine = on_memory(STMT_COMBINE, element);
    combine.op = op;
    combine.operands = operands;
    add(b, combine);
}

Buffer *loop_buffer(Context *cx, Buffer description)
{
    description.id = cx->next_id++;
    return context_copy(cx, &description, sizeof description);
}

static Access declare(const LoopBuilder *b, Buffer description, const Shape *shape)
{
    description.scope = b->block;
    Access place = {.buffer = loop_buffer(b->cx, description), .shape = *shape};
    add(b, on_memory(STMT_DECLARE, &(Access){.buffer = place.buffer}));
    return place;
}

Access loop_declare_heap(const LoopBuilder *b, DType dtype, const Shape *shape)
{
    return declare(b, (Buffer){.kind = BUFFER_HEAP, .dtype = dtype}, shape);
}

Access loop_declare(const LoopBuilder *b, DType dtype, const Shape *shape)
{
    int64_t elements = shape_const_elements(shape);
    if (elements < 0 || elements > MOST_LOCAL_ELEMENTS)
        return loop_declare_heap(b, dtype, shape);
    return declare(b, (Buffer){.kind = BUFFER_LOCAL, .dtype = dtype, .elements = elements}, shape);
}

void loop_allocate(const LoopBuilder *b, const Access *place)
{
    if (place->buffer->kind != BUFFER_LOCAL)
        add(b, on_memory(STMT_ALLOCATE, place));
}

Access loop_temporary(const LoopBuilder *b, DType dtype, const Shape *shape)
{
    Access place = loop_declare(b, dtype, shape);
    loop_allocate(b, &place);
    return place;
}

Access loop_variable(const LoopBuilder *b, Stmt *initial)
{
    Access variable = loop_declare(b, initial->dtype, &SCALAR_SHAPE);
    loop_store(b, &variable, initial);
    return variable;
}

void loop_release(const LoopBuilder *b, const Access *place)
{
    if (place_is_movable(place))
        add(b, on_memory(STMT_FREE, &(Access){.buffer = place->buffer}));
}

void loop_transfer(const LoopBuilder *b, StmtKind kind, const Access *to, const Access *from)
{
    Access both[] = {*to, *from};
    if (kind != STMT_GROW)
        both[0].shape = SCALAR_SHAPE;
    if (kind == STMT_MOVE)
        both[1].shape = SCALAR_SHAPE;
    add(b, (Stmt){.kind = kind, .dtype = to->buffer->dtype, .accesses = {both, 2, 0}});
}

Stmt *loop_over_elements(const LoopBuilder *b, const Access *places, int count,
                         void (*body)(const LoopBuilder *b, const Access *elements, void *state),
                         void *state)
{
    Shape shape = place_shape(&places[0]);
    if (shape.rank == 0) {
        body(b, places, state);
        return NULL;
    }
    Stmt *loop = loop_open_range(b, shape_elements(b->cx, &shape));
    Access elements[count];
    for (int i = 0; i < count; i++) {
        Access flat = place_flat(b->cx, &places[i]);
        elements[i] = place_at(&flat, loop->loop->counter->size);
    }
    LoopBuilder inside = loop_inside(b, loop, 0);
    body(&inside, elements, state);
    return loop_append(b, loop);
}

static void fill_element(const LoopBuilder *b, const Access *element, void *value)
{
    loop_store(b, element, loop_constant(b, element->buffer->dtype, *(Scalar *)value));
}

Stmt *loop_fill(const LoopBuilder *b, const Access *place, Scalar value)
{
    return loop_over_elements(b, place, 1, fill_element, &value);
}

static void copy_element(const LoopBuilder *b, const Access *elements, void *state)
{
    (void)state;
    loop_store(b, &elements[0], loop_load(b, &elements[1]));
}

Stmt *loop_copy(const LoopBuilder *b, const Access *to, const Access *from)
{
    return loop_over_elements(b, (Access[]){*to, *from}, 2, copy_element, NULL);
}

static void combine_element(const LoopBuilder *b, const Access *elements, void *combiner)
{
    loop_combine(b, &elements[0], *(OpKind *)combiner, STMTS(loop_load(b, &elements[1])));
}

Stmt *loop_combine_places(const LoopBuilder *b, const Access *into, OpKind combiner,
                          const Access *from)
{
    return loop_over_elements(b, (Access[]){*into, *from}, 2, combine_element, &combiner);
}

/* ---- Control ---- */

static Block *new_block(const LoopBuilder *b)
{
    return MAKE(b->cx, Block, .parent = b->block);
}

Stmt *loop_open_if(const LoopBuilder *b, Stmt *condition)
{
    return loop_new(b, (Stmt){.kind = STMT_IF,
                              .operands = STMTS(condition),
                              .blocks = {new_block(b), new_block(b)}});
}

Stmt *loop_open_for(const LoopBuilder *b, const Size *begin, const Size *count, const Size *last)
{
    Stmt *stmt = loop_new(b, (Stmt){.kind = STMT_FOR, .blocks = {new_block(b)}});
    LoopBuilder inside = loop_inside(b, stmt, 0);
    Stmt *counter = loop_new(&inside, (Stmt){.kind = STMT_COUNTER, .dtype = DT_I64});
    counter->size = loop_bounded_size(b->cx, counter, size_const(b->cx, 0), last);
    stmt->loop = MAKE(b->cx, Loop, .counter = counter, .begin = begin, .count = count);
    return stmt;
}

Stmt *loop_open_range(const LoopBuilder *b, const Size *count)
{
    Stmt *stmt =
        loop_open_for(b, size_const(b->cx, 0), count, size_offset(size_if_positive(count), -1));
    stmt->loop->independent = true;
    return stmt;
}

Stmt *loop_open_while(const LoopBuilder *b, Stmt *condition)
{
    Stmt *stmt = loop_open_for(b, size_const(b->cx, 0), NULL, NULL);
    stmt->kind = STMT_WHILE;
    vec_push(b->cx, &stmt->operands, condition);
    return stmt;
}
