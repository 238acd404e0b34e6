/* Describes objects as forms, and widens forms. */
#include "stage/form.h"

#include "stage/array.h"
#include "stage/broadcast.h"
#include "stage/convert.h"
#include "stage/frame.h"
#include "stage/list.h"
#include "stage/number.h"

#include <string.h>

/* ---- Describing ---- */

static bool is_local(const Path *path, const Value *value)
{
    return path->region && ir_region_defines(path->region, value);
}

/* Whether an object means the same outside the path, and whatever its cells hold there. */
static bool outlives(const Path *path, const Object *object)
{
    switch ((int)object->kind) {
    case OBJ_SCALAR:
    case OBJ_ELEMENTS: return !is_local(path, object->value);
    case OBJ_BOOL:
    case OBJ_INT:
    case OBJ_FLOAT:
    case OBJ_ELLIPSIS:
    case OBJ_DTYPE:
    case OBJ_CLASS:
    case OBJ_NATIVE:
    case OBJ_MODULE: return true;
    case OBJ_STRING: return !object->fields.count || object->birth < path->epoch;
    default: return object->birth < path->epoch;
    }
}

static Shape outer_shape(const Path *path, Shape shape)
{
    for (int axis = 0; path->region && axis < shape.rank; axis++)
        if (ir_region_defines_size(path->region, shape.dims[axis]))
            shape.dims[axis] = NULL;
    return shape;
}

static void add_source(Stager *st, Form *form, const Path *path, Cell *cell)
{
    vec_push(st->cx, &form->sources,
             (Provenance){.path = path->number, .cell = cell, .sharers = cell->sharers});
}

static void describe_parts(Stager *st, const Path *path, Form *form, Objects parts)
{
    FOR_EACH (part, parts)
        vec_push(st->cx, &form->parts, form_of(st, path, part));
}

static void describe_array(Stager *st, const Path *path, Form *form, Object *array)
{
    add_source(st, form, path, array->cell);
    form->frozen = array_frozen(array);
    form->conflict = storage_poison(array->cell->content);
    if (form->conflict)
        return;
    form->dtype = array_dtype(st, array);
    form->shape = outer_shape(path, array_shape(st, array));
    form->is_strided = !array_is_contiguous(array);
    vec_last(form->sources).is_whole = !array->view;
    vec_last(form->sources).dtype = form->dtype;
}

static Form *conflict_form(Stager *st, Diagnostic *conflict)
{
    return MAKE(st->cx, Form, .kind = FORM_CONFLICT, .conflict = conflict);
}

static void forget_local_sizes(const Path *path, Form *form)
{
    for (int axis = 0; axis < form->shape.rank; axis++)
        if (form->shape.dims[axis] && path->region &&
            ir_region_defines_size(path->region, form->shape.dims[axis]))
            form->shape.dims[axis] = NULL;
    FOR_EACH (part, form->parts)
        forget_local_sizes(path, part);
}

static bool add_rows(Stager *st, Form **rows, Forms items, const char *what);

static Form *describe_rows(Stager *st, const Path *path, Form *form, Object *content)
{
    const Rows *rows = content->rows;
    if (rows->guard->content->kind == OBJ_POISON)
        return conflict_form(st, rows->guard->content->refusal);
    describe_parts(st, path, form, content->items);
    Forms items = form->parts;
    form->kind = FORM_ROWS;
    form->shape = (Shape){1, {size_offset(rows->count, items.count)}};
    form->parts = (Forms){0};
    vec_push(st->cx, &form->parts, form_copy(st, rows->row));
    forget_local_sizes(path, form);
    add_source(st, form, path, rows->guard);
    add_rows(st, &form, items, "a list");
    return form;
}

