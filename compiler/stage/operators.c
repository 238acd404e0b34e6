/* One table finds the handler for an operator from the kinds of its operands. */
#include "stage/operators.h"

#include "stage/array.h"
#include "stage/broadcast.h"
#include "stage/builtins.h"
#include "stage/call.h"
#include "stage/convert.h"
#include "stage/eval.h"
#include "stage/index.h"
#include "stage/iterate.h"
#include "stage/list.h"
#include "stage/number.h"
#include "stage/text.h"

#include <string.h>

static Object *negated(Stager *st, Object *truth)
{
    return object_number(st, ir_unary(&st->at.b, OP_NOT, truth_of(st, truth)));
}

static _Noreturn void refuse_operands(Stager *st, AstOperator op, Object *a, Object *b)
{
    const char *hint = NULL;
    if (a->kind == OBJ_STRING || b->kind == OBJ_STRING)
        hint = "to put values in a string, write an f-string";
    else if ((is_sequence(a) && is_numeric(b)) || (is_numeric(a) && is_sequence(b)))
        hint = "for arithmetic on each item, convert it with np.array";
    else if (is_callable(a) || is_callable(b))
        hint = "to call a function, add parentheses";
    refuse(st, "type", hint, "`%s` does not apply to %s and %s", ast_operator_spelling(op),
           object_description(st, a), object_description(st, b));
}

/* ---- Identity, equality and order ---- */

static bool is_same_object(Object *a, Object *b)
{
    if (a == b || a->kind != b->kind)
        return a == b;
    switch ((int)a->kind) {
    case OBJ_ELLIPSIS: return true;
    case OBJ_DTYPE: return a->dtype == b->dtype;
    case OBJ_CLASS: return a->class == b->class;
    case OBJ_NATIVE: return a->native == b->native;
    case OBJ_MODULE: return a->module == b->module;
    case OBJ_INT: return mpz_cmp(a->integer, b->integer) == 0;
    case OBJ_STRING: return string_equal(a->text, b->text);
    default: return false;
    }
}

/* For two arrays, lists or dicts that a merge has made sharers. */
static Object *is_same_cell(Stager *st, Object *a, Object *b)
{
    Value *is_same = cell_sharer(a->cell, b->cell)->is_same;
    if (!is_same || a->view || b->view)
        refuse(st, "alias", "keep a flag that says which it is",
               "whether these are one object depends on run-time values");
    return object_number(st, is_same);
}

static bool is_python_bool(Stager *st, Object *object)
{
    return is_weak(object) && dtype_of(st, object) == DT_BOOL;
}

static Object *identical(Stager *st, AstOperator op, Object *a, Object *b)
{
    Object *same;
    if (a->kind == OBJ_OPTIONAL && b->kind == OBJ_NONE)
        same = object_number(st, ir_unary(&st->at.b, OP_NOT, a->is_present));
    else if (a->kind == OBJ_NONE && b->kind == OBJ_OPTIONAL)
        return identical(st, op, b, a);
    else if (is_python_bool(st, a) && is_python_bool(st, b))
        same = operate(st, AST_OP_EQUAL, a, b);
    else if (a->kind == OBJ_OPTIONAL || b->kind == OBJ_OPTIONAL)
        return identical(st, op, present(st, a), present(st, b));
    else if (has_cell(a) && a->kind == b->kind && cell_sharer(a->cell, b->cell))
        same = is_same_cell(st, a, b);
    else
        same = object_bool(st, is_same_object(a, b));
    return op == AST_OP_IS || op == AST_OP_EQUAL ? same : negated(st, same);
}

static Object *compare_types(Stager *st, AstOperator op, Object *a, Object *b)
{
    DType x, y;
    bool a_is_type = a->kind != OBJ_CLASS || names_dtype(a, &x);
    bool b_is_type = b->kind != OBJ_CLASS || names_dtype(b, &y);
    bool equal = a_is_type && b_is_type && expect_dtype(st, a) == expect_dtype(st, b);
    return object_bool(st, equal == (op == AST_OP_EQUAL));
}

static Object *compare_strings(Stager *st, AstOperator op, Object *a, Object *b)
{
    int order = strcmp(expect_string(st, a, "a string that is compared"),
                       expect_string(st, b, "a string that is compared"));
    return object_bool(st, order_satisfies(op, order));
}

static Value *holds(Stager *st, AstOperator op, Object *a, Object *b)
{
    return truth_of(st, operate(st, op, a, b));
}

