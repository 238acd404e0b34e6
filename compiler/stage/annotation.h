/* Annotations. Those that are not types of this language mean nothing, as in Python. */
#pragma once

#include "stage/call.h"

typedef struct {
    Object *type; /* an element type, a type variable, or `int`, `float` or `bool`; else NULL */
    AstExprs dims;
} Annotation;

typedef struct TypeBinding {
    const Object *variable;
    DType member;
    const struct TypeBinding *outer;
} TypeBinding;

/* `syntax` may be NULL. */
Annotation annotation_read(Stager *st, Closure *closure, const AstExpr *syntax);
/* The names in a dimension that are not constants of the closure's module. */
Strings dimension_names(Stager *st, const Closure *closure, const AstExpr *dim);
/* What the type variable stands for in the calls under way. */
DType type_variable_member(Stager *st, const Object *variable);

/* Binds the sizes and type variables of a call whose frame is current, and checks the arguments'
 * shapes. Returns whether an array was given where a scalar is annotated. */
bool annotations_bind(Stager *st, Closure *closure);
/* Converts and checks a result. If `is_elementwise`, an array may stand for a scalar there too. */
Object *annotations_convert_result(Stager *st, Closure *closure, Object *result,
                                   bool is_elementwise);

/* The intrinsic `annotations`. */
Object *annotations_as_objects(Stager *st, Closure *closure);