static Form *describe(Stager *st, const Path *path, Object *object)
{
    Form *form = MAKE(st->cx, Form, .kind = FORM_FIXED, .sample = object);
    switch ((int)object->kind) {
    case OBJ_NONE: form->kind = FORM_ABSENT; break;
    case OBJ_POISON: return conflict_form(st, object->refusal);
    case OBJ_BOOL:
    case OBJ_INT:
    case OBJ_FLOAT:
    case OBJ_SCALAR:
        form->kind = FORM_NUMBER;
        form->dtype = object->kind == OBJ_INT ? DT_I64 : dtype_of(st, object);
        form->weak = is_weak(object);
        form->stretches = object->stretches;
        break;
    case OBJ_ARRAY:
        form->kind = FORM_ARRAY;
        describe_array(st, path, form, object);
        break;
    case OBJ_ELEMENTS:
    case OBJ_FOLLOWER:
        if (storage_poison(object))
            return conflict_form(st, storage_poison(object));
        form->kind = FORM_ELEMENTS;
        form->dtype = storage_type(object)->dtype;
        form->shape = storage_type(object)->shape;
        break;
    case OBJ_TUPLE:
    case OBJ_SLICE:
    case OBJ_RANGE:
        form->kind = FORM_TUPLE;
        describe_parts(st, path, form, object->items);
        break;
    case OBJ_LIST:
    case OBJ_DICT:
        form->kind = FORM_HOLDER;
        form->frozen = object->cell->frozen;
        add_source(st, form, path, object->cell);
        describe_parts(st, path, form, OBJECTS(object->cell->content));
        break;
    case OBJ_ITEMS:
        if (object->rows)
            return describe_rows(st, path, form, object);
        form->kind = FORM_ITEMS;
        describe_parts(st, path, form, object->items);
        break;
    case OBJ_ENTRIES:
        form->kind = FORM_ENTRIES;
        describe_parts(st, path, form, object->entries.values);
        break;
    case OBJ_OPTIONAL:
        form->kind = FORM_OPTIONAL;
        form->sample = object->absent;
        describe_parts(st, path, form, OBJECTS(object->present));
        break;
    }
    return form;
}

Form *form_of(Stager *st, const Path *path, Object *object)
{
    spend(st, 2);
    if (!object || object->kind == OBJ_DEAD)
        return MAKE(st->cx, Form, .kind = object ? FORM_DEAD : FORM_ABSENT);
    Form *form = describe(st, path, object);
    if (outlives(path, object))
        form->same = object;
    else if (form->kind == FORM_FIXED)
        form = conflict_form(
            st, diag_new(st->cx, "not-constant", st->at.b.origin,
                         "%s that is made in a run-time branch or loop cannot be used after it",
                         object_description(st, object)));
    return form;
}

Form *form_copy(Stager *st, const Form *form)
{
    Form *copy = context_copy(st->cx, form, sizeof *form);
    copy->sources.capacity = 0;
    copy->parts = (Forms){0};
    FOR_EACH (part, form->parts)
        vec_push(st->cx, &copy->parts, form_copy(st, part));
    return copy;
}

bool form_has_varying_size(const Form *form)
{
    bool varies = false;
    for (int axis = 0; axis < form->shape.rank; axis++)
        varies |= !form->shape.dims[axis];
    FOR_EACH (part, form->parts)
        varies |= form_has_varying_size(part);
    return varies;
}

Diagnostic *form_conflict(const Form *form)
{
    if (form->same || form->kind == FORM_CONFLICT)
        return form->same ? NULL : form->conflict;
    FOR_EACH (part, form->parts) {
        Diagnostic *conflict = form_conflict(part);
        if (conflict)
            return conflict;
    }
    return NULL;
}

/* ---- Widening ---- */

typedef struct {
    Stager *st;
    const char *what;
    bool in_row; /* the forms are rows of one list, so their sizes must be equal */
} Widening;

static bool widen(const Widening *w, Form **into, Form *other);

static const char *form_description(Stager *st, const Form *form)
{
    Shape shape = form->shape;
    switch ((int)form->kind) {
    case FORM_ABSENT: return form->sample ? "None" : "unassigned";
    case FORM_OPTIONAL: return form->sample ? "possibly None" : "possibly unassigned";
    case FORM_HOLDER: return form->sample->kind == OBJ_LIST ? "a list" : "a dict";
    case FORM_ITEMS:
    case FORM_ROWS: return "a list";
    case FORM_ENTRIES: {
        Text keys = {0};
        FOR_EACH (key, form->sample->entries.keys)
            text_printf(st->cx, &keys, "%s\"%s\"", keys.length ? ", " : "", key);
        return string_printf(st->cx, "a dict with the keys (%s)", text_string(&keys));
    }
    case FORM_ARRAY:
        for (int axis = 0; axis < shape.rank; axis++)
            if (!shape.dims[axis])
                shape.dims[axis] = size_symbol(st->cx, (Atom){0});
        return string_printf(st->cx, "an array %s", type_string(st->cx, form->dtype, &shape));
    }
    if (form->sample->kind == OBJ_STRING)
        return string_printf(st->cx, "the string \"%s\"", form->sample->text);
    return object_description(st, form->sample);
}

