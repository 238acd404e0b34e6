/* Entries: their parameters from annotations, their bodies by one call, and their results. */
#include "stage/annotation.h"
#include "stage/array.h"
#include "stage/broadcast.h"
#include "stage/builtins.h"
#include "stage/convert.h"
#include "stage/eval.h"
#include "stage/list.h"
#include "stage/module.h"
#include "stage/number.h"
#include "stage/region.h"

#include <string.h>

/* An entry's parameter on its way to the function. */
typedef struct {
    AstParameter syntax;
    Annotation annotation;
    Object *default_value; /* or NULL */
    Object *argument;      /* for the call */
    Value *value;          /* NULL if --size fixes it */
    Object *elements;      /* of an array, before the call */
} Parameter;

typedef struct {
    Stager *st;
    Object *callable;
    Closure *closure;
    Entry *entry;
    VEC(Parameter) parameters;
    Objects type_variables;
    const Size *batch;  /* of a ufunc */
    bool *is_size_used; /* for each binding of --size */
} Staging;

/* ---- Finding entries ---- */

/* Begins a function, runs the user's modules into it, and returns the entries, `main` first. */
static Objects run_modules(Stager *st, Module **main_module)
{
    st->root = ir_begin_function(st->cx, NULL);
    st->at = (Place){.b = st->root};
    st->exports = (Objects){0};
    *main_module = module_run_main(st);
    st->at.frame = (*main_module)->frame;
    Cell *variable = frame_variable(st->at.frame, "main");
    Objects entries = {0};
    if (variable && variable->content)
        vec_push(st->cx, &entries, variable->content);
    FOR_EACH (exported, st->exports)
        if (!variable || exported != variable->content)
            vec_push(st->cx, &entries, exported);
    return entries;
}

static Closure *entry_closure(Stager *st, Object *callable)
{
    Object *plain = map_get(&st->definitions, callable);
    Closure *closure = callable_closure(plain ? plain : callable);
    if (!closure || closure->frame->module->is_library ||
        string_equal(closure->syntax->name, "<lambda>"))
        refuse(st, "bad-entry", "write a `def` with annotated parameters that calls it",
               "an entry must be a function that is defined with `def`, not %s",
               object_description(st, callable));
    return closure;
}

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

static void write_cores(Context *cx, Text *text, Values values)
{
    for (int i = 0; i < values.count; i++) {
        const Shape *shape = &values.at[i]->shape;
        text_printf(cx, text, "%s(", i ? "," : "");
        for (int axis = 1; axis < shape->rank; axis++)
            text_printf(cx, text, "%s%s", axis > 1 ? "," : "", size_text(shape->dims[axis]));
        text_printf(cx, text, ")");
    }
}

static const char *literal_text(Stager *st, Object *object);

static void describe_ufunc(Staging *s, Values results)
{
    Context *cx = s->st->cx;
    Values inputs = {0};
    FOR_EACH (param, s->entry->params)
        vec_push(cx, &inputs, param.value);
    Text text = {0};
    write_cores(cx, &text, inputs);
    text_printf(cx, &text, "->");
    write_cores(cx, &text, results);
    s->entry->ufunc_signature = text_string(&text);
    Object *identity = entries_get(s->callable->attributes, "identity");
    s->entry->ufunc_identity = is_none(identity) ? NULL : literal_text(s->st, identity);
}

/* ---- Parameters ---- */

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

static void read_parameters(Staging *s)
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

static bool is_python_number(const Staging *s, const Parameter *parameter)
{
    return parameter->annotation.type->kind == OBJ_CLASS && !s->batch;
}

static bool is_int_parameter(const Staging *s, const Parameter *parameter)
{
    return is_python_number(s, parameter) &&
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
    parameter->argument =
        is_python_number(s, parameter) ? object_number(st, value) : object_tensor(st, value);
    if (shape.rank) {
        parameter->argument->cell->name = parameter->syntax.name;
        parameter->elements = parameter->argument->cell->content;
    }
}

/* As it would be written on the command line. */
static const char *literal_text(Stager *st, Object *object)
{
    if (is_sequence(object) || (object->kind == OBJ_ARRAY && array_shape(st, object).rank)) {
        Text text = {0};
        FOR_EACH (item, expect_items(st, object, "a default"))
            text_printf(st->cx, &text, "%s%s", text.length ? "," : "", literal_text(st, item));
        return string_printf(st->cx, "[%s]", text_string(&text));
    }
    if (!is_numeric(object))
        refuse(st, "bad-entry", NULL,
               "the default of an entry's parameter must be a number or an array, not %s",
               object_description(st, object));
    Object *constant = expect_constant(st, object, "the default of an entry's parameter");
    if (constant->kind == OBJ_BOOL)
        return number_truth(constant) ? "true" : "false";
    return number_string(st, constant);
}

