#include "stage/intrinsics.h"

const Native transform_intrinsics[] = {{0}};