static const char *conflict_hint(const Widening *w, const Form *a, const Form *b)
{
    bool numeric = a->kind >= FORM_NUMBER && a->kind <= FORM_ARRAY && b->kind >= FORM_NUMBER &&
                   b->kind <= FORM_ARRAY;
    if (w->in_row)
        return "join parts of unlike shapes as you go, with np.concatenate";
    if (numeric)
        return "give it one rank on every path; start a sum of arrays from np.zeros";
    if (a->kind == FORM_ENTRIES && b->kind == FORM_ENTRIES)
        return "give the dict the same keys, in the same order, on every path";
    if (a->kind == FORM_FIXED && b->kind == FORM_FIXED)
        return is_callable(a->sample)
                   ? "call each function inside its own branch"
                   : "keep an integer or a bool instead, and test that where it is needed";
    return "only numbers, arrays, and containers of one layout can depend on run-time values";
}

static bool give_up(const Widening *w, Form **into, const Form *other)
{
    Stager *st = w->st;
    const char *a = form_description(st, *into), *b = form_description(st, other);
    Diagnostic *d =
        w->in_row ? diag_new(st->cx, "unequal-rows", st->at.b.origin,
                             "%s is used as an array at run time, so its items must be alike, but "
                             "one is %s and another is %s",
                             w->what, a, b)
                  : diag_new(st->cx, "conflicting-paths", st->at.b.origin,
                             "%s is %s on one path through here and %s on another", w->what, a, b);
    diag_hint(st->cx, d, "%s", conflict_hint(w, *into, other));
    *into = conflict_form(st, d);
    return true;
}

static bool is_same(const Object *a, const Object *b)
{
    if (!a || !b || a == b || a->kind != b->kind)
        return a && a == b;
    switch ((int)a->kind) {
    case OBJ_ELLIPSIS: return true;
    case OBJ_INT: return mpz_cmp(a->integer, b->integer) == 0;
    case OBJ_FLOAT: return (Scalar){.f = a->real}.u == (Scalar){.f = b->real}.u;
    case OBJ_SCALAR:
    case OBJ_ELEMENTS: return a->value == b->value && a->weak == b->weak;
    case OBJ_STRING: return !a->fields.count && !b->fields.count && string_equal(a->text, b->text);
    case OBJ_DTYPE: return a->dtype == b->dtype;
    case OBJ_CLASS: return a->class == b->class;
    case OBJ_NATIVE: return a->native == b->native;
    case OBJ_MODULE: return a->module == b->module;
    default: return false;
    }
}

static bool widen_sources(Stager *st, Form *form, const Form *other)
{
    FOR_EACH (source, other->sources)
        vec_push(st->cx, &form->sources, source);
    bool changed = (other->frozen && !form->frozen) || (other->is_strided && !form->is_strided);
    form->frozen = form->frozen ? form->frozen : other->frozen;
    form->is_strided |= other->is_strided;
    return changed;
}

/* Fails if the shapes are those of rows, and cannot be equal. */
static bool widen_shape(const Widening *w, Shape *shape, const Shape *other, bool *changed)
{
    for (int axis = 0; axis < shape->rank; axis++) {
        const Size *a = shape->dims[axis], *b = other->dims[axis];
        if (a == b || !a || (b && size_proves_equal(a, b)))
            continue;
        if (w->in_row && b && sizes_clash(a, b))
            return false;
        if (!w->in_row || !b) {
            shape->dims[axis] = NULL;
            *changed = true;
        }
    }
    return true;
}

