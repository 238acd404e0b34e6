/* Branches on run-time values. */
#pragma once

#include "stage/stager.h"

/* Stages one side of a branch: the one for when the condition is `taken`. */
typedef void Arm(Stager *st, void *state, bool taken);
typedef Object *ValueArm(Stager *st, void *state, bool taken);

/* Stages the one arm that a constant picks, or else both, and merges what they change. */
void branch(Stager *st, Value *condition, Arm *arm, void *state);
/* The same for arms that give a result. */
Object *branch_value(Stager *st, Value *condition, ValueArm *arm, void *state);
