/* The command line of dslc. */
#pragma once

#include "stage/stage.h"

typedef enum {
    COMMAND_RUN,
    COMMAND_BUILD,
    COMMAND_DUMP,
    COMMAND_EXPLORE,
    COMMAND_CHECK,
    COMMAND_LIBRARY,
    COMMAND_HELP,
    COMMAND_VERSION,
} Command;

typedef enum {
    EMIT_EXE,
    EMIT_OBJ,
    EMIT_STATIC,
    EMIT_SHARED,
    EMIT_PYTHON,
    EMIT_PTX,
    EMIT_CUBIN,
} Emit;

typedef enum { TARGET_CPU, TARGET_CUDA } Target;

typedef enum {
    FORM_STABLE,
    FORM_ORIGINAL,
    FORM_OPTIMIZED,
    FORM_LOOPS,
    FORM_LLVM,
    FORM_ASM,
    FORM_PTX,
} Form;

extern const char *const form_names[];

/* A string that was not given, and has no default, is NULL. */
typedef struct {
    Command command;
    const char *subject; /* the source's path, or the name for `library` */
    const char *output;
    Emit emit;
    Form form;
    const char *entry;
    Target target;
    const char *triple, *cpu, *gpu;
    const char *python;
    StageOptions staging;
    bool optimize, hasty, debug_info, interpret, json_diagnostics;
    Strings program_words; /* what `run` passes on */
} Options;

/* The kind of the diagnostic for a wrong command line. */
#define USAGE_ERROR "usage"

/* Fills `options` as it reads, so that `json_diagnostics` may be set when it raises an error. */
void options_parse(Context *cx, Options *options, Strings words);

extern const char options_help[];
