/* Buffers, and loads and stores of them by one lane or many. */
#include "llvm/emitter.h"

enum { WIDEST_SHUFFLED_STRIDE = 4 };

/* ---- Buffers ---- */

Memory *bind_memory(Emitter *e, const Buffer *buffer, Memory memory)
{
    Memory *bound = context_copy(e->cx, &memory, sizeof memory);
    map_put(e->cx, &e->memories, buffer, bound);
    return bound;
}

static LLVMValueRef constant_table(const Emitter *e, const Buffer *buffer)
{
    LLVMValueRef global = map_get(&e->backend->constants, buffer);
    if (global)
        return global;
    LLVMValueRef *elements = NEW_ARRAY(e->cx, LLVMValueRef, buffer->elements);
    for (int64_t i = 0; i < buffer->elements; i++)
        elements[i] =
            l_scalar(e, buffer->dtype == DT_BOOL ? DT_U8 : buffer->dtype, buffer->data[i]);
    LLVMValueRef table =
        LLVMConstArray2(l_memory_type(e, buffer->dtype), elements, (uint64_t)buffer->elements);
    global = LLVMAddGlobal(e->backend->module, LLVMTypeOf(table), "table");
    LLVMSetInitializer(global, table);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetUnnamedAddress(global, LLVMGlobalUnnamedAddr);
    map_put(e->cx, &e->backend->constants, buffer, global);
    return global;
}

static Memory *memory_of(Emitter *e, const Buffer *buffer)
{
    Memory *memory = map_get(&e->memories, buffer);
    ASSERT(memory || buffer->kind == BUFFER_CONSTANT);
    return memory ? memory : bind_memory(e, buffer, (Memory){.pointer = constant_table(e, buffer)});
}

LLVMValueRef emit_local(const Emitter *e, const Buffer *buffer, int copies)
{
    LLVMTypeRef element = l_vector_of(l_memory_type(e, buffer->dtype), copies);
    LLVMValueRef slot = l_alloca(
        e, buffer->elements == 1 ? element : LLVMArrayType2(element, (uint64_t)buffer->elements));
    if (e->kernel && LLVMGetAlignment(slot) < 16)
        LLVMSetAlignment(slot, 16); /* for aligned lanes */
    return slot;
}

/* A heap buffer's pointer, and the bytes that are known to lie behind it: 0 until it has grown. */
static LLVMTypeRef slot_type(const Emitter *e)
{
    return LLVMStructTypeInContext(e->llvm, (LLVMTypeRef[]){l_pointer_type(e), l_int_type(e, 64)},
                                   2, false);
}

static LLVMValueRef room_of(Emitter *e, const Buffer *buffer)
{
    return LLVMBuildStructGEP2(e->builder, slot_type(e), memory_of(e, buffer)->pointer, 1, "");
}

LLVMValueRef emit_buffer_pointer(Emitter *e, const Buffer *buffer)
{
    const Memory *memory = memory_of(e, buffer);
    return memory->is_slot ? LLVMBuildLoad2(e->builder, l_pointer_type(e), memory->pointer, "")
                           : memory->pointer;
}

/* -1 if the count overflows. */
static LLVMValueRef bytes_of(Emitter *e, const Access *place)
{
    int copies = memory_of(e, place->buffer)->copies;
    LLVMValueRef bytes = l_i64(e, dtype_bytes(place->buffer->dtype) * (copies ? copies : 1));
    LLVMValueRef overflowed = l_scalar(e, DT_BOOL, (Scalar){0});
    for (int axis = 0; axis < place->shape.rank; axis++) {
        LLVMValueRef product =
            l_intrinsic(e, "llvm.umul.with.overflow",
                        LLVM_VALUES(bytes, emit_size(e, place->shape.dims[axis])));
        bytes = LLVMBuildExtractValue(e->builder, product, 0, "");
        overflowed = LLVMBuildOr(e->builder, overflowed,
                                 LLVMBuildExtractValue(e->builder, product, 1, ""), "");
    }
    return LLVMBuildSelect(e->builder, overflowed, l_i64(e, -1), bytes, "");
}

