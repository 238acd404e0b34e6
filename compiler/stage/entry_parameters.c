/* An entry's annotations become the sizes and parameters of its function. */
#include "stage/entry.h"

#include "stage/array.h"
#include "stage/broadcast.h"
#include "stage/convert.h"
#include "stage/eval.h"

#include <string.h>

/* ---- Ufuncs ---- */

static bool is_ufunc(const Object *callable)
{
    return callable->kind == OBJ_PARTIAL && entries_get(callable->attributes, "signature") &&
           entries_get(callable->attributes, "__wrapped__");
}

/* The core dimensions of one input in NumPy's notation, as if they were an annotation's. */
static AstExprs signature_dims(Staging *s, int input, Span span)
{
    Context *cx = s->st->cx;
    Object *signature = entries_get(s->callable->attributes, "signature");
    const char *at = is_none(signature) ? NULL : strchr(signature->text, '(');
    for (int i = 0; at && i < input; i++)
        at = strchr(at + 1, '(');
    AstExprs dims = {0};
    while (at && *(at += strspn(at, "(, ")) && *at != ')') {
        const char *word = string_copy(cx, at, strcspn(at, ",) "));
        bool is_number = strspn(word, "0123456789") == strlen(word);
        vec_push(cx, &dims,
                 is_number ? MAKE(cx, AstExpr, AST_INTEGER, span, .integer = {word, 10})
                           : MAKE(cx, AstExpr, AST_NAME, span, .name = word));
        at += strlen(word);
    }
    return dims;
}

/* ---- Annotations ---- */

static void evaluate_annotation(Stager *st, void *syntax)
{
    eval(st, syntax);
}

static _Noreturn void refuse_annotation(Stager *st, AstParameter syntax)
{
    static const char hint[] = "write a type such as f64[n], f32[n, 3], f64 or int";
    move_to(st, syntax.annotation ? syntax.annotation->span : syntax.span);
    if (!syntax.annotation)
        refuse(st, "bad-entry", hint, "the parameter `%s` of an entry needs an annotation",
               syntax.name);
    Diagnostic *raised = attempt(st, evaluate_annotation, syntax.annotation);
    if (raised) {
        raised->hint = raised->hint ? raised->hint : hint;
        diag_raise(st->cx, raised);
    }
    refuse(st, "bad-entry", hint, "`%s` is not a type that an entry can take",
           span_text(st->cx, syntax.annotation->span));
}

void entry_read_annotations(Staging *s)
{
    Stager *st = s->st;
    FOR_EACH (syntax, s->closure->syntax->parameters) {
        Parameter parameter = {syntax, annotation_read(st, s->closure, syntax.annotation),
                               .default_value = s->closure->defaults.at[s->parameters.count]};
        move_to(st, syntax.span);
        if (syntax.kind == AST_VAR_POSITIONAL || syntax.kind == AST_VAR_KEYWORD)
            refuse(st, "bad-entry", "name each parameter", "an entry cannot take *%s", syntax.name);
        Object *type = parameter.annotation.type;
        if (!type)
            refuse_annotation(st, syntax);
        if (is_ufunc(s->callable) && !parameter.annotation.dims.count)
            parameter.annotation.dims = signature_dims(s, s->parameters.count, syntax.span);
        bool is_new = type->kind == OBJ_TYPE_VARIABLE;
        FOR_EACH (variable, s->type_variables)
            is_new = is_new && variable != type;
        if (is_new)
            vec_push(st->cx, &s->type_variables, type);
        vec_push(st->cx, &s->parameters, parameter);
    }
}

/* ---- Sizes and parameters ---- */

static Object *fixed_size(Staging *s, const char *name)
{
    const StageOptions *options = s->st->options;
    Object *fixed = NULL;
    for (int i = 0; i < options->sizes.count; i++) {
        if (string_equal(options->sizes.at[i].name, name)) {
            s->is_size_used[i] = true;
            fixed = object_int(s->st, options->sizes.at[i].value);
        }
    }
    return fixed;
}

static Parameter *parameter_named(Staging *s, const char *name)
{
    for (int i = 0; i < s->parameters.count; i++)
        if (string_equal(s->parameters.at[i].syntax.name, name))
            return &s->parameters.at[i];
    return NULL;
}

bool entry_takes_python_number(const Staging *s, const Parameter *parameter)
{
    return parameter->annotation.type->kind == OBJ_CLASS && !s->batch;
}

static bool is_int_parameter(const Staging *s, const Parameter *parameter)
{
    return entry_takes_python_number(s, parameter) &&
           expect_dtype(s->st, parameter->annotation.type) == DT_I64;
}

static bool is_a_dimension(const Staging *s, const char *name)
{
    FOR_EACH (parameter, s->parameters)
        FOR_EACH (dim, parameter.annotation.dims)
            if (dim->kind == AST_NAME && string_equal(dim->name, name))
                return true;
    return false;
}

