/* An array op as a function of its indexes: which ops can be asked for one element, and where
 * they then read their operands. An entry of an index is NULL where it depends on data. */
#pragma once

#include "loops/loop_ir.h"

/* An axis up to this constant length is unrolled instead of being looped over. */
enum { LONGEST_UNROLLED = 4 };

bool dim_is_short(const Size *dim);
int shape_long_axes(const Shape *shape);

typedef enum {
    FORM_VIEW,    /* only rewrites the index */
    FORM_FORMULA, /* computes an element from a few elements of its operands */
    FORM_WHOLE,   /* has to be computed as a whole, into memory */
} Form;

Form op_form(const Op *op);
/* Whether the result of a view op is the start of its operand's memory, in the same order. */
bool op_is_alias(const Op *op);
/* Whether a concatenation should take over the memory of its first part, such as a list. */
bool op_is_append(const Op *op);
/* Whether a reshape joins axes. It then reads its operand's memory under the new shape. */
bool op_merges_axes(const Op *op);
/* Whether an element depends on its index along the axis otherwise than through its operands. */
bool op_counts_along(const Op *op, int axis);
/* Whether a contraction is worth a call of the runtime's matrix product. */
bool op_is_matrix_product(const Op *op);

/* The space that a reduce or a contraction runs over: the result's axes, then the combined ones. */
typedef struct {
    int kept, rank;
    const Size *extents[2 * MAX_RANK];
    Axes labels[2]; /* the axis of the space that each axis of each operand follows */
} FoldSpace;

FoldSpace fold_space(const Op *op);
/* `point` has an entry for each axis of the space. */
Index fold_operand_index(const FoldSpace *space, int operand, const Size *const *point);

/* Where a view op, or the data operand of a gather, is read for the element at `index`. */
Index view_operand_index(Context *cx, const Op *op, const Index *index);
/* From an index into a window to one into its array. */
Index window_to_array(const Window *window, const Index *index);
/* The reverse, for steps of 1, whether or not the element lies in the window. */
Index array_to_window(const Window *window, const Index *index);

/* The entries [begin, end). */
Index index_part(const Index *index, int begin, int end);
/* False if either has an unknown entry. */
bool index_equal(const Index *a, const Index *b);
Index index_substitute(const Index *index, SymbolMap replace, void *state);

/* A table whose keys are elements. */
void *element_map_get(const Map *map, const Value *value, const Index *index);
void element_map_put(Context *cx, Map *map, const Value *value, const Index *index,
                     const void *item);
