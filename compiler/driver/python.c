/* The binding is compiled from source for each module, so it suits any Python and any NumPy. */
#include "driver/python.h"

#include "core/module.h"
#include "driver/link.h"
#include "driver/pipeline.h"
#include "driver/scratch.h"
#include "ir/entry.h"
#include "support/diagnostic.h"
#include "support/words.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

enum { NUMPY_MOST_OPERANDS = 64 };

/* Prints the ending of an extension module's name and three folders of headers, one on each line.
 * A file in the current folder is not to be taken for NumPy. */
static const char question[] =
    "import sys\n"
    "sys.path = [folder for folder in sys.path if folder]\n"
    "import numpy, sysconfig\n"
    "print(sysconfig.get_config_var('EXT_SUFFIX'), sysconfig.get_path('include'),\n"
    "      sysconfig.get_path('platinclude'), numpy.get_include(), sep='\\n')\n";

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static const char *module_name(Context *cx, const Program *program)
{
    char *name = context_copy(cx, program->name, strlen(program->name) + 1);
    bool is_valid = *name && !isdigit((unsigned char)*name);
    for (char *c = name; *c; c++) {
        if (*c == '-' || *c == ' ')
            *c = '_';
        is_valid &= is_word_character(*c);
    }
    if (!is_valid)
        diag_fail(
            cx, "python-name", NULL,
            "name the source with ASCII letters, digits and underscores, starting with a letter",
            "an extension module cannot be named '%s'", program->name);
    return name;
}

static void check_ufunc(Context *cx, const Entry *entry)
{
    if (entry_value_count(entry) > NUMPY_MOST_OPERANDS || !entry->params.count ||
        !entry->result_count)
        diag_fail(cx, "python-ufunc", entry->function->origin, NULL,
                  "a NumPy ufunc has at least one parameter and one result, and at most %d in all",
                  NUMPY_MOST_OPERANDS);
    for (int i = 0; i < entry_value_count(entry); i++)
        if (!entry_value_is_sized(entry, i))
            diag_fail(
                cx, "python-ufunc", entry->function->origin, "annotate the result with its shape",
                "the shapes of a NumPy ufunc's results must follow from those of its arguments");
}

/* NumPy knows only ASCII names and positive numbers as core dimensions. Any other gets a name. */
static const char *core_dimension(Context *cx, const Entry *entry, const Size *size,
                                  Strings *others)
{
    const char *text = entry_size_string(entry, size);
    bool is_known = *text != '0';
    for (const char *c = text; *c; c++)
        is_known &= is_word_character(*c);
    return is_known ? text : string_printf(cx, "_size%d", strings_add_distinct(cx, others, text));
}

static const char *numpy_signature(Context *cx, const Entry *entry)
{
    Text signature = {0};
    Strings others = {0};
    for (int i = 0; i < entry_value_count(entry); i++) {
        const Shape *shape = &entry_value(entry, i)->shape;
        Strings core = {0};
        for (int axis = 1; axis < shape->rank; axis++)
            vec_push(cx, &core, core_dimension(cx, entry, shape->dims[axis], &others));
        text_printf(cx, &signature, "%s(%s)",
                    i == 0                     ? ""
                    : i == entry->params.count ? "->"
                                               : ",",
                    strings_join(cx, core, ","));
    }
    return text_string(&signature);
}

/* The lines that `question` prints. */
static Strings ask_interpreter(Context *cx, const char *python)
{
    Text answer = scratch_run(cx, STRINGS(python, "-c", question),
                              "name a Python that has NumPy with --python");
    Strings lines = {0};
    for (char *rest = answer.chars; rest && *rest;)
        vec_push(cx, &lines, strsep(&rest, "\n"));
    if (lines.count != 4 || access(string_printf(cx, "%s/Python.h", lines.at[1]), R_OK) != 0)
        diag_fail(cx, "tool", NULL, "on Debian and Ubuntu they are in the package python3-dev",
                  "cannot find the C headers of %s", python);
    return lines;
}