/* A size parameter under this name, or the nearest that is free. */
static Value *add_size(Staging *s, const char *name, bool is_users_name)
{
    while (!is_users_name && (parameter_named(s, name) || is_a_dimension(s, name)))
        name = string_printf(s->st->cx, "%s_", name);
    vec_push(s->st->cx, &s->entry->size_names, name);
    return ir_size_param(&s->st->at.b, name);
}

/* A shape can mention only earlier parameters, so an `int` that comes later has a size too. */
static void declare_size(Staging *s, const char *name, const Parameter *user)
{
    Stager *st = s->st;
    const Parameter *namesake = parameter_named(s, name);
    if (namesake && !is_int_parameter(s, namesake))
        refuse(st, "bad-entry", "give the size another name",
               "`%s` is a parameter that is not an `int`, so it cannot be a size", name);
    if (entries_get(&st->at.frame->sizes, name) || (namesake && namesake < user))
        return;
    Object *size = fixed_size(s, name);
    if (size && mpz_sgn(size->integer) < 0)
        refuse(st, "value-error", NULL, "the size %s cannot be negative", name);
    entries_push(st->cx, &st->at.frame->sizes, name,
                 size ? size : object_number(st, add_size(s, name, !namesake)));
}

static void declare_sizes(Staging *s)
{
    if (is_ufunc(s->callable))
        s->batch = ir_size_of(s->st->cx, add_size(s, "count", false));
    for (int i = 0; i < s->parameters.count; i++) {
        FOR_EACH (dim, s->parameters.at[i].annotation.dims) {
            move_to(s->st, dim->span);
            FOR_EACH (name, dimension_names(s->st, s->closure, dim))
                declare_size(s, name, &s->parameters.at[i]);
        }
    }
}

static void declare_int(Staging *s, Parameter *parameter)
{
    Stager *st = s->st;
    const char *name = parameter->syntax.name;
    Object *size = entries_get(&st->at.frame->sizes, name);
    parameter->argument = fixed_size(s, name);
    if (!parameter->argument) {
        Value *value = is_a_dimension(s, name) && !size
                           ? ir_size_param(&st->at.b, name)
                           : ir_param(&st->at.b, DT_I64, &SCALAR_SHAPE);
        if (!value->size)
            value->size = size_symbol(st->cx, (Atom){.name = name, .value = value});
        parameter->value = value;
        parameter->argument = size ? size : object_number(st, value);
        move_to(st, parameter->syntax.span);
        if (size)
            same_size(st, value->size, size->value->size,
                      string_printf(st->cx, "`%s` and the size that it annotates", name));
    }
    if (!size)
        entries_push(st->cx, &st->at.frame->sizes, name, parameter->argument);
}

static const Size *declared_dimension(Staging *s, const AstExpr *dim)
{
    Stager *st = s->st;
    move_to(st, dim->span);
    if (dim->kind == AST_SLICE || dim->kind == AST_ELLIPSIS)
        refuse(st, "bad-entry", "name each size, as in f64[n, m]",
               "a size of a parameter must be a name, a number or an expression");
    const Size *size = expect_size(st, eval(st, dim), "a size");
    if (!ir_follows_from_params(size) || size_proves_lt(size, size_const(st->cx, 0)))
        refuse(st, "bad-entry", "use only + - * and // on sizes",
               "this size is negative, or is not one that can be checked at a call");
    return size;
}

static void declare_parameter(Staging *s, Parameter *parameter)
{
    Stager *st = s->st;
    if (is_int_parameter(s, parameter)) {
        declare_int(s, parameter);
        return;
    }
    Shape shape = {0};
    if (s->batch)
        shape_push(st, &shape, s->batch);
    FOR_EACH (dim, parameter->annotation.dims)
        shape_push(st, &shape, declared_dimension(s, dim));
    Value *value = parameter->value =
        ir_param(&st->at.b, expect_dtype(st, parameter->annotation.type), &shape);
    parameter->argument = entry_takes_python_number(s, parameter) ? object_number(st, value)
                                                                  : object_tensor(st, value);
    if (shape.rank) {
        parameter->argument->cell->name = parameter->syntax.name;
        parameter->elements = parameter->argument->cell->content;
    }
}

Arguments entry_declare_parameters(Staging *s)
{
    declare_sizes(s);
    Arguments arguments = {0};
    for (int i = 0; i < s->parameters.count; i++) {
        Parameter *parameter = &s->parameters.at[i];
        declare_parameter(s, parameter);
        if (parameter->syntax.kind == AST_KEYWORD_ONLY)
            entries_push(s->st->cx, &arguments.keywords, parameter->syntax.name,
                         parameter->argument);
        else
            vec_push(s->st->cx, &arguments.positional, parameter->argument);
    }
    return arguments;
}
