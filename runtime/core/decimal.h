/* Floats as decimal digits. Nothing here depends on the locale. */
#pragma once

#include "core/element.h"

#include <stddef.h>

/* d.ddd times ten to the `exponent`. The digits end in no zero, but for "0". */
typedef struct {
    char digits[21];
    int count, exponent;
} dsl_decimal;

/* The fewest digits that read back as the magnitude of this finite value, in its own type. */
dsl_decimal dsl_decimal_shortest(double value, dsl_dtype dtype);
/* The magnitude of a finite value, rounded to `count` digits, from 1 to 19. */
dsl_decimal dsl_decimal_rounded(double value, int count);

enum { DSL_NUMBER_TEXT = 48 };

/* Writes "12.5", "0.001" or "100." and a NUL, and returns the length. The exponent is within
 * [-20, 20]. */
size_t dsl_decimal_positional(const dsl_decimal *decimal, char *text);
/* Writes a number as str does in Python and NumPy ("True", "-3", "1e-07", "2.0", "nan"), and
 * returns the length. */
size_t dsl_number_text(dsl_number number, dsl_dtype dtype, char text[DSL_NUMBER_TEXT]);
