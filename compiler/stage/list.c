#include "stage/list.h"

#include "stage/branch.h"
#include "stage/broadcast.h"
#include "stage/convert.h"
#include "stage/index.h"
#include "stage/iterate.h"
#include "stage/links.h"
#include "stage/loop.h"
#include "stage/text.h"

Object *list_content(Stager *st, const Rows *rows, Objects items)
{
    Object *content = object_new(st, OBJ_ITEMS);
    content->rows = rows;
    content->items = objects_concat(st->cx, items, (Objects){0});
    return content;
}

const Size *content_length(Stager *st, const Object *content)
{
    return content->rows ? size_offset(content->rows->count, content->items.count)
                         : size_const(st->cx, content->items.count);
}

const Size *list_length(Stager *st, Object *list)
{
    return content_length(st, cell_read(st, list->cell));
}

bool list_grows(Stager *st, Object *list)
{
    return !size_is_const(list_length(st, list), NULL);
}

/* ---- Rows ---- */

static Object *list_holding(Stager *st, Object *content)
{
    Object *list = object_new(st, OBJ_LIST);
    list->cell = cell_new(st, content);
    return list;
}

static const Path here = {.epoch = INT64_MAX};

static Form *rows_form(Stager *st, Object *content, const char *what)
{
    Form *form = form_as_rows(st, form_of(st, &here, content), what);
    form->same = NULL;
    if (form_conflict(form))
        cell_read(st, cell_new(st, object_poison(st, form_conflict(form))));
    return form;
}

static const Rows *rows_in_form(Stager *st, Form *form, Object *content)
{
    Supply supply = {0};
    form_gather(st, form, content, &supply.values);
    const Rows *rows = form_build(st, form, &supply)->rows;
    links_build(st, links_find(st, (Forms){&form, 1, 0}, here.epoch, 0), &supply);
    return rows;
}

const Rows *list_rows(Stager *st, Object *list)
{
    Object *content = cell_read(st, list->cell);
    if (content->rows && !content->items.count) {
        cell_read(st, content->rows->guard);
        return content->rows;
    }
    const char *what = list->cell->name ? cell_description(st, list->cell) : "this sequence";
    return rows_in_form(st, rows_form(st, content, what), content);
}

/* Takes the columns for a row of this form, and joins them along the axis after the first `depth`.
 */
static Value *nested_columns(Stager *st, const Form *form, Values *columns, int depth, DType dtype)
{
    Builder *b = &st->at.b;
    if (form->kind == FORM_NUMBER || form->kind == FORM_ARRAY) {
        Value *column = ir_convert(b, columns->at[0], dtype);
        *columns = values_slice(*columns, 1, columns->count);
        return column;
    }
    if (form->kind == FORM_HOLDER || form->kind == FORM_ROWS)
        return nested_columns(st, form->parts.at[0], columns, depth + (form->kind == FORM_ROWS),
                              dtype);
    if ((form->kind != FORM_TUPLE && form->kind != FORM_ITEMS) || !form->parts.count)
        refuse(st, "type", NULL, "the items of this list cannot be made into an array");
    Objects parts = {0};
    FOR_EACH (part, form->parts)
        vec_push(st->cx, &parts,
                 object_tensor(st, nested_columns(st, part, columns, depth, dtype)));
    return ir_move_axis(b, value_of(st, object_tuple(st, parts)), 0, depth);
}

Value *rows_as_array(Stager *st, const Rows *rows, DType dtype)
{
    if (rows->row->kind == FORM_DEAD)
        return ir_full(&st->at.b, dtype, &(Shape){1, {rows->count}}, 0);
    Values columns = rows->columns;
    return nested_columns(st, rows->row, &columns, 1, dtype);
}

static Values sliced_columns(Stager *st, const Rows *rows, WindowAxis along)
{
    Values parts = {0};
    FOR_EACH (column, rows->columns) {
        Window window = window_whole(st->cx, &column->shape);
        window.axes[0] = along;
        vec_push(st->cx, &parts, ir_slice(&st->at.b, column, &window));
    }
    return parts;
}

