/* `dslc dump` and `dslc explore`. Each takes a staged program, and may optimise it. */
#pragma once

#include "driver/files.h"
#include "driver/options.h"

/* One stage, with its source map if it goes to a file. */
Outputs inspect_dump(Context *cx, const Options *options, Program *program);
Outputs inspect_explore(Context *cx, const Options *options, Program *program);
