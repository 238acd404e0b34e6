/* Tools see only paths in the scratch folder and beside dslc, never one that the user chose. */
#include "driver/link.h"

#include "driver/files.h"
#include "driver/scratch.h"
#include "support/sanitizer.h"
#include "support/words.h"

#include <stdlib.h>
#include <unistd.h>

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

/* `arguments` go between the objects and the core runtime. */
static const char *link_with(Context *cx, const Options *options, Objects objects,
                             Strings arguments)
{
    const char *product = scratch_path(cx, "linked");
    Strings command = STRINGS(c_compiler(cx, options), "-o", product);
    for (int i = 0; i < objects.count; i++)
        vec_push(cx, &command, scratch_file(cx, string_printf(cx, "code%d.o", i), objects.at[i]));
    strings_append(cx, &command, arguments);
    strings_append(
        cx, &command,
        STRINGS(core_runtime(cx, options), "-pthread", "-Wl,--gc-sections,--as-needed", "-lm"));
#ifdef SANITIZER_OPTION
    vec_push(cx, &command, SANITIZER_OPTION);
#endif
    scratch_run(cx, command, "dslc links with `cc`, or with the C compiler that DSLC_CC names");
    return product;
}

const char *link_executable(Context *cx, const Options *options, Objects objects)
{
    Strings arguments = STRINGS(file_of_runtime(cx, "runner.o"));
    /* Where binutils has it, gold links a program in little over half of ld's time. It must map
     * its output: on a full disk, its loop of plain writes never ends. */
    if (access("/usr/bin/ld.gold", X_OK) == 0)
        strings_append(cx, &arguments, STRINGS("-fuse-ld=gold", "-Wl,--no-map-whole-files"));
    return link_with(cx, options, objects, arguments);
}

const char *link_static_library(Context *cx, const Options *options, Text object)
{
    const char *product = scratch_file(cx, "library.a", file_read(cx, core_runtime(cx, options)));
    scratch_run(cx, STRINGS("ar", "qsD", product, scratch_file(cx, "code.o", object)),
                "`ar` is in the package binutils");
    return product;
}

const char *link_shared_library(Context *cx, const Options *options, Objects objects)
{
    const char *exports =
        string_printf(cx, "--version-script=%s", file_of_runtime(cx, "shared.map"));
    return link_with(cx, options, objects, STRINGS("-shared", "-Wl,-z,defs", "-Xlinker", exports));
}

const char *link_plugin(Context *cx, const Options *options, Objects objects, Strings arguments)
{
    strings_append(cx, &arguments, STRINGS("-shared", "-fPIC", "-Wl,--exclude-libs,ALL"));
    return link_with(cx, options, objects, arguments);
}

const char *link_cubin(Context *cx, const Options *options, Text ptx)
{
    const char *product = scratch_path(cx, "kernels.cubin");
    scratch_run(cx,
                STRINGS("ptxas", "--generate-line-info", "--gpu-name", options->gpu, "-o", product,
                        scratch_file(cx, "kernels.ptx", ptx)),
                "a cubin needs `ptxas` on the PATH: install the CUDA toolkit, or emit ptx");
    return product;
}
