/* The C header of a compiled module. */
#pragma once

#include "ir/program.h"

/* The C function of each entry, in order: "model_fit", or "model_fit_f32" for one of several
 * variants. Raises a diagnostic if one cannot have its name. */
Strings header_function_names(Context *cx, const Program *program);

/* A header for C and C++ that needs no other file of dslc's. */
Text header_text(Context *cx, const Program *program, bool on_gpu);
