/* Memory within a kernel. Each heap buffer owns one slot from start to end, as large as it can ever
 * need, so allocating and freeing do nothing and a move is an exchange. A block's slots lie side by
 * side in its scratch memory. Where the host knows no bound, a slot grows on the device's heap. */
#include "cuda/abi.h"
#include "gpu/gpu.h"

enum { SLOT_ALIGNMENT = 16 };

/* ---- Bounds ---- */

typedef struct {
    const GpuKernel *kernel;
    bool is_high;
} Extreme;

bool gpu_host_knows(const GpuKernel *k, const Atom *symbol)
{
    return symbol->definition && block_contains(symbol->definition->block, k->code->parent);
}

static const Size *extreme_of(void *state, const Atom *symbol)
{
    const Extreme *e = state;
    const Size *bound = e->is_high ? symbol->high : symbol->low;
    return gpu_host_knows(e->kernel, symbol) || !bound ? NULL
                                                       : size_substitute(bound, extreme_of, state);
}

const Size *gpu_host_bound(const GpuKernel *k, const Size *size)
{
    for (int is_high = 1; is_high >= 0; is_high--) {
        const Size *bound = size_substitute(size, extreme_of, &(Extreme){k, is_high});
        bool is_usable = true;
        FOR_EACH (symbol, bound->symbols)
            is_usable &= gpu_host_knows(k, symbol);
        if (is_usable && size_proves_le(size, size_positive_part(bound)))
            return size_positive_part(bound);
    }
    return NULL;
}

/* ---- Small buffers ---- */

typedef struct {
    Context *cx;
    Map barred;
    Stmts allocations;
} Candidates;

static void note_candidate(void *state, Stmt *stmt)
{
    Candidates *c = state;
    if (stmt->kind == STMT_ALLOCATE && gpu_is_small(stmt->accesses.at))
        vec_push(c->cx, &c->allocations, stmt);
    else if (gpu_is_lifetime(stmt) && stmt->kind != STMT_FREE)
        FOR_EACH (access, stmt->accesses)
            map_put(c->cx, &c->barred, access.buffer, stmt);
}

static void drop_lifetimes_of_locals(Context *cx, Block *block)
{
    FOR_EACH (stmt, gpu_take_statements(block)) {
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            drop_lifetimes_of_locals(cx, stmt->blocks[i]);
        if (!gpu_is_lifetime(stmt) || stmt->accesses.at[0].buffer->kind != BUFFER_LOCAL)
            vec_push(cx, &block->stmts, stmt);
    }
}

void gpu_localize_buffers(Context *cx, Block *block)
{
    Candidates c = {.cx = cx};
    block_walk(block, note_candidate, &c);
    FOR_EACH (allocation, c.allocations) {
        const Access *place = allocation->accesses.at;
        int64_t elements = shape_const_elements(&place->shape);
        if (map_get(&c.barred, place->buffer))
            continue;
        place->buffer->kind = BUFFER_LOCAL;
        if (elements > place->buffer->elements)
            place->buffer->elements = elements;
    }
    drop_lifetimes_of_locals(cx, block);
}

/* ---- Finding slots ---- */

const Slot *gpu_slot_of(const GpuKernel *k, const Buffer *buffer)
{
    return map_get(&k->slot_of, buffer);
}

static void require(const GpuKernel *k, Slot *slot, const Size *elements)
{
    FOR_EACH (member, k->slots)
        if (member->class == slot->class)
            member->elements =
                member->elements && elements ? size_max(member->elements, elements) : NULL;
}

static const Size *most_elements(const GpuKernel *k, const Access *place)
{
    const Size *elements = size_const(k->cx, 1);
    for (int axis = place->index.rank; elements && axis < place->shape.rank; axis++) {
        const Size *bound = gpu_host_bound(k, place->shape.dims[axis]);
        elements = bound ? size_mul(elements, bound) : NULL;
    }
    return elements;
}

void gpu_add_slot(GpuKernel *k, Buffer *buffer, const Size *elements)
{
    Slot *slot = MAKE(k->cx, Slot, buffer, elements, .class = k->slots.count);
    buffer->kind = BUFFER_HEAP;
    buffer->on_device = false;
    vec_push(k->cx, &k->slots, slot);
    map_put(k->cx, &k->slot_of, buffer, slot);
}

