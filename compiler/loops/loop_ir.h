/* The loop IR: structured statements over scalars and buffers, shared by every target.
 *
 * - A statement with a value is in SSA form, and is visible in the rest of its block at any depth.
 *   Whatever leaves a block or changes between trips goes through a buffer; a variable is a local
 *   buffer of rank 0.
 * - Indexes are sizes, whose symbols stand for statements, so the size algebra can read strides
 *   and prove dependences.
 * - Distinct buffers never overlap.
 * - Lowering says which loops have independent trips. A schedule says how those are run. */
#pragma once

#include "ir/ir.h"
#include "loops/gpu_ops.h"
#include "support/listing.h"

typedef struct Stmt Stmt;
typedef struct Block Block;
typedef struct LoopFunction LoopFunction;

typedef VEC(Stmt *) Stmts;

#define STMTS(...) \
    ((Stmts){(Stmt *[]){__VA_ARGS__}, sizeof((Stmt *[]){__VA_ARGS__}) / sizeof(Stmt *), 0})

typedef enum {
    BUFFER_EXTERNAL, /* the caller's */
    BUFFER_RESULT,   /* allocated here for the caller */
    BUFFER_CONSTANT,
    BUFFER_LOCAL, /* small, of a constant size, and on the stack or in registers */
    BUFFER_HEAP,  /* a pointer into the workspace, set by allocate, grow and move */
} BufferKind;

enum { MOST_LOCAL_ELEMENTS = 128 };

typedef struct {
    int id;
    BufferKind kind;
    DType dtype;
    int64_t elements;   /* local and constant */
    const Scalar *data; /* constant */
    const Block *scope; /* where it is declared; NULL if it outlives the function */
    const char *name;   /* or NULL */
    const Size *length; /* external: in elements */
    bool on_device;     /* the host's pointer to it is one for a GPU */
} Buffer;

typedef struct {
    int rank;
    const Size *at[MAX_RANK];
} Index;

/* A buffer seen as a row-major array. With a full index this is an element; with a shorter one it
 * is the subarray there, which is called a place. */
typedef struct {
    Buffer *buffer;
    Shape shape;
    Index index;
} Access;

/* A place that the trips of a loop only combine into, in an order that the schedule may choose. */
typedef struct {
    Access place;
    OpKind combiner;
    bool accurate;      /* a sum that must have the error bound of pairwise summation */
    bool starts_afresh; /* the schedule has taken away the statement that filled it */
} Reduction;

typedef struct {
    Stmt *counter;
    const Size *begin, *count; /* a while loop begins at 0 and has no count */
    Stmt *again;               /* while: computed by the body */
    bool independent;          /* no trip touches what another writes, apart from `reductions` */
    VEC(Reduction) reductions;

    /* The schedule. */
    const char *remark; /* why it has no lanes, for dumps; or NULL */
    bool threaded;      /* each trip is a task for the thread pool */
    int lanes;          /* if not 0, this many trips run at once on vector lanes, */
    int unroll;         /* or this many times as many, away from the ends; 0 for no such code */
    bool is_aligned;    /* it is one vector of trips, whose adjacent elements are aligned */
    bool is_rare;       /* it is so seldom reached that its cost does not count */
    bool stays_rolled;  /* unrolling it, or lifting code out, would only cost registers */
} Loop;

/* The runtime's matrix product. Its accesses are the first elements of a, b and c. */
typedef struct {
    const Size *extents[4];    /* batch, m, n, k */
    const Size *strides[3][3]; /* of each matrix: batch, row, column */
    bool accumulate, strong;
} Product;

typedef enum {
    /* With a value */
    STMT_CONSTANT,
    STMT_PARAMETER, /* of the function; in no block's list */
    STMT_COUNTER,   /* of a loop; in no block's list */
    STMT_INDEX,     /* the value of `size` */
    STMT_COMPUTE,   /* an elementwise op */
    STMT_APPLY,
    STMT_GPU_VALUE,
    STMT_LOAD,
    /* Memory */
    STMT_STORE,
    STMT_COMBINE,  /* element = op(element, operand); with OP_FMA, adds two operands' product */
    STMT_DECLARE,  /* begins the life of a local or heap buffer */
    STMT_ALLOCATE, /* for the access's shape */
    STMT_GROW,     /* to the first access's shape, keeping the elements of the second's */
    STMT_MOVE,     /* the second buffer's memory passes to the first, which has none */
    STMT_POINT, /* the first buffer stands for the second place, which is not touched meanwhile */
    STMT_FREE,
    STMT_PRODUCT,
    /* Control and effects */
    STMT_IF,
    STMT_FOR,
    STMT_WHILE, /* the operand says whether to start */
    STMT_CHECK, /* operands: the condition, then the message's arguments */
    STMT_PRINT, /* of its accesses, which are places */
    STMT_GPU_EFFECT,
} StmtKind;

