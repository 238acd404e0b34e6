/* Runs array IR directly. It is the reference for generated code, and it folds constants. */
#pragma once

#include "ir/evaluate.h"

/* Each member may be left zero. */
typedef struct {
    /* `arguments` fill the fields of `format`, and last only until the callback returns. */
    void (*print)(void *state, const char *format, const Array *arguments, int count);
    void (*fault)(void *state, FaultKind fault, const Origin *origin, const char *format,
                  const Array *arguments, int count);
    void *state;
    /* Gives up after about this many elements have been computed. With a limit, it also gives up
     * at a window, index or shape that is out of range, which is otherwise a bug in dslc. */
    int64_t work_limit;
} InterpretOptions;

/* Takes an array for each parameter, and gives one for each yield, with its data in `cx`.
 * Returns false after a fault, or on giving up. The arguments are not changed. */
bool ir_interpret(Context *cx, const Function *function, const Array *arguments, Array *results,
                  const InterpretOptions *options);
/* The same for one op without regions, whose sizes follow from its operands. */
bool ir_interpret_op(Context *cx, const Op *op, const Array *operands, Array *results,
                     const InterpretOptions *options);
