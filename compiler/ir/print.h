/* Array IR as HLO-like text. Values are numbered in order of appearance. */
#pragma once

#include "ir/ir.h"
#include "support/listing.h"

/* What a later stage decided about an op. Every member may be zero. */
typedef struct {
    int kernel;         /* counted from 1 */
    const char *remark; /* on one line: "buffer 3, reused from 1: read through two indexes" */
} OpNote;

typedef struct {
    bool metadata; /* ends each op with metadata={op_name=... source_file=... source_line=...} */
    OpNote (*note)(void *state, const Op *op); /* optional */
    void *state;
} PrintOptions;

/* Appends the function, and then each that it calls or applies. */
void ir_list_function(Context *cx, Listing *listing, const Function *function,
                      const PrintOptions *options);
/* The same as a string without metadata, for tests and debugging. */
const char *ir_function_string(Context *cx, const Function *function);
