/* Values as Python and NumPy show them. */
#pragma once

#include "core/module.h"

#include <stdio.h>

/* Python's format.format(*arguments), in memory from malloc; NULL if that has run out. A format
 * specification on an array, which NumPy refuses, is ignored. */
char *dsl_format(const char *format, const dsl_array *arguments);
/* NumPy's str(array), for a rank of 1 or more. Lines after the first are indented by `margin`. */
void dsl_write_array(FILE *out, const dsl_array *array, int margin);
