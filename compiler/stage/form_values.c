/* Turns objects into the run-time values of their form, and back. */
#include "stage/form.h"

#include "stage/array.h"
#include "stage/broadcast.h"
#include "stage/convert.h"
#include "stage/list.h"
#include "stage/number.h"

/* The type of one array of FORM_ROWS. */
typedef struct {
    DType dtype;
    Shape shape;
} Column;

typedef VEC(Column) Columns;

/* Adds a column for each number and array in a row, with `leading` before its own axes. */
static void find_columns(Stager *st, const Form *row, Shape leading, Columns *columns)
{
    for (int axis = 0; axis < row->shape.rank; axis++)
        shape_push(st, &leading, row->shape.dims[axis]);
    if (row->kind == FORM_NUMBER || row->kind == FORM_ARRAY)
        vec_push(st->cx, columns, (Column){row->dtype, leading});
    FOR_EACH (part, row->parts)
        find_columns(st, part, leading, columns);
}

static Columns columns_of(Stager *st, const Form *rows, const Size *count)
{
    Columns columns = {0};
    find_columns(st, rows->parts.at[0], (Shape){1, {count}}, &columns);
    return columns;
}

/* ---- Gathering. Where a path has nothing to give, zeros stand in. ---- */

static bool is_dead(const Object *object)
{
    return !object || object->kind == OBJ_DEAD;
}

static Shape known_or_empty(Stager *st, Shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = shape.dims[axis] ? shape.dims[axis] : size_const(st->cx, 0);
    return shape;
}

static const char item_sizes[] =
    "a list that grows at run time needs items of one shape, but their sizes";

/* Casts to the sizes that are given, which only rows can fail to have. */
static Value *with_sizes(Stager *st, Value *value, Shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++) {
        const Size *actual = value->shape.dims[axis];
        shape.dims[axis] =
            shape.dims[axis] ? same_size(st, shape.dims[axis], actual, item_sizes) : actual;
    }
    return ir_cast_shape(&st->at.b, value, &shape);
}

static void push_with_sizes(Stager *st, const Shape *form_shape, Value *value, Values *values)
{
    for (int axis = 0; axis < form_shape->rank; axis++)
        if (!form_shape->dims[axis])
            vec_push(st->cx, values, ir_size(&st->at.b, value->shape.dims[axis]));
    vec_push(st->cx, values, value);
}

static void gather_numeric(Stager *st, const Form *form, Object *object, Values *values)
{
    Builder *b = &st->at.b;
    if (!is_dead(object) && object->kind == OBJ_INT && dtype_is_integer(form->dtype) &&
        !number_fits(object, form->dtype))
        refuse(st, "overflow-error", form->weak ? NULL : "convert the other values with int()",
               "a variable here is the int %.60s on one path and %s on another, which cannot hold "
               "that",
               number_string(st, object), dtype_name(form->dtype));
    Shape fallback = known_or_empty(st, form->shape);
    Value *value = is_dead(object)               ? ir_full(b, form->dtype, &SCALAR_SHAPE, 0)
                   : form->kind == FORM_ELEMENTS ? storage_value(st, object)
                                                 : value_as(st, object, form->dtype);
    value = value->shape.rank ? with_sizes(st, value, form->shape) : ir_splat(b, value, &fallback);
    push_with_sizes(st, &form->shape, value, values);
}

/* Gives a form of rows the sizes of the next columns, where its own vary. */
static void fix_sizes(Form *row, Values *columns)
{
    if (row->kind == FORM_NUMBER || row->kind == FORM_ARRAY) {
        const Shape *shape = &columns->at[0]->shape;
        for (int back = 1; back <= row->shape.rank; back++)
            row->shape.dims[row->shape.rank - back] = shape->dims[shape->rank - back];
        *columns = values_slice(*columns, 1, columns->count);
    }
    FOR_EACH (part, row->parts)
        fix_sizes(part, columns);
}

/* The values of one item, without the sizes before them. */
static Values gather_row(Stager *st, const Form *row, Object *item)
{
    Values all = {0}, leaves = {0};
    form_gather(st, row, item, &all);
    Columns columns = {0};
    find_columns(st, row, SCALAR_SHAPE, &columns);
    int next = 0;
    FOR_EACH (column, columns) {
        for (int axis = 0; axis < column.shape.rank; axis++)
            next += !column.shape.dims[axis];
        vec_push(st->cx, &leaves, all.at[next++]);
    }
    return leaves;
}

