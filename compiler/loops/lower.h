/* Array IR to loop IR. */
#pragma once

#include "ir/print.h"
#include "ir/program.h"
#include "loops/loop_ir.h"

typedef struct Lowering Lowering;

/* Without `fuse`, each array op gets a loop nest and a buffer of its own. */
Lowering *lowering_new(Context *cx, bool fuse, bool for_gpu);

/* The function has the parameters that llvm/backend.h describes, after the worker. */
LoopFunction *lower_entry(Lowering *l, const Entry *entry);

/* What became of an op that has been lowered: its kernel, and whether it has a buffer and why. */
OpNote lowering_note(const Lowering *l, const Op *op);