/* ---- Results ---- */

static ResultTree *result_tree(Stager *st, Object *structure, const Tree *tree, int *next)
{
    ResultTree *node = NEW(st->cx, ResultTree);
    Objects children = {0};
    if (structure == st->dead) {
        node->kind = RESULT_LEAF;
        node->is_python_number = tree->weak.at[(*next)++];
    } else if (structure->kind == OBJ_DICT) {
        node->kind = RESULT_DICT;
        children = dict_entries(st, structure).values;
    } else if (is_sequence(structure)) {
        node->kind = structure->kind == OBJ_TUPLE ? RESULT_TUPLE : RESULT_LIST;
        children = expect_items(st, structure, "a result");
    } else if (structure->kind != OBJ_NONE) {
        refuse(st, "bad-entry",
               structure->kind == OBJ_ITERATOR || structure->kind == OBJ_RANGE ? "make a list of it"
                                                                               : NULL,
               "an entry can return numbers and arrays, in tuples, lists and dicts, but not %s",
               object_description(st, structure));
    }
    for (int i = 0; i < children.count; i++) {
        vec_push(st->cx, &node->children, result_tree(st, children.at[i], tree, next));
        if (node->kind == RESULT_DICT)
            vec_last(node->children)->key = dict_entries(st, structure).keys.at[i];
    }
    return node;
}

/* The final value of a parameter that the entry updates, else NULL. */
static Value *updated_value(Stager *st, const Parameter *parameter)
{
    const Object *content = parameter->elements ? parameter->argument->cell->content : NULL;
    if (content == parameter->elements)
        return NULL;
    if (!storage_poison(content))
        return storage_value(st, content);
    const char *name = parameter->syntax.name;
    Diagnostic *d =
        diag_new(st->cx, "alias", st->at.b.origin,
                 "whether the caller's `%s` is updated depends on run-time values", name);
    d->notes = storage_poison(content)->notes;
    diag_hint(st->cx, d,
              "start with `%s = %s.copy()`, or update it only in place, as in `%s[:] = ...`", name,
              name, name);
    diag_raise(st->cx, d);
}

/* A refusal of the results points at the last `return` of the entry, if it ends with one. */
static Span result_span(const AstFunction *syntax)
{
    return vec_last(syntax->body)->kind == AST_RETURN ? vec_last(syntax->body)->span : syntax->span;
}

/* Within the program `-> float` means nothing, as in Python, but it tells a caller the type. */
static Object *as_annotated_number(Staging *s, Object *result)
{
    Stager *st = s->st;
    Object *type = annotation_read(st, s->closure, s->closure->syntax->returns).type;
    if (!type || type->kind != OBJ_CLASS || !is_numeric(result) || result->kind == OBJ_ARRAY)
        return result;
    DType dtype = expect_dtype(st, type);
    bool truncates = dtype == DT_I64 && dtype_is_float(dtype_of(st, result));
    return truncates ? result : python_number(st, result, dtype);
}

static void finish_entry(Staging *s, Object *result)
{
    Stager *st = s->st;
    Entry *entry = s->entry;
    move_to(st, result_span(s->closure->syntax));
    Tree tree = tree_flatten(st, as_annotated_number(s, result));
    enum { MOST_RESULTS = 4096 }; /* each is a parameter of a C function */
    if (tree.leaves.count > MOST_RESULTS)
        refuse(st, "limit", "join them in an array, with np.array or np.stack",
               "an entry can have at most %d results, and this has %d", MOST_RESULTS,
               tree.leaves.count);
    entry->result_count = tree.leaves.count;
    entry->result_tree = result_tree(st, tree.structure, &tree, &(int){0});
    Values yields = values_concat(st->cx, tree.leaves, NO_VALUES);
    FOR_EACH (parameter, s->parameters) {
        if (!parameter.value)
            continue;
        move_to(st, parameter.syntax.span);
        Value *updated = updated_value(st, &parameter);
        if (updated)
            vec_push(st->cx, &yields, updated);
        vec_push(
            st->cx, &entry->params,
            (EntryParam){parameter.syntax.name, parameter.value, is_python_number(s, &parameter),
                         parameter.default_value ? literal_text(st, parameter.default_value) : NULL,
                         updated != NULL});
    }
    if (s->batch)
        describe_ufunc(s, tree.leaves);
    st->at.b.origin = st->root.origin;
    entry->function = ir_end_function(&st->at.b, entry->name, yields);
}

/* ---- Entries ---- */

