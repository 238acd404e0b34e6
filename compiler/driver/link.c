/* Tools see only paths in the workspace and beside dslc, never one that the user chose. */
#include "driver/link.h"

#include "driver/files.h"
#include "driver/workspace.h"

#include <stdlib.h>
#include <string.h>

#define WORDS(...) \
    ((Strings){(const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})), 0})

static void append(Context *cx, Strings *command, Strings words)
{
    FOR_EACH (word, words)
        vec_push(cx, command, word);
}

static const char *c_compiler(Context *cx, const Options *options)
{
    const char *chosen = getenv("DSLC_CC");
    if (chosen && *chosen)
        return chosen;
    return options->triple ? string_printf(cx, "%s-gcc", options->triple) : "cc";
}

static const char *core_runtime(Context *cx, const Options *options)
{
    return file_of_runtime(cx,
                           string_printf(cx, "%s%slibdsl.a", options->triple ? options->triple : "",
                                         options->triple ? "/" : ""));
}

/* `arguments` go between the object and the core runtime. */
static const char *link_with(Context *cx, const Options *options, Text object, Strings arguments)
{
    const char *product = workspace_path(cx, "linked");
    Strings command =
        WORDS(c_compiler(cx, options), "-o", product, workspace_file(cx, "code.o", object));
    append(cx, &command, arguments);
    append(cx, &command,
           WORDS(core_runtime(cx, options), "-pthread", "-Wl,--gc-sections,--as-needed", "-lm"));
    workspace_run(cx, command, "dslc links with `cc`, or with the C compiler that DSLC_CC names");
    return product;
}

const char *link_executable(Context *cx, const Options *options, Text object)
{
    return link_with(cx, options, object, WORDS(file_of_runtime(cx, "runner.o")));
}

const char *link_static_library(Context *cx, const Options *options, Text object)
{
    const char *product = workspace_file(cx, "library.a", file_read(cx, core_runtime(cx, options)));
    workspace_run(cx, WORDS("ar", "qsD", product, workspace_file(cx, "code.o", object)),
                  "`ar` is in the package binutils");
    return product;
}

const char *link_shared_library(Context *cx, const Options *options, Text object)
{
    return link_with(cx, options, object,
                     WORDS("-shared", "-Wl,-z,defs,-u,dsl_context_new,-u,dsl_error"));
}

const char *link_plugin(Context *cx, const Options *options, Text object, Strings arguments)
{
    append(cx, &arguments, WORDS("-shared", "-fPIC", "-Wl,--exclude-libs,ALL"));
    return link_with(cx, options, object, arguments);
}
