/* Expressions. While one is evaluated, the builder's origin is its span. */
#include "stage/eval.h"

#include "stage/annotation.h"
#include "stage/branch.h"
#include "stage/builtins.h"
#include "stage/call.h"
#include "stage/convert.h"
#include "stage/iterate.h"
#include "stage/list.h"
#include "stage/loop.h"
#include "stage/module.h"
#include "stage/number.h"
#include "stage/operators.h"
#include "stage/text.h"

/* ---- Names ---- */

static Object *read_variable(Stager *st, Cell *variable)
{
    Object *value = cell_read(st, variable);
    if (value && value->kind == OBJ_IMPORT)
        return import_resolve(st, variable);
    if (value && value->kind == OBJ_DEAD)
        refuse(st, "not-constant", "pass it as an argument",
               "`%s` is set in a run-time branch or loop, and a closure cannot read it afterwards",
               variable->name);
    if (value && (value->kind != OBJ_OPTIONAL || value->absent))
        return value;

    const char *message =
        variable->absence
            ? variable->absence
            : string_printf(st->cx, "`%s` is used before it is assigned", variable->name);
    if (!value && !may_be_a_later_trip(st))
        refuse(st, "unassigned", "assign it first, before any branch or loop that needs it", "%s",
               message);
    if (!value)
        fault(st, FAULT_RUNTIME, message, NO_VALUES);
    if (!st->at.unchecked)
        require(st, value->is_present, FAULT_RUNTIME, message, NO_VALUES);
    return value->present;
}

/* A variable of the current frame or one around it, or a builtin. NULL if there is no such name. */
static Object *lookup_name(Stager *st, const char *name)
{
    for (Frame *frame = st->at.frame; frame; frame = frame->parent) {
        Cell *variable = frame_variable(frame, name);
        if (variable && (variable->content || frame->parent))
            return read_variable(st, variable);
        Object *size = entries_get(&frame->sizes, name);
        if (size)
            return size;
    }
    Object *found = module_global(st, st->at.frame->module, name);
    Cell *global = frame_variable(st->at.frame->module->frame, name);
    return found || !global ? found : read_variable(st, global);
}

static Object *eval_name(Stager *st, const char *name)
{
    Object *found = lookup_name(st, name);
    if (found)
        return found;
    Strings candidates = {0};
    for (Frame *frame = st->at.frame; frame; frame = frame->parent) {
        FOR_EACH (candidate, scope_names(frame->scope))
            vec_push(st->cx, &candidates, candidate);
        FOR_EACH (candidate, frame->sizes.keys)
            vec_push(st->cx, &candidates, candidate);
    }
    refuse_unknown_name(st, name, candidates);
}

/* ---- Displays ---- */

static Objects eval_items(Stager *st, AstExprs exprs)
{
    Objects items = {0};
    FOR_EACH (expr, exprs) {
        if (expr->kind != AST_STARRED)
            vec_push(st->cx, &items, eval_optional(st, expr));
        else
            FOR_EACH (item, expect_items(st, eval(st, expr->starred), "what is unpacked"))
                vec_push(st->cx, &items, item);
    }
    return items;
}

static Object *eval_list(Stager *st, AstExprs exprs)
{
    Object *list = object_list(st, (Objects){0});
    FOR_EACH (expr, exprs) {
        if (expr->kind == AST_STARRED)
            list_extend(st, list, eval(st, expr->starred));
        else
            list_append(st, list, eval_optional(st, expr));
    }
    return list;
}

static Object *eval_dict(Stager *st, AstPairs pairs)
{
    Object *dict = object_dict(st, (Entries){0});
    FOR_EACH (pair, pairs) {
        Object *key = pair.key ? eval(st, pair.key) : NULL, *value = eval_optional(st, pair.value);
        if (key)
            subscript_store(st, dict, key, value);
        else
            dict_update(st, dict, expect_entries(st, value, "what `**` unpacks"));
    }
    return dict;
}

static Object *eval_fstring(Stager *st, AstParts parts)
{
    Objects pieces = {0};
    FOR_EACH (part, parts) {
        Object *piece = part.text ? object_string(st, part.text) : eval(st, part.value);
        if (part.conversion)
            piece = string_of(st, piece, part.conversion != 's');
        const char *spec = part.format ? expect_string(st, eval(st, part.format), "a format") : "";
        vec_push(st->cx, &pieces, string_format(st, piece, spec));
    }
    return string_join(st, object_string(st, ""), pieces);
}

