/* Each trip of a reversed map has a cotangent of its own for any array that a loop or branch inside
 * it reads. Where every trip keeps to the same part of a large array, that part is taken out before
 * the map, so the cotangent is only as large as the part. */
#pragma once

#include "transform/flow.h"

/* For a mixed lambda. Returns the lambda itself if it has no such reads. */
const Region *narrow_mapped_reads(const Builder *outer, const Region *lambda, const Flow *linear);

/* Whether the size depends on more than the counters of loops within a map's body. */
bool depends_on_trip(const Region *body, const Size *size);
/* Whether an op within a map's body is a map that is as long in every trip. */
bool is_regular_map(const Region *body, const Op *op);