void emit_point(Emitter *e, const Buffer *buffer, LLVMValueRef pointer)
{
    LLVMBuildStore(e->builder, pointer, memory_of(e, buffer)->pointer);
    if (buffer->kind == BUFFER_HEAP)
        LLVMBuildStore(e->builder, l_i64(e, 0), room_of(e, buffer));
}

/* The name of one of the runtime's functions for the memory that the buffer is in. */
static const char *manager(const Emitter *e, const Buffer *buffer, const char *job)
{
    return string_printf(e->cx, "dsl_%s%s", buffer->on_device ? "gpu_" : "", job);
}

static void set_memory(Emitter *e, const Buffer *buffer, const char *allocator,
                       LlvmValues arguments)
{
    LLVMValueRef pointer =
        l_runtime(e, manager(e, buffer, allocator), l_pointer_type(e), arguments);
    l_add_attribute(e, pointer, LLVMAttributeReturnIndex, "noalias");
    LLVMBasicBlockRef next = l_on_failure(e, LLVMBuildIsNull(e->builder, pointer, ""));
    LLVMBuildRet(e->builder, l_i32(e, FAULT_MEMORY));
    l_enter(e, next);
    emit_point(e, buffer, pointer);
}

static void declare(Emitter *e, const Buffer *buffer)
{
    Memory memory = {.is_slot = buffer->kind == BUFFER_HEAP, .mask = e->lanes.mask};
    memory.copies = varies(e->lanes.variation, buffer) ? e->lanes.width : 0;
    memory.pointer =
        memory.is_slot ? l_alloca(e, slot_type(e)) : emit_local(e, buffer, memory.copies);
    bind_memory(e, buffer, memory);
}

/* Asks for a little more than is needed, so that most appends need no call. */
static void grow(Emitter *e, const Access *target, const Access *source)
{
    LLVMBuilderRef b = e->builder;
    LLVMValueRef bytes = bytes_of(e, target), room = room_of(e, target->buffer);
    LLVMBasicBlockRef done = l_on_failure(
        e, LLVMBuildICmp(b, LLVMIntUGT, bytes, LLVMBuildLoad2(b, l_int_type(e, 64), room, ""), ""));
    bytes = LLVMBuildAdd(b, bytes, LLVMBuildAShr(b, bytes, l_i64(e, 3), ""), "");
    set_memory(e, target->buffer, "grow",
               LLVM_VALUES(emit_buffer_pointer(e, target->buffer), bytes_of(e, source), bytes,
                           l_location(e)));
    LLVMBuildStore(b, bytes, room);
    l_fall_into(e, done);
}

void emit_lifetime(Emitter *e, const Stmt *stmt)
{
    const Access *target = stmt->accesses.at, *source = &vec_last(stmt->accesses);
    const Buffer *buffer = target->buffer;
    if (stmt->kind == STMT_DECLARE) {
        declare(e, buffer);
    } else if (stmt->kind == STMT_ALLOCATE) {
        set_memory(e, buffer, buffer->kind == BUFFER_RESULT ? "alloc_result" : "alloc",
                   LLVM_VALUES(bytes_of(e, target), l_location(e)));
    } else if (stmt->kind == STMT_GROW) {
        grow(e, target, source);
    } else if (stmt->kind == STMT_MOVE || stmt->kind == STMT_POINT) {
        emit_point(e, buffer, emit_address(e, source));
    } else {
        l_runtime(e, manager(e, buffer, "free"), LLVMVoidTypeInContext(e->llvm),
                  LLVM_VALUES(emit_buffer_pointer(e, buffer)));
    }
}

/* ---- Addresses ---- */

/* The elements that an access means in each lane. */
typedef struct {
    DType dtype;
    LLVMTypeRef type;
    int width;          /* 0 if all lanes mean one element */
    LLVMValueRef first; /* the pointer in lane 0, or NULL if there is no stride */
    const Size *stride;
    LLVMValueRef all;  /* otherwise, a vector of pointers */
    LLVMValueRef mask; /* of the lanes that may be touched, or NULL for all */
    bool is_local;
    bool is_open;  /* the lanes that are off can be read, and written back */
    int alignment; /* in bytes */
} Target;

