/* Turns objects into the run-time values of their form, and back. */
#include "stage/form.h"

#include "stage/array.h"
#include "stage/broadcast.h"
#include "stage/convert.h"
#include "stage/list.h"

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

/* Casts to the sizes that are given, which only rows can fail to have. */
static Value *with_sizes(Stager *st, Value *value, Shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = shape.dims[axis]
                               ? same_size(st, shape.dims[axis], value->shape.dims[axis],
                                           "the sizes of the items of a list")
                               : value->shape.dims[axis];
    return ir_cast_shape(&st->at.b, value, &shape);
}

static void gather_numeric(Stager *st, const Form *form, Object *object, Values *values)
{
    Builder *b = &st->at.b;
    Shape fallback = known_or_empty(st, form->shape);
    Value *value = is_dead(object)                ? ir_full(b, form->dtype, &SCALAR_SHAPE, 0)
                   : object->kind == OBJ_ELEMENTS ? value_here(st, object->value)
                                                  : value_as(st, object, form->dtype);
    value = value->shape.rank ? with_sizes(st, value, form->shape) : ir_splat(b, value, &fallback);
    for (int axis = 0; axis < form->shape.rank; axis++)
        if (!form->shape.dims[axis])
            vec_push(st->cx, values, ir_size(b, value->shape.dims[axis]));
    vec_push(st->cx, values, value);
}

Values form_gather_columns(Stager *st, const Form *form, Object *content)
{
    Builder *b = &st->at.b;
    Values *items = NEW_ARRAY(st->cx, Values, content->items.count), gathered = {0};
    for (int i = 0; i < content->items.count; i++)
        form_gather(st, form->parts.at[0], content->items.at[i], &items[i]);
    FOR_EACH (column, columns_of(st, form, NULL)) {
        Values parts = {0}, rows = {0};
        if (content->rows && content->rows->columns.count) {
            Value *earlier = ir_convert(b, content->rows->columns.at[gathered.count], column.dtype);
            vec_push(st->cx, &parts, with_sizes(st, earlier, column.shape));
        }
        for (int i = 0; i < content->items.count; i++)
            vec_push(st->cx, &rows, items[i].at[gathered.count]);
        if (rows.count)
            vec_push(st->cx, &parts, stack_values(st, rows));
        Shape empty = known_or_empty(st, column.shape);
        vec_push(st->cx, &gathered,
                 parts.count ? ir_concat(b, parts, 0) : ir_full(b, column.dtype, &empty, 0));
    }
    return gathered;
}

static void gather_rows(Stager *st, const Form *form, Object *content, Values *values)
{
    Builder *b = &st->at.b;
    const Size *count =
        is_dead(content) ? known_or_empty(st, form->shape).dims[0] : content_length(st, content);
    if (form->shape.dims[0])
        count = same_size(st, form->shape.dims[0], count, "the lengths of the items of a list");
    else
        vec_push(st->cx, values, ir_size(b, count));
    Values columns = is_dead(content) ? NO_VALUES : form_gather_columns(st, form, content);
    int next = 0;
    FOR_EACH (column, columns_of(st, form, count))
        vec_push(st->cx, values,
                 is_dead(content) ? ir_full(b, column.dtype, &column.shape, 0)
                                  : ir_cast_shape(b, columns.at[next++], &column.shape));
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

static Value *take(Stager *st, Supply *supply, DType dtype, const Shape *shape)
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
                                               : take(st, supply, DT_I64, &SCALAR_SHAPE);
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
    Value *value = take(st, supply, form->dtype, &shape);
    if (form->kind == FORM_NUMBER)
        return form->weak ? object_number(st, value) : object_tensor(st, value);
    Object *elements = storage_content(st, value);
    return form->kind == FORM_ELEMENTS
               ? elements
               : holder(st, OBJ_ARRAY, built_cell(st, form, supply, elements));
}

static Object *build_rows(Stager *st, const Form *form, Supply *supply)
{
    Rows *rows = MAKE(st->cx, Rows, .row = form_copy(st, form->parts.at[0]),
                      .count = take_sizes(st, supply, form->shape).dims[0]);
    FOR_EACH (column, columns_of(st, form, rows->count)) {
        Value *value = take(st, supply, column.dtype, &column.shape);
        vec_push(st->cx, &rows->columns, ir_cast_shape(&st->at.b, value, &column.shape));
    }
    rows->guard = built_cell(st, form, supply, st->none);
    rows->guard->name = NULL;
    return list_content(st, rows, (Objects){0});
}

static Object *build_optional(Stager *st, const Form *form, Supply *supply)
{
    Object *object = object_new(st, OBJ_OPTIONAL);
    object->is_present = take(st, supply, DT_BOOL, &SCALAR_SHAPE);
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
    return object;
}

/* ---- Sharing ---- */

/* The built cells that come from one cell, on any path. */
typedef struct Heir {
    int path;
    Cell *cell;
    const struct Heir *next;
} Heir;

typedef struct {
    Stager *st;
    int64_t epoch;
    Map heirs;
    Map links; /* when counting: a built cell to the Map of cells that it is linked to */
    bool is_counting;
    int count;
} Linker;

static void link_cells(Linker *linker, Cell *built, Cell *other)
{
    Context *cx = linker->st->cx;
    if (!linker->is_counting) {
        cell_link(linker->st, built, other);
        return;
    }
    if (!map_get(&linker->links, built))
        map_put(cx, &linker->links, built, NEW(cx, Map));
    Map *linked = map_get(&linker->links, built);
    linker->count += !map_get(linked, other);
    map_put(cx, linked, other, other);
}

/* On this path, `built` may be one with `cell`. */
static void link_through(Linker *linker, Cell *built, int path, Cell *cell)
{
    spend(linker->st, 1);
    if (cell->birth < linker->epoch)
        link_cells(linker, built, cell);
    for (const Heir *heir = map_get(&linker->heirs, cell); heir; heir = heir->next)
        if (heir->path == path && heir->cell != built)
            link_cells(linker, built, heir->cell);
}

static void link_all(Linker *linker, const Supply *supply, int first_path)
{
    Context *cx = linker->st->cx;
    FOR_EACH (built, supply->built)
        FOR_EACH (source, built.form->sources)
            map_put(cx, &linker->heirs, source.cell,
                    MAKE(cx, Heir, source.path, built.cell, map_get(&linker->heirs, source.cell)));
    FOR_EACH (built, supply->built) {
        FOR_EACH (source, built.form->sources) {
            if (source.path < first_path)
                continue;
            link_through(linker, built.cell, source.path, source.cell);
            for (const Sharer *sharer = source.sharers; sharer; sharer = sharer->next)
                link_through(linker, built.cell, source.path, sharer->cell);
        }
    }
}

void form_link(Stager *st, const Supply *supply, int64_t epoch, int first_path)
{
    link_all(&(Linker){.st = st, .epoch = epoch}, supply, first_path);
}

/* Lists a stand-in for each cell that form_build would make. */
static void plan_cells(Stager *st, const Form *form, Supply *supply)
{
    if (form->same || form_conflict(form))
        return;
    if (form->sources.count)
        vec_push(st->cx, &supply->built, (Built){NEW(st->cx, Cell), form});
    FOR_EACH (part, form->parts)
        plan_cells(st, part, supply);
}

int form_count_links(Stager *st, Forms forms, int64_t epoch)
{
    Supply supply = {0};
    FOR_EACH (form, forms)
        plan_cells(st, form, &supply);
    Linker linker = {.st = st, .epoch = epoch, .is_counting = true};
    link_all(&linker, &supply, 0);
    return linker.count;
}