static bool widen_numeric(const Widening *w, Form **into, Form *other)
{
    Form *form = *into;
    bool changed = widen_sources(w->st, form, other);
    if (form->conflict || other->conflict) {
        changed |= !form->conflict;
        form->kind = FORM_ARRAY;
        form->conflict = form->conflict ? form->conflict : other->conflict;
        return changed;
    }
    if (form->stretches && other->kind == FORM_ARRAY) {
        form->shape = other->shape;
        changed = true;
    }
    if (other->stretches)
        other->shape = form->shape;
    if (form->shape.rank != other->shape.rank ||
        !widen_shape(w, &form->shape, &other->shape, &changed))
        return give_up(w, into, other);
    NumberType type =
        promote((NumberType){form->dtype, form->weak}, (NumberType){other->dtype, other->weak});
    FormKind kind = other->kind == FORM_ARRAY ? FORM_ARRAY : form->kind;
    changed |= type.dtype != form->dtype || type.weak != form->weak || kind != form->kind;
    form->kind = kind;
    form->dtype = type.dtype;
    form->weak = type.weak;
    form->stretches &= other->stretches;
    return changed;
}

static bool widen_parts(const Widening *w, Form *form, const Form *other)
{
    bool changed = widen_sources(w->st, form, other);
    for (int i = 0; i < form->parts.count; i++)
        changed |= widen(w, &form->parts.at[i], other->parts.at[i]);
    return changed;
}

static bool same_keys(const Entries *a, const Entries *b)
{
    bool same = a->keys.count == b->keys.count;
    for (int i = 0; same && i < a->keys.count; i++)
        same = string_equal(a->keys.at[i], b->keys.at[i]);
    return same;
}

static bool widen_optional(const Widening *w, Form **into, Form *other)
{
    Form *form = *into;
    bool had_absence = form->kind == FORM_ABSENT || form->kind == FORM_OPTIONAL;
    bool has_absence = other->kind == FORM_ABSENT || other->kind == FORM_OPTIONAL;
    if (w->in_row || (had_absence && has_absence && form->sample != other->sample))
        return give_up(w, into, other);
    bool changed = form->kind != FORM_OPTIONAL;
    if (changed) {
        *into = MAKE(w->st->cx, Form, .kind = FORM_OPTIONAL,
                     .sample = (had_absence ? form : other)->sample);
        vec_push(w->st->cx, &(*into)->parts, had_absence ? NEW(w->st->cx, Form) : form);
    }
    if (other->kind != FORM_ABSENT)
        changed |= widen(w, &(*into)->parts.at[0], has_absence ? other->parts.at[0] : other);
    return changed;
}

/* ---- Lists as rows ---- */

/* Makes an item's form that of a row: all of its numbers are values, and `rows` has its sources. */
static void make_row(Stager *st, Form **item, Form *rows, const char *what)
{
    Form *form = *item;
    FOR_EACH (source, form->sources)
        vec_push(st->cx, &rows->sources, source);
    form->sources.count = form->sources.capacity = 0;
    form->stretches = false;
    if (form->kind != FORM_FIXED)
        form->same = NULL;
    if (form->conflict)
        *item = conflict_form(st, form->conflict);
    else if (form->kind == FORM_OPTIONAL)
        give_up(&(Widening){st, what, true}, item,
                MAKE(st->cx, Form, .kind = FORM_ABSENT, .sample = st->none));
    else
        for (int i = 0; i < form->parts.count; i++)
            make_row(st, &form->parts.at[i], rows, what);
}

static bool has_varying_length(const Form *form)
{
    bool varies = form->kind == FORM_ROWS && !form->shape.dims[0];
    FOR_EACH (part, form->parts)
        varies |= has_varying_length(part);
    return varies;
}

/* Widens the form of a row to cover the items. */
static bool add_rows(Stager *st, Form **rows, Forms items, const char *what)
{
    Form **row = &(*rows)->parts.at[0];
    bool changed = false;
    FOR_EACH (item, items) {
        make_row(st, &item, *rows, what);
        changed |= widen(&(Widening){st, what, true}, row, item);
    }
    Diagnostic *conflict = form_conflict(*row);
    if (!conflict && has_varying_length(*row)) {
        conflict = diag_new(st->cx, "unequal-rows", st->at.b.origin,
                            "%s grows at run time, so its items must have one shape, but they are "
                            "lists whose lengths may differ",
                            what);
        diag_hint(st->cx, conflict, "join the parts as you go, with np.concatenate");
    }
    if (conflict)
        *rows = conflict_form(st, conflict);
    return changed || conflict;
}

