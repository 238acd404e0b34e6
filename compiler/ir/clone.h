/* Copies ops through a builder, replacing values and the sizes that mention them. Every pass is
 * a clone that does something else for some ops. */
#pragma once

#include "ir/builder.h"

typedef struct Cloner Cloner;

struct Cloner {
    Context *cx;
    Map values; /* old to new; a value that is not here stands for itself */
    /* Optional. Gets the first chance at each op, at any depth, with b->origin already set. It
     * returns true once it has dealt with the op and bound the results that are still needed. */
    bool (*rewrite)(Cloner *c, Builder *b, const Op *op);
    /* Optional. Gives the origin of an op's copy. */
    const Origin *(*relocate)(Cloner *c, const Origin *origin);
    void *state; /* for those two */
};

/* A later binding replaces an earlier one, so one region can be cloned many times. */
void clone_bind(Cloner *c, const Value *old, Value *replacement);
void clone_bind_all(Cloner *c, Values old, Values replacements);

Value *clone_value(const Cloner *c, Value *old);
Values clone_values(const Cloner *c, Values old);
const Size *clone_size(const Cloner *c, const Size *old);
Shape clone_shape(const Cloner *c, const Shape *old);
Window clone_window(const Cloner *c, const Window *old);
Attributes clone_attributes(const Cloner *c, const Attributes *old);

/* Adds a parameter like `old` to b's region, and binds it. */
Value *clone_param(Cloner *c, Builder *b, const Value *old);
/* Begins the region for a copy of the body of a for, while or map, and binds its counter. */
Builder clone_begin_loop(Cloner *c, const Builder *b, const Op *loop);

/* Copies one op with its regions, at b->origin and without offering it to `rewrite`. Binds and
 * returns its results. */
Values clone_op(Cloner *c, Builder *b, const Op *op);
/* Copies a region's ops into b's region and returns its yields. The parameters are already bound.
 */
Values clone_ops(Cloner *c, Builder *b, const Region *region);
/* The same, binding the parameters to `arguments`, which are cast to their shapes. */
Values clone_inline(Cloner *c, Builder *b, const Region *region, Values arguments);
/* Keeps the name, origin, rule and checkpoint mark. */
Function *clone_function(Cloner *c, const Function *function);