static Object *row_at(Stager *st, const Rows *rows, const Size *position)
{
    static const Frozen frozen = {
        .message =
            "this is an item of a list that is indexed or grown at run time, so it is read-only",
        .hint = "keep the items in one array, made with np.zeros or np.array, or update a .copy()",
        .is_for_want_of_identity = true};
    cell_read(st, rows->guard);
    if (rows->row->kind == FORM_DEAD)
        fault(st, FAULT_INDEX, "the list is empty", NO_VALUES);
    Supply supply = {.values = sliced_columns(st, rows, (WindowAxis){.start = position}),
                     .frozen = &frozen};
    Object *row = form_build(st, rows->row, &supply);
    FOR_EACH (built, supply.built)
        cell_share(st, built.cell, rows->guard);
    return row;
}

/* ---- Reading ---- */

Objects list_items(Stager *st, Object *list)
{
    Object *content = cell_read(st, list->cell);
    if (!content->rows)
        return objects_slice(content->items, 0, content->items.count);
    spend(st, content->rows->count->constant);
    Objects items = {0};
    for (int64_t i = 0; i < content->rows->count->constant; i++)
        vec_push(st->cx, &items, row_at(st, content->rows, size_const(st->cx, i)));
    return objects_concat(st->cx, items, content->items);
}

/* One of the items from `first` on. */
typedef struct {
    Objects items;
    const Size *position;
    int first;
} Pick;

static Object *picked(Stager *st, void *state, bool is_first)
{
    Pick pick = *(Pick *)state;
    if (is_first)
        return pick.items.at[pick.first];
    pick.first++;
    Value *is_next = pick.first == pick.items.count - 1
                         ? ir_bool(&st->at.b, true)
                         : sizes_equal(st, pick.position, size_const(st->cx, pick.first));
    return branch_value(st, is_next, picked, &pick);
}

/* Branches can choose among a few arrays, as in buffers[t % 2], and keep track of which it is. */
static bool is_few_arrays(Stager *st, const Object *content)
{
    enum { FEW = 8 };
    bool is_few = st->tracks_identity && !content->rows && content->items.count &&
                  content->items.count <= FEW;
    FOR_EACH (item, content->items)
        is_few &= item->kind == OBJ_ARRAY;
    return is_few;
}

Object *list_at(Stager *st, Object *sequence, const Size *position)
{
    Object *content = sequence->kind == OBJ_LIST ? cell_read(st, sequence->cell) : sequence;
    const Size *among_items = content->rows ? size_sub(position, content->rows->count) : position;
    int64_t index;
    if (size_is_const(among_items, &index) && index >= 0 && index < content->items.count)
        return content->items.at[index];
    if (content->rows && size_proves_lt(position, content->rows->count))
        return row_at(st, content->rows, position);
    Object *list = sequence->kind == OBJ_LIST ? sequence : object_list(st, sequence->items);
    if (!content->rows) {
        prefer_unrolling(st, position);
        const Diagnostic *unlike =
            form_conflict(form_as_rows(st, form_of(st, &here, list->cell->content), ""));
        if (unlike && !is_alias_refusal(unlike))
            refuse(st, "not-constant",
                   "loop over the items themselves, or choose among them with `if`",
                   "this index is known only at run time, so the items of the %s must all be "
                   "numbers, or arrays of one shape",
                   object_type_name(sequence));
    }
    if (is_few_arrays(st, content))
        return picked(st, &(Pick){content->items, position, -1}, false);
    return row_at(st, list_rows(st, list), position);
}

