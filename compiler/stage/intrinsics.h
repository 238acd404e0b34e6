/* The module `intrinsics`, which compiler/library/README.md describes. */
#pragma once

#include "stage/object.h"

extern const Native array_intrinsics[];
/* Defined by stage/transform.c. */
extern const Native transform_intrinsics[];
