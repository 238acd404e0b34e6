/* Line tables. Every instruction is placed in the user's own source, at origin_user. */
#include "llvm/emitter.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

typedef struct DebugInfo {
    LLVMDIBuilderRef builder;
    LLVMMetadataRef unit;
    Listing marks;
    Map mark_numbers; /* of origins */
} DebugInfo;

static void add_flag(const Backend *backend, const char *name, unsigned value)
{
    LLVMValueRef number = LLVMConstInt(LLVMInt32TypeInContext(backend->llvm), value, false);
    LLVMAddModuleFlag(backend->module, LLVMModuleFlagBehaviorWarning, name, strlen(name),
                      LLVMValueAsMetadata(number));
}

void debug_begin(Backend *backend)
{
    if (!backend->options.debug_info)
        return;
    backend->debug = MAKE(backend->cx, DebugInfo, .builder = LLVMCreateDIBuilder(backend->module));
    add_flag(backend, "Debug Info Version", LLVMDebugMetadataVersion());
    add_flag(backend, "Dwarf Version", 4);
}

static LLVMMetadataRef file_of(const DebugInfo *debug, const Origin *origin)
{
    const char *path = origin_user(origin)->span.source->path;
    return LLVMDIBuilderCreateFile(debug->builder, path, strlen(path), "", 0);
}

void debug_begin_function(Emitter *e)
{
    DebugInfo *debug = e->backend->debug;
    if (!debug)
        return;
    LLVMMetadataRef file = file_of(debug, e->origin);
    /* Any kind of debug information but bare directives turns off the optimiser of PTX. */
    enum { DIRECTIVES_ONLY = 3 };
    if (!debug->unit)
        debug->unit = LLVMDIBuilderCreateCompileUnit(
            debug->builder, LLVMDWARFSourceLanguageC, file, "dslc", strlen("dslc"),
            e->backend->options.optimize, "", 0, 0, "", 0,
            e->backend->machine.is_gpu ? (LLVMDWARFEmissionKind)DIRECTIVES_ONLY
                                       : LLVMDWARFEmissionFull,
            0, false, false, "", 0, "", 0);
    size_t length;
    const char *name = LLVMGetValueName2(e->function, &length);
    unsigned line = (unsigned)origin_line(e->origin);
    LLVMMetadataRef type =
        LLVMDIBuilderCreateSubroutineType(debug->builder, file, NULL, 0, LLVMDIFlagZero);
    e->scope = LLVMDIBuilderCreateFunction(debug->builder, file, name, length, name, length, file,
                                           line, type, true, true, line, LLVMDIFlagZero,
                                           e->backend->options.optimize);
    LLVMSetSubprogram(e->function, e->scope);
    debug_locate(e, e->origin);
}

static unsigned mark_of(Context *cx, DebugInfo *debug, const Origin *origin)
{
    const int *number = map_get(&debug->mark_numbers, origin);
    if (!number) {
        vec_push(cx, &debug->marks, (ListingLine){.origin = origin});
        number = context_copy(cx, &debug->marks.count, sizeof(int));
        map_put(cx, &debug->mark_numbers, origin, number);
    }
    return (unsigned)*number;
}

Listing backend_marks(const Backend *backend)
{
    const DebugInfo *debug = backend->debug;
    FOR_EACH (line, backend_loops(backend)) {
        const int *number = line.kernel ? map_get(&debug->mark_numbers, line.origin) : NULL;
        if (number)
            debug->marks.at[*number - 1].kernel = line.kernel;
    }
    return debug->marks;
}

void debug_locate(Emitter *e, const Origin *origin)
{
    e->origin = origin;
    if (!e->scope)
        return;
    DebugInfo *debug = e->backend->debug;
    Span span = origin_user(origin)->span;
    Position position = source_position(span.source, span.begin);
    LLVMMetadataRef scope = LLVMDIBuilderCreateLexicalBlockFile(
        debug->builder, e->scope, file_of(debug, origin), mark_of(e->cx, debug, origin));
    LLVMSetCurrentDebugLocation2(
        e->builder, LLVMDIBuilderCreateDebugLocation(e->llvm, (unsigned)position.line,
                                                     (unsigned)position.column, scope, NULL));
}

void debug_finish(Backend *backend)
{
    if (!backend->debug)
        return;
    LLVMDIBuilderFinalize(backend->debug->builder);
    LLVMDisposeDIBuilder(backend->debug->builder);
    backend->debug = NULL;
}
