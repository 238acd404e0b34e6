/* A loop that updates an array in place often reads, on every trip, one part that it never writes:
 * elimination reads the pivot row. Reverse mode would record that part once for each trip. Taken
 * out before the loop it is recorded once, and has a cotangent of its own. */
#pragma once

#include "ir/builder.h"

/* Returns the lambda itself if it has no such reads. */
Region *hoist_unwritten_reads(const Builder *outer, Region *lambda);
