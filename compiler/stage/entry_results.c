/* What an entry returns and updates becomes the yields of its function. */
#include "stage/entry.h"

#include "stage/array.h"
#include "stage/broadcast.h"
#include "stage/convert.h"
#include "stage/frame.h"
#include "stage/list.h"
#include "stage/number.h"
#include "stage/region.h"

/* ---- Descriptions for callers ---- */

/* As it would be written on the command line. */
static const char *literal_text(Stager *st, Object *object)
{
    if (is_sequence(object) || (object->kind == OBJ_ARRAY && array_shape(st, object).rank)) {
        Text text = {0};
        FOR_EACH (item, expect_items(st, object, "a default"))
            text_printf(st->cx, &text, "%s%s", text.length ? "," : "", literal_text(st, item));
        return string_printf(st->cx, "[%s]", text_string(&text));
    }
    if (!is_numeric(object))
        refuse(st, "bad-entry", NULL,
               "the default of an entry's parameter must be a number or an array, not %s",
               object_description(st, object));
    Object *constant = expect_constant(st, object, "the default of an entry's parameter");
    if (constant->kind == OBJ_BOOL)
        return number_truth(constant) ? "true" : "false";
    return number_string(st, constant);
}

static void write_cores(Context *cx, Text *text, Values values)
{
    for (int i = 0; i < values.count; i++) {
        const Shape *shape = &values.at[i]->shape;
        text_printf(cx, text, "%s(", i ? "," : "");
        for (int axis = 1; axis < shape->rank; axis++)
            text_printf(cx, text, "%s%s", axis > 1 ? "," : "", size_text(shape->dims[axis]));
        text_printf(cx, text, ")");
    }
}

static void describe_ufunc(Staging *s, Values results)
{
    Context *cx = s->st->cx;
    Values inputs = {0};
    FOR_EACH (param, s->entry->params)
        vec_push(cx, &inputs, param.value);
    Text text = {0};
    write_cores(cx, &text, inputs);
    text_printf(cx, &text, "->");
    write_cores(cx, &text, results);
    s->entry->ufunc_signature = text_string(&text);
    Object *identity = entries_get(s->callable->attributes, "identity");
    s->entry->ufunc_identity = is_none(identity) ? NULL : literal_text(s->st, identity);
}

/* ---- Results ---- */

static ResultTree *result_tree(Stager *st, Object *structure, const Tree *tree, int *next)
{
    ResultTree *node = NEW(st->cx, ResultTree);
    Objects children = {0};
    if (structure == st->dead) {
        node->kind = RESULT_LEAF;
        node->is_python_number = tree->weak.at[(*next)++];
    } else if (structure->kind == OBJ_DICT) {
        node->kind = RESULT_DICT;
        children = dict_entries(st, structure).values;
    } else if (is_sequence(structure)) {
        node->kind = structure->kind == OBJ_TUPLE ? RESULT_TUPLE : RESULT_LIST;
        children = expect_items(st, structure, "a result");
    } else if (structure->kind != OBJ_NONE) {
        refuse(st, "bad-entry",
               structure->kind == OBJ_ITERATOR || structure->kind == OBJ_RANGE ? "make a list of it"
                                                                               : NULL,
               "an entry can return numbers and arrays, in tuples, lists and dicts, but not %s",
               object_description(st, structure));
    }
    for (int i = 0; i < children.count; i++) {
        vec_push(st->cx, &node->children, result_tree(st, children.at[i], tree, next));
        if (node->kind == RESULT_DICT)
            vec_last(node->children)->key = dict_entries(st, structure).keys.at[i];
    }
    return node;
}

/* The final value of a parameter that the entry updates, else NULL. */
static Value *updated_value(Stager *st, const Parameter *parameter)
{
    const Object *content = parameter->elements ? parameter->argument->cell->content : NULL;
    if (content == parameter->elements)
        return NULL;
    if (!storage_poison(content))
        return storage_value(st, content);
    const char *name = parameter->syntax.name;
    Diagnostic *d =
        diag_new(st->cx, "alias", st->at.b.origin,
                 "whether the caller's `%s` is updated depends on run-time values", name);
    d->notes = storage_poison(content)->notes;
    diag_hint(st->cx, d,
              "start with `%s = %s.copy()`, or update it only in place, as in `%s[:] = ...`", name,
              name, name);
    diag_raise(st->cx, d);
}

/* A refusal of the results points at the last `return` of the entry, if it ends with one. */
static Span result_span(const AstFunction *syntax)
{
    return vec_last(syntax->body)->kind == AST_RETURN ? vec_last(syntax->body)->span : syntax->span;
}

/* Within the program `-> float` means nothing, as in Python, but it tells a caller the type. */
static Object *as_annotated_number(Staging *s, Object *result)
{
    Stager *st = s->st;
    Object *type = annotation_read(st, s->closure, s->closure->syntax->returns).type;
    if (!type || type->kind != OBJ_CLASS || !is_numeric(result) || result->kind == OBJ_ARRAY)
        return result;
    DType dtype = expect_dtype(st, type);
    bool truncates = dtype == DT_I64 && dtype_is_float(dtype_of(st, result));
    return truncates ? result : python_number(st, result, dtype);
}

void entry_finish(Staging *s, Object *result)
{
    Stager *st = s->st;
    Entry *entry = s->entry;
    move_to(st, result_span(s->closure->syntax));
    Tree tree = tree_flatten(st, as_annotated_number(s, result));
    enum { MOST_RESULTS = 4096 }; /* each is a parameter of a C function */
    if (tree.leaves.count > MOST_RESULTS)
        refuse(st, "limit", "join them in an array, with np.array or np.stack",
               "an entry can have at most %d results, and this has %d", MOST_RESULTS,
               tree.leaves.count);
    entry->result_count = tree.leaves.count;
    entry->result_tree = result_tree(st, tree.structure, &tree, &(int){0});
    Values yields = values_concat(st->cx, tree.leaves, NO_VALUES);
    FOR_EACH (parameter, s->parameters) {
        if (!parameter.value)
            continue;
        move_to(st, parameter.syntax.span);
        Value *updated = updated_value(st, &parameter);
        if (updated)
            vec_push(st->cx, &yields, updated);
        vec_push(
            st->cx, &entry->params,
            (EntryParam){parameter.syntax.name, parameter.value,
                         entry_takes_python_number(s, &parameter),
                         parameter.default_value ? literal_text(st, parameter.default_value) : NULL,
                         updated != NULL});
    }
    if (s->batch)
        describe_ufunc(s, tree.leaves);
    st->at.b.origin = st->root.origin;
    entry->function = ir_end_function(&st->at.b, entry->name, yields);
}
