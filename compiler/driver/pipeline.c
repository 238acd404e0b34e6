#include "driver/pipeline.h"

#include "driver/describe.h"
#include "driver/header.h"
#include "optimize/optimize.h"
#include "support/diagnostic.h"
#include "support/words.h"
#include "transform/trap_nan.h"
#include "llvm/interface.h"

static void keep_entry(Context *cx, Program *program, const char *name)
{
    Strings names = {0};
    int kept = 0;
    FOR_EACH (entry, program->entries) {
        strings_add_distinct(cx, &names, entry->name);
        if (string_equal(entry->name, name))
            program->entries.at[kept++] = entry;
    }
    if (!kept)
        diag_fail(cx, USAGE_ERROR, NULL,
                  string_printf(cx, "it has %s", strings_join(cx, names, ", ")),
                  "%s has no entry named %s", program->sources.at[0]->path, name);
    program->entries.count = kept;
}

Program *pipeline_stage(Context *cx, const Options *options)
{
    Program *program = stage_program(cx, &options->staging);
    if (options->entry)
        keep_entry(cx, program, options->entry);
    if (options->staging.traps_nan) {
        optimize_program(cx, program, OPTIMIZE_MINIMAL);
        FOR_EACH (entry, program->entries)
            entry->function = trap_nans(cx, entry->function);
    }
    return program;
}

void pipeline_optimize(Context *cx, const Options *options, Program *program)
{
    OptimizeLevel level = options->gpu ? OPTIMIZE_FULL : OPTIMIZE_FOR_CPU;
    optimize_program(cx, program, options->optimize ? level : OPTIMIZE_MINIMAL);
}

Backend *pipeline_lower(Context *cx, const Options *options, const Program *program,
                        Interface interface)
{
    Backend *backend = backend_new(cx, program->name,
                                   &(BackendOptions){.triple = options->triple,
                                                     .cpu = options->cpu,
                                                     .gpu = options->gpu,
                                                     .optimize = options->optimize,
                                                     .hasty = options->hasty,
                                                     .debug_info = options->debug_info,
                                                     .profile = interface == THROUGH_RUNNER});
    if (interface != THROUGH_C_FUNCTIONS) {
        interface_add_descriptor(backend, describe_program(cx, program), "dsl_main_module");
    } else {
        Strings names = header_function_names(cx, program);
        for (int i = 0; i < names.count; i++)
            interface_add_function(backend, program->entries.at[i], names.at[i]);
    }
    return backend;
}

Text pipeline_generate(Context *cx, const Options *options, const Program *program,
                       BackendOutput output)
{
    Backend *backend = pipeline_lower(cx, options, program, THROUGH_C_FUNCTIONS);
    Text result = backend_finish(backend, output);
    backend_free(backend);
    return result;
}

Objects pipeline_objects(Context *cx, const Options *options, const Program *program,
                         Interface interface)
{
    Backend *backend = pipeline_lower(cx, options, program, interface);
    Objects objects = backend_finish_in_parts(backend);
    backend_free(backend);
    return objects;
}
