/* Names and docstrings come from the user, so each is made safe for its place: no parameter is a
 * keyword or a standard macro of C or C++, and no text can end or break a comment. */
#include "driver/header.h"

#include "driver/files.h"
#include "ir/entry.h"
#include "support/diagnostic.h"

#include <ctype.h>
#include <string.h>

enum { LINE_COLUMNS = 100 };

/* Those that Python allows as names. Names in capitals, which may be any macro, are handled apart.
 */
static const char taken_words[] =
    " alignas alignof and_eq asm auto bitand bitor bool case catch char char16_t char32_t char8_t"
    " co_await co_return co_yield compl complex concept const const_cast consteval constexpr"
    " constinit decltype default delete do double dsl_context dynamic_cast enum errno explicit "
    "export"
    " extern false float friend goto imaginary inline int int16_t int32_t int64_t int8_t linux long"
    " mutable namespace new noexcept noreturn not_eq nullptr operator or_eq private protected "
    "public"
    " register reinterpret_cast requires restrict short signed sizeof static static_assert"
    " static_cast stderr stdin stdout struct switch template this thread_local throw true typedef"
    " typeid typename typeof uint16_t uint32_t uint64_t uint8_t union unix unsigned using virtual"
    " void volatile wchar_t xor xor_eq ";

static const char *c_type(Context *cx, DType dtype)
{
    switch (dtype_kind(dtype)) {
    case KIND_BOOL: return "bool";
    case KIND_SIGNED: return string_printf(cx, "int%d_t", 8 * dtype_bytes(dtype));
    case KIND_UNSIGNED: return string_printf(cx, "uint%d_t", 8 * dtype_bytes(dtype));
    case KIND_FLOAT: return dtype == DT_F32 ? "float" : "double";
    }
    BUG("unknown kind of element");
}

/* Replaces whatever is not an ASCII letter or digit. */
static const char *identifier(Context *cx, const char *text)
{
    char *name = (char *)string_printf(cx, "%s%s", isdigit((unsigned char)*text) ? "_" : "", text);
    for (char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c))
            *c = '_';
    return name;
}

/* ---- Functions' names ---- */

static bool are_variants(const Entry *a, const Entry *b)
{
    return string_equal(a->name, b->name);
}

/* The element types that a parameter takes, over all variants of its entry. */
static const char *type_column(Context *cx, const Program *program, const Entry *entry, int index)
{
    Text column = {0};
    FOR_EACH (other, program->entries)
        if (are_variants(other, entry))
            text_printf(cx, &column, "%c", 'a' + entry_value(other, index)->dtype);
    return text_string(&column);
}

/* The member of each type variable, which shows as a column that varies. */
static const char *variant_suffix(Context *cx, const Program *program, const Entry *entry)
{
    Text suffix = {0};
    Map seen = {0};
    for (int i = 0; i < entry->params.count; i++) {
        const char *column = type_column(cx, program, entry, i);
        if (column[strspn(column, (char[]){column[0], 0})] && !map_get_string(&seen, column))
            text_printf(cx, &suffix, "_%s", dtype_name(entry_value(entry, i)->dtype));
        map_put_string(cx, &seen, column, column);
    }
    return text_string(&suffix);
}

Strings header_function_names(Context *cx, const Program *program)
{
    Strings names = {0};
    Map used = {0};
    FOR_EACH (entry, program->entries) {
        const char *name = string_printf(cx, "%s_%s%s", identifier(cx, program->name), entry->name,
                                         variant_suffix(cx, program, entry));
        if (strncmp(name, "dsl_", strlen("dsl_")) == 0)
            diag_fail(cx, "c-name", entry->function->origin, "rename the source file",
                      "this would be %s in C, but names that start with dsl_ are the runtime's",
                      name);
        if (map_get_string(&used, name))
            diag_fail(cx, "c-name", entry->function->origin, "rename one of them",
                      "two entries would both be %s in C", name);
        map_put_string(cx, &used, name, entry);
        vec_push(cx, &names, name);
    }
    return names;
}

/* ---- Declarations ---- */

typedef struct {
    Context *cx;
    const Entry *entry;
    Map names;
    Strings parameters;
    Text remarks; /* a line for each pointer */
} Declaration;

static bool may_be_taken(Context *cx, const char *name)
{
    size_t capitals = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    bool looks_like_macro = !name[capitals] && (capitals > 2 || string_equal(name, "I"));
    return looks_like_macro || strstr(taken_words, string_printf(cx, " %s ", name));
}

/* `type` ends with a space or a star. Returns the name that the parameter gets. */
static const char *add_parameter(Declaration *d, const char *type, const char *name)
{
    if (may_be_taken(d->cx, name))
        name = string_printf(d->cx, "%s_", name);
    while (map_get_string(&d->names, name))
        name = string_printf(d->cx, "%s_", name);
    map_put_string(d->cx, &d->names, name, name);
    vec_push(d->cx, &d->parameters, string_printf(d->cx, "%s%s", type, name));
    return name;
}

static const char *extents(const Declaration *d, const Shape *shape)
{
    Text text = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        text_printf(d->cx, &text, "[%s]", entry_size_string(d->entry, shape->dims[axis]));
    return shape->rank ? text_string(&text) : "[1]";
}

