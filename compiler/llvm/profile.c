/* The timers of --profile, as runtime/runner/profile.h describes them. They cost a program that is
 * not being profiled one untaken branch on each side of a loop nest.
 *
 * A kernel's nest is timed whole. A sequential loop outside kernels is timed if it is outermost,
 * without the kernels inside it. Nothing is timed within threads or lanes. */
#include "llvm/emitter.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const Source *source;
    int line;
    bool is_backward;
    int64_t weight;
} Share;

struct Site {
    LLVMValueRef record;
    const Stmt *stmt; /* NULL for the entry itself */
    Site *outer;
    VEC(Share) shares;
};

static bool is_opaque(const Stmt *stmt)
{
    return stmt->kernel || !stmt->loop || stmt->loop->threaded || stmt->loop->lanes;
}

static bool is_site_within(const Stmt *stmt, const Site *outer)
{
    if (outer->stmt && is_opaque(outer->stmt))
        return false;
    return stmt->product || stmt->gpu == GPU_LAUNCH ||
           (stmt->loop && (!outer->stmt || stmt->kernel || stmt->loop->threaded));
}

/* ---- Lines ---- */

static bool is_backward(const Origin *origin)
{
    for (; origin; origin = origin->caller)
        if (origin->function && strstr(origin->function, "transpose("))
            return true;
    return false;
}

static void add_share(Context *cx, Site *site, const Origin *origin, int64_t weight)
{
    Share share = {origin_user(origin)->span.source, origin_line(origin), is_backward(origin),
                   weight};
    for (int i = 0; i < site->shares.count; i++) {
        Share *known = &site->shares.at[i];
        if (known->source == share.source && known->line == share.line &&
            known->is_backward == share.is_backward) {
            known->weight += weight;
            return;
        }
    }
    vec_push(cx, &site->shares, share);
}

static void weigh_block(Context *cx, Site *site, const Block *block, int64_t trips);

/* Each loop is supposed to have the same few trips, and a product to be three loops. */
static void weigh(Context *cx, Site *site, const Stmt *stmt, int64_t trips)
{
    enum { TRIPS = 16, MOST_TRIPS = 1 << 24 };
    bool does_work = stmt->kind == STMT_COMPUTE || stmt->accesses.count > 0;
    if (stmt->origin && (does_work || stmt->callee))
        add_share(cx, site, stmt->origin,
                  trips * (stmt->callee    ? 1 + block_length(stmt->callee->body)
                           : stmt->product ? TRIPS * TRIPS * TRIPS
                                           : 1));
    for (int i = 0; i < 2 && stmt->blocks[i]; i++)
        weigh_block(cx, site, stmt->blocks[i],
                    stmt->loop && trips < MOST_TRIPS ? trips * TRIPS : trips);
}

static void weigh_block(Context *cx, Site *site, const Block *block, int64_t trips)
{
    FOR_EACH (stmt, block->stmts)
        if (!is_site_within(stmt, site))
            weigh(cx, site, stmt, trips);
}

static int compare_shares(const void *left, const void *right)
{
    const Share *a = left, *b = right;
    int by_file = strcmp(a->source->path, b->source->path);
    return by_file              ? by_file
           : a->line != b->line ? a->line - b->line
                                : a->is_backward - b->is_backward;
}

static LLVMValueRef define_record(const Emitter *e, LlvmValues fields)
{
    LLVMValueRef value = l_constant_record(e, fields);
    LLVMValueRef global = LLVMAddGlobal(e->backend->module, LLVMTypeOf(value), "profile");
    LLVMSetInitializer(global, value);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    return global;
}

static void define_site(const Emitter *e, Site *site, const char *name)
{
    if (!site->shares.count)
        add_share(e->cx, site, e->origin, 1);
    qsort(site->shares.at, (size_t)site->shares.count, sizeof(Share), compare_shares);
    LlvmValues shares = {0};
    FOR_EACH (share, site->shares)
        FOR_EACH (field, LLVM_VALUES(l_string(e, share.source->path), l_i64(e, share.line),
                                     l_i64(e, share.is_backward), l_i64(e, share.weight)))
            vec_push(e->cx, &shares, field);
    LLVMValueRef zero = l_i64(e, 0);
    site->record = define_record(e, LLVM_VALUES(l_string(e, name), l_i64(e, site->shares.count),
                                                define_record(e, shares), zero, zero, zero, zero));
}

/* ---- Bytes ---- */

typedef struct {
    Context *cx;
    const Block *body;
    Map seen[2]; /* the buffers that are read, and those that are written */
    const Size *bytes;
} Traffic;

/* The elements of the subarray that the site's loops range over; NULL if only they know its size.
 */
