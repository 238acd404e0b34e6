/* Single elements of arrays whose type is known only at run time. */
#pragma once

#include "core/module.h"

/* Holds every value of every element type exactly. */
typedef long double dsl_number;

static inline bool dsl_is_float(dsl_dtype dtype)
{
    return dtype >= DSL_F32;
}

static inline bool dsl_is_signed(dsl_dtype dtype)
{
    return dtype >= DSL_I8 && dtype <= DSL_I64;
}

/* `index` counts elements in row-major order. */
dsl_number dsl_element(const dsl_array *array, int64_t index);
int64_t dsl_element_count(const dsl_array *array);
/* For bool and the integer types. */
void dsl_integer_range(dsl_dtype dtype, int64_t *least, uint64_t *greatest);
/* Returns false if that loses more than the rounding of a float. */
bool dsl_store_number(dsl_number number, dsl_dtype dtype, void *element);

enum { DSL_SHAPE_TEXT = 256 };

/* "[2, 3]" */
const char *dsl_shape_text(const int64_t *shape, int64_t rank, char text[DSL_SHAPE_TEXT]);