/* The first items that differ decide, and otherwise the lengths. */
static Value *compare_items(Stager *st, AstOperator op, Objects a, Objects b)
{
    Builder *builder = &st->at.b;
    bool is_equality = op == AST_OP_EQUAL || op == AST_OP_NOT_EQUAL, truth;
    Value *result = ir_bool(builder, order_satisfies(op, a.count - b.count));
    if (is_equality && a.count != b.count)
        return result;
    Values ties = {0};
    while (ties.count < a.count && ties.count < b.count &&
           !(ties.count && is_known(vec_last(ties), &truth) && !truth))
        vec_push(st->cx, &ties,
                 a.at[ties.count] == b.at[ties.count]
                     ? ir_bool(builder, true)
                     : holds(st, AST_OP_EQUAL, a.at[ties.count], b.at[ties.count]));
    for (int i = ties.count - 1; i >= 0; i--)
        if (!is_known(ties.at[i], &truth) || !truth)
            result = ir_select(builder, ties.at[i], result,
                               is_equality ? ir_bool(builder, op == AST_OP_NOT_EQUAL)
                                           : holds(st, op, a.at[i], b.at[i]));
    return result;
}

static Object *compare_sequences(Stager *st, AstOperator op, Object *a, Object *b)
{
    if (a->kind != b->kind)
        return op <= AST_OP_NOT_EQUAL ? object_bool(st, op == AST_OP_NOT_EQUAL) : NULL;
    Objects left = a->kind == OBJ_SLICE ? a->items : expect_items(st, a, "a list that is compared");
    Objects right =
        b->kind == OBJ_SLICE ? b->items : expect_items(st, b, "a list that is compared");
    return object_number(st, compare_items(st, op, left, right));
}

static Object *compare_dicts(Stager *st, AstOperator op, Object *a, Object *b)
{
    Entries left = dict_entries(st, a), right = dict_entries(st, b);
    Objects matching = {0};
    FOR_EACH (key, left.keys)
        if (entries_get(&right, key))
            vec_push(st->cx, &matching, entries_get(&right, key));
    if (left.keys.count != right.keys.count)
        return object_bool(st, op == AST_OP_NOT_EQUAL);
    return object_number(st, compare_items(st, op, left.values, matching));
}

static Object *contains(Stager *st, AstOperator op, Object *item, Object *container)
{
    Object *found;
    if (container->kind == OBJ_DICT) {
        Entries entries = dict_entries(st, container);
        found = object_bool(st, item->kind == OBJ_STRING &&
                                    entries_get(&entries, expect_string(st, item, "a key")));
    } else if (container->kind == OBJ_STRING) {
        found = object_bool(st, strstr(expect_string(st, container, "a string that is searched"),
                                       expect_string(st, item, "what a string is searched for")));
    } else if (container->kind == OBJ_TUPLE ||
               (container->kind == OBJ_LIST && !list_grows(st, container))) {
        Value *any = ir_bool(&st->at.b, false);
        FOR_EACH (candidate, expect_items(st, container, "a container"))
            any = ir_binary(&st->at.b, OP_OR, any,
                            candidate == item ? ir_bool(&st->at.b, true)
                                              : holds(st, AST_OP_EQUAL, item, candidate));
        found = object_number(st, any);
    } else if (is_iterable(st, container)) {
        found = call_library(st, "builtins", "_contains", OBJECTS(container, item));
    } else {
        return NULL;
    }
    return op == AST_OP_IN ? found : negated(st, found);
}

/* ---- Containers and types ---- */

static Object *concatenate(Stager *st, AstOperator op, Object *a, Object *b)
{
    (void)op;
    if (a->kind != b->kind)
        return NULL;
    if (a->kind == OBJ_STRING)
        return string_concat(st, a, b);
    if (a->kind == OBJ_TUPLE) {
        spend(st, (a->items.count + b->items.count) / 8);
        return object_tuple(st, objects_concat(st->cx, a->items, b->items));
    }
    Object *list = list_copy(st, a);
    list_extend(st, list, b);
    return list;
}

