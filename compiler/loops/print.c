/* The loop IR as text. Values, counters and buffers are numbered in order of appearance. */
#include "ir/scalar.h"
#include "loops/loop_ir.h"

typedef struct {
    Context *cx;
    Listing *listing;
    Map names;
    int values, counters, buffers;
    VEC(const LoopFunction *) functions;
} Printer;

static const char *name_of(Printer *p, const void *key, const char *prefix, int *count)
{
    const char *name = map_get(&p->names, key);
    if (!name) {
        name = string_printf(p->cx, "%s%d", prefix, (*count)++);
        map_put(p->cx, &p->names, key, name);
    }
    return name;
}

static const char *value_name(Printer *p, const Stmt *value)
{
    if (value->kind == STMT_CONSTANT)
        return scalar_string(p->cx, value->dtype, value->constant);
    const Atom *symbol =
        value->kind == STMT_PARAMETER && value->size ? size_as_atom(value->size) : NULL;
    if (symbol && symbol->name)
        return symbol->name;
    return value->kind == STMT_COUNTER ? name_of(p, value, "%i", &p->counters)
                                       : name_of(p, value, "%", &p->values);
}

static const char *buffer_name(Printer *p, const Buffer *buffer)
{
    if (buffer->name)
        return string_printf(p->cx, "@%s", buffer->name);
    return name_of(p, buffer, buffer->kind == BUFFER_CONSTANT ? "@table" : "@", &p->buffers);
}

static const char *symbol_name(void *printer, const Atom *symbol)
{
    return value_name(printer, symbol->definition);
}

static const char *sizes_text(Printer *p, const Size *const *sizes, int count)
{
    Text text = {0};
    for (int i = 0; i < count; i++)
        text_printf(p->cx, &text, "%s%s", i ? ", " : "", size_string(sizes[i], symbol_name, p));
    return text_string(&text);
}

static const char *access_text(Printer *p, const Access *access)
{
    const char *name = buffer_name(p, access->buffer);
    if (access->index.rank == 0)
        return name;
    return string_printf(p->cx, "%s[%s]", name,
                         sizes_text(p, access->index.at, access->index.rank));
}

static const char *arguments_text(Printer *p, const Stmt *stmt, int first_access)
{
    Text text = {0};
    FOR_EACH (operand, stmt->operands)
        text_printf(p->cx, &text, "%s%s", text.length ? ", " : "", value_name(p, operand));
    for (int i = first_access; i < stmt->accesses.count; i++)
        text_printf(p->cx, &text, "%s%s", text.length ? ", " : "",
                    access_text(p, &stmt->accesses.at[i]));
    return text_string(&text);
}

static const char *function_name(Printer *p, const LoopFunction *function)
{
    if (!map_get(&p->names, function)) {
        map_put(p->cx, &p->names, function, function->name);
        vec_push(p->cx, &p->functions, function);
    }
    return function->name;
}

const char *gpu_op_name(GpuOp op)
{
    static const char *const names[] = {
#define X(name, spelling) spelling,
        GPU_OPS(X)
#undef X
    };
    return names[op];
}

static const char *value_text(Printer *p, const Stmt *stmt)
{
    const char *arguments = arguments_text(p, stmt, 0);
    if (stmt->kind == STMT_INDEX)
        return sizes_text(p, &stmt->size, 1);
    if (stmt->kind == STMT_LOAD)
        return arguments;
    const char *head = stmt->callee ? function_name(p, stmt->callee) : op_info(stmt->op)->name;
    return string_printf(p->cx, "%s(%s)", head, arguments);
}

static const char *loop_text(Printer *p, const Stmt *stmt)
{
    const Loop *loop = stmt->loop;
    Text text = {0};
    text_printf(p->cx, &text, "%s %s",
                loop->independent ? "parallel"
                : loop->count     ? "for"
                                  : "while",
                value_name(p, loop->counter));
    if (!loop->count)
        text_printf(p->cx, &text, " if %s", value_name(p, stmt->operands.at[0]));
    else if (size_is(loop->begin, 0))
        text_printf(p->cx, &text, " < %s", sizes_text(p, &loop->count, 1));
    else
        text_printf(p->cx, &text, " from %s count %s", sizes_text(p, &loop->begin, 1),
                    sizes_text(p, &loop->count, 1));
    FOR_EACH (reduction, loop->reductions)
        text_printf(p->cx, &text, " reduce(%s %s)", op_info(reduction.combiner)->name,
                    access_text(p, &reduction.place));
    if (loop->threaded)
        text_printf(p->cx, &text, " threads");
    if (loop->lanes)
        text_printf(p->cx, &text, " lanes(%d x %d)", loop->lanes, loop->unroll);
    if (loop->remark && !loop->lanes)
        text_printf(p->cx, &text, ", note=%s", string_quoted(p->cx, loop->remark));
    return string_printf(p->cx, "%s {", text.chars);
}

