/* Results, named and written: as JSON, for a terminal, or to a file. */
#include "core/decimal.h"
#include "core/format.h"
#include "runner/command.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    Session *session;
    const dsl_array *next; /* result */
    NamedArrays arrays;
    bool is_for_file;
    int unnamed;
} Naming;

static bool is_taken(const NamedArrays *arrays, const char *name)
{
    for (int i = 0; i < arrays->count; i++)
        if (strcmp(arrays->items[i].name, name) == 0)
            return true;
    return false;
}

static void add_array(Naming *n, const char *name, const dsl_array *array)
{
    const char *unique = name;
    for (int i = 1; is_taken(&n->arrays, unique); i++)
        unique = runner_string(n->session, "%s_%d", name, i);
    n->arrays.items[n->arrays.count++] = (NamedArray){unique, *array};
}

/* A result is named by its path from the outermost dict around it: "w", "layers.0.bias". */
static void name_results(Naming *n, const dsl_tree *tree, const char *path, bool is_only)
{
    if (tree->kind == DSL_TREE_LEAF) {
        if (!path && is_only && !n->is_for_file)
            path = "result";
        else if (!path)
            path = runner_string(n->session, n->is_for_file ? "arr_%d" : "result %d", n->unnamed++);
        add_array(n, path, n->next++);
    }
    for (int i = 0; i < tree->child_count; i++) {
        const char *key = tree->children[i].key;
        if (path)
            key = key ? runner_string(n->session, "%s.%s", path, key)
                      : runner_string(n->session, "%s.%d", path, i);
        name_results(n, &tree->children[i], key, is_only);
    }
}

/* The results, and then the updated parameters. */
static NamedArrays outputs_of(Session *session, const Call *call, bool is_for_file)
{
    const dsl_variant *variant = call->variant;
    Naming n = {session, call->values + variant->parameter_count, .is_for_file = is_for_file};
    n.arrays.items =
        RUNNER_NEW(session, NamedArray, variant->result_count + variant->parameter_count);
    if (variant->result_count)
        name_results(&n, variant->result_tree, NULL, variant->result_count == 1);
    for (int64_t i = 0; i < variant->parameter_count; i++)
        if (variant->parameters[i].is_updated)
            add_array(&n, variant->parameters[i].name, &call->values[i]);
    return n.arrays;
}

/* Readers of JSON and tables make doubles, so an f32 is written as the double that it equals. */
static void write_element(FILE *out, const dsl_array *array, int64_t index, bool is_json)
{
    char text[DSL_NUMBER_TEXT];
    dsl_number number = dsl_element(array, index);
    dsl_dtype dtype = array->dtype == DSL_F32 ? DSL_F64 : array->dtype;
    if (dtype == DSL_BOOL)
        fputs(is_json ? (number != 0 ? "true" : "false") : (number != 0 ? "1" : "0"), out);
    else if (is_json && !isfinite(number))
        fputs(isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity", out);
    else
        fwrite_unlocked(text, 1, dsl_number_text(number, dtype, text), out);
}

/* Writes the subarray at `position` among those that start at `axis`. */
static void write_json(FILE *out, const dsl_array *array, int axis, int64_t position)
{
    if (axis == array->rank) {
        write_element(out, array, position, true);
        return;
    }
    putc_unlocked('[', out);
    for (int64_t i = 0; i < array->shape[axis] && !ferror_unlocked(out); i++) {
        if (i > 0)
            putc_unlocked(',', out);
        write_json(out, array, axis + 1, position * array->shape[axis] + i);
    }
    putc_unlocked(']', out);
}

static void write_for_reading(FILE *out, const NamedArray *result)
{
    const dsl_array *array = &result->array;
    char text[DSL_SHAPE_TEXT];
    fprintf(out, "%s: %s", result->name, dsl_dtype_name(array->dtype));
    if (array->rank == 0) {
        dsl_number_text(dsl_element(array, 0), array->dtype, text);
        fprintf(out, " = %s", text);
    } else {
        fprintf(out, "%s =\n  ", dsl_shape_text(array->shape, array->rank, text));
        dsl_write_array(out, array, 2);
    }
}

static bool write_csv(Session *session, FILE *file, const void *outputs)
{
    (void)session;
    const dsl_array *array = &((const NamedArrays *)outputs)->items[0].array;
    int64_t count = dsl_element_count(array), width = array->rank == 2 ? array->shape[1] : 1;
    for (int64_t i = 0; i < count && !ferror_unlocked(file); i++) {
        write_element(file, array, i, false);
        putc_unlocked((i + 1) % width ? ',' : '\n', file);
    }
    return !ferror(file);
}

static bool write_npy(Session *session, FILE *file, const void *outputs)
{
    const dsl_array *array = &((const NamedArrays *)outputs)->items[0].array;
    Bytes header = runner_npy_header(session, array);
    size_t size = (size_t)dsl_array_bytes(array);
    return fwrite(header.data, 1, header.size, file) == header.size &&
           fwrite(array->data, 1, size, file) == size;
}

static bool write_npz(Session *session, FILE *file, const void *outputs)
{
    return runner_write_npz(session, file, outputs);
}

void runner_check_output(Session *session, const Command *command, const Call *call)
{
    const char *path = command->output;
    if (!path)
        return;
    Format format = runner_format_of(path);
    if (format != FORMAT_NPZ && format != FORMAT_NPY && format != FORMAT_CSV)
        runner_fail(session, STATUS_USAGE,
                    "cannot write %s: the name must end in .npz, .npy or .csv", path);
    int count = outputs_of(session, call, true).count;
    if (format != FORMAT_NPZ && count != 1)
        runner_fail(
            session, STATUS_USAGE,
            "cannot write %s: it holds one array, but %s has %d results%s\n"
            "hint: write a .npz file",
            path, call->entry->name, count,
            count > call->variant->result_count ? ", counting the parameters that it updates" : "");
    runner_check_writable(session, path);
}

void runner_write_results(Session *session, const Command *command, const Call *call)
{
    NamedArrays outputs = outputs_of(session, call, command->output != NULL);
    if (command->output) {
        Format format = runner_format_of(command->output);
        if (format == FORMAT_CSV && outputs.items[0].array.rank > 2)
            runner_fail(session, STATUS_USAGE,
                        "cannot write %s: a table has two axes, but the result has %d\n"
                        "hint: write a .npy file",
                        command->output, outputs.items[0].array.rank);
        runner_replace_file(session, command->output,
                            format == FORMAT_NPZ   ? write_npz
                            : format == FORMAT_NPY ? write_npy
                                                   : write_csv,
                            &outputs);
        return;
    }
    bool is_terminal = isatty(STDOUT_FILENO);
    for (int i = 0; i < outputs.count; i++) {
        if (is_terminal)
            write_for_reading(stdout, &outputs.items[i]);
        else
            write_json(stdout, &outputs.items[i].array, 0, 0);
        putchar('\n');
    }
}