static bool has_dtype(const Program *program, DType dtype, bool is_written)
{
    FOR_EACH (entry, program->entries) {
        for (int i = 0; i < entry_value_count(entry); i++) {
            bool is_result = i >= entry->params.count;
            bool counts = is_written ? is_result || entry->params.at[i].is_updated
                                     : !is_result && entry_value(entry, i)->shape.rank > 0;
            if (counts && entry_value(entry, i)->dtype == dtype)
                return true;
        }
    }
    return false;
}

/* The kernels of runtime/python/layouts.dsl, for each conversion that a call may make. */
static void add_layout_kernels(Context *cx, const Program *program, Program *added)
{
    StageOptions staging = {file_of_runtime(cx, "python/layouts.dsl"), .on_gpu = true};
    const Program *kernels = stage_program(cx, &staging);
    FOR_EACH (kernel, kernels->entries) {
        DType given = entry_value(kernel, 0)->dtype, declared = entry_value(kernel, 3)->dtype;
        kernel->name = string_printf(cx, ".%s", kernel->name);
        if (has_dtype(program, declared, kernel->params.at[0].is_updated) &&
            (dtype_is_float(declared) || dsl_casts_safely((dsl_dtype)given, (dsl_dtype)declared)))
            vec_push(cx, &added->entries, kernel);
    }
}

/* They follow the user's entries, and have a dot in their names. */
static Program with_private_entries(Context *cx, const Options *options, const Program *program)
{
    Program added = {0}, all = *program;
    FOR_EACH (entry, program->entries) {
        Entry *scan = python_scan(cx, entry);
        if (scan)
            vec_push(cx, &added.entries, scan);
    }
    if (options->target != TARGET_CPU)
        add_layout_kernels(cx, program, &added);
    pipeline_optimize(cx, options, &added);
    FOR_EACH (entry, added.entries)
        vec_push(cx, &all.entries, entry);
    return all;
}

/* The binding as one unit, so that Python's and NumPy's headers are read once. */
static const char *binding_source(Context *cx, const Options *options)
{
    Strings files = STRINGS("module", "convert", "call", "function", "ufunc");
    strings_append(cx, &files,
                   options->target == TARGET_CPU
                       ? STRINGS("host")
                       : STRINGS("device_array", "device_borrow", "device_call", "device_ufunc"));
    Text source = {0};
    FOR_EACH (file, files)
        text_printf(cx, &source, "#include \"python/%s.c\"\n", file);
    return scratch_file(cx, "binding.c", source);
}

Outputs python_outputs(Context *cx, const Options *options, Program *program)
{
    const char *name = module_name(cx, program);
    FOR_EACH (entry, program->entries) {
        if (entry->ufunc_signature) {
            check_ufunc(cx, entry);
            entry->ufunc_signature = numpy_signature(cx, entry);
        }
    }

    Strings answer = ask_interpreter(cx, options->python);
    Strings arguments =
        STRINGS("-O2", "-DNDEBUG", "-fvisibility=hidden", "-I", file_of_runtime(cx, "."),
                string_printf(cx, "-DMODULE_INIT=PyInit_%s", name), "-isystem", answer.at[1],
                "-isystem", answer.at[2], "-isystem", answer.at[3]);
    vec_push(cx, &arguments, binding_source(cx, options));
    Program compiled = with_private_entries(cx, options, program);
    Objects objects = pipeline_objects(cx, options, &compiled, THROUGH_DESCRIPTOR);
    Text library = file_read(cx, link_plugin(cx, options, objects, arguments));

    file_make_folder(cx, options->output);
    const char *stem = string_printf(cx, "%s/%s", options->output, name);
    Outputs outputs = {0};
    vec_push(cx, &outputs,
             (Output){string_printf(cx, "%s.pyi", stem),
                      python_stubs(cx, program, options->target != TARGET_CPU), false});
    vec_push(cx, &outputs, (Output){string_printf(cx, "%s%s", stem, answer.at[0]), library, true});
    return outputs;
}
