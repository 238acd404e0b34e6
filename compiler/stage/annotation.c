#include "stage/annotation.h"

#include "stage/array.h"
#include "stage/broadcast.h"
#include "stage/builtins.h"
#include "stage/convert.h"
#include "stage/eval.h"
#include "stage/module.h"

/* ---- Reading ---- */

typedef struct {
    const AstExpr *syntax;
    Object *meaning;
} Reading;

static void evaluate(Stager *st, void *state)
{
    Reading *reading = state;
    reading->meaning = eval(st, reading->syntax);
}

static bool is_element_type(Object *type)
{
    DType dtype;
    bool all = type->kind == OBJ_TYPE_VARIABLE;
    if (all)
        FOR_EACH (member, type->items)
            all = all && names_dtype(member, &dtype);
    return all || names_dtype(type, &dtype);
}

Annotation annotation_read(Stager *st, Closure *closure, const AstExpr *syntax)
{
    Annotation *annotation = syntax ? map_get(&closure->annotations, syntax) : &(Annotation){0};
    if (annotation)
        return *annotation;
    annotation = NEW(st->cx, Annotation);
    map_put(st->cx, &closure->annotations, syntax, annotation);

    Frame *current = st->at.frame;
    st->at.frame = closure->frame;
    Reading reading = {syntax, st->none};
    attempt(st, evaluate, &reading);
    st->at.frame = current;

    Object *type = reading.meaning;
    if (type->kind == OBJ_ARRAY_TYPE) {
        if (type->dims->kind == AST_TUPLE)
            annotation->dims = type->dims->items;
        else
            vec_push(st->cx, &annotation->dims, (AstExpr *)type->dims);
        type = type->element_type;
    }
    annotation->type = is_element_type(type) ? type : NULL;
    return *annotation;
}

static void find_names(Stager *st, const Frame *module, const AstExpr *dim, Strings *names)
{
    if (dim->kind == AST_NAME) {
        const Cell *global = frame_variable(module, dim->name);
        if (!global || !global->content || !is_integer_scalar(st, global->content))
            vec_push(st->cx, names, dim->name);
    } else if (dim->kind == AST_UNARY) {
        find_names(st, module, dim->unary.operand, names);
    } else if (dim->kind == AST_BINARY) {
        find_names(st, module, dim->binary.left, names);
        find_names(st, module, dim->binary.right, names);
    }
}

Strings dimension_names(Stager *st, const Closure *closure, const AstExpr *dim)
{
    Strings names = {0};
    find_names(st, closure->frame->module->frame, dim, &names);
    return names;
}

DType type_variable_member(Stager *st, const Object *variable)
{
    for (const TypeBinding *binding = st->at.types; binding; binding = binding->outer)
        if (binding->variable == variable)
            return binding->member;
    refuse(st, "type", "annotate a parameter with it, or use the .dtype of an array",
           "this type variable does not stand for any type here");
}

/* ---- Sizes ---- */

static bool is_parameter(const Closure *closure, const char *name)
{
    FOR_EACH (parameter, closure->syntax->parameters)
        if (string_equal(parameter.name, name))
            return true;
    return false;
}

/* The first name in the dimension that the call has not bound, or NULL. */
static const char *unbound_name(Stager *st, const Closure *closure, const AstExpr *dim)
{
    FOR_EACH (name, dimension_names(st, closure, dim))
        if (!entries_get(&st->at.frame->sizes, name) && !is_parameter(closure, name))
            return name;
    return NULL;
}

static void define_size(Stager *st, const char *name, Object *size)
{
    entries_push(st->cx, &st->at.frame->sizes, name, size);
    if (frame_variable(st->at.frame, name))
        assign_name(st, name, size);
}

/* Solves `name`, `name + k` or `name - k`. */
static void bind_size(Stager *st, const Closure *closure, const AstExpr *dim, const Size *size)
{
    if (!unbound_name(st, closure, dim))
        return;
    if (dim->kind == AST_NAME) {
        define_size(st, dim->name, object_size(st, size));
    } else if (dim->kind == AST_BINARY && dim->binary.op <= AST_OP_SUBTRACT &&
               !unbound_name(st, closure, dim->binary.right)) {
        const Size *offset = expect_size(st, eval(st, dim->binary.right), "a size");
        bind_size(st, closure, dim->binary.left,
                  dim->binary.op == AST_OP_ADD ? size_sub(size, offset) : size_add(size, offset));
    } else {
        FOR_EACH (name, dimension_names(st, closure, dim))
            if (entries_get(&closure->entry_sizes, name) &&
                !entries_get(&st->at.frame->sizes, name) && !is_parameter(closure, name))
                define_size(st, name, entries_get(&closure->entry_sizes, name));
    }
}