static Object *repeat(Stager *st, AstOperator op, Object *a, Object *b)
{
    if (is_numeric(a))
        return repeat(st, op, b, a);
    if (!is_integer_scalar(st, b))
        return NULL;
    if (a->kind == OBJ_LIST && !constant_of(st, b))
        return list_repeat(st, a, size_positive_part(expect_size(st, b, "a count")));
    int64_t count = expect_constant_int(st, b, "the number of repeats");
    Objects items = expect_items(st, a, "what is repeated"), all = {0};
    if (count > 0 && items.count > 0)
        spend(st, count > INT32_MAX ? count : count * items.count);
    for (int64_t i = 0; items.count && i < count; i++)
        FOR_EACH (item, items)
            vec_push(st->cx, &all, item);
    if (a->kind == OBJ_STRING)
        return string_join(st, object_string(st, ""), all);
    return a->kind == OBJ_TUPLE ? object_tuple(st, all) : object_list(st, all);
}

static Object *interpolate(Stager *st, AstOperator op, Object *a, Object *b)
{
    (void)op;
    return call_library(st, "methods", "_interpolate", OBJECTS(a, b));
}

static Object *merge_dicts(Stager *st, AstOperator op, Object *a, Object *b)
{
    (void)op;
    Object *merged = object_dict(st, dict_entries(st, a));
    dict_update(st, merged, dict_entries(st, b));
    return merged;
}

static Object *unite_types(Stager *st, AstOperator op, Object *a, Object *b)
{
    (void)op;
    Object *variable = object_new(st, OBJ_TYPE_VARIABLE);
    variable->items = objects_concat(st->cx, a->kind == OBJ_TYPE_VARIABLE ? a->items : OBJECTS(a),
                                     b->kind == OBJ_TYPE_VARIABLE ? b->items : OBJECTS(b));
    return variable;
}

/* NumPy converts a sequence that meets one of its own. */
static Object *with_sequence(Stager *st, AstOperator op, Object *a, Object *b)
{
    if (is_weak(a) || is_weak(b))
        return NULL;
    a = is_numeric(a) ? a : as_array(st, a);
    return operate(st, op, a, is_numeric(b) ? b : as_array(st, b));
}

/* ---- The table ---- */

#define BIT(position) (1U << (position))
#define BITS(first, last) (BIT((last) + 1) - BIT(first))

enum {
    ARITHMETIC = BITS(AST_OP_ADD, AST_OP_BIT_XOR),
    EQUALITY = BITS(AST_OP_EQUAL, AST_OP_NOT_EQUAL),
    COMPARISON = BITS(AST_OP_EQUAL, AST_OP_GREATER_EQUAL),
};

enum {
    ANY = BITS(OBJ_NONE, OBJ_OPTIONAL),
    CONSTANT = BITS(OBJ_BOOL, OBJ_FLOAT),
    SCALAR = CONSTANT | BIT(OBJ_SCALAR),
    NUMERIC = SCALAR | BIT(OBJ_ARRAY),
    SEQUENCE = BIT(OBJ_TUPLE) | BIT(OBJ_LIST),
    REPEATABLE = SEQUENCE | BIT(OBJ_STRING),
    ELEMENT_TYPE = BIT(OBJ_DTYPE) | BIT(OBJ_TYPE_VARIABLE),
    TYPE = ELEMENT_TYPE | BIT(OBJ_CLASS),
};

/* The first row that matches and whose handler gives a result decides. */
static const struct {
    unsigned operators, left, right;
    Object *(*handler)(Stager *st, AstOperator op, Object *a, Object *b);
} binary_rules[] = {
    {(ARITHMETIC & ~BIT(AST_OP_MATMUL)) | COMPARISON, CONSTANT, CONSTANT, number_binary},
    {ARITHMETIC, NUMERIC, NUMERIC, arithmetic},
    {COMPARISON, NUMERIC, NUMERIC, arithmetic_compare},
    {BITS(AST_OP_IS, AST_OP_IS_NOT), ANY, ANY, identical},
    {BITS(AST_OP_IN, AST_OP_NOT_IN), ANY, ANY, contains},
    {BIT(AST_OP_ADD), REPEATABLE, REPEATABLE, concatenate},
    {BIT(AST_OP_MODULO), BIT(OBJ_STRING), ANY, interpolate},
    {BIT(AST_OP_MULTIPLY), REPEATABLE, SCALAR, repeat},
    {BIT(AST_OP_MULTIPLY), SCALAR, REPEATABLE, repeat},
    {ARITHMETIC | COMPARISON, NUMERIC, SEQUENCE | BIT(OBJ_RANGE), with_sequence},
    {ARITHMETIC | COMPARISON, SEQUENCE | BIT(OBJ_RANGE), NUMERIC, with_sequence},
    {COMPARISON, SEQUENCE, SEQUENCE, compare_sequences},
    {EQUALITY, BITS(OBJ_SLICE, OBJ_RANGE), BITS(OBJ_SLICE, OBJ_RANGE), compare_sequences},
    {COMPARISON, BIT(OBJ_STRING), BIT(OBJ_STRING), compare_strings},
    {EQUALITY, BIT(OBJ_DICT), BIT(OBJ_DICT), compare_dicts},
    {BIT(AST_OP_BIT_OR), BIT(OBJ_DICT), BIT(OBJ_DICT), merge_dicts},
    {BIT(AST_OP_BIT_OR), TYPE, TYPE | BIT(OBJ_NONE), unite_types},
    {EQUALITY, ELEMENT_TYPE, TYPE | BIT(OBJ_STRING), compare_types},
    {EQUALITY, TYPE | BIT(OBJ_STRING), ELEMENT_TYPE, compare_types},
    {EQUALITY, ANY & ~BIT(OBJ_ARRAY), ANY & ~BIT(OBJ_ARRAY), identical},
};

