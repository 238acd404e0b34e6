/* `--emit python`: an extension module and its type stubs. */
#pragma once

#include "driver/files.h"
#include "driver/options.h"

/* The two files, in the output folder, which this makes. The program is optimised. */
Outputs python_outputs(Context *cx, const Options *options, Program *program);

/* For a binary ufunc whose result has its first argument's type, an entry "NAME.accumulate" from a
 * scalar and a vector to the running results; it is yet to be optimised. Otherwise NULL. */
Entry *python_scan(Context *cx, const Entry *ufunc);

/* The text of the .pyi file. */
Text python_stubs(Context *cx, const Program *program, bool on_gpu);