/* Rows in the shape of those that follow them. Until there is one, their sizes mean nothing. */
static Value *shaped_like(Stager *st, Value *rows, const Value *later)
{
    Builder *b = &st->at.b;
    Shape shape = later->shape;
    shape.dims[0] = rows->shape.dims[0];
    for (int axis = 1; axis < shape.rank; axis++) {
        const Size *old = rows->shape.dims[axis];
        if (old != shape.dims[axis])
            require(st,
                    ir_binary(b, OP_OR, sizes_equal(st, old, shape.dims[axis]),
                              sizes_equal(st, shape.dims[0], size_const(st->cx, 0))),
                    FAULT_VALUE, string_printf(st->cx, "%s differ: {} and {}", item_sizes),
                    VALUES(ir_size(b, old), ir_size(b, shape.dims[axis])));
    }
    return ir_reshape(b, rows, &shape);
}

Values form_gather_columns(Stager *st, const Form *form, Object *content)
{
    Builder *b = &st->at.b;
    Values *items = NEW_ARRAY(st->cx, Values, content->items.count), gathered = {0};
    for (int i = 0; i < content->items.count; i++)
        items[i] = gather_row(st, form->parts.at[0], content->items.at[i]);
    FOR_EACH (column, columns_of(st, form, NULL)) {
        Values rows = {0};
        for (int i = 0; i < content->items.count; i++)
            vec_push(
                st->cx, &rows,
                with_sizes(st, items[i].at[gathered.count], items[0].at[gathered.count]->shape));
        Value *all = rows.count ? stack_values(st, rows) : NULL;
        if (content->rows && content->rows->columns.count) {
            Value *earlier = ir_convert(b, content->rows->columns.at[gathered.count], column.dtype);
            all = all ? ir_concat(b, VALUES(shaped_like(st, earlier, all), all), 0)
                      : with_sizes(st, earlier, column.shape);
        }
        Shape empty = known_or_empty(st, column.shape);
        vec_push(st->cx, &gathered, all ? all : ir_full(b, column.dtype, &empty, 0));
    }
    return gathered;
}

static void gather_rows(Stager *st, const Form *form, Object *content, Values *values)
{
    Builder *b = &st->at.b;
    const Size *count =
        is_dead(content) ? known_or_empty(st, form->shape).dims[0] : content_length(st, content);
    if (form->shape.dims[0])
        count = same_size(st, form->shape.dims[0], count, item_sizes);
    else
        vec_push(st->cx, values, ir_size(b, count));
    Values columns = is_dead(content) ? NO_VALUES : form_gather_columns(st, form, content);
    int next = 0;
    FOR_EACH (column, columns_of(st, form, count)) {
        Shape shape = is_dead(content) ? known_or_empty(st, column.shape) : columns.at[next]->shape;
        shape.dims[0] = count;
        Value *value = is_dead(content) ? ir_full(b, column.dtype, &shape, 0)
                                        : ir_cast_shape(b, columns.at[next++], &shape);
        push_with_sizes(st, &column.shape, value, values);
    }
}

static void gather_optional(Stager *st, const Form *form, Object *object, Values *values)
{
    bool is_there = !is_dead(object) && !(object->kind == OBJ_NONE && form->sample);
    if (is_there && object->kind == OBJ_OPTIONAL) {
        vec_push(st->cx, values, object->is_present);
        object = object->present;
    } else {
        vec_push(st->cx, values, ir_bool(&st->at.b, is_there));
    }
    form_gather(st, form->parts.at[0], is_there ? object : NULL, values);
}

static Object *part_of(Object *object, int index)
{
    if (is_dead(object))
        return NULL;
    if (object->kind == OBJ_LIST || object->kind == OBJ_DICT)
        return object->cell->content;
    return object->kind == OBJ_ENTRIES ? object->entries.values.at[index] : object->items.at[index];
}

void form_gather(Stager *st, const Form *form, Object *object, Values *values)
{
    if (form->same || form->conflict || form_conflict(form))
        return;
    if (form->kind == FORM_NUMBER || form->kind == FORM_ARRAY || form->kind == FORM_ELEMENTS)
        gather_numeric(st, form, object, values);
    else if (form->kind == FORM_ROWS)
        gather_rows(st, form, object, values);
    else if (form->kind == FORM_OPTIONAL)
        gather_optional(st, form, object, values);
    else
        for (int i = 0; i < form->parts.count; i++)
            form_gather(st, form->parts.at[i], part_of(object, i), values);
}

