/* The array IR: pure SSA over arrays with symbolic shapes, in nested regions.
 *
 * - A region may use any value defined earlier in a region around it. A function's body is closed.
 * - A symbol in a size stands for an i64 scalar, and mentioning it is a use of that value.
 * - `check` and `print` are the only effects. No other op traps, but some are partial: a window or
 *   index must be in range, and a cast shape true. The checks that ensure this come first and read
 *   only what the op reads, so a partial op never moves above a check, nor out of a branch or a
 *   loop that may be empty.
 * - Finished IR is immutable. A pass builds a new function through ir/builder.h and ir/clone.h. */
#pragma once

#include "ir/ops.h"
#include "support/source.h"

typedef struct Value Value;
typedef struct Op Op;
typedef struct Region Region;
typedef struct Function Function;

typedef VEC(Value *) Values;
typedef VEC(Op *) Ops;

/* Borrows a list that lasts until the end of the enclosing block. */
#define VALUES(...) \
    ((Values){(Value *[]){__VA_ARGS__}, sizeof((Value *[]){__VA_ARGS__}) / sizeof(Value *), 0})
#define NO_VALUES ((Values){0})

/* How well a formula of the exact algebra gives an i64 scalar, from best to worst. */
typedef enum {
    FORMULA_EXACT,
    FORMULA_NEARLY_EXACT,   /* a division was cancelled: wrong if a sum wraps, or a size is 0 */
    FORMULA_HIDES_OVERFLOW, /* likewise, and wrong if a product wraps */
    FORMULA_MISLEADS,       /* never kept: the scalar becomes a symbol of its own */
} Fidelity;

struct Value {
    int id; /* rises in order of creation */
    DType dtype;
    Shape shape;
    Op *op;            /* NULL for a parameter */
    Region *region;    /* where it is defined */
    int index;         /* among the op's results or the region's parameters */
    const Size *size;  /* an i64 scalar as a size, once known; read it with ir_size_of */
    Fidelity fidelity; /* of that size */
};

/* In the order of the runtime's dsl_status, which starts at 1. */
typedef enum {
    FAULT_INDEX = 1,
    FAULT_VALUE,
    FAULT_TYPE,
    FAULT_ZERO_DIVISION,
    FAULT_OVERFLOW,
    FAULT_ASSERTION,
    FAULT_RUNTIME,
    FAULT_MEMORY,
} FaultKind;

/* What an op needs besides its operands. Fields that an op does not use are zero. */
typedef struct {
    DType dtype;          /* constant, iota, convert, bitcast */
    Shape shape;          /* constant, iota, broadcast, reshape, cast_shape */
    const Scalar *data;   /* constant: row-major */
    const Size *size;     /* size; the trip count of for and map */
    int axis;             /* iota, concatenate */
    Axes axes;            /* broadcast, transpose, reduce; contract: the left labels */
    Axes right_axes;      /* contract: the right labels */
    int result_rank;      /* contract */
    bool strong;          /* contract: products are as in strong_mul */
    const Window *window; /* slice, update */
    bool accumulate;      /* update, scatter: add to the old elements */
    OpKind combiner;      /* reduce */
    int summed;           /* map: how many of the results, from the first, are sums */
    Function *callee;     /* apply, call */
    FaultKind fault;      /* check */
    const char *format;   /* check, print: as for Python's str.format, with no field names */
} Attributes;

enum { EFFECT_CHECK = 1, EFFECT_PRINT = 2 };

struct Op {
    OpKind kind;
    const Origin *origin;
    Region *parent;
    Values operands, results;
    Region *regions[2]; /* if: then and else; for, while and map: the body */
    Attributes attributes;
    int effects; /* its own, and those of all that it runs */
};

struct Region {
    Region *parent; /* NULL for a function's body */
    Values params;
    Ops ops;
    Values yields;
    int effects;
    Values captures; /* once ended: the outer values used at any depth, sizes included */
    Map known;       /* the builder's table of pure ops */
};

/* A derivative written by hand. A rule usually calls its own function, so it is staged on demand.
 */
typedef struct CustomRule CustomRule;

struct Function {
    const char *name;
    const Origin *origin;
    /* Shapes may mention earlier parameters. Any other size in a yield's shape is itself yielded.
     */
    Region *body;
    const CustomRule *rule; /* or NULL */
    bool is_checkpoint;     /* reverse mode recomputes it instead of saving its insides */
};

/* The op that defines `value` if it is of this kind, else NULL. */
Op *ir_defined_by(const Value *value, OpKind kind);
/* The one element of a broadcast scalar, else NULL. */
Value *ir_repeated_scalar(const Value *value);
/* Whether every element is one known constant. `scalar` may be NULL. */
bool ir_is_splat(const Value *value, Scalar *scalar);
/* Whether `value` is defined in `region`, at any depth. */
bool ir_region_defines(const Region *region, const Value *value);
bool ir_region_defines_size(const Region *region, const Size *size);
/* Whether `value` belongs to `region` itself or to one around it. */
bool ir_is_in_scope(const Region *region, const Value *value);
/* Whether a parameter is known never to be negative. */
bool ir_is_size_param(const Value *value);
/* Whether every symbol in the size stands for a parameter of some region. */
bool ir_follows_from_params(const Size *size);
/* Whether it is scalar arithmetic that costs less than a branch around it. */
bool ir_is_cheap(const Op *op);
/* Whether the op has a precondition that a check may be guarding, or may not finish. */
bool ir_is_partial(const Op *op);

/* Visits every value from outside the op that it needs: its operands, the symbols in its sizes
 * and its regions' captures. A value may be visited more than once. */
void ir_visit_uses(const Op *op, void (*visit)(void *state, Value *used), void *state);
/* The same values, each once. */
Values ir_uses(Context *cx, const Op *op);

/* The position of `value`, or -1. */
int values_find(Values values, const Value *value);
/* Borrows the elements [begin, end). */
Values values_slice(Values values, int begin, int end);
Values values_concat(Context *cx, Values first, Values second);

/* Distinct values, in the order in which they were added. */
typedef struct {
    Context *cx;
    Values values;
    Map later;
} ValueSet;

/* Takes a ValueSet, and fits ir_visit_uses. */
void value_set_add(void *set, Value *value);
