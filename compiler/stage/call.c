#include "stage/call.h"

#include "stage/annotation.h"
#include "stage/builtins.h"
#include "stage/convert.h"
#include "stage/eval.h"
#include "stage/module.h"

#include <string.h>

enum { DEEPEST_CALL = 1000, DEEPEST_RUN_TIME_RECURSION = 100 };

/* ---- Binding arguments to parameters ---- */

typedef struct {
    const char *name;
    AstParameters parameters;
    bool is_builtin;
} Signature;

static int find_kind(AstParameters parameters, AstParameterKind kind)
{
    for (int i = 0; i < parameters.count; i++)
        if (parameters.at[i].kind == kind)
            return i;
    return -1;
}

static bool takes_keyword(AstParameter parameter)
{
    return parameter.kind == AST_ORDINARY || parameter.kind == AST_KEYWORD_ONLY;
}

static _Noreturn void refuse_keyword(Stager *st, const Signature *signature, const char *keyword)
{
    Strings names = {0};
    FOR_EACH (parameter, signature->parameters)
        if (takes_keyword(parameter))
            vec_push(st->cx, &names, parameter.name);
    const char *hint = near_miss_hint(st->cx, keyword, names);
    if (signature->is_builtin &&
        (string_equal(keyword, "axis") || string_equal(keyword, "keepdims")))
        hint = string_printf(st->cx, "this is Python's `%s`; write np.%s", signature->name,
                             signature->name);
    refuse(st, "bad-arguments", hint, "`%s` does not take the keyword `%s`", signature->name,
           keyword);
}

static void bind_keywords(Stager *st, const Signature *signature, Entries keywords, Object **bound)
{
    AstParameters parameters = signature->parameters;
    int collector = find_kind(parameters, AST_VAR_KEYWORD);
    Entries others = {0};
    for (int k = 0; k < keywords.keys.count; k++) {
        const char *keyword = keywords.keys.at[k];
        int i = 0;
        while (i < parameters.count &&
               !(takes_keyword(parameters.at[i]) && string_equal(parameters.at[i].name, keyword)))
            i++;
        if (i == parameters.count && collector < 0)
            refuse_keyword(st, signature, keyword);
        if (i == parameters.count)
            entries_push(st->cx, &others, keyword, keywords.values.at[k]);
        else if (bound[i])
            refuse(st, "bad-arguments", NULL, "`%s` is given two values for `%s`", signature->name,
                   keyword);
        else
            bound[i] = keywords.values.at[k];
    }
    if (collector >= 0)
        bound[collector] = object_dict(st, others);
}

/* An argument for each parameter, or NULL for one that takes its default. */
static Object **bind(Stager *st, const Signature *signature, Arguments arguments)
{
    AstParameters parameters = signature->parameters;
    Objects given = arguments.positional;
    Object **bound = NEW_ARRAY(st->cx, Object *, parameters.count);
    int used = 0, collector = find_kind(parameters, AST_VAR_POSITIONAL);
    for (;
         used < given.count && used < parameters.count && parameters.at[used].kind <= AST_ORDINARY;
         used++)
        bound[used] = given.at[used];
    if (collector >= 0)
        bound[collector] = object_tuple(st, objects_slice(given, used, given.count));
    else if (used < given.count)
        refuse(st, "bad-arguments", NULL, "`%s` takes at most %s, and is given %d", signature->name,
               counted(st->cx, used, "positional argument"), given.count);
    bind_keywords(st, signature, arguments.keywords, bound);
    for (int i = 0; i < parameters.count; i++)
        if (!bound[i] && !parameters.at[i].default_value)
            refuse(st, "bad-arguments", NULL, "`%s` needs a value for `%s`", signature->name,
                   parameters.at[i].name);
    return bound;
}

/* ---- Natives ---- */

static const Signature *native_signature(Stager *st, const Native *native)
{
    Signature *signature = map_get(&st->signatures, native);
    if (signature)
        return signature;
    signature = MAKE(st->cx, Signature, .name = native->name, .is_builtin = true);
    AstParameterKind plain = AST_ORDINARY;
    for (const char *at = native->signature; *at; at += strspn(at, ", ")) {
        size_t stars = strspn(at, "*"), length = strcspn(at + stars, ",=");
        AstParameter parameter = {.kind = stars == 2 ? AST_VAR_KEYWORD
                                          : stars    ? AST_VAR_POSITIONAL
                                                     : plain,
                                  .name = string_copy(st->cx, at + stars, length),
                                  .default_value =
                                      at[stars + length] == '=' ? NEW(st->cx, AstExpr) : NULL};
        if (length)
            vec_push(st->cx, &signature->parameters, parameter);
        plain = stars ? AST_KEYWORD_ONLY : plain;
        at += strcspn(at, ",");
    }
    map_put(st->cx, &st->signatures, native, signature);
    return signature;
}

static Object *call_native(Stager *st, const Native *native, Arguments arguments)
{
    const Signature *signature = native_signature(st, native);
    Object **bound = bind(st, signature, arguments);
    for (int i = 0; i < signature->parameters.count; i++)
        bound[i] = bound[i] ? present(st, bound[i]) : NULL;
    return native->function(st, bound);
}

/* ---- Closures ---- */

