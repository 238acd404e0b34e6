/* Copies loop IR. What the copier has not been told about, and has not copied, stays as it is. */
#pragma once

#include "loops/build.h"

typedef struct Copier {
    Context *cx;
    struct Copier *outer; /* knows what this one does not; or NULL */
    Map things;           /* values, symbols and buffers */
} Copier;

/* `thing` is a value or a buffer, and `copy` is one too. */
void copier_bind(Copier *c, const void *thing, const void *copy);
/* Makes a loop's counter stand for a size, whose value is built at `b`. */
void copier_bind_counter(Copier *c, const LoopBuilder *b, const Stmt *loop, const Size *position);
bool copier_knows(const Copier *c, const void *thing);

Stmt *copied_value(const Copier *c, Stmt *value);
const Size *copied_size(Copier *c, const Size *size);
Access copied_access(Copier *c, const Access *access);

/* A copy with empty blocks, which is in no block's list yet. */
Stmt *copy_open(Copier *c, const LoopBuilder *b, const Stmt *stmt);
/* Finishes and returns it, once its blocks have been filled. */
Stmt *copy_close(const Copier *c, Stmt *copy);
/* Both of those, with the blocks. A buffer that is declared there is copied too. */
Stmt *copy_detached(Copier *c, const LoopBuilder *b, const Stmt *stmt);
/* Appends such a copy. */
Stmt *copy_stmt(Copier *c, const LoopBuilder *b, const Stmt *stmt);
void copy_block(Copier *c, const LoopBuilder *b, const Block *block);
