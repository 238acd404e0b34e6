/* `--emit python`: an extension module and its type stubs. */
#pragma once

#include "driver/files.h"
#include "driver/options.h"

/* The two files, in the output folder, which this makes. The program is optimised. */
Outputs python_outputs(Context *cx, const Options *options, Program *program);

/* The text of the .pyi file. */
Text python_stubs(Context *cx, const Program *program);