/* The outermost instance of the innermost call that repeats. */
static const Origin *recursive_call(const Origin *origin)
{
    for (const Origin *call = origin_user(origin); call; call = call->caller) {
        const Origin *outermost = call;
        for (const Origin *outer = call->caller; outer; outer = outer->caller)
            outermost = span_equal(outer->span, call->span) ? outer : outermost;
        if (outermost != call && !call->span.source->is_library)
            return outermost;
    }
    return origin;
}

static void limit_recursion(Stager *st)
{
    bool is_run_time = st->at.call_depth > DEEPEST_RUN_TIME_RECURSION &&
                       st->at.conditions > DEEPEST_RUN_TIME_RECURSION;
    if (!is_run_time && st->at.call_depth < DEEPEST_CALL)
        return;
    st->at.b.origin = recursive_call(st->at.b.origin);
    if (is_run_time)
        refuse(
            st, "recursion", "write it as a loop, or make what it recurses on a constant",
            "this recursion depends on a run-time value, and recursion must end at compile time");
    refuse(st, "recursion", "write it as a loop", "this recursion goes more than %d calls deep",
           DEEPEST_CALL);
}

static Object *call_closure(Stager *st, Closure *closure, Arguments arguments)
{
    const AstFunction *syntax = closure->syntax;
    const Module *module = closure->frame->module;
    Object **bound = bind(
        st, &(Signature){syntax->name, syntax->parameters, string_equal(module->name, "builtins")},
        arguments);
    limit_recursion(st);

    Place outer = st->at;
    Frame *frame =
        frame_new(st, scope_of(st, SCOPE_FUNCTION, &syntax->scope, syntax->body), closure->frame);
    frame->name = syntax->name;
    frame->call = outer.b.origin == st->root.origin ? NULL : outer.b.origin;
    st->at.frame = frame;
    st->at.call_depth++;
    if (!module->is_library)
        st->at.unchecked = false;
    else if (!outer.frame->module->is_library)
        st->at.library_base = st->at.conditions;
    for (int i = 0; i < syntax->parameters.count; i++)
        assign_name(st, syntax->parameters.at[i].name,
                    bound[i] ? bound[i] : closure->defaults.at[i]);

    bool is_elementwise = annotations_bind(st, closure);
    exec_frame(st);
    st->at.b.origin = outer.b.origin;
    Object *result = cell_read(st, frame->result);
    if (result->kind == OBJ_DEAD)
        fault(st, FAULT_RUNTIME, "this call never returns", NO_VALUES);
    result = annotations_convert_result(st, closure, result, is_elementwise);
    st->at = outer;
    return result;
}

/* ---- Any callable ---- */

static Arguments with_leading(Stager *st, Objects leading, Arguments arguments)
{
    arguments.positional = objects_concat(st->cx, leading, arguments.positional);
    return arguments;
}

Object *call_object(Stager *st, Object *callee, Arguments arguments)
{
    spend(st, 2);
    switch ((int)callee->kind) {
    case OBJ_FUNCTION: return call_closure(st, callee->closure, arguments);
    case OBJ_NATIVE: return call_native(st, callee->native, arguments);
    case OBJ_PARTIAL:
        return call_object(st, callee->callee, with_leading(st, callee->leading, arguments));
    case OBJ_DTYPE:
    case OBJ_TYPE_VARIABLE:
        return call_native(st, &dtype_constructor, with_leading(st, OBJECTS(callee), arguments));
    case OBJ_CLASS:
        if (callee->class->fault)
            arguments = with_leading(st, OBJECTS(callee), arguments);
        return call_native(st, &callee->class->constructor, arguments);
    }
    refuse(st, "type",
           has_cell(callee)
               ? "to index it, use square brackets"
               : "if it is an attribute such as .shape or .size, leave out the parentheses",
           "%s cannot be called", object_description(st, callee));
}

Object *call_positional(Stager *st, Object *callee, Objects positional)
{
    return call_object(st, callee, (Arguments){.positional = positional});
}

Object *call_library(Stager *st, const char *module, const char *name, Objects positional)
{
    Module *found = library_module(st, module);
    Object *function = found ? module_member(st, found, name) : NULL;
    if (!function)
        BUG("the library lacks %s.%s", module, name);
    return call_positional(st, function, positional);
}

static Object *unwrapped(Object *partial)
{
    Object *wrapped = entries_get(partial->attributes, "__wrapped__");
    return wrapped ? wrapped : partial->callee;
}

const char *callable_name(Object *callable)
{
    switch ((int)callable->kind) {
    case OBJ_FUNCTION: return callable->closure->syntax->name;
    case OBJ_NATIVE: return callable->native->name;
    case OBJ_CLASS: return callable->class->constructor.name;
    case OBJ_DTYPE: return dtype_name(callable->dtype);
    case OBJ_PARTIAL: {
        Object *name = entries_get(callable->attributes, "__name__");
        return name && name->kind == OBJ_STRING ? name->text : callable_name(unwrapped(callable));
    }
    default: return object_type_name(callable);
    }
}

Closure *callable_closure(Object *callable)
{
    while (callable->kind == OBJ_PARTIAL && callable->attributes)
        callable = unwrapped(callable);
    return callable->kind == OBJ_FUNCTION ? callable->closure : NULL;
}

bool is_module_level(Object *callable)
{
    const Closure *closure = callable_closure(callable);
    return closure && !closure->frame->parent;
}
