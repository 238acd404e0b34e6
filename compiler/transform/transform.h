/* Derivatives of array IR.
 *
 * Each transform takes a lambda: an ended region, begun inside the builder's own, that no op has
 * adopted. What a lambda captures is constant to the transform. Among tangents, NULL means zero.
 *
 * Forward mode is the only calculus (jvp.c). It yields a mixed program, in which one loop may carry
 * both primal and linear values, and reverse mode transposes that program (sweep.h). Products are
 * made safe for unselected values last, once it is known where those can be (linear.h). */
#pragma once

#include "ir/builder.h"
#include "support/diagnostic.h"

/* What the transforms of one compilation share. */
typedef struct Transformer {
    Context *cx;
    Map derived; /* what has been made of each function that is not inlined */
} Transformer;

typedef enum {
    /* `function` takes the parameters, then a tangent for each that is not closed over.
     * It yields the results, then a tangent for each float among them. */
    RULE_TANGENT,
    /* The function is linear in its last `linear_count` parameters, and cannot be run. `function`
     * takes the other parameters and a cotangent for each result, and yields their cotangents. */
    RULE_TRANSPOSE,
} RuleKind;

struct CustomRule {
    RuleKind kind;
    Function *function;
    Diagnostic *refusal; /* in place of `function`: why there is none, raised if it is needed */
    int closed_over;     /* leading parameters, which must have no tangent */
    int result_count;    /* without the sizes that ir_end_function adds */
    int linear_count;
    bool is_reverse_only;
};

/* Emits `f` at `primals`. Returns its yields, and sets the tangent of each float among them. */
Values transform_jvp(Transformer *t, Builder *b, const Region *f, Values primals, Values tangents,
                     Values *result_tangents);

/* These two emit `f` at `primals` and return its yields. The derivative is a linear lambda between
 * all of the parameters and the floats among the first `differentiated` yields. */
Values transform_linearize(Transformer *t, Builder *b, const Region *f, Values primals,
                           int differentiated, Region **pushforward);
Values transform_vjp(Transformer *t, Builder *b, const Region *f, Values primals,
                     int differentiated, Region **pullback);

/* The transpose of a lambda that must be linear, and whose parameters and yields are floats. */
Region *transform_transpose(Transformer *t, Builder *b, const Region *f);

/* Emits a linear lambda that came from one of the above. Such a lambda has one more parameter than
 * there are vectors, from which it makes the zeros that stand for whole cotangents. */
Values transform_apply_linear(Transformer *t, Builder *b, const Region *linear, Values vectors);

/* What a closed function must be given for the lambdas to run: the values that they capture, but
 * for constants, after the sizes in those values' shapes. */
Values lambda_environment(Context *cx, const Region *const lambdas[], int count);
/* A function of the environment and then the lambda's parameters. Origins become relative to it. */
Function *lambda_close(const Builder *b, const Region *lambda, Values environment,
                       const char *name);