static Shape shape_of_object(Stager *st, Object *object)
{
    return object->kind == OBJ_ARRAY ? array_shape(st, object) : value_of(st, object)->shape;
}

static void check_rank(Stager *st, Object *object, int rank, const AstExpr *syntax,
                       const char *what)
{
    if (!(is_numeric(object) || is_sequence(object)) || shape_of_object(st, object).rank != rank)
        refuse(st, "shape-mismatch", NULL, "%s is annotated %s, but is %s", what,
               span_text(st->cx, syntax->span), object_description(st, object));
}

/* Checks a shape, and returns it in the annotation's forms. */
static Shape check_dims(Stager *st, const Closure *closure, AstExprs dims, Shape shape,
                        const char *what)
{
    for (int axis = 0; axis < dims.count; axis++) {
        const AstExpr *dim = dims.at[axis];
        bind_size(st, closure, dim, shape.dims[axis]);
        if (dim->kind == AST_SLICE || unbound_name(st, closure, dim))
            continue;
        const Size *wanted = expect_size(st, eval(st, dim), "a size");
        if (wanted == shape.dims[axis])
            continue;
        same_size(st, shape.dims[axis], wanted,
                  string_printf(st->cx, "axis %d of %s and its annotated size", axis, what));
        shape.dims[axis] = size_positive_part(wanted);
    }
    return shape;
}

/* ---- Parameters ---- */

typedef struct {
    Annotation annotation;
    const AstExpr *syntax;
    Object *value;
    const char *what;
} Typed;

typedef VEC(Typed) TypedList;

/* The member that the arguments have, else the first that they cast to safely, else the last. */
static void bind_type_variable(Stager *st, Object *variable, TypedList arguments)
{
    Objects values = {0};
    FOR_EACH (argument, arguments)
        if (argument.annotation.type == variable && is_numeric(argument.value))
            vec_push(st->cx, &values, argument.value);
    NumberType given = promote_all(st, values);
    DType chosen = expect_dtype(st, vec_last(variable->items));
    FOR_EACH_REVERSED (item, variable->items) {
        DType member = expect_dtype(st, item);
        if (!given.weak && chosen != given.dtype &&
            promote(given, (NumberType){.dtype = member}).dtype == member)
            chosen = member;
    }
    st->at.types = MAKE(st->cx, TypeBinding, variable, chosen, st->at.types);
}

bool annotations_bind(Stager *st, Closure *closure)
{
    TypedList arguments = {0};
    FOR_EACH (parameter, closure->syntax->parameters) {
        Annotation annotation = annotation_read(st, closure, parameter.annotation);
        Object *value = frame_variable(st->at.frame, parameter.name)->content;
        if (annotation.type && !is_none(value) && value->kind != OBJ_OPTIONAL &&
            parameter.kind != AST_VAR_POSITIONAL && parameter.kind != AST_VAR_KEYWORD)
            vec_push(st->cx, &arguments,
                     (Typed){annotation, parameter.annotation, value,
                             string_printf(st->cx, "`%s`", parameter.name)});
    }
    bool is_elementwise = false;
    FOR_EACH (argument, arguments) {
        AstExprs dims = argument.annotation.dims;
        if (argument.annotation.type->kind == OBJ_TYPE_VARIABLE)
            bind_type_variable(st, argument.annotation.type, arguments);
        is_elementwise |= !dims.count && argument.value->kind == OBJ_ARRAY;
        if (dims.count)
            check_rank(st, argument.value, dims.count, argument.syntax, argument.what);
        for (int axis = 0; axis < dims.count; axis++)
            if (dims.at[axis]->kind == AST_NAME)
                bind_size(st, closure, dims.at[axis],
                          shape_of_object(st, argument.value).dims[axis]);
    }
    FOR_EACH (argument, arguments)
        for (int axis = 0; axis < argument.annotation.dims.count; axis++)
            bind_size(st, closure, argument.annotation.dims.at[axis],
                      shape_of_object(st, argument.value).dims[axis]);
    FOR_EACH (argument, arguments)
        if (argument.annotation.dims.count)
            check_dims(st, closure, argument.annotation.dims, shape_of_object(st, argument.value),
                       argument.what);
    /* The result's annotation means the parameters as they are now. */
    FOR_EACH (parameter, closure->syntax->parameters)
        if (closure->syntax->returns && frame_variable(st->at.frame, parameter.name)->content)
            entries_push(st->cx, &st->at.frame->sizes, parameter.name,
                         frame_variable(st->at.frame, parameter.name)->content);
    return is_elementwise;
}