Form *form_as_rows(Stager *st, Form *content, const char *what)
{
    if (content->kind != FORM_ITEMS)
        return content;
    Form *rows = MAKE(st->cx, Form, .kind = FORM_ROWS, .sample = content->sample,
                      .shape = {1, {size_const(st->cx, content->parts.count)}});
    vec_push(st->cx, &rows->parts, NEW(st->cx, Form));
    add_rows(st, &rows, content->parts, what);
    return rows;
}

static bool widen_list(const Widening *w, Form **into, Form *other)
{
    if ((*into)->kind == FORM_ITEMS && other->kind == FORM_ITEMS &&
        (*into)->parts.count == other->parts.count)
        return widen_parts(w, *into, other);
    bool changed = (*into)->kind != FORM_ROWS;
    if (w->in_row && (*into)->kind != other->kind)
        return give_up(w, into, other);
    *into = form_as_rows(w->st, *into, w->what);
    other = form_as_rows(w->st, other, w->what);
    if ((*into)->kind == FORM_CONFLICT || other->kind == FORM_CONFLICT)
        return widen(w, into, other) || changed;
    if (!widen_shape(w, &(*into)->shape, &other->shape, &changed))
        return give_up(w, into, other);
    changed |= widen_sources(w->st, *into, other);
    return add_rows(w->st, into, other->parts, w->what) || changed;
}

/* Widens everything but `same`. */
static bool widen_structure(const Widening *w, Form **into, Form *other)
{
    Form *form = *into;
    FormKind a = form->kind, b = other->kind;
    if (a == FORM_CONFLICT || b == FORM_CONFLICT) {
        *into = a == FORM_CONFLICT ? form : other;
        return a != FORM_CONFLICT;
    }
    if (a == FORM_ABSENT && b == FORM_ABSENT && form->sample == other->sample)
        return false;
    if (a == FORM_ABSENT || a == FORM_OPTIONAL || b == FORM_ABSENT || b == FORM_OPTIONAL)
        return widen_optional(w, into, other);
    if ((a == FORM_NUMBER || a == FORM_ARRAY) && (b == FORM_NUMBER || b == FORM_ARRAY))
        return widen_numeric(w, into, other);
    if ((a == FORM_ITEMS || a == FORM_ROWS) && (b == FORM_ITEMS || b == FORM_ROWS))
        return widen_list(w, into, other);
    bool alike = a == b && (a == FORM_ELEMENTS || form->sample->kind == other->sample->kind) &&
                 form->parts.count == other->parts.count &&
                 (a != FORM_FIXED || is_same(form->same, other->same)) &&
                 (a != FORM_ENTRIES || same_keys(&form->sample->entries, &other->sample->entries));
    return alike ? widen_parts(w, form, other) : give_up(w, into, other);
}

static bool widen(const Widening *w, Form **into, Form *other)
{
    Form *form = *into;
    if (form->kind == FORM_DEAD || other->kind == FORM_DEAD) {
        *into = form->kind == FORM_DEAD ? other : form;
        return *into != form && other->kind != FORM_DEAD;
    }
    Object *same = form->same;
    bool stays = is_same(same, other->same);
    /* Under an object that stays the same, changes are merged through its own cells. */
    bool changed = widen_structure(w, into, other);
    (*into)->same = stays ? same : NULL;
    return !stays && (changed || same);
}

bool form_widen(Stager *st, Form **form, Form *other, const char *what)
{
    return widen(&(Widening){st, what, false}, form, other);
}

/* ---- Cells ---- */

Object *live_content(Stager *st, const Cell *cell)
{
    return cell->owner && !variable_is_live(cell) ? st->dead : cell->content;
}

Form *form_of_cell(Stager *st, const Path *path, const Cell *cell)
{
    return form_of(st, path, live_content(st, cell));
}

const char *cell_description(Stager *st, const Cell *cell)
{
    if (cell->name)
        return string_printf(st->cx, "`%s`", cell->name);
    ObjectKind kind = cell->content ? cell->content->kind : OBJ_DEAD;
    return kind == OBJ_ITEMS ? "this list" : kind == OBJ_ENTRIES ? "this dict" : "the result";
}