Object *list_slice(Stager *st, Object *list, WindowAxis along)
{
    Object *content = cell_read(st, list->cell);
    int64_t start, step, length;
    if (size_is(along.length, 0))
        return object_list(st, (Objects){0});
    if (!content->rows && size_is_const(along.start, &start) && size_is_const(along.step, &step) &&
        size_is_const(along.length, &length)) {
        spend(st, length / 8);
        Objects items = {0};
        for (int64_t i = 0; i < length; i++)
            vec_push(st->cx, &items, content->items.at[start + i * step]);
        return object_list(st, items);
    }
    if (!content->rows) {
        prefer_unrolling(st, along.start);
        prefer_unrolling(st, along.length);
    }
    const Rows *rows = list_rows(st, list);
    Rows *part =
        MAKE(st->cx, Rows, rows->row, along.length, sliced_columns(st, rows, along), rows->guard);
    return list_holding(st, list_content(st, part, (Objects){0}));
}

Object *list_copy(Stager *st, Object *list)
{
    return list_holding(st, cell_read(st, list->cell));
}

Object *list_repeat(Stager *st, Object *list, const Size *times)
{
    const Rows *once = list_rows(st, list);
    Rows *rows = MAKE(st->cx, Rows, once->row, size_mul(times, once->count), .guard = once->guard);
    FOR_EACH (column, once->columns) {
        Shape shape = column->shape;
        if (shape.rank == MAX_RANK)
            refuse(st, "too-many-axes", NULL, "the items of this list have too many axes");
        Shape tiled = shape_insert(&shape, 0, times);
        shape.dims[0] = rows->count;
        Value *repeated = ir_broadcast(&st->at.b, column, &tiled, axes_range(1, tiled.rank));
        vec_push(st->cx, &rows->columns, ir_reshape(&st->at.b, repeated, &shape));
    }
    return list_holding(st, list_content(st, rows, (Objects){0}));
}

/* ---- Updating ---- */

void list_append(Stager *st, Object *list, Object *item)
{
    const Object *old = cell_read(st, list->cell);
    Object *content = object_new(st, OBJ_ITEMS);
    content->rows = old->rows;
    content->items = old->items;
    /* Contents share a buffer for as long as each only extends the one before. */
    if (old->items.count < old->items.capacity && old->items.at[old->items.count])
        content->items.capacity = 0;
    vec_push(st->cx, &content->items, item);
    cell_update(st, list->cell, content);
}

/* The rows of two lists in one form, which covers both. */
static void match_rows(Stager *st, Object *contents[2], const Rows *rows[2])
{
    Form *form = rows_form(st, contents[0], "this list");
    form_widen(st, &form, rows_form(st, contents[1], "this list"), "this list");
    if (form_conflict(form))
        diag_raise(st->cx, form_conflict(form));
    for (int i = 0; i < 2; i++) {
        form->shape.dims[0] = content_length(st, contents[i]);
        rows[i] = rows_in_form(st, form, contents[i]);
    }
}

void list_extend(Stager *st, Object *list, Object *iterable)
{
    Object *more = cell_read(st, list_from(st, iterable)->cell), *old = cell_read(st, list->cell);
    if (!more->rows) {
        spend(st, more->items.count);
        FOR_EACH (item, more->items)
            list_append(st, list, item);
        return;
    }
    if (!old->rows && !old->items.count) {
        cell_update(st, list->cell, more);
        return;
    }
    const Rows *rows[2];
    match_rows(st, (Object *[]){old, more}, rows);
    Rows *joined = MAKE(st->cx, Rows, rows[0]->row, size_add(rows[0]->count, rows[1]->count),
                        .guard = rows[0]->guard);
    for (int c = 0; c < rows[0]->columns.count; c++)
        vec_push(st->cx, &joined->columns,
                 ir_concat(&st->at.b, VALUES(rows[0]->columns.at[c], rows[1]->columns.at[c]), 0));
    cell_update(st, list->cell, list_content(st, joined, (Objects){0}));
}

static void store_slice(Stager *st, Object *list, Object *slice, Object *value)
{
    const Size *length = list_length(st, list), *zero = size_const(st->cx, 0);
    WindowAxis along = resolve_slice(st, slice, length);
    if (!size_is(along.step, 1))
        refuse(st, "unsupported", "assign the items one at a time",
               "a slice of a list that is assigned cannot have a step");
    const Size *start = size_min(along.start, length), *end = size_add(start, along.length);
    Object *whole = list_slice(st, list, (WindowAxis){zero, along.step, start});
    list_extend(st, whole, value);
    list_extend(
        st, whole,
        list_slice(st, list,
                   (WindowAxis){end, along.step, size_positive_part(size_sub(length, end))}));
    cell_update(st, list->cell, whole->cell->content);
}