static Object *eval_slice(Stager *st, const AstExpr *e)
{
    Object *parts[3];
    const AstExpr *exprs[] = {e->slice.start, e->slice.stop, e->slice.step};
    for (int i = 0; i < 3; i++)
        parts[i] = exprs[i] ? eval(st, exprs[i]) : st->none;
    Object *slice = object_tuple(st, (Objects){parts, 3, 0});
    slice->kind = OBJ_SLICE;
    return slice;
}

Object *eval_function(Stager *st, const AstFunction *syntax, Span header)
{
    Closure *closure =
        MAKE(st->cx, Closure, .syntax = syntax, .header = header, .frame = st->at.frame);
    FOR_EACH (parameter, syntax->parameters)
        vec_push(st->cx, &closure->defaults,
                 parameter.default_value ? eval_optional(st, parameter.default_value) : NULL);
    Object *function = object_new(st, OBJ_FUNCTION);
    function->closure = closure;
    return function;
}

/* ---- Expressions that skip operands ---- */

typedef struct {
    const AstExpr *expr;
    Object *left; /* NULL when only the truth of the whole is wanted */
    int step;     /* of a comparison */
} Rest;

static Object *truth_object(Stager *st, const AstExpr *expr)
{
    return object_number(st, eval_truth(st, expr));
}

/* What `left` is known to be, given its truth. */
static Object *settled(Stager *st, Object *left, bool truth)
{
    if (left->kind == OBJ_OPTIONAL && truth)
        return left->present;
    if (left->kind != OBJ_SCALAR || left->value->dtype != DT_BOOL)
        return left;
    return left->weak ? object_bool(st, truth) : object_tensor(st, ir_bool(&st->at.b, truth));
}

static Object *logical_arm(Stager *st, void *state, bool left_is_true)
{
    const Rest *rest = state;
    if (left_is_true == (rest->expr->binary.op == AST_OP_OR))
        return rest->left ? settled(st, rest->left, left_is_true) : object_bool(st, left_is_true);
    return (rest->left ? eval_optional : truth_object)(st, rest->expr->binary.right);
}

static Object *conditional_arm(Stager *st, void *state, bool taken)
{
    const AstExpr *expr = state;
    return eval_optional(st, taken ? expr->conditional.then : expr->conditional.otherwise);
}

typedef struct {
    Rest rest;
    Object *so_far;
} Chain;

static Object *compare_arm(Stager *st, void *state, bool holds)
{
    const Chain *chain = state;
    if (!holds)
        return settled(st, chain->so_far, false);
    AstComparisons steps = chain->rest.expr->compare.steps;
    AstComparison step = steps.at[chain->rest.step];
    Object *right = eval_optional(st, step.right);
    Chain next = {{chain->rest.expr, right, chain->rest.step + 1},
                  operate(st, step.op, chain->rest.left, right)};
    if (next.rest.step == steps.count)
        return next.so_far;
    return branch_value(st, truth_of(st, next.so_far), compare_arm, &next);
}

Value *eval_truth(Stager *st, const AstExpr *expr)
{
    const Origin *outer = move_to(st, expr->span);
    Value *truth;
    if (expr->kind == AST_UNARY && expr->unary.op == AST_OP_NOT)
        truth = ir_unary(&st->at.b, OP_NOT, eval_truth(st, expr->unary.operand));
    else if (expr->kind == AST_LOGICAL)
        truth = truth_of(st, branch_value(st, eval_truth(st, expr->binary.left), logical_arm,
                                          &(Rest){.expr = expr}));
    else
        truth = truth_of(st, eval_optional(st, expr));
    st->at.b.origin = outer;
    return truth;
}

/* ---- Calls and subscripts ---- */

static void add_keyword(Stager *st, Arguments *arguments, const char *name, Object *value)
{
    if (entries_get(&arguments->keywords, name))
        refuse(st, "bad-arguments", NULL, "the keyword `%s` is given twice", name);
    entries_push(st->cx, &arguments->keywords, name, value);
}

