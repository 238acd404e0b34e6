/* The variants of an entry share one declaration, whose types are the unions of theirs. */
#include "driver/python.h"

#include "driver/describe.h"
#include "support/words.h"

#include <ctype.h>

static const char IMPORTS[] =
    "import typing as _typing\n\nimport numpy as _np\nimport numpy.typing as _npt\n";

static const char *number_type(DType dtype)
{
    return dtype == DT_BOOL ? "bool" : dtype_is_float(dtype) ? "float" : "int";
}

static const char *scalar_type(Context *cx, DType dtype)
{
    if (dtype == DT_BOOL)
        return "_np.bool_";
    return string_printf(cx, "_np.%s%s%d", dtype_kind(dtype) == KIND_UNSIGNED ? "u" : "",
                         number_type(dtype), 8 * dtype_bytes(dtype));
}

static const char *leaf_type(Context *cx, const dsl_result *result, bool on_gpu)
{
    if (result->is_python_number && result->rank == 0)
        return number_type(result->dtype);
    const char *type = scalar_type(cx, result->dtype);
    return string_printf(cx, result->rank > 0 ? "_npt.NDArray[%s]%s" : "%s%s", type,
                         on_gpu ? " | DeviceArray" : "");
}

static const char *tree_type(Context *cx, const dsl_tree *tree, const dsl_result **next_leaf,
                             bool on_gpu)
{
    Strings items = {0}, distinct = {0};
    for (int i = 0; i < tree->child_count; i++) {
        vec_push(cx, &items, tree_type(cx, &tree->children[i], next_leaf, on_gpu));
        strings_add_distinct(cx, &distinct, vec_last(items));
    }
    const char *item = distinct.count == 1 ? distinct.at[0] : "_typing.Any";
    switch ((dsl_tree_kind)tree->kind) {
    case DSL_TREE_NONE: return "None";
    case DSL_TREE_LEAF: return leaf_type(cx, (*next_leaf)++, on_gpu);
    case DSL_TREE_TUPLE:
        return string_printf(cx, "tuple[%s]", items.count ? strings_join(cx, items, ", ") : "()");
    case DSL_TREE_LIST: return string_printf(cx, "list[%s]", item);
    case DSL_TREE_DICT: return string_printf(cx, "dict[str, %s]", item);
    }
    BUG("unknown kind of result");
}

static const char *parameter_type(Context *cx, const dsl_parameter *parameter)
{
    if (parameter->is_updated)
        return string_printf(cx, "_npt.NDArray[%s]", scalar_type(cx, parameter->dtype));
    return parameter->is_python_number ? number_type(parameter->dtype) : "_npt.ArrayLike";
}

static void write_docstring(Context *cx, Text *out, const char *indent, const char *doc)
{
    text_printf(cx, out, "%s\"\"\"", indent);
    for (const char *c = doc; *c; c++) {
        if (*c == '\n')
            text_printf(cx, out, "\n%s", c[1] == '\n' ? "" : indent);
        else if (iscntrl((unsigned char)*c))
            text_printf(cx, out, "\\x%02x", *c);
        else
            text_printf(cx, out, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
    }
    text_printf(cx, out, "\"\"\"\n\n");
}

static void add_gpu_keywords(Context *cx, const dsl_entry *entry, Strings *parameters)
{
    bool takes_out = !dsl_has_parameter(entry, "out"),
         takes_stream = !dsl_has_parameter(entry, "stream");
    if (takes_out || takes_stream)
        vec_push(cx, parameters, "*");
    if (takes_out)
        vec_push(cx, parameters, "out: _Out | tuple[_Out, ...] = ...");
    if (takes_stream)
        vec_push(cx, parameters, "stream: _Stream = ...");
}

static void write_function(Context *cx, Text *out, const dsl_entry *entry, bool on_gpu)
{
    Strings parameters = {0}, results = {0};
    bool has_defaults = false;
    for (int i = 0; i < entry->variants->parameter_count; i++) {
        const dsl_parameter *parameter = &entry->variants->parameters[i];
        Strings types = {0};
        for (int k = 0; k < entry->variant_count; k++)
            strings_add_distinct(cx, &types, parameter_type(cx, &entry->variants[k].parameters[i]));
        if (on_gpu)
            vec_push(cx, &types, "_OnDevice");
        has_defaults |= parameter->default_text != NULL;
        vec_push(cx, &parameters,
                 string_printf(cx, "%s: %s%s", parameter->name, strings_join(cx, types, " | "),
                               has_defaults ? " = ..." : ""));
    }
    if (on_gpu)
        add_gpu_keywords(cx, entry, &parameters);
    for (int k = 0; k < entry->variant_count; k++) {
        const dsl_result *leaf = entry->variants[k].results;
        strings_add_distinct(cx, &results,
                             tree_type(cx, entry->variants[k].result_tree, &leaf, on_gpu));
    }
    text_printf(cx, out, "def %s(%s) -> %s:\n", entry->name, strings_join(cx, parameters, ", "),
                strings_join(cx, results, " | "));
}

Text python_stubs(Context *cx, const Program *program, bool on_gpu)
{
    const dsl_module *module = describe_program(cx, program);
    Text out = {0};
    if (module->doc)
        write_docstring(cx, &out, "", module->doc);
    Text declarations =
        on_gpu ? file_read(cx, file_of_runtime(cx, "python/device.pyi")) : (Text){0};
    text_printf(cx, &out, "%s\n", on_gpu ? text_string(&declarations) : IMPORTS);
    for (const dsl_entry *entry = module->entries; entry < module->entries + module->entry_count;
         entry++) {
        if (entry->ufunc_signature)
            text_printf(cx, &out, "%s: %s\n", entry->name, on_gpu ? "_Ufunc" : "_np.ufunc");
        else
            write_function(cx, &out, entry, on_gpu);
        write_docstring(cx, &out, entry->ufunc_signature ? "" : "    ",
                        entry->doc ? string_printf(cx, "%s\n\n%s", entry->signature, entry->doc)
                                   : entry->signature);
    }
    return out;
}