struct Stmt {
    StmtKind kind;
    int id;
    const Origin *origin;
    Block *block;
    DType dtype;
    const Size *size; /* an i64 value as a size, once known */
    Stmts operands;
    VEC(Access) accesses;
    Block *blocks[2]; /* if: then and else; loops: the body */
    OpKind op;        /* compute, combine */
    GpuOp gpu;
    GpuLimits limits; /* launch */
    const char *name; /* of an entry's parameter, or NULL */
    Scalar constant;
    LoopFunction *callee;
    Loop *loop;
    Product *product;
    const Attributes *message; /* check, print */
    int kernel;                /* the kernel that it was made for, counted from 1; or 0 */
};

struct Block {
    Block *parent;
    Stmts stmts;
    bool hoists; /* what does not depend on the block is built in its parent instead */
    Map known;   /* the builder's table of pure statements */
};

/* A scalar, or else a buffer. */
typedef struct {
    Stmt *scalar;
    Buffer *buffer;
} LoopParam;

typedef VEC(LoopParam) LoopParams;

struct LoopFunction {
    const char *name;
    const Origin *origin;
    LoopParams params;
    Block *body;
    Stmt *result; /* of a function that is applied to elements; an entry has none */
};

/* ---- Reading ---- */

bool stmt_has_value(const Stmt *stmt);
/* Whether it is `i if 0 <= i else ...`. */
bool stmt_wraps_index(const Stmt *stmt);
/* Whether it is an i64 that surely has a magnitude below 2**bits. */
bool stmt_fits_bits(const Stmt *value, int bits);
/* Whether one of its reductions is in the buffer. */
bool loop_reduces(const Loop *loop, const Buffer *buffer);
/* Whether `inner` is `outer` or lies within it. NULL lies within nothing. */
bool block_contains(const Block *outer, const Block *inner);
bool block_defines_size(const Block *block, const Size *size);
/* Whether anything but a load mentions the buffer, at any depth. */
bool block_writes(const Block *block, const Buffer *buffer);
/* Visits each statement of a block at any depth, in order and before those inside it. */
void block_walk(const Block *block, void (*visit)(void *state, Stmt *stmt), void *state);
void stmt_walk(Stmt *stmt, void (*visit)(void *state, Stmt *stmt), void *state);
/* Visits the statements whose values this one needs: its operands and the symbols in its sizes. */
void stmt_visit_inputs(const Stmt *stmt, void (*visit)(void *state, Stmt *input), void *state);
/* Appends the values and buffers that the block takes from outside. */
void block_add_captures(Context *cx, const Block *block, LoopParams *params);
/* The number of statements at any depth. */
int block_length(const Block *block);

/* Drops the values that nothing uses. */
void loop_sweep(Context *cx, LoopFunction *function);

/* The shape of the subarray. */
Shape place_shape(const Access *place);
/* The same elements under another shape. */
Access place_reshaped(const Access *place, const Shape *shape);
/* The same elements as a vector. */
Access place_flat(Context *cx, const Access *place);
/* The subarray or element `index` along the place's first axis. */
Access place_at(const Access *place, const Size *index);
/* Whether it is all of a heap buffer, whose memory can therefore change hands. */
bool place_is_movable(const Access *place);
/* Whether it is all of a result whose size depends on values, which its writer allocates. */
bool place_is_whole_result(const Access *place);
/* In elements, from the start of the buffer to the first element. */
const Size *access_offset(Context *cx, const Access *access);

const char *gpu_op_name(GpuOp op);
/* The function as text, followed by those that it applies. */
void loop_list_function(Context *cx, Listing *listing, const LoopFunction *function);