/* Binds the type variables to their `variant`th combination. Returns how many there are. */
static int bind_variant(Staging *s, int variant)
{
    enum { MOST_VARIANTS = 128 };
    Stager *st = s->st;
    int count = 1;
    FOR_EACH_REVERSED (variable, s->type_variables) {
        Object *member = variable->items.at[variant / count % variable->items.count];
        st->at.types = MAKE(st->cx, TypeBinding, variable, expect_dtype(st, member), st->at.types);
        count *= variable->items.count;
        if (count > MOST_VARIANTS)
            refuse(st, "limit", "share one type variable among the parameters",
                   "this entry has more than %d combinations of types", MOST_VARIANTS);
    }
    return count;
}

/* Returns the number of variants. */
static int stage_entry(Staging *s, int variant, bool is_main)
{
    static const AstScope no_names;
    Stager *st = s->st;
    const AstFunction *syntax = s->closure->syntax;
    Span signature = {syntax->span.source, syntax->span.begin, s->closure->header.end};
    s->entry = MAKE(st->cx, Entry, .name = is_main ? "main" : syntax->name,
                    .doc = syntax->docstring, .signature = span_text(st->cx, signature));
    st->at.frame = frame_new(st, scope_of(st, SCOPE_COMPREHENSION, &no_names, (AstBlock){0}),
                             s->closure->frame);
    st->at.frame->name = s->entry->name;
    move_to(st, syntax->span);
    st->root.origin = st->at.b.origin;

    read_parameters(s);
    int variants = bind_variant(s, variant);
    declare_sizes(s);
    Arguments arguments = {0};
    for (int i = 0; i < s->parameters.count; i++) {
        Parameter *parameter = &s->parameters.at[i];
        declare_parameter(s, parameter);
        if (parameter->syntax.kind == AST_KEYWORD_ONLY)
            entries_push(st->cx, &arguments.keywords, parameter->syntax.name, parameter->argument);
        else
            vec_push(st->cx, &arguments.positional, parameter->argument);
    }
    s->closure->entry_sizes = st->at.frame->sizes;
    st->at.b.origin = st->root.origin;
    finish_entry(s, call_object(st, s->callable, arguments));
    return variants;
}

/* One variant of one entry. */
typedef struct {
    Program *program;
    bool *is_size_used;
    int entry, variant;
    int entry_count, variant_count; /* found by staging it */
} Job;

static void run_job(Stager *st, void *state)
{
    Job *job = state;
    Module *module;
    Objects entries = run_modules(st, &module);
    job->entry_count = entries.count;
    job->program->name = module->name;
    job->program->doc = module->syntax->docstring;
    st->at.b.origin = origin_new(st->cx, (Span){module->syntax->source, 0, 0}, module->name, NULL);
    if (!entries.count)
        refuse(st, "no-entry", "define `main`, or mark a function with @export",
               "the program has no entry");

    Staging s = {st, entries.at[job->entry], .is_size_used = job->is_size_used};
    s.closure = entry_closure(st, s.callable);
    const Cell *main_variable = frame_variable(module->frame, "main");
    job->variant_count =
        stage_entry(&s, job->variant, main_variable && main_variable->content == s.callable);
    FOR_EACH (other, job->program->entries)
        if (job->variant == 0 && string_equal(other->name, s.entry->name))
            refuse(st, "bad-entry", "rename one", "there are two entries named `%s`", other->name);
    vec_push(st->cx, &job->program->entries, s.entry);
}

/* Tracking which arrays are one costs values in every loop, so it is kept for when it is needed. */
static void run_job_exactly(Stager *st, Job *job)
{
    st->tracks_identity = false;
    Diagnostic *raised = attempt(st, run_job, job);
    if (raised && !is_alias_refusal(raised))
        diag_raise(st->cx, raised);
    st->tracks_identity = true;
    if (raised)
        run_job(st, job);
}

Program *stage_program(Context *cx, const StageOptions *options)
{
    Stager *st = stager_new(cx, options);
    Job job = {NEW(cx, Program), NEW_ARRAY(cx, bool, options->sizes.count), .entry_count = 1};
    for (; job.entry < job.entry_count; job.entry++)
        for (job.variant = 0, job.variant_count = 1; job.variant < job.variant_count; job.variant++)
            run_job_exactly(st, &job);
    for (int i = 0; i < options->sizes.count; i++)
        if (!job.is_size_used[i])
            diag_fail(cx, "unknown-size", NULL, NULL,
                      "no entry has a size or an `int` parameter named `%s`",
                      options->sizes.at[i].name);
    module_list_sources(st, job.program);
    return job.program;
}
