/* Lanes that each write a whole record, such as the three coordinates of a point, write adjacent
 * memory between them. The fields can then be interleaved in registers and stored as vectors. */
#pragma once

#include "schedule/variation.h"

enum { MOST_FIELDS = 4 };

typedef struct {
    int count;
    const Stmt *fields[MOST_FIELDS]; /* the store or combine of each, in the order of memory */
    const Stmt *last;                /* of those to run; the others can wait for it */
} Record;

/* Finds the record that a store or a combine writes a field of, if its block writes them all. */
bool find_record(const Variation *v, const Stmt *write, Record *record);
