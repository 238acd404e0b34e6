#include "loops/copy.h"

void copier_bind(Copier *c, const void *thing, const void *copy)
{
    map_put(c->cx, &c->things, thing, copy);
}

void copier_bind_counter(Copier *c, const LoopBuilder *b, const Stmt *loop, const Size *position)
{
    const Stmt *counter = loop->loop->counter;
    copier_bind(c, counter, loop_index(b, position));
    copier_bind(c, size_as_atom(counter->size), position);
}

static void *find_copy(const Copier *c, const void *thing)
{
    void *copy = NULL;
    for (; c && !copy; c = c->outer)
        copy = map_get(&c->things, thing);
    return copy;
}

bool copier_knows(const Copier *c, const void *thing)
{
    return find_copy(c, thing) != NULL;
}

Stmt *copied_value(const Copier *c, Stmt *value)
{
    Stmt *copy = find_copy(c, value);
    return copy ? copy : value;
}

/* The new symbol belongs to the copier that knows its definition. */
static const Size *copied_symbol(void *copier, const Atom *symbol)
{
    Copier *c = copier;
    while (c && !map_get(&c->things, symbol->definition))
        c = c->outer;
    if (!c)
        return NULL;
    const Size *copy = map_get(&c->things, symbol);
    if (!copy) {
        copy = loop_bounded_size(c->cx, map_get(&c->things, symbol->definition),
                                 copied_size(c, symbol->low), copied_size(c, symbol->high));
        copier_bind(c, symbol, copy);
    }
    return copy;
}

const Size *copied_size(Copier *c, const Size *size)
{
    return size ? size_substitute(size, copied_symbol, c) : NULL;
}

static void copy_sizes(Copier *c, const Size **sizes, int count)
{
    for (int i = 0; i < count; i++)
        sizes[i] = copied_size(c, sizes[i]);
}

Access copied_access(Copier *c, const Access *access)
{
    Access copy = *access;
    Buffer *buffer = find_copy(c, access->buffer);
    copy.buffer = buffer ? buffer : access->buffer;
    copy_sizes(c, copy.shape.dims, copy.shape.rank);
    copy_sizes(c, copy.index.at, copy.index.rank);
    return copy;
}

static void open_loop(Copier *c, const LoopBuilder *b, Stmt *copy)
{
    const Loop *old = copy->loop;
    Loop *loop = copy->loop = context_copy(c->cx, old, sizeof *old);
    loop->begin = copied_size(c, old->begin);
    loop->count = copied_size(c, old->count);
    loop->reductions.count = loop->reductions.capacity = 0;
    FOR_EACH (reduction, old->reductions) {
        reduction.place = copied_access(c, &reduction.place);
        vec_push(c->cx, &loop->reductions, reduction);
    }
    LoopBuilder inside = loop_inside(b, copy, 0);
    loop->counter = loop_new(&inside, *old->counter);
    copier_bind(c, old->counter, loop->counter);
    loop->counter->size = copied_size(c, old->counter->size);
}

Stmt *copy_open(Copier *c, const LoopBuilder *b, const Stmt *stmt)
{
    LoopBuilder own = {c->cx, b->block, stmt->origin, stmt->kernel};
    Stmt *copy = loop_new(&own, *stmt);
    for (int i = 0; i < copy->operands.count; i++)
        copy->operands.at[i] = copied_value(c, copy->operands.at[i]);
    for (int i = 0; i < copy->accesses.count; i++)
        copy->accesses.at[i] = copied_access(c, &copy->accesses.at[i]);
    for (int i = 0; i < COUNT_OF(copy->blocks) && copy->blocks[i]; i++)
        copy->blocks[i] = MAKE(c->cx, Block, .parent = b->block);
    if (stmt->loop)
        open_loop(c, &own, copy);
    if (stmt->product) {
        Product *product = copy->product = context_copy(c->cx, stmt->product, sizeof *product);
        copy_sizes(c, product->extents, COUNT_OF(product->extents));
        for (int m = 0; m < COUNT_OF(product->strides); m++)
            copy_sizes(c, product->strides[m], COUNT_OF(product->strides[m]));
    }
    if (stmt_has_value(stmt))
        copier_bind(c, stmt, copy);
    copy->size = copied_size(c, stmt->size);
    return copy;
}

Stmt *copy_close(const Copier *c, Stmt *copy)
{
    if (copy->kind == STMT_WHILE)
        copy->loop->again = copied_value(c, copy->loop->again);
    return copy;
}

Stmt *copy_detached(Copier *c, const LoopBuilder *b, const Stmt *stmt)
{
    if (stmt->kind == STMT_DECLARE) {
        Buffer *buffer = loop_buffer(c->cx, *stmt->accesses.at[0].buffer);
        buffer->scope = b->block;
        copier_bind(c, stmt->accesses.at[0].buffer, buffer);
    }
    Stmt *copy = copy_open(c, b, stmt);
    for (int i = 0; i < COUNT_OF(copy->blocks) && copy->blocks[i]; i++) {
        LoopBuilder inside = loop_inside(b, copy, i);
        copy_block(c, &inside, stmt->blocks[i]);
    }
    return copy_close(c, copy);
}

Stmt *copy_stmt(Copier *c, const LoopBuilder *b, const Stmt *stmt)
{
    return loop_append(b, copy_detached(c, b, stmt));
}

void copy_block(Copier *c, const LoopBuilder *b, const Block *block)
{
    FOR_EACH (stmt, block->stmts)
        copy_stmt(c, b, stmt);
}