static LLVMValueRef advance(const Emitter *e, LLVMTypeRef type, LLVMValueRef pointer,
                            LLVMValueRef by)
{
    return LLVMBuildGEP2(e->builder, type, pointer, &by, 1, "");
}

LLVMValueRef emit_address(Emitter *e, const Access *access)
{
    LLVMValueRef base = emit_buffer_pointer(e, access->buffer);
    return advance(e, l_memory_type(e, access->buffer->dtype), base,
                   emit_size(e, access_offset(e->cx, access)));
}

static Target target_of(Emitter *e, const Access *access)
{
    const Memory *memory = memory_of(e, access->buffer);
    const Size *offset = guarded_size(e->lanes.guards, access_offset(e->cx, access));
    Target t = {.dtype = access->buffer->dtype,
                .type = l_memory_type(e, access->buffer->dtype),
                .is_local = access->buffer->kind == BUFFER_LOCAL,
                .width = e->lanes.width,
                .stride = lane_stride(e->lanes.variation, offset),
                .mask = e->lanes.mask};
    bool is_uniform = t.stride && size_is(t.stride, 0);
    bool is_aligned = e->lanes.is_aligned && !memory->copies && t.stride && size_is(t.stride, 1);
    t.alignment = dtype_bytes(t.dtype) * (is_aligned ? t.width : 1);
    t.alignment = t.alignment < 16 ? t.alignment : 16; /* all that aligned lanes are promised */
    if (memory->copies) {
        offset = size_scale(offset, memory->copies);
        t.stride = is_uniform ? size_const(e->cx, 1) : NULL;
        t.is_open = is_uniform;
        t.mask = is_uniform && t.mask == memory->mask ? NULL : t.mask;
    } else if (is_uniform) {
        t.width = 0;
    } else if (e->lanes.guards && map_get(&e->lanes.guards->in_bounds, access) &&
               !e->backend->machine.processor.has_masks) {
        t.is_open = true;
    }
    LLVMValueRef base = emit_buffer_pointer(e, access->buffer);
    if (t.stride) {
        t.first = advance(e, t.type, base, emit_size_at(e, offset, e->lanes.first));
        return t;
    }
    LLVMValueRef offsets = emit_size(e, offset);
    if (memory->copies)
        offsets = LLVMBuildAdd(e->builder, offsets, l_ramp(e, 64, 0, 1, t.width), "");
    t.all = advance(e, t.type, base, offsets);
    return t;
}

static bool has_stride(const Target *t, int64_t least, int64_t most)
{
    return t->stride && size_is_const(t->stride, NULL) && t->stride->constant >= least &&
           t->stride->constant <= most;
}

/* Without masked gathers, the lanes that are off are pointed at a spare slot, to avoid branches. */
static void find_all_pointers(const Emitter *e, Target *t)
{
    if (!t->all) {
        LLVMValueRef stride = l_splat(e, emit_size(e, t->stride), t->width);
        t->all = advance(e, t->type, t->first,
                         LLVMBuildMul(e->builder, stride, l_ramp(e, 64, 0, 1, t->width), ""));
    }
    if (t->mask && !e->backend->machine.processor.has_masks) {
        t->all = LLVMBuildSelect(e->builder, t->mask, t->all,
                                 l_splat(e, l_alloca(e, t->type), t->width), "");
        t->mask = NULL;
    }
    if (!t->mask)
        t->mask = LLVMConstAllOnes(l_vector_of(l_int_type(e, 1), t->width));
}

static LLVMValueRef pointer_in_lane(const Emitter *e, const Target *t, int lane)
{
    return advance(e, t->type, t->first, emit_size(e, size_scale(t->stride, lane)));
}

/* Turns a target that steps backwards into the same elements in rising order. */
static void turn_around(const Emitter *e, Target *t)
{
    t->first = pointer_in_lane(e, t, t->width - 1);
    t->stride = size_const(e->cx, 1);
    t->mask = t->mask ? l_lanes(e, t->mask, t->width - 1, -1, t->width) : NULL;
}

