/* The stages of a compilation: source, array IR, optimised array IR, and the back end's forms. */
#pragma once

#include "driver/options.h"
#include "llvm/backend.h"

/* The program with only the entry that the options name, if they name one. */
Program *pipeline_stage(Context *cx, const Options *options);
void pipeline_optimize(Context *cx, const Options *options, Program *program);

/* How callers reach the entries. */
typedef enum {
    THROUGH_C_FUNCTIONS, /* those of the header */
    THROUGH_DESCRIPTOR,  /* dsl_main_module */
    THROUGH_RUNNER,      /* the same, with the timers of --profile */
} Interface;

/* All take an optimised program. The caller frees the back end. */
Backend *pipeline_lower(Context *cx, const Options *options, const Program *program,
                        Interface interface);
/* One module, with C functions. */
Text pipeline_generate(Context *cx, const Options *options, const Program *program,
                       BackendOutput output);
/* Code for the linker. */
Objects pipeline_objects(Context *cx, const Options *options, const Program *program,
                         Interface interface);