static void note_lifetime(void *kernel, Stmt *stmt)
{
    GpuKernel *k = kernel;
    Buffer *buffer = stmt->accesses.count ? stmt->accesses.at[0].buffer : NULL;
    Slot *slot = buffer ? map_get(&k->slot_of, buffer) : NULL;
    if (stmt->kind == STMT_DECLARE && buffer->kind == BUFFER_HEAP) {
        gpu_add_slot(k, buffer, size_const(k->cx, 0));
    } else if (stmt->kind == STMT_ALLOCATE || stmt->kind == STMT_GROW) {
        require(k, slot, most_elements(k, stmt->accesses.at));
    } else if (stmt->kind == STMT_MOVE) {
        Slot other = *gpu_slot_of(k, stmt->accesses.at[1].buffer);
        const Size *elements = slot->elements;
        FOR_EACH (member, k->slots)
            member->class = member->class == other.class ? slot->class : member->class;
        require(k, slot, elements);
        require(k, slot, other.elements);
    }
}

void gpu_find_slots(GpuKernel *k, const Block *block)
{
    block_walk(block, note_lifetime, k);
}

/* ---- Placing them ---- */

const Size *gpu_slot_bytes(const GpuKernel *k)
{
    const Size *bytes = size_const(k->cx, 0);
    FOR_EACH (slot, k->slots)
        if (slot->elements)
            bytes = size_add(bytes, size_scale(slot->elements, dtype_bytes(slot->buffer->dtype)));
    return bytes;
}

static Stmt *round_up(const LoopBuilder *b, Stmt *x, Stmt *power_of_two)
{
    Stmt *above = loop_binary(b, OP_ADD, x, gpu_with_int(b, OP_SUB, power_of_two, 1));
    return loop_binary(b, OP_AND, above, loop_binary(b, OP_SUB, gpu_int(b, 0), power_of_two));
}

/* Several small groups reach shared memory together. They use different banks if their parts lie an
 * odd number of steps apart, where a step is what one group touches at once. */
static Stmt *part_length(const GpuKernel *k, const LoopBuilder *b, const Slot *slot)
{
    enum { ROW_OF_BANKS = 128 };
    int each = dtype_bytes(slot->buffer->dtype);
    Stmt *elements = loop_index(b, slot->elements);
    if (k->is_solitary || size_is(slot->elements, 0))
        return elements;
    Stmt *vector = gpu_int(b, k->is_columnar ? 1 : SLOT_ALIGNMENT / each);
    Stmt *step = loop_binary(b, OP_SHL, vector, k->shift);
    Stmt *odd = loop_binary(b, OP_OR, round_up(b, elements, step), step);
    return loop_select(b, gpu_with_int(b, OP_LT, step, ROW_OF_BANKS / each), odd,
                       round_up(b, elements, vector));
}

const Size *gpu_lay_out_slots(GpuKernel *k, const LoopBuilder *host)
{
    const Size *bytes = size_const(k->cx, 0);
    FOR_EACH (slot, k->slots) {
        if (!slot->elements)
            continue;
        slot->elements = loop_size_of(k->cx, part_length(k, host, slot));
        slot->offset = bytes;
        Stmt *own = loop_index(host, size_scale(slot->elements, dtype_bytes(slot->buffer->dtype)));
        bytes = size_add(bytes,
                         loop_size_of(k->cx, round_up(host, own, gpu_int(host, SLOT_ALIGNMENT))));
    }
    return bytes;
}