void list_store(Stager *st, Object *list, Object *index, Object *value)
{
    if (index->kind == OBJ_SLICE) {
        store_slice(st, list, index, value);
        return;
    }
    Object *content = cell_read(st, list->cell);
    const Size *position =
        resolve_index(st, expect_size(st, index, "an index"), content_length(st, content),
                      "index {} is out of range for a list of length {}");
    int64_t at;
    if (size_is_const(content->rows ? size_sub(position, content->rows->count) : position, &at) &&
        at >= 0) {
        spend(st, content->items.count / 8);
        content = list_content(st, content->rows, content->items);
        content->items.at[at] = value;
        cell_update(st, list->cell, content);
        return;
    }
    if (!content->rows)
        prefer_unrolling(st, position);
    const Rows *rows[2];
    match_rows(st, (Object *[]){content, list_content(st, NULL, OBJECTS(value))}, rows);
    Rows *updated = MAKE(st->cx, Rows, rows[0]->row, rows[0]->count, .guard = rows[0]->guard);
    Values parts = sliced_columns(st, rows[1], (WindowAxis){.start = size_const(st->cx, 0)});
    for (int c = 0; c < parts.count; c++) {
        Value *column = rows[0]->columns.at[c];
        Window window = window_at(st->cx, &column->shape, 0, position);
        vec_push(st->cx, &updated->columns,
                 ir_update(&st->at.b, column, &window, parts.at[c], false));
    }
    cell_update(st, list->cell, list_content(st, updated, (Objects){0}));
}

/* ---- Dicts ---- */

Object *dict_content(Stager *st, Entries entries)
{
    Object *content = object_new(st, OBJ_ENTRIES);
    content->entries = (Entries){{entries.keys.at, entries.keys.count, 0},
                                 objects_concat(st->cx, entries.values, (Objects){0})};
    if (entries.keys.count)
        content->entries.keys.at =
            context_copy(st->cx, entries.keys.at, sizeof(char *) * (size_t)entries.keys.count);
    return content;
}

Entries dict_entries(Stager *st, Object *dict)
{
    Entries entries = cell_read(st, dict->cell)->entries;
    spend(st, entries.keys.count / 8);
    entries.keys.capacity = entries.values.capacity = 0;
    return entries;
}

const char *dict_key(Stager *st, Object *key)
{
    if (is_numeric(key) || key->kind == OBJ_TUPLE)
        refuse(st, "type", "to look things up by number, index an array or a list",
               "a key of a dict must be a string, not %s", object_description(st, key));
    return expect_string(st, key, "a key of a dict");
}

Object *dict_get(Stager *st, Object *dict, Object *key)
{
    Entries entries = dict_entries(st, dict);
    const char *name = dict_key(st, key);
    Object *value = entries_get(&entries, name);
    if (!value)
        refuse(st, "unknown-key", near_miss_hint(st->cx, name, entries.keys),
               "the dict has no key \"%s\"", name);
    return value;
}

void dict_update(Stager *st, Object *dict, Entries entries)
{
    Object *content = dict_content(st, dict_entries(st, dict));
    for (int i = 0; i < entries.keys.count; i++) {
        int position = entries_find(&content->entries, entries.keys.at[i]);
        if (position < 0)
            entries_push(st->cx, &content->entries, entries.keys.at[i], entries.values.at[i]);
        else
            content->entries.values.at[position] = entries.values.at[i];
    }
    cell_update(st, dict->cell, content);
}

void dict_set(Stager *st, Object *dict, const char *key, Object *value)
{
    dict_update(st, dict, (Entries){{&key, 1, 0}, {&value, 1, 0}});
}
