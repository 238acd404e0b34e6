/* Arrays in the runner: making, rearranging and converting them, and reading them from text. */
#pragma once

#include "runner/session.h"

enum { MAX_ARRAY_RANK = 64 }; /* as in NumPy */

/* With its own copy of the shape, and unspecified elements. */
dsl_array runner_new_array(Session *session, dsl_dtype dtype, int rank, const int64_t *shape);
dsl_array runner_copy_array(Session *session, const dsl_array *array);
/* A row-major copy of elements that lie `strides` bytes apart along each axis. */
dsl_array runner_gather(Session *session, const dsl_array *array, const int64_t *strides);
/* The array itself if it has the type. Fails if more than the rounding of floats is lost. */
dsl_array runner_convert(Session *session, const dsl_array *array, dsl_dtype dtype);

typedef enum { NUMBER_OK, NUMBER_MALFORMED, NUMBER_DOES_NOT_FIT } NumberStatus;

/* Reads "-2.5", "1e3", "nan", "-Infinity", "true" and the like, which must be all of `text`. */
NumberStatus runner_parse_number(const char *text, dsl_dtype dtype, void *element);
bool runner_is_number(const char *text);
/* "cannot be converted to u8, which holds whole numbers from 0 to 255" */
const char *runner_misfit(Session *session, dsl_dtype dtype);

/* A number, or a nested list of them. */
dsl_array runner_parse_literal(Session *session, const char *text, dsl_dtype dtype);