static Object *eval_call(Stager *st, const AstExpr *e)
{
    Object *callee = eval(st, e->call.callee);
    Arguments arguments = {0};
    FOR_EACH (argument, e->call.arguments) {
        Object *value = eval_optional(st, argument.value);
        if (argument.kind == AST_POSITIONAL) {
            vec_push(st->cx, &arguments.positional, value);
        } else if (argument.kind == AST_KEYWORD) {
            add_keyword(st, &arguments, argument.name, value);
        } else if (argument.kind == AST_UNPACK) {
            FOR_EACH (item, expect_items(st, value, "what `*` unpacks"))
                vec_push(st->cx, &arguments.positional, item);
        } else {
            Entries entries = expect_entries(st, value, "what `**` unpacks");
            for (int i = 0; i < entries.keys.count; i++)
                add_keyword(st, &arguments, entries.keys.at[i], entries.values.at[i]);
        }
    }
    return call_object(st, callee, arguments);
}

static Object *eval_subscript(Stager *st, const AstExpr *e)
{
    Object *object = eval(st, e->subscript.object);
    DType dtype;
    if (object->kind != OBJ_TYPE_VARIABLE && !names_dtype(object, &dtype))
        return subscript(st, object, eval(st, e->subscript.index));
    Object *type = object_new(st, OBJ_ARRAY_TYPE);
    type->element_type = object->kind == OBJ_CLASS ? object_dtype(st, dtype) : object;
    type->dims = e->subscript.index;
    return type;
}

static Object *eval_here(Stager *st, const AstExpr *e)
{
    Object *left;
    switch (e->kind) {
    case AST_NONE: return st->none;
    case AST_ELLIPSIS: return object_new(st, OBJ_ELLIPSIS);
    case AST_BOOL: return object_bool(st, e->truth);
    case AST_INTEGER: return number_parse_int(st, e->integer.digits, e->integer.base);
    case AST_FLOAT: return object_float(st, e->real);
    case AST_STRING: return object_string(st, e->string);
    case AST_FSTRING: return eval_fstring(st, e->parts);
    case AST_NAME: return eval_name(st, e->name);
    case AST_TUPLE: return object_tuple(st, eval_items(st, e->items));
    case AST_LIST: return eval_list(st, e->items);
    case AST_DICT: return eval_dict(st, e->pairs);
    case AST_UNARY:
        if (e->unary.op == AST_OP_NOT)
            return truth_object(st, e);
        return operate_unary(st, e->unary.op, eval(st, e->unary.operand));
    case AST_BINARY:
        left = eval(st, e->binary.left);
        return operate(st, e->binary.op, left, eval(st, e->binary.right));
    case AST_LOGICAL:
        left = eval_optional(st, e->binary.left);
        return branch_value(st, truth_of(st, left), logical_arm, &(Rest){e, left, 0});
    case AST_COMPARE:
        return compare_arm(st, &(Chain){.rest = {e, eval_optional(st, e->compare.left), 0}}, true);
    case AST_CONDITIONAL:
        return branch_value(st, eval_truth(st, e->conditional.condition), conditional_arm,
                            (void *)e);
    case AST_CALL: return eval_call(st, e);
    case AST_ATTRIBUTE: return get_attribute(st, eval(st, e->attribute.object), e->attribute.name);
    case AST_SUBSCRIPT: return eval_subscript(st, e);
    case AST_SLICE: return eval_slice(st, e);
    case AST_LAMBDA: return eval_function(st, e->function, e->span);
    case AST_LIST_COMPREHENSION:
    case AST_DICT_COMPREHENSION:
    case AST_GENERATOR: return eval_comprehension(st, e);
    case AST_STARRED: break;
    }
    BUG("a starred expression on its own");
}

static Object *eval_at(Stager *st, const AstExpr *expr, bool must_be_present)
{
    const Origin *outer = move_to(st, expr->span);
    spend(st, 1);
    Object *value = eval_here(st, expr);
    if (must_be_present)
        value = present(st, value);
    st->at.b.origin = outer;
    return value;
}

Object *eval(Stager *st, const AstExpr *expr)
{
    return eval_at(st, expr, true);
}

Object *eval_optional(Stager *st, const AstExpr *expr)
{
    return eval_at(st, expr, false);
}
