#include "ir/print.h"

#include "ir/scalar.h"

enum { SHOWN_ELEMENTS = 64 };

/* A function is shown as its first call sees it, so that library code has a place of the user's. */
typedef struct {
    const Function *function;
    const Origin *call;
} Callee;

typedef struct {
    Context *cx;
    Listing *listing;
    const PrintOptions *options;
    Map names, taken;
    VEC(Callee) functions; /* in order of first mention */
    const Origin *call;    /* of the function being listed */
    int next_number, depth;
    Text line;
} Printer;

#define PUT(p, ...) text_printf((p)->cx, &(p)->line, __VA_ARGS__)

static const Origin *as_called(const Printer *p, const Origin *origin)
{
    return origin && p->call ? origin_inlined(p->cx, origin, p->call) : origin;
}

static void end_line(Printer *p, const Origin *origin, int kernel)
{
    listing_printf(p->cx, p->listing, origin, "%*s%s", 2 * p->depth, "", text_string(&p->line));
    vec_last(*p->listing).kernel = kernel;
    p->line.length = 0;
}

static const char *unique_name(Printer *p, const char *wanted)
{
    const char *name = wanted;
    for (int suffix = 1; map_get_string(&p->taken, name); suffix++)
        name = string_printf(p->cx, "%s.%d", wanted, suffix);
    map_put_string(p->cx, &p->taken, name, name);
    return name;
}

static const char *value_name(Printer *p, const Value *value)
{
    const char *name = map_get(&p->names, value);
    if (!name) {
        const Atom *symbol = !value->op && value->size ? size_as_atom(value->size) : NULL;
        name = symbol && symbol->name ? unique_name(p, symbol->name)
                                      : string_printf(p->cx, "%%%d", p->next_number++);
        map_put(p->cx, &p->names, value, name);
    }
    return name;
}

static const char *function_name(Printer *p, const Function *function, const Origin *call)
{
    const char *name = map_get(&p->names, function);
    if (!name) {
        name = unique_name(p, string_printf(p->cx, "@%s", function->name ? function->name : "f"));
        map_put(p->cx, &p->names, function, name);
        vec_push(p->cx, &p->functions, (Callee){function, call});
    }
    return name;
}

static const char *symbol_name(void *printer, const Atom *symbol)
{
    return symbol->value ? value_name(printer, symbol->value) : NULL;
}

static const char *size_text(Printer *p, const Size *size)
{
    return size_string(size, symbol_name, p);
}

static void put_type(Printer *p, const Value *value)
{
    PUT(p, "%s[", dtype_name(value->dtype));
    for (int k = 0; k < value->shape.rank; k++)
        PUT(p, "%s%s", k ? ", " : "", size_text(p, value->shape.dims[k]));
    PUT(p, "]");
}

static void put_values(Printer *p, Values values, bool typed)
{
    for (int i = 0; i < values.count; i++) {
        PUT(p, "%s%s%s", i ? ", " : "", value_name(p, values.at[i]), typed ? ": " : "");
        if (typed)
            put_type(p, values.at[i]);
    }
}

static void put_axes(Printer *p, const char *key, const Axes *axes)
{
    PUT(p, ", %s={", key);
    for (int k = 0; k < axes->count; k++)
        PUT(p, "%s%d", k ? "," : "", axes->at[k]);
    PUT(p, "}");
}

/* An axis is an index, or "start :+ length", with "by step" unless that is 1. */
static void put_window(Printer *p, const Window *window)
{
    PUT(p, ", window=[");
    for (int k = 0; k < window->rank; k++) {
        const WindowAxis *axis = &window->axes[k];
        PUT(p, "%s%s", k ? ", " : "", size_text(p, axis->start));
        if (axis->step)
            PUT(p, " :+ %s", size_text(p, axis->length));
        if (axis->step && !size_is(axis->step, 1))
            PUT(p, " by %s", size_text(p, axis->step));
    }
    PUT(p, "]");
}

static void put_constant(Printer *p, const Attributes *constant)
{
    int64_t count = shape_const_elements(&constant->shape);
    PUT(p, "%s", constant->shape.rank ? "{" : "");
    for (int64_t i = 0; i < count && i < SHOWN_ELEMENTS; i++)
        PUT(p, "%s%s", i ? ", " : "", scalar_string(p->cx, constant->dtype, constant->data[i]));
    PUT(p, "%s%s", count > SHOWN_ELEMENTS ? ", ..." : "", constant->shape.rank ? "}" : "");
}

