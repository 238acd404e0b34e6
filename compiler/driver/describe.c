#include "driver/describe.h"

#include "ir/entry.h"
#include "support/diagnostic.h"

_Static_assert((int)DT_F64 == (int)DSL_F64 && (int)FAULT_MEMORY == (int)DSL_MEMORY_ERROR &&
                   (int)RESULT_DICT == (int)DSL_TREE_DICT,
               "the compiler and the runtime number these alike");

static dsl_dimension describe_dimension(const Entry *entry, const Size *size)
{
    dsl_dimension dimension = {entry_size_string(entry, size), .size = -1};
    FOR_EACH (symbol, size->symbols) {
        int index = symbol->value->index;
        if (index >= entry->size_names.count)
            continue;
        dimension.uses |= UINT64_C(1) << index;
        if (size_as_atom(size) == symbol)
            dimension.size = index;
    }
    return dimension;
}

static dsl_parameter describe_parameter(Context *cx, const Entry *entry, int index)
{
    const EntryParam *param = &entry->params.at[index];
    const Value *value = entry_value(entry, index);
    dsl_dimension *dimensions = NEW_ARRAY(cx, dsl_dimension, value->shape.rank);
    for (int axis = 0; axis < value->shape.rank; axis++)
        dimensions[axis] = describe_dimension(entry, value->shape.dims[axis]);
    return (dsl_parameter){
        .name = param->name,
        .default_text = param->default_text,
        .dtype = value->dtype,
        .rank = value->shape.rank,
        .dimensions = dimensions,
        .is_python_number = param->is_python_number,
        .is_updated = param->is_updated,
    };
}

/* Also describes each leaf, at `*results`, and moves that past it. */
static dsl_tree describe_tree(Context *cx, const ResultTree *tree, dsl_result **results)
{
    if (tree->kind == RESULT_LEAF)
        (*results)++->is_python_number = tree->is_python_number;
    dsl_tree *children = NEW_ARRAY(cx, dsl_tree, tree->children.count);
    for (int i = 0; i < tree->children.count; i++)
        children[i] = describe_tree(cx, tree->children.at[i], results);
    return (dsl_tree){tree->kind, tree->key, tree->children.count, children};
}

static dsl_variant describe_variant(Context *cx, Entry *entry)
{
    if (entry->size_names.count > DSL_MAX_SIZES)
        diag_fail(cx, "limit", entry->function->origin, NULL, "%s has more than %d named sizes",
                  entry->name, DSL_MAX_SIZES);
    dsl_parameter *parameters = NEW_ARRAY(cx, dsl_parameter, entry->params.count);
    for (int i = 0; i < entry->params.count; i++)
        parameters[i] = describe_parameter(cx, entry, i);

    dsl_result *results = NEW_ARRAY(cx, dsl_result, entry->result_count), *next_leaf = results;
    for (int i = 0; i < entry->result_count; i++) {
        const Value *value = entry_value(entry, entry->params.count + i);
        results[i] = (dsl_result){value->dtype, value->shape.rank,
                                  .is_sized = entry_value_is_sized(entry, entry->params.count + i)};
    }
    dsl_tree tree = describe_tree(cx, entry->result_tree, &next_leaf);
    return (dsl_variant){
        .size_count = entry->size_names.count,
        .size_names = entry->size_names.at,
        .parameter_count = entry->params.count,
        .parameters = parameters,
        .result_count = entry->result_count,
        .results = results,
        .result_tree = context_copy(cx, &tree, sizeof tree),
        .user = entry,
    };
}

dsl_module *describe_program(Context *cx, const Program *program)
{
    dsl_variant *variants = NEW_ARRAY(cx, dsl_variant, program->entries.count);
    VEC(dsl_entry) entries = {0};
    for (int i = 0; i < program->entries.count; i++) {
        Entry *entry = program->entries.at[i];
        variants[i] = describe_variant(cx, entry);
        if (!entries.count || !string_equal(vec_last(entries).name, entry->name))
            vec_push(cx, &entries,
                     (dsl_entry){entry->name, entry->doc, entry->signature, entry->ufunc_signature,
                                 entry->ufunc_identity, .variants = &variants[i]});
        vec_last(entries).variant_count++;
    }
    return MAKE(cx, dsl_module, .name = program->name, .doc = program->doc, .features = "",
                .entry_count = entries.count, .entries = entries.at);
}