static const Size *elements_touched(const Traffic *t, const Access *access)
{
    const Size *elements = size_const(t->cx, 1);
    for (int axis = 0; axis < access->shape.rank; axis++) {
        if (axis < access->index.rank && !block_defines_size(t->body, access->index.at[axis]))
            continue;
        if (block_defines_size(t->body, access->shape.dims[axis]))
            return NULL;
        elements = size_mul(elements, access->shape.dims[axis]);
    }
    return elements;
}

/* An array counts once if it is read, and once if it is written. What the site itself declares is
 * meant to stay in the cache, and does not count. */
static void count_traffic(void *traffic, Stmt *stmt)
{
    Traffic *t = traffic;
    bool is_write = stmt->kind == STMT_STORE || stmt->kind == STMT_COMBINE;
    if (!is_write && stmt->kind != STMT_LOAD && !stmt->product)
        return;
    FOR_EACH (access, stmt->accesses) {
        const Buffer *buffer = access.buffer;
        if (buffer->kind == BUFFER_LOCAL || block_contains(t->body, buffer->scope) ||
            map_get(&t->seen[is_write], buffer))
            continue;
        map_put(t->cx, &t->seen[is_write], buffer, buffer);
        if (stmt->product)
            access.index.rank = 0;
        const Size *elements = elements_touched(t, &access);
        if (elements)
            t->bytes = size_add(t->bytes, size_scale(elements, dtype_bytes(buffer->dtype)));
    }
}

static const Size *bytes_moved(Context *cx, const Stmt *stmt)
{
    if (stmt->product) {
        const Size *const *extents = stmt->product->extents;
        const Size *m = extents[1], *n = extents[2], *k = extents[3];
        const Size *each = size_add(size_mul(k, size_add(m, n)), size_mul(m, n));
        return size_scale(size_mul(extents[0], each),
                          dtype_bytes(stmt->accesses.at[0].buffer->dtype));
    }
    Traffic traffic = {cx, stmt->blocks[0], .bytes = size_const(cx, 0)};
    if (is_opaque(stmt))
        block_walk(traffic.body, count_traffic, &traffic);
    return traffic.bytes;
}

/* ---- Timers ---- */

/* Charges e->site. `bytes` is NULL if the site has not finished. */
static void charge(const Emitter *e, const Size *bytes)
{
    LLVMModuleRef module = e->backend->module;
    LLVMTypeRef byte = l_int_type(e, 8), types[] = {l_pointer_type(e), l_int_type(e, 64)};
    LLVMValueRef flag = LLVMGetNamedGlobal(module, "runner_is_profiling");
    if (!flag) {
        flag = LLVMAddGlobal(module, byte, "runner_is_profiling");
        LLVMSetGlobalConstant(flag, true); /* for as long as a call lasts */
        LLVMSetVisibility(flag, LLVMHiddenVisibility);
        LLVMAddFunction(
            module, "runner_charge",
            LLVMFunctionType(LLVMVoidTypeInContext(e->llvm), types, COUNT_OF(types), false));
    }
    LLVMValueRef is_on =
        LLVMBuildIsNotNull(e->builder, LLVMBuildLoad2(e->builder, byte, flag, ""), "");
    LLVMBasicBlockRef next = l_on_failure(e, is_on);
    l_call(e, LLVMGetNamedFunction(module, "runner_charge"),
           LLVM_VALUES(e->site->record, bytes ? emit_size(e, bytes) : l_i64(e, -1)));
    l_fall_into(e, next);
}

void profile_begin_entry(Emitter *e, const LoopFunction *function)
{
    if (!e->backend->options.profile)
        return;
    e->site = NEW(e->cx, Site);
    weigh_block(e->cx, e->site, function->body, 1);
    define_site(e, e->site, "the rest");
}

void profile_begin(Emitter *e, const Stmt *stmt)
{
    if (!e->site || !is_site_within(stmt, e->site))
        return;
    charge(e, NULL);
    e->site = MAKE(e->cx, Site, .stmt = stmt, .outer = e->site);
    weigh(e->cx, e->site, stmt, 1);
    define_site(e, e->site,
                stmt->kernel
                    ? string_printf(e->cx, "kernel %d", stmt->kernel)
                    : string_printf(e->cx, "%s, line %d", stmt->product ? "product" : "loop",
                                    origin_line(e->origin)));
}

void profile_end(Emitter *e, const Stmt *stmt)
{
    if (!e->site || e->site->stmt != stmt)
        return;
    charge(e, stmt ? bytes_moved(e->cx, stmt) : size_const(e->cx, 0));
    e->site = e->site->outer;
}