/* Before LLVM 22 the masked intrinsics take an alignment after the pointer. */
static LLVMValueRef call_masked(const Emitter *e, const char *name, const Target *t,
                                LLVMValueRef pointer, LLVMValueRef stored)
{
    LLVMValueRef data = stored ? stored : LLVMConstNull(l_vector_of(t->type, t->width));
    LLVMValueRef intrinsic = l_declare_intrinsic(e, name, LLVM_VALUES(data, pointer));
    LlvmValues arguments = {0};
    if (stored)
        vec_push(e->cx, &arguments, data);
    vec_push(e->cx, &arguments, pointer);
    if (LLVMCountParams(intrinsic) == 4)
        vec_push(e->cx, &arguments, l_i32(e, dtype_bytes(t->dtype)));
    vec_push(e->cx, &arguments, t->mask);
    if (!stored)
        vec_push(e->cx, &arguments, data);
    return l_call(e, intrinsic, arguments);
}

/* ---- Loads ---- */

static LLVMValueRef load_run(const Emitter *e, const Target *t, LLVMValueRef pointer, int width)
{
    LLVMValueRef load = LLVMBuildLoad2(e->builder, l_vector_of(t->type, width), pointer, "");
    LLVMSetAlignment(load, (unsigned)t->alignment);
    return load;
}

/* Whole vectors are loaded and their lanes picked out. The last is moved back so that it ends at
 * the last element that is wanted. */
static LLVMValueRef load_shuffled(const Emitter *e, const Target *t)
{
    int stride = (int)t->stride->constant, width = t->width, span = (width - 1) * stride + 1;
    LLVMValueRef result = LLVMGetPoison(l_vector_of(t->type, width));
    for (int piece = 0; piece < stride; piece++) {
        int begin = piece < stride - 1 ? piece * width : span - width;
        LLVMValueRef choices[width];
        for (int lane = 0; lane < width; lane++) {
            int at = lane * stride - begin;
            choices[lane] = l_i32(e, at >= 0 && at < width ? width + at : lane);
        }
        LLVMValueRef loaded = load_run(e, t, advance(e, t->type, t->first, l_i64(e, begin)), width);
        result = LLVMBuildShuffleVector(e->builder, result, loaded,
                                        LLVMConstVector(choices, (unsigned)width), "");
    }
    return result;
}

/* Some processors' prefetchers learn nothing from masked loads. */
static void prefetch_ahead(const Emitter *e, LLVMValueRef pointer)
{
    enum { BYTES_AHEAD = 2048, TO_READ = 0, INTO_ALL_LEVELS = 3, OF_DATA = 1 };
    l_intrinsic(e, "llvm.prefetch",
                LLVM_VALUES(advance(e, l_int_type(e, 8), pointer, l_i64(e, BYTES_AHEAD)),
                            l_i32(e, TO_READ), l_i32(e, INTO_ALL_LEVELS), l_i32(e, OF_DATA)));
}

static LLVMValueRef load_target(const Emitter *e, Target *t)
{
    t->mask = t->is_open ? NULL : t->mask;
    if (has_stride(t, -1, -1)) {
        turn_around(e, t);
        return l_lanes(e, load_target(e, t), t->width - 1, -1, t->width);
    }
    if (!t->width || (!t->mask && has_stride(t, 1, 1)))
        return load_run(e, t, t->first, t->width);
    if (has_stride(t, 1, 1)) {
        if (e->lanes.prefetches && !t->is_local)
            prefetch_ahead(e, t->first);
        return call_masked(e, "llvm.masked.load", t, t->first, NULL);
    }
    if (!t->mask && has_stride(t, 2, WIDEST_SHUFFLED_STRIDE) && t->stride->constant <= t->width)
        return load_shuffled(e, t);
    if (t->mask || !t->stride) {
        find_all_pointers(e, t);
        return call_masked(e, "llvm.masked.gather", t, t->all, NULL);
    }
    LLVMValueRef result = LLVMGetPoison(l_vector_of(t->type, t->width));
    for (int lane = 0; lane < t->width; lane++)
        result = LLVMBuildInsertElement(
            e->builder, result, load_run(e, t, pointer_in_lane(e, t, lane), 0), l_i32(e, lane), "");
    return result;
}

