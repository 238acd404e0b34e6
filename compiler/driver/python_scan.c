/* NumPy's `reduce` and `accumulate` feed each result back as the next call's first argument. One
 * call for each element would be slow, so that loop is compiled too, in exactly NumPy's order. */
#include "driver/python.h"

#include "ir/entry.h"
#include "ir/loop.h"

static bool can_feed_back(const Entry *ufunc)
{
    return ufunc->ufunc_signature && string_equal(ufunc->ufunc_signature, "(),()->()") &&
           entry_value(ufunc, 0)->dtype == entry_value(ufunc, 2)->dtype;
}

static Function *scan_function(Context *cx, const Entry *ufunc, const char *name)
{
    Builder b = ir_begin_function(cx, ufunc->function->origin);
    const Size *count = ir_size_of(cx, ir_size_param(&b, ufunc->size_names.at[0]));
    Value *start = ir_param(&b, entry_value(ufunc, 0)->dtype, &SCALAR_SHAPE);
    Value *items = ir_param(&b, entry_value(ufunc, 1)->dtype, &(Shape){1, {count}});

    Loop loop = loop_begin(&b, OP_FOR, count);
    Builder *body = &loop.body;
    Value *so_far = loop_carry(&loop, start, 0);
    Window here = window_at(cx, &items->shape, 0, ir_size_of(cx, loop_counter(&loop)));
    Shape single = {1, {size_const(cx, 1)}};
    Value *left = ir_splat(body, so_far, &single);
    Value *right = ir_splat(body, ir_slice(body, items, &here), &single);
    Values results = ir_call(body, ufunc->function, VALUES(ir_int(body, 1), left, right));
    Value *next = ir_reshape(body, results.at[0], &SCALAR_SHAPE);
    loop_next(&loop, so_far, next);
    loop_stack(&loop, next);
    loop_end(&loop);
    return ir_end_function(&b, name, VALUES(loop_stacked(&loop, next)));
}

Entry *python_scan(Context *cx, const Entry *ufunc)
{
    if (!can_feed_back(ufunc))
        return NULL;
    Entry *scan = context_copy(cx, ufunc, sizeof *ufunc);
    scan->name = string_printf(cx, "%s.accumulate", ufunc->name);
    scan->ufunc_signature = NULL;
    scan->function = scan_function(cx, ufunc, scan->name);
    return scan;
}