void gpu_open_slots(GpuKernel *k, const LoopBuilder *b, const Size *bytes, const Size *group,
                    const Size *groups)
{
    Access scratch = {0};
    if (!size_is(bytes, 0)) {
        scratch = loop_declare_heap(b, DT_U8, &SCALAR_SHAPE);
        const Size *all = size_mul(bytes, groups);
        if (size_proves_le(all, size_const(k->cx, DSL_GPU_SURELY_SHARED)))
            gpu_on_memory(b, GPU_SHARED, &scratch, NULL, (Stmts){0});
        else
            gpu_on_memory(b, GPU_SCRATCH, &scratch, NULL, STMTS(loop_index(b, all)));
    }
    FOR_EACH (slot, k->slots) {
        if (!slot->elements || !scratch.buffer) {
            gpu_declare_at(b, slot->buffer, NULL);
            slot->capacity = loop_variable(b, gpu_int(b, 0));
            continue;
        }
        const Size *first = k->is_solitary ? group : size_mul(group, slot->elements);
        Access at = gpu_element(scratch.buffer,
                                size_add(size_mul(slot->offset, groups),
                                         size_scale(first, dtype_bytes(slot->buffer->dtype))));
        gpu_declare_at(b, slot->buffer, &at);
    }
}

Access gpu_slot_element(const GpuKernel *k, const Slot *slot, const Size *index,
                        const Size *further, const Size *groups)
{
    return gpu_element(slot->buffer, k->is_solitary
                                         ? size_add(size_mul(index, groups), further)
                                         : size_add(index, size_mul(further, slot->elements)));
}

/* ---- Using them ---- */

static void exchange(const LoopBuilder *b, const Slot *first, const Slot *second)
{
    Access aside = loop_declare_heap(b, first->buffer->dtype, &SCALAR_SHAPE);
    Access one = {.buffer = first->buffer}, other = {.buffer = second->buffer};
    loop_transfer(b, STMT_MOVE, &aside, &one);
    loop_transfer(b, STMT_MOVE, &one, &other);
    loop_transfer(b, STMT_MOVE, &other, &aside);
    if (first->elements)
        return;
    Stmt *capacity = loop_load(b, &first->capacity);
    loop_store(b, &first->capacity, loop_load(b, &second->capacity));
    loop_store(b, &second->capacity, capacity);
}

/* The heap takes nothing back, so a slot at least doubles. */
static void make_room(const LoopBuilder *b, const Slot *slot, const Stmt *stmt)
{
    Stmt *needed = loop_index(b, shape_elements(b->cx, &stmt->accesses.at[0].shape));
    Stmt *capacity = loop_load(b, &slot->capacity);
    Stmt *is_short = loop_open_if(b, loop_binary(b, OP_LT, capacity, needed));
    LoopBuilder then = loop_inside(b, is_short, 0);
    capacity = loop_binary(&then, OP_MAX, needed, gpu_with_int(&then, OP_MUL, capacity, 2));
    loop_store(&then, &slot->capacity, capacity);
    Access larger = loop_declare_heap(&then, slot->buffer->dtype, &vec_last(stmt->accesses).shape);
    gpu_on_memory(&then, GPU_CLAIM, &larger, NULL,
                  STMTS(gpu_with_int(&then, OP_MUL, capacity, dtype_bytes(slot->buffer->dtype))));
    if (stmt->kind == STMT_GROW)
        loop_copy(&then, &larger, &stmt->accesses.at[1]);
    loop_transfer(&then, STMT_MOVE, stmt->accesses.at, &larger);
    loop_append(b, is_short);
}

void gpu_use_slots(const GpuKernel *k, Block *block, const Size *groups)
{
    FOR_EACH (stmt, gpu_take_statements(block)) {
        LoopBuilder b = gpu_builder_for(k->cx, block, stmt);
        Access *access = stmt->accesses.at;
        const Slot *slot = stmt->accesses.count ? gpu_slot_of(k, access->buffer) : NULL;
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            gpu_use_slots(k, stmt->blocks[i], groups);
        if (!slot || (stmt->kind != STMT_DECLARE && !gpu_is_lifetime(stmt))) {
            if (slot && slot->elements && k->is_solitary)
                *access = gpu_slot_element(k, slot, access_offset(k->cx, access),
                                           size_const(k->cx, 0), groups);
            loop_append(&b, stmt);
        } else if (stmt->kind == STMT_MOVE) {
            exchange(&b, slot, gpu_slot_of(k, access[1].buffer));
        } else if (!slot->elements && (stmt->kind == STMT_ALLOCATE || stmt->kind == STMT_GROW)) {
            make_room(&b, slot, stmt);
        }
    }
}
