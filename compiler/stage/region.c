#include "stage/region.h"

#include "stage/convert.h"
#include "stage/list.h"

/* ---- Trees. In a structure, st->dead stands for each leaf. ---- */

/* A list that is made of run-time rows, and too long to be worth taking apart, is one array. */
static bool is_leaf(Stager *st, Object *object)
{
    enum { LONGEST = 10000 };
    if (object->kind != OBJ_LIST || !cell_read(st, object->cell)->rows)
        return is_numeric(object);
    return list_grows(st, object) || list_length(st, object)->constant > LONGEST;
}

static bool is_container(const Object *object)
{
    return is_sequence(object) || object->kind == OBJ_DICT;
}

static Objects children_of(Stager *st, Object *container)
{
    if (container->kind == OBJ_DICT)
        return dict_entries(st, container).values;
    return container->kind == OBJ_LIST ? list_items(st, container) : container->items;
}

static Object *with_children(Stager *st, Object *container, Objects children)
{
    if (container->kind == OBJ_DICT)
        return object_dict(st, (Entries){dict_entries(st, container).keys, children});
    return container->kind == OBJ_LIST ? object_list(st, children) : object_tuple(st, children);
}

static Object *flatten(Stager *st, Object *object, Tree *tree)
{
    spend(st, 1);
    object = present(st, object);
    if (is_leaf(st, object)) {
        vec_push(st->cx, &tree->leaves, value_of(st, object));
        vec_push(st->cx, &tree->weak, is_weak(object));
        return st->dead;
    }
    if (!is_container(object))
        return object;
    Objects children = {0};
    FOR_EACH (child, children_of(st, object))
        vec_push(st->cx, &children, flatten(st, child, tree));
    return with_children(st, object, children);
}

Tree tree_flatten(Stager *st, Object *object)
{
    Tree tree = {0};
    tree.structure = flatten(st, object, &tree);
    return tree;
}

typedef struct {
    const Tree *tree;
    Values leaves;
    bool keep_weak;
    int next;
} Rebuilding;

static Object *rebuild(Stager *st, Object *structure, Rebuilding *r)
{
    if (structure == st->dead) {
        int i = r->next++;
        Value *leaf = r->leaves.at[i];
        bool weak = r->keep_weak && r->tree->weak.at[i] && leaf->shape.rank == 0 &&
                    leaf->dtype == r->tree->leaves.at[i]->dtype;
        return weak ? object_number(st, leaf) : object_tensor(st, leaf);
    }
    if (!is_container(structure))
        return structure;
    Objects children = {0};
    FOR_EACH (child, children_of(st, structure))
        vec_push(st->cx, &children, rebuild(st, child, r));
    return with_children(st, structure, children);
}

Object *tree_rebuild(Stager *st, const Tree *tree, Values leaves, bool keep_weak)
{
    ASSERT(leaves.count >= tree->leaves.count);
    return rebuild(st, tree->structure, &(Rebuilding){tree, leaves, keep_weak, 0});
}

static const char *node_description(Stager *st, Object *structure)
{
    if (structure == st->dead)
        return "a number or array";
    if (structure->kind != OBJ_DICT)
        return object_description(st, structure);
    Text keys = {0};
    FOR_EACH (key, dict_entries(st, structure).keys)
        text_printf(st->cx, &keys, "%s\"%s\"", keys.length ? ", " : "", key);
    return string_printf(st->cx, "a dict with the keys (%s)", text_string(&keys));
}

static const char *difference(Stager *st, Object *a, Object *b)
{
    bool alike = is_sequence(a) && is_sequence(b)
                     ? children_of(st, a).count == children_of(st, b).count
                     : string_equal(node_description(st, a), node_description(st, b));
    if (!alike)
        return string_printf(st->cx, "%s and %s", node_description(st, a), node_description(st, b));
    const char *found = NULL;
    for (int i = 0; is_container(a) && !found && i < children_of(st, a).count; i++)
        found = difference(st, children_of(st, a).at[i], children_of(st, b).at[i]);
    return found;
}

const char *tree_difference(Stager *st, const Tree *a, const Tree *b)
{
    return difference(st, a->structure, b->structure);
}

/* ---- Regions ---- */

/* Refuses what may hold values from inside the region, other than through the leaves. */
static void check_escapes(Stager *st, Object *structure, Object *callable, int64_t epoch)
{
    if (is_container(structure))
        FOR_EACH (child, children_of(st, structure))
            check_escapes(st, child, callable, epoch);
    else if (structure->birth >= epoch && structure->kind != OBJ_DTYPE &&
             (structure->kind != OBJ_STRING || structure->fields.count))
        refuse(st, "type", "return numbers and arrays, in tuples, lists or dicts",
               "`%s` is passed to a transform, so it cannot return %s", callable_name(callable),
               object_description(st, structure));
}

Tree stage_call_in(Stager *st, Builder *inner, Object *callable, Objects arguments)
{
    Place outer = st->at;
    st->at.b = *inner;
    Tree own = tree_flatten(st, object_tuple(st, arguments));
    Mark mark = journal_mark(st);
    st->at.epoch = mark.epoch;
    st->at.conditions = st->at.library_base = 0;
    st->at.deadline = 0;
    st->at.trip = NULL;
    Tree result = tree_flatten(
        st, call_positional(st, callable, tree_rebuild(st, &own, own.leaves, true)->items));
    check_escapes(st, result.structure, callable, mark.epoch);

    Changes changes = journal_changes(st, mark);
    journal_undo(st, mark);
    st->at = outer;
    FOR_EACH (change, changes)
        if (change.content != change.cell->content &&
            (change.content->kind != OBJ_POISON || is_alias_refusal(change.content->refusal)))
            refuse(st, "transform-update",
                   "pass it as an argument and return the new value, or update a .copy()",
                   "`%s` is passed to a transform, so it cannot update %s, which it closes over",
                   callable_name(callable),
                   change.cell->name ? cell_description(st, change.cell) : "an array");
    return result;
}

Region *stage_region(Stager *st, Object *callable, const Tree *arguments, Tree *result)
{
    Builder inner = ir_begin(&st->at.b);
    FOR_EACH (leaf, arguments->leaves)
        ir_param(&inner, leaf->dtype, &leaf->shape);
    Objects own = tree_rebuild(st, arguments, inner.region->params, true)->items;
    *result = stage_call_in(st, &inner, callable, own);
    return ir_end(&inner, result->leaves);
}
