/* `dslc run --interpret`: the IR interpreter in place of native code, behind the same runner. */
#pragma once

#include "ir/program.h"

/* Returns the exit status. `words` starts with the program's name. */
int interpret_program(Context *cx, const Program *program, Strings words);
