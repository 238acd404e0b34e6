#include "driver/inspect.h"

#include "driver/pipeline.h"
#include "dump/dump.h"
#include "dump/machine_code.h"
#include "ir/print.h"

#include <string.h>

static Listing array_ir(Context *cx, const Program *program, Backend *backend)
{
    PrintOptions options = {
        .metadata = true, .note = backend ? backend_note : NULL, .state = backend};
    Listing listing = {0};
    FOR_EACH (entry, program->entries) {
        if (listing.count > 0)
            listing_printf(cx, &listing, NULL, "%s", "");
        ir_list_function(cx, &listing, entry->function, &options);
    }
    return listing;
}

static Listing lowered(Context *cx, const Options *options, const Program *program, Form form)
{
    Options with_lines = *options;
    with_lines.debug_info = form >= FORM_LLVM;
    Backend *backend = pipeline_lower(cx, &with_lines, program, THROUGH_C_FUNCTIONS);
    Listing listing;
    if (form < FORM_LLVM) {
        listing = form == FORM_LOOPS ? backend_loops(backend) : array_ir(cx, program, backend);
    } else {
        Listing marks = form == FORM_PTX ? backend_loops(backend) : backend_marks(backend);
        Text text = backend_finish(backend, form == FORM_LLVM  ? BACKEND_LLVM
                                            : form == FORM_PTX ? BACKEND_PTX
                                                               : BACKEND_ASSEMBLY);
        listing = (form == FORM_LLVM ? dump_llvm : dump_assembly)(cx, text_string(&text), &marks,
                                                                  options->debug_info);
    }
    backend_free(backend);
    return listing;
}

/* From FORM_OPTIMIZED on, the program must have been optimised. */
static Listing listing_of(Context *cx, const Options *options, const Program *program, Form form)
{
    if (form == FORM_STABLE)
        return dump_stablehlo(cx, program);
    return form == FORM_ORIGINAL ? array_ir(cx, program, NULL)
                                 : lowered(cx, options, program, form);
}

Outputs inspect_dump(Context *cx, const Options *options, Program *program)
{
    if (options->form >= FORM_OPTIMIZED)
        pipeline_optimize(cx, options, program);
    Listing listing = listing_of(cx, options, program, options->form);
    Outputs outputs = {0};
    const char *path = options->output;
    vec_push(cx, &outputs, (Output){path, listing_text(cx, &listing), false});
    if (path && !file_is_stream(path))
        vec_push(cx, &outputs,
                 (Output){string_printf(cx, "%s.map", path),
                          dump_source_map(cx, program, &listing, basename(path)), false});
    return outputs;
}

Outputs inspect_explore(Context *cx, const Options *options, Program *program)
{
    DumpStages stages = {0};
    for (Form form = FORM_STABLE; form <= FORM_ASM; form++) {
        if (form == FORM_OPTIMIZED)
            pipeline_optimize(cx, options, program);
        vec_push(cx, &stages,
                 (DumpStage){form_names[form], listing_of(cx, options, program, form)});
    }
    Outputs outputs = {0};
    vec_push(cx, &outputs, (Output){options->output, dump_explorer(cx, program, stages), false});
    return outputs;
}
