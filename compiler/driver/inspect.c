#include "driver/inspect.h"

#include "driver/pipeline.h"
#include "dump/dump.h"
#include "ir/print.h"

#include <string.h>

static Listing array_ir(Context *cx, const Program *program)
{
    Listing listing = {0};
    FOR_EACH (entry, program->entries) {
        if (listing.count > 0)
            listing_printf(cx, &listing, NULL, "%s", "");
        ir_list_function(cx, &listing, entry->function, &(PrintOptions){.metadata = true});
    }
    return listing;
}

static Listing generated(Context *cx, const Options *options, const Program *program,
                         BackendOutput output)
{
    Text text = pipeline_generate(cx, options, program, THROUGH_C_FUNCTIONS, output);
    Listing listing = {0};
    for (const char *line = text_string(&text); *line;) {
        int length = (int)strcspn(line, "\n");
        listing_printf(cx, &listing, NULL, "%.*s", length, line);
        line += length + (line[length] != 0);
    }
    return listing;
}

/* From FORM_OPTIMIZED on, the program must have been optimised. */
static Listing listing_of(Context *cx, const Options *options, const Program *program, Form form)
{
    switch (form) {
    case FORM_STABLE: return dump_stablehlo(cx, program);
    case FORM_ORIGINAL:
    case FORM_OPTIMIZED: return array_ir(cx, program);
    case FORM_LOOPS: return generated(cx, options, program, BACKEND_LOOPS);
    case FORM_LLVM: return generated(cx, options, program, BACKEND_LLVM);
    case FORM_ASM:
    case FORM_PTX: break;
    }
    return generated(cx, options, program, BACKEND_ASSEMBLY);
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
