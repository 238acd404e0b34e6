/* Makes loop IR. Pure statements are folded, reused, and lifted out of blocks that hoist. A
 * statement with blocks joins its own block only when it is closed, after all that was lifted. */
#pragma once

#include "loops/loop_ir.h"

typedef struct {
    Context *cx;
    Block *block;
    const Origin *origin;
    int kernel;
} LoopBuilder;

/* A statement that is in no block's list yet. */
Stmt *loop_new(const LoopBuilder *b, Stmt description);
Stmt *loop_append(const LoopBuilder *b, Stmt *stmt);
/* A builder for one of a statement's blocks. */
LoopBuilder loop_inside(const LoopBuilder *b, const Stmt *stmt, int block);

/* ---- Values ---- */

Stmt *loop_constant(const LoopBuilder *b, DType dtype, Scalar value);
Stmt *loop_index(const LoopBuilder *b, const Size *size);
/* An i64 value as a size. */
const Size *loop_size_of(Context *cx, Stmt *value);
/* A new symbol for an i64 value, with inclusive bounds that may be NULL. */
const Size *loop_bounded_size(Context *cx, Stmt *value, const Size *low, const Size *high);
/* Whether a size, or NULL, is a small multiple of lengths and counters. It is then far below 2**51,
 * and what is proved of it holds for its i64 value. */
bool size_is_tame(const Size *size);
/* Makes a symbol of the array IR stand for a statement. */
void loop_define_symbol(const Size *symbol, Stmt *value);

Stmt *loop_compute(const LoopBuilder *b, OpKind op, DType result, Stmts operands);
Stmt *loop_binary(const LoopBuilder *b, OpKind op, Stmt *x, Stmt *y);
Stmt *loop_select(const LoopBuilder *b, Stmt *condition, Stmt *if_true, Stmt *if_false);
/* x op y, for a comparison or for arithmetic that should stay out of the size algebra. */
Stmt *loop_on_sizes(const LoopBuilder *b, OpKind op, const Size *x, const Size *y);
Stmt *loop_apply(const LoopBuilder *b, LoopFunction *callee, Stmts operands);

/* ---- Memory ---- */

Stmt *loop_load(const LoopBuilder *b, const Access *element);
/* A load of an element that no enclosing block that hoists writes to. */
Stmt *loop_load_unchanging(const LoopBuilder *b, const Access *element);
void loop_store(const LoopBuilder *b, const Access *element, Stmt *value);
void loop_combine(const LoopBuilder *b, const Access *element, OpKind op, Stmts operands);

Buffer *loop_buffer(Context *cx, Buffer description);
/* A local buffer if the shape allows it; otherwise a heap buffer, as yet without memory. */
Access loop_declare(const LoopBuilder *b, DType dtype, const Shape *shape);
Access loop_declare_heap(const LoopBuilder *b, DType dtype, const Shape *shape);
/* Gives memory to a place from loop_declare, unless it is local. */
void loop_allocate(const LoopBuilder *b, const Access *place);
/* Both of those. */
Access loop_temporary(const LoopBuilder *b, DType dtype, const Shape *shape);
Access loop_variable(const LoopBuilder *b, Stmt *initial);
/* Frees the place if it is movable. */
void loop_release(const LoopBuilder *b, const Access *place);
/* A grow, a move or a point. */
void loop_transfer(const LoopBuilder *b, StmtKind kind, const Access *to, const Access *from);

/* Calls `body` inside a loop over the elements of places of one shape, with the element of each.
 * Returns the loop, or NULL if the places are scalars. */
Stmt *loop_over_elements(const LoopBuilder *b, const Access *places, int count,
                         void (*body)(const LoopBuilder *b, const Access *elements, void *state),
                         void *state);
Stmt *loop_fill(const LoopBuilder *b, const Access *place, Scalar value);
Stmt *loop_copy(const LoopBuilder *b, const Access *to, const Access *from);
Stmt *loop_combine_places(const LoopBuilder *b, const Access *into, OpKind combiner,
                          const Access *from);

/* ---- Control: open, build inside, and close with loop_append ---- */

Stmt *loop_open_if(const LoopBuilder *b, Stmt *condition);
/* The counter's symbol is made with the bounds 0 and `last`, which may be NULL. */
Stmt *loop_open_for(const LoopBuilder *b, const Size *begin, const Size *count, const Size *last);
/* Independent trips from 0 to below `count`. */
Stmt *loop_open_range(const LoopBuilder *b, const Size *count);
Stmt *loop_open_while(const LoopBuilder *b, Stmt *condition);
