/* The state in which a region's tasks are listed, one at a time. */
#pragma once

#include "loops/plan.h"

typedef struct {
    Plan *plan;
    Context *cx;
    int position;
    const Op *op; /* NULL at the yields */
    const Origin *origin;
    Task *last_effect;
    bool is_partial;        /* whether the task may rely on an earlier check */
    Task *task;             /* under construction */
    Map seen, seen_scalars; /* what it is known to read */
    Map packed;             /* from a value to its latest packed copy */
    Map vouchers;           /* from indexes and a length to the check that they are below it */
} Lister;

Binding *lister_binding(const Lister *l, const Value *value);
Storage *lister_storage(Lister *l, Value *value, const char *reason);

/* A task is begun, given its axes and its target, traced, and ended. */
Task *task_begin(Lister *l, TaskKind kind);
const Size *task_add_axis(Lister *l, const Size *extent, bool folded);
/* One for each axis of the sources, which makes the task's point. */
void task_add_axes(Lister *l, const Shape *shape);
/* Begins target[window] = source, or all of the target if the window is NULL. */
Task *task_begin_assignment(Lister *l, Storage *target, const Window *window, Value *source);
void task_end(Lister *l);

/* These record what the task reads, through all that is inlined into it. */
void trace_element(Lister *l, Value *value, const Index *index);
void trace_formula(Lister *l, const Op *op, const Index *index);
void trace_fold(Lister *l, Values operands, const FoldSpace *space, const Size *const *point);
void trace_shape(Lister *l, const Shape *shape);
/* What an op's regions capture. Where `row` is not NULL, it stands for the counter. */
void trace_regions(Lister *l, const Op *op, const Size *row);

/* These record which checks a gather relies on. The first is for the task of a check. */
void note_check(Lister *l);
void note_gather(Lister *l, const Op *gather, const Index *index);

/* Has the current task read packed copies of the arrays that it would walk across again and again.
 */
void pack_operands(Lister *l);
/* The position in the index that follows the axis, or -1. */
int position_in(const Index *index, const TaskAxis *axis);