static const char *memory_text(Printer *p, const Stmt *stmt)
{
    Context *cx = p->cx;
    const Access *access = stmt->accesses.at;
    const char *target = access_text(p, access), *rest = arguments_text(p, stmt, 1);
    const char *type = dtype_name(stmt->dtype);
    switch ((int)stmt->kind) {
    case STMT_STORE: return string_printf(cx, "%s = %s", target, rest);
    case STMT_COMBINE: return string_printf(cx, "%s %s= %s", target, op_info(stmt->op)->name, rest);
    case STMT_MOVE: return string_printf(cx, "move %s to %s", rest, target);
    case STMT_POINT: return string_printf(cx, "point %s at %s", target, rest);
    case STMT_FREE: return string_printf(cx, "free %s", target);
    case STMT_DECLARE:
        if (access->buffer->kind == BUFFER_HEAP)
            return string_printf(cx, "pointer %s", target);
        return string_printf(cx, "local %s: %s[%d]", target, type, (int)access->buffer->elements);
    case STMT_PRODUCT:
        return string_printf(cx, "product(%s) of sizes (%s)", arguments_text(p, stmt, 0),
                             sizes_text(p, stmt->product->extents, 4));
    default:
        return string_printf(cx, "%s %s: %s[%s]", stmt->kind == STMT_GROW ? "grow" : "allocate",
                             target, type, sizes_text(p, access->shape.dims, access->shape.rank));
    }
}

static const char *stmt_text(Printer *p, const Stmt *stmt)
{
    if (stmt->gpu) {
        const char *call = string_printf(p->cx, "%s(%s)%s", gpu_op_name(stmt->gpu),
                                         arguments_text(p, stmt, 0), stmt->blocks[0] ? " {" : "");
        return stmt_has_value(stmt) ? string_printf(p->cx, "%s: %s = %s", value_name(p, stmt),
                                                    dtype_name(stmt->dtype), call)
                                    : call;
    }
    if (stmt_has_value(stmt)) {
        const char *value = value_text(p, stmt);
        return string_printf(p->cx, "%s: %s = %s", value_name(p, stmt), dtype_name(stmt->dtype),
                             value);
    }
    if (stmt->loop)
        return loop_text(p, stmt);
    if (stmt->kind == STMT_IF)
        return string_printf(p->cx, "if %s {", arguments_text(p, stmt, 0));
    if (stmt->message)
        return string_printf(p->cx, "%s(%s) %s", stmt->kind == STMT_CHECK ? "check" : "print",
                             arguments_text(p, stmt, 0),
                             string_quoted(p->cx, stmt->message->format));
    return memory_text(p, stmt);
}

static void add_line(Printer *p, const Stmt *stmt, int depth, const char *text)
{
    listing_printf(p->cx, p->listing, stmt->origin, "%*s%s", 2 * depth, "", text);
    vec_last(*p->listing).kernel = stmt->kernel;
}

static void list_block(Printer *p, const Block *block, int depth)
{
    FOR_EACH (stmt, block->stmts) {
        if (stmt->kind == STMT_CONSTANT)
            continue;
        add_line(p, stmt, depth, stmt_text(p, stmt));
        if (!stmt->blocks[0])
            continue;
        list_block(p, stmt->blocks[0], depth + 1);
        if (stmt->blocks[1] && stmt->blocks[1]->stmts.count) {
            add_line(p, stmt, depth, "} else {");
            list_block(p, stmt->blocks[1], depth + 1);
        }
        add_line(p, stmt, depth,
                 stmt->kind == STMT_WHILE
                     ? string_printf(p->cx, "} again if %s", value_name(p, stmt->loop->again))
                     : "}");
    }
}

void loop_list_function(Context *cx, Listing *listing, const LoopFunction *function)
{
    Printer p = {.cx = cx, .listing = listing};
    function_name(&p, function);
    for (int i = 0; i < p.functions.count; i++) {
        const LoopFunction *f = p.functions.at[i];
        Text params = {0};
        FOR_EACH (param, f->params)
            text_printf(cx, &params, "%s%s", params.length ? ", " : "",
                        param.scalar ? value_name(&p, param.scalar)
                                     : buffer_name(&p, param.buffer));
        listing_printf(cx, listing, f->origin, "function %s(%s) {", f->name, text_string(&params));
        list_block(&p, f->body, 1);
        if (f->result)
            listing_printf(cx, listing, f->origin, "  return %s", value_name(&p, f->result));
        listing_printf(cx, listing, NULL, "}");
    }
}
