/* Runs syntax in the current frame. */
#pragma once

#include "stage/frame.h"

Object *eval(Stager *st, const AstExpr *expr);
/* The same, but a value that may be None at run time is left so, without a check. */
Object *eval_optional(Stager *st, const AstExpr *expr);
Value *eval_truth(Stager *st, const AstExpr *expr);
/* A function that closes over the current frame, without its decorators. */
Object *eval_function(Stager *st, const AstFunction *syntax, Span header);

/* NULL if it has no such attribute. */
Object *find_attribute(Stager *st, Object *object, const char *name);
Object *get_attribute(Stager *st, Object *object, const char *name);

void assign(Stager *st, const AstExpr *target, Object *value);
void assign_name(Stager *st, const char *name, Object *value);
/* Runs the body of the current frame's function or module. */
void exec_frame(Stager *st);