static void add_input(Declaration *d, int index)
{
    Context *cx = d->cx;
    const EntryParam *param = &d->entry->params.at[index];
    const Value *value = entry_value(d->entry, index);
    const char *type = c_type(cx, value->dtype);
    if (value->shape.rank == 0) {
        add_parameter(d, string_printf(cx, "%s ", type), param->name);
        return;
    }
    type = string_printf(cx, "%s%s *", param->is_updated ? "" : "const ", type);
    text_printf(cx, &d->remarks, "\n%s  %s%s", param->is_updated ? "in, out" : "in     ",
                add_parameter(d, type, param->name), extents(d, &value->shape));
}

static void add_result(Declaration *d, int index, const char *name)
{
    Context *cx = d->cx;
    const Value *value = entry_value(d->entry, index);
    bool is_sized = entry_value_is_sized(d->entry, index);
    name = add_parameter(
        d, string_printf(cx, "%s %s", c_type(cx, value->dtype), is_sized ? "*" : "**"), name);
    if (is_sized) {
        text_printf(cx, &d->remarks, "\nout      %s%s", name, extents(d, &value->shape));
        return;
    }
    const char *shape = add_parameter(d, "int64_t *", string_printf(cx, "%s_shape", name));
    text_printf(cx, &d->remarks, "\nout      *%s, allocated by the call; release it with free()",
                name);
    text_printf(cx, &d->remarks, "\nout      %s[%d]", shape, value->shape.rank);
}

/* A result is named by its path: result_1_bias. */
static void add_results(Declaration *d, const ResultTree *tree, const char *name, int *next_value)
{
    if (tree->kind == RESULT_LEAF)
        add_result(d, (*next_value)++, name);
    for (int i = 0; i < tree->children.count; i++) {
        const ResultTree *child = tree->children.at[i];
        const char *path = tree->kind == RESULT_DICT
                               ? string_printf(d->cx, "%s_%s", name, child->key)
                               : string_printf(d->cx, "%s_%d", name, i);
        add_results(d, child, identifier(d->cx, path), next_value);
    }
}

static void write_comment(Context *cx, Text *out, const char *words)
{
    text_printf(cx, out, "/* ");
    for (const char *c = words; *c; c++) {
        if (*c == '\n')
            text_printf(cx, out, c[1] == '\n' ? "\n *" : "\n * ");
        else
            text_printf(cx, out, "%c", iscntrl((unsigned char)*c) ? ' ' : *c);
        /* What would open a comment, close one, or start a trigraph. */
        if ((c[0] == '/' && c[1] == '*') || (c[0] == '*' && c[1] == '/') ||
            (c[0] == '?' && c[1] == '?'))
            text_printf(cx, out, " ");
    }
    text_printf(cx, out, " */\n");
}

static void write_prototype(Context *cx, Text *out, const char *name, Strings parameters)
{
    size_t line_start = out->length;
    text_printf(cx, out, "int %s(%s", name, parameters.at[0]);
    for (int i = 1; i < parameters.count; i++) {
        bool fits =
            out->length - line_start + strlen(parameters.at[i]) + strlen(", );") <= LINE_COLUMNS;
        if (!fits)
            line_start = out->length + strlen(",\n");
        text_printf(cx, out, fits ? ", %s" : ",\n    %s", parameters.at[i]);
    }
    text_printf(cx, out, ");\n\n");
}

static void write_declaration(Context *cx, Text *out, const Entry *entry, const char *name)
{
    Declaration d = {cx, .entry = entry};
    add_parameter(&d, "dsl_context *", "context");
    FOR_EACH (size, entry->size_names)
        add_parameter(&d, "int64_t ", size);
    for (int i = 0; i < entry->params.count; i++)
        add_input(&d, i);
    add_results(&d, entry->result_tree, "result", &(int){entry->params.count});

    Text comment = {0};
    text_printf(cx, &comment, "%s", entry->signature);
    if (entry->doc)
        text_printf(cx, &comment, "\n\n%s", entry->doc);
    if (d.remarks.length)
        text_printf(cx, &comment, "\n%s", text_string(&d.remarks));
    write_comment(cx, out, text_string(&comment));
    write_prototype(cx, out, name, d.parameters);
}

static const char conventions[] =
    "Each function takes a context, the sizes, the parameters and then the results. It returns 0,\n"
    "or a dsl_status that dsl_error explains; what it wrote is then unspecified. The caller owns\n"
    "the buffers. They are row-major, and one that is written must overlap no other.";

static const char gpu_conventions[] =
    "\n\nThis code runs on a GPU. Every pointer to elements, a scalar result's too, is a device\n"
    "pointer, and a result that the call allocates is released with cudaFree() instead. The work\n"
    "is queued on the context's stream, and may still be running when the call returns.";

Text header_text(Context *cx, const Program *program, bool on_gpu)
{
    Text out = {0};
    write_comment(cx, &out,
                  string_printf(cx, "Generated by dslc from %s.dsl.\n\n%s%s%s%s", program->name,
                                program->doc ? program->doc : "", program->doc ? "\n\n" : "",
                                conventions, on_gpu ? gpu_conventions : ""));
    const char *guard = string_printf(cx, "DSL_MODULE_%s_H", identifier(cx, program->name));
    Text runtime = file_read(cx, file_of_runtime(cx, "dsl.h"));
    text_printf(cx, &out, "#ifndef %s\n#define %s\n\n%s\n", guard, guard, text_string(&runtime));
    text_printf(cx, &out, "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n");
    Strings names = header_function_names(cx, program);
    for (int i = 0; i < names.count; i++)
        write_declaration(cx, &out, program->entries.at[i], names.at[i]);
    text_printf(cx, &out, "#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
    return out;
}
