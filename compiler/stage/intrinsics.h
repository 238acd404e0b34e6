/* The module `intrinsics`, which compiler/library/README.md describes. */
#pragma once

#include "stage/object.h"

/* Defined by intrinsics.c, mapping.c and transform.c. */
extern const Native array_intrinsics[], mapping_intrinsics[], transform_intrinsics[];
