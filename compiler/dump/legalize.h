/* Rewrites array IR to the part of it that StableHLO can say directly. */
#pragma once

#include "ir/ir.h"

/* The result has no calls, effects, maps or stacked rows; no trunc, copysign, fma or strong ops;
 * only steps of 1 in its windows; and applies only what stablehlo_function knows. */
const Function *stablehlo_legalize(Context *cx, const Function *function);

/* The StableHLO op that computes a function of the library ("exponential"), or NULL. */
const char *stablehlo_function(const Function *applied);