/* ---- Building ---- */

Value *supply_take(Stager *st, Supply *supply, DType dtype, const Shape *shape)
{
    if (supply->makes_parameters)
        return ir_param(&st->at.b, dtype, shape);
    ASSERT(supply->values.count > 0);
    Value *value = supply->values.at[0];
    supply->values = values_slice(supply->values, 1, supply->values.count);
    return value;
}

/* The form's shape, with a value taken for each size that varies. */
static Shape take_sizes(Stager *st, Supply *supply, Shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis])
            continue;
        Value *size = supply->makes_parameters ? ir_size_param(&st->at.b, NULL)
                                               : supply_take(st, supply, DT_I64, &SCALAR_SHAPE);
        shape.dims[axis] = size_positive_part(ir_size_of(st->cx, size));
    }
    return shape;
}

static Cell *built_cell(Stager *st, const Form *form, Supply *supply, Object *content)
{
    Cell *cell = cell_new(st, content);
    cell->frozen = supply->frozen ? supply->frozen : form->frozen;
    cell->is_strided = form->is_strided;
    FOR_EACH (source, form->sources)
        cell->name = cell->name ? cell->name : source.cell->name;
    vec_push(st->cx, &supply->built, (Built){cell, form});
    return cell;
}

static Object *holder(Stager *st, ObjectKind kind, Cell *cell)
{
    Object *object = object_new(st, kind);
    object->cell = cell;
    return object;
}

static Object *build_numeric(Stager *st, const Form *form, Supply *supply)
{
    if (form->conflict)
        return holder(st, OBJ_ARRAY,
                      built_cell(st, form, supply, object_poison(st, form->conflict)));
    Shape shape = take_sizes(st, supply, form->shape);
    Value *value = supply_take(st, supply, form->dtype, &shape);
    if (form->kind == FORM_NUMBER)
        return form->weak ? object_number(st, value) : object_tensor(st, value);
    Object *elements = storage_content(st, value);
    return form->kind == FORM_ELEMENTS
               ? elements
               : holder(st, OBJ_ARRAY, built_cell(st, form, supply, elements));
}

static Object *build_rows(Stager *st, const Form *form, Supply *supply)
{
    Form *row = form_copy(st, form->parts.at[0]);
    Rows *rows =
        MAKE(st->cx, Rows, .row = row, .count = take_sizes(st, supply, form->shape).dims[0]);
    FOR_EACH (column, columns_of(st, form, rows->count)) {
        Shape shape = take_sizes(st, supply, column.shape);
        vec_push(st->cx, &rows->columns,
                 ir_cast_shape(&st->at.b, supply_take(st, supply, column.dtype, &shape), &shape));
    }
    Values columns = rows->columns;
    fix_sizes(row, &columns);
    rows->guard = built_cell(st, form, supply, st->none);
    rows->guard->name = NULL;
    return list_content(st, rows, (Objects){0});
}

static Object *build_optional(Stager *st, const Form *form, Supply *supply)
{
    Object *object = object_new(st, OBJ_OPTIONAL);
    object->is_present = supply_take(st, supply, DT_BOOL, &SCALAR_SHAPE);
    object->present = form_build(st, form->parts.at[0], supply);
    object->absent = form->sample;
    return object;
}

Object *form_build(Stager *st, const Form *form, Supply *supply)
{
    if (form->same)
        return form->same;
    if (form_conflict(form))
        return object_poison(st, form_conflict(form));
    switch ((int)form->kind) {
    case FORM_DEAD: return st->dead;
    case FORM_ABSENT: return form->sample;
    case FORM_NUMBER:
    case FORM_ARRAY:
    case FORM_ELEMENTS: return build_numeric(st, form, supply);
    case FORM_ROWS: return build_rows(st, form, supply);
    case FORM_OPTIONAL: return build_optional(st, form, supply);
    }
    Objects parts = {0};
    FOR_EACH (part, form->parts)
        vec_push(st->cx, &parts, form_build(st, part, supply));
    if (form->kind == FORM_HOLDER)
        return holder(st, form->sample->kind, built_cell(st, form, supply, parts.at[0]));
    if (form->kind == FORM_ENTRIES)
        return dict_content(st, (Entries){form->sample->entries.keys, parts});
    Object *object = object_new(st, form->sample->kind);
    object->items = objects_concat(st->cx, parts, (Objects){0});
    object->field_names = form->sample->field_names;
    return object;
}