LLVMValueRef emit_load(Emitter *e, const Access *access)
{
    Target t = target_of(e, access);
    LLVMValueRef value = load_target(e, &t);
    return t.dtype == DT_BOOL ? emit_convert(e, value, DT_U8, DT_BOOL) : value;
}

/* ---- Stores ---- */

static void store_run(const Emitter *e, const Target *t, LLVMValueRef pointer, LLVMValueRef value)
{
    LLVMValueRef store = LLVMBuildStore(e->builder, value, pointer);
    /* Or LLVM would make a masked store of a select between a new value and the old. */
    LLVMSetVolatile(store, !t->is_local && l_width(value) && LLVMIsASelectInst(value) &&
                               !e->kernel && !e->backend->machine.processor.has_masks);
    LLVMSetAlignment(store, (unsigned)t->alignment);
}

/* A masked store is slow on many processors that lack mask registers, so it is the last resort. */
static void store_adjacent(const Emitter *e, const Target *t, LLVMValueRef value)
{
    if (t->mask && t->is_open)
        value = LLVMBuildSelect(e->builder, t->mask, value, load_run(e, t, t->first, t->width), "");
    if (!t->mask || t->is_open) {
        store_run(e, t, t->first, value);
        return;
    }
    LLVMBasicBlockRef partial = l_block(e, "partial"), done = l_block(e, "stored");
    if (!e->backend->machine.processor.has_masks) {
        l_continue_if(e, l_all(e, t->mask), partial);
        store_run(e, t, t->first, value);
    }
    LLVMBuildBr(e->builder, e->backend->machine.processor.has_masks ? partial : done);
    l_enter(e, partial);
    call_masked(e, "llvm.masked.store", t, t->first, value);
    l_fall_into(e, done);
}

void emit_store(Emitter *e, const Access *access, LLVMValueRef value)
{
    Target t = target_of(e, access);
    ASSERT(t.width || !l_width(value));
    value =
        l_splat(e, t.dtype == DT_BOOL ? emit_convert(e, value, DT_BOOL, DT_U8) : value, t.width);
    if (has_stride(&t, -1, -1)) {
        turn_around(e, &t);
        value = l_lanes(e, value, t.width - 1, -1, t.width);
    }
    if (!t.width) {
        store_run(e, &t, t.first, value);
    } else if (has_stride(&t, 1, 1)) {
        store_adjacent(e, &t, value);
    } else if (t.mask || !t.stride) {
        find_all_pointers(e, &t);
        call_masked(e, "llvm.masked.scatter", &t, t.all, value);
    } else {
        for (int lane = 0; lane < t.width; lane++)
            store_run(e, &t, pointer_in_lane(e, &t, lane),
                      LLVMBuildExtractElement(e->builder, value, l_i32(e, lane), ""));
    }
}

static LLVMValueRef joined(const Emitter *e, LLVMValueRef low, LLVMValueRef high)
{
    return LLVMBuildShuffleVector(e->builder, low, high, l_ramp(e, 32, 0, 1, 2 * l_width(low)), "");
}

void emit_store_record(Emitter *e, const Record *record)
{
    Target t = target_of(e, record->fields[0]->accesses.at);
    LLVMValueRef fields[MOST_FIELDS], choices[MOST_FIELDS * MOST_LANES];
    for (int i = 0; i < MOST_FIELDS; i++) {
        fields[i] = l_splat(e, emit_value(e, record->fields[i < record->count ? i : 0]), t.width);
        fields[i] = t.dtype == DT_BOOL ? emit_convert(e, fields[i], DT_BOOL, DT_U8) : fields[i];
    }
    int length = record->count * t.width;
    for (int i = 0; i < length; i++)
        choices[i] = l_i32(e, i % record->count * t.width + i / record->count);
    LLVMValueRef low = joined(e, fields[0], fields[1]), high = joined(e, fields[2], fields[3]);
    store_run(e, &t, t.first,
              LLVMBuildShuffleVector(e->builder, low, high,
                                     LLVMConstVector(choices, (unsigned)length), ""));
}