/* ---- Results ---- */

/* The items of `(a, b)` or `tuple[a, b]`. */
static AstExprs annotated_items(const AstExpr *syntax)
{
    if (syntax->kind == AST_SUBSCRIPT && syntax->subscript.object->kind == AST_NAME &&
        string_equal(syntax->subscript.object->name, "tuple"))
        syntax = syntax->subscript.index;
    bool has_items = syntax->kind == AST_TUPLE && syntax->items.count &&
                     vec_last(syntax->items)->kind != AST_ELLIPSIS;
    return has_items ? syntax->items : (AstExprs){0};
}

static Object *convert_result(Stager *st, Closure *closure, const AstExpr *syntax, Object *result,
                              bool is_elementwise)
{
    move_to(st, syntax->span);
    AstExprs items = annotated_items(syntax);
    if (items.count) {
        if (result->kind != OBJ_TUPLE || result->items.count != items.count)
            refuse(st, "shape-mismatch", NULL, "the result is annotated as %s, but is %s",
                   counted(st->cx, items.count, "value"), object_description(st, result));
        Objects converted = {0};
        for (int i = 0; i < items.count; i++)
            vec_push(st->cx, &converted,
                     convert_result(st, closure, items.at[i], result->items.at[i], is_elementwise));
        return object_tuple(st, converted);
    }
    Annotation annotation = annotation_read(st, closure, syntax);
    if (!annotation.type || annotation.type->kind == OBJ_CLASS)
        return result;
    result = present(st, result);
    if (!is_elementwise || annotation.dims.count)
        check_rank(st, result, annotation.dims.count, syntax, "the result");
    DType dtype = expect_dtype(st, annotation.type);
    if (result->kind != OBJ_ARRAY || array_dtype(st, result) != dtype)
        result = object_tensor(st, value_as(st, result, dtype));
    if (!annotation.dims.count)
        return result;
    Shape shape = check_dims(st, closure, annotation.dims, array_shape(st, result), "the result");
    return array_cast_shape(st, result, &shape);
}

Object *annotations_convert_result(Stager *st, Closure *closure, Object *result,
                                   bool is_elementwise)
{
    if (!closure->syntax->returns)
        return result;
    /* Only the sizes and parameters as they were at the call are in scope. */
    static const AstScope no_names;
    Frame *call = st->at.frame;
    st->at.frame =
        frame_new(st, scope_of(st, SCOPE_COMPREHENSION, &no_names, (AstBlock){0}), closure->frame);
    st->at.frame->sizes = call->sizes;
    st->at.frame->name = call->name;
    st->at.frame->call = call->call;
    return convert_result(st, closure, closure->syntax->returns, result, is_elementwise);
}

/* ---- For the library ---- */

/* (types, dims). */
static Objects described(Stager *st, Annotation annotation)
{
    Objects types = {0}, dims = {0};
    if (annotation.type)
        FOR_EACH (type, annotation.type->kind == OBJ_TYPE_VARIABLE ? annotation.type->items
                                                                   : OBJECTS(annotation.type))
            vec_push(st->cx, &types, object_dtype(st, expect_dtype(st, type)));
    FOR_EACH (dim, annotation.dims)
        vec_push(st->cx, &dims, object_string(st, span_text(st->cx, dim->span)));
    Object *members = types.count ? object_tuple(st, types) : st->none;
    return objects_concat(st->cx, OBJECTS(members), OBJECTS(object_tuple(st, dims)));
}

Object *annotations_as_objects(Stager *st, Closure *closure)
{
    Objects parameters = {0};
    FOR_EACH (parameter, closure->syntax->parameters) {
        if (parameter.kind > AST_ORDINARY)
            continue;
        Objects type = described(st, annotation_read(st, closure, parameter.annotation));
        vec_push(st->cx, &parameters,
                 object_tuple(
                     st, objects_concat(st->cx, OBJECTS(object_string(st, parameter.name)), type)));
    }
    Annotation result = annotation_read(st, closure, closure->syntax->returns);
    Object *list = object_list(st, parameters);
    return object_tuple(
        st, OBJECTS(list, result.type ? object_tuple(st, described(st, result)) : st->none));
}
