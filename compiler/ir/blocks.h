/* The interpreter's arrays: counted blocks, in a list so that a fault can free them all. */
#pragma once

#include "ir/evaluate.h"

typedef struct Block {
    struct Block *previous, *next;
    int holders;
    int64_t capacity; /* of `storage`; -1 where the elements are borrowed */
    Array array;
    Scalar storage[];
} Block;

/* A block for an array of this type, with room for `capacity` elements or, at -1, borrowing the
 * array's own. It has one holder. NULL if there is no memory. */
Block *block_new(Block **list, const Array *array, int64_t capacity);
void blocks_free(Block *list);

/* A scalar, or one hold on an array. */
typedef struct {
    Scalar scalar;
    Block *block;
} Held;

void held_release(Block **list, Held *held);
/* A second hold. */
Held held_share(Held held);
/* The hold itself, which leaves `held` without it. */
Held held_take(Held *held);
/* Whether its holder may write the elements. */
bool held_is_exclusive(Held held);
Array held_array(Held *held, DType dtype);