Object *operate(Stager *st, AstOperator op, Object *a, Object *b)
{
    spend(st, 1);
    if (a->kind != OBJ_NONE && b->kind != OBJ_NONE) {
        a = present(st, a);
        b = present(st, b);
    }
    for (int i = 0; i < COUNT_OF(binary_rules); i++) {
        bool matches = binary_rules[i].operators & BIT(op) && binary_rules[i].left & BIT(a->kind) &&
                       binary_rules[i].right & BIT(b->kind);
        Object *result = matches ? binary_rules[i].handler(st, op, a, b) : NULL;
        if (result)
            return result;
    }
    refuse_operands(st, op, a, b);
}

Object *operate_unary(Stager *st, AstOperator op, Object *a)
{
    if (op == AST_OP_NOT)
        return negated(st, a);
    if (is_constant_number(a))
        return number_unary(st, op, a);
    if (!is_numeric(a))
        refuse(st, "type", is_sequence(a) ? "convert it with np.array" : NULL,
               "`%s` does not apply to %s", ast_operator_spelling(op), object_description(st, a));
    return arithmetic_unary(st, op, a);
}

Object *operate_in_place(Stager *st, AstOperator op, Object *a, Object *b)
{
    if (a->kind == OBJ_ARRAY)
        arithmetic_in_place(st, op, a, b);
    else if (a->kind == OBJ_LIST && op == AST_OP_ADD)
        list_extend(st, a, b);
    else if (a->kind == OBJ_LIST || a->kind == OBJ_DICT)
        cell_update(st, a->cell, cell_read(st, operate(st, op, a, b)->cell));
    else
        return operate(st, op, a, b);
    return a;
}

/* ---- Subscripts ---- */

Object *subscript(Stager *st, Object *object, Object *index)
{
    if (object->kind == OBJ_ARRAY || (object->kind == OBJ_SCALAR && !object->weak)) {
        Selection selection = selection_new(st, as_array(st, object), index);
        Object *part = selection_read(st, &selection);
        return object->kind == OBJ_SCALAR && part->kind == OBJ_ARRAY ? array_or_scalar(st, part)
                                                                     : part;
    }
    if (object->kind == OBJ_DICT)
        return dict_get(st, object, index);
    if (is_sequence(object) || object->kind == OBJ_STRING || object->kind == OBJ_RANGE)
        return sequence_subscript(st, object, index);
    Object *handler =
        object->kind == OBJ_PARTIAL ? entries_get(object->attributes, "__getitem__") : NULL;
    if (handler)
        return call_positional(st, handler, OBJECTS(index));
    refuse(st, "type", is_callable(object) ? "to call a function, use parentheses" : NULL,
           "%s cannot be indexed", object_description(st, object));
}

void subscript_store(Stager *st, Object *object, Object *index, Object *value)
{
    if (object->kind == OBJ_ARRAY) {
        Selection selection = selection_new(st, object, index);
        selection_store(st, &selection, present(st, value));
    } else if (object->kind == OBJ_DICT) {
        dict_set(st, object, dict_key(st, index), value);
    } else if (object->kind == OBJ_LIST) {
        list_store(st, object, index, value);
    } else {
        refuse(st, "type", object->kind == OBJ_TUPLE ? "use a list" : NULL,
               "the items of %s cannot be assigned", object_description(st, object));
    }
}