static void put_attributes(Printer *p, const Op *op)
{
    const Attributes *a = &op->attributes;
    if (op->kind == OP_IOTA || op->kind == OP_CONCAT)
        PUT(p, ", dimension=%d", a->axis);
    if (op->kind == OP_BROADCAST || op->kind == OP_TRANSPOSE || op->kind == OP_REDUCE)
        put_axes(p, "dimensions", &a->axes);
    if (op->kind == OP_REDUCE)
        PUT(p, ", to_apply=%s", op_info(a->combiner)->name);
    if (op->kind == OP_CONTRACT) {
        put_axes(p, "lhs_labels", &a->axes);
        put_axes(p, "rhs_labels", &a->right_axes);
    }
    if (op->kind == OP_FOR || op->kind == OP_MAP)
        PUT(p, ", count=%s", size_text(p, a->size));
    if (a->window)
        put_window(p, a->window);
    if (a->summed)
        PUT(p, ", summed=%d", a->summed);
    if (a->strong)
        PUT(p, ", strong");
    if (a->accumulate)
        PUT(p, ", accumulate");
    if (a->callee)
        PUT(p, ", to_apply=%s", function_name(p, a->callee, as_called(p, op->origin)));
    if (a->format)
        PUT(p, ", format=%s", string_quoted(p->cx, a->format));
}

static void put_metadata(Printer *p, const Origin *origin, const char *name)
{
    if (!p->options->metadata || !origin)
        return;
    Span span = origin_user(origin)->span;
    const char *path = string_printf(p->cx, "%s/%s", origin_name_stack(p->cx, origin), name);
    PUT(p, ", metadata={op_name=%s source_file=%s source_line=%d}", string_quoted(p->cx, path),
        string_quoted(p->cx, span.source->path), source_position(span.source, span.begin).line);
}

static void list_op(Printer *p, const Op *op, int kernel);

static void list_region(Printer *p, const Region *region, const char *title, const Origin *origin,
                        int kernel)
{
    PUT(p, "%s(", title);
    put_values(p, region->params, true);
    PUT(p, ") {");
    end_line(p, origin, kernel);
    p->depth++;
    FOR_EACH (op, region->ops)
        list_op(p, op, kernel);
    PUT(p, "yield(");
    put_values(p, region->yields, false);
    PUT(p, ")");
    put_metadata(p, origin, "yield");
    end_line(p, origin, kernel);
    p->depth--;
    PUT(p, "}");
    end_line(p, origin, kernel);
}

static void put_results(Printer *p, Values results)
{
    if (results.count == 0)
        return;
    put_values(p, results, false);
    PUT(p, " = %s", results.count > 1 ? "(" : "");
    for (int i = 0; i < results.count; i++) {
        PUT(p, "%s", i ? ", " : "");
        put_type(p, results.at[i]);
    }
    PUT(p, "%s ", results.count > 1 ? ")" : "");
}

static void list_op(Printer *p, const Op *op, int kernel)
{
    OpNote note = p->options->note ? p->options->note(p->options->state, op) : (OpNote){0};
    const Origin *origin = as_called(p, op->origin);
    put_results(p, op->results);
    PUT(p, "%s(", op_info(op->kind)->name);
    put_values(p, op->operands, false);
    if (op->kind == OP_CONST)
        put_constant(p, &op->attributes);
    if (op->kind == OP_SIZE)
        PUT(p, "%s", size_text(p, op->attributes.size));
    PUT(p, ")");
    put_attributes(p, op);
    if (note.kernel) {
        PUT(p, ", kernel=%d", note.kernel);
        kernel = note.kernel;
    }
    put_metadata(p, origin, op_info(op->kind)->name);
    if (note.remark)
        PUT(p, ", note=%s", string_quoted(p->cx, note.remark));
    end_line(p, origin, kernel);

    p->depth++;
    for (int k = 0; k < 2 && op->regions[k]; k++)
        list_region(p, op->regions[k],
                    op->kind != OP_IF ? "body"
                    : k               ? "else"
                                      : "then",
                    origin, kernel);
    p->depth--;
}

void ir_list_function(Context *cx, Listing *listing, const Function *function,
                      const PrintOptions *options)
{
    Printer p = {.cx = cx, .listing = listing, .options = options};
    function_name(&p, function, NULL);
    for (int i = 0; i < p.functions.count; i++) {
        const Function *next = p.functions.at[i].function;
        p.call = p.functions.at[i].call;
        if (i > 0)
            listing_printf(cx, listing, NULL, "%s", "");
        const char *title = string_printf(
            cx, "%s%s%s%s", i ? "" : "ENTRY ", next->is_checkpoint ? "checkpoint " : "",
            next->rule ? "custom " : "", function_name(&p, next, NULL));
        list_region(&p, next->body, title, as_called(&p, next->origin), 0);
    }
}

const char *ir_function_string(Context *cx, const Function *function)
{
    Listing listing = {0};
    ir_list_function(cx, &listing, function, &(PrintOptions){0});
    Text text = listing_text(cx, &listing);
    return text_string(&text);
}
