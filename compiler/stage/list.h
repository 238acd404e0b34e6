/* Lists and dicts.
 *
 * A list holds run-time rows, if it has grown under run-time control, and then items that are
 * known one by one. Appending only adds an item; merging control flow turns items into rows. */
#pragma once

#include "stage/form.h"

typedef struct Rows {
    const Form *row;
    const Size *count;
    Values columns; /* one for each number or array in a row, with the rows along the first axis */
    Cell *guard;    /* a sharer of everything that was appended, poisoned if any is updated */
} Rows;

/* `rows` may be NULL. The items are copied. */
Object *list_content(Stager *st, const Rows *rows, Objects items);
const Size *content_length(Stager *st, const Object *content);

const Size *list_length(Stager *st, Object *list);
/* Whether its length is known only at run time. */
bool list_grows(Stager *st, Object *list);
/* The length is constant. */
Objects list_items(Stager *st, Object *list);
/* All of it as rows, or a refusal if its items are not alike. */
const Rows *list_rows(Stager *st, Object *list);
Value *rows_as_array(Stager *st, const Rows *rows, DType dtype);

/* Of a tuple or list. The position is in range, and need not be constant. */
Object *list_at(Stager *st, Object *sequence, const Size *position);
Object *list_slice(Stager *st, Object *list, WindowAxis along);
Object *list_copy(Stager *st, Object *list);
Object *list_repeat(Stager *st, Object *list, const Size *times);

void list_append(Stager *st, Object *list, Object *item);
void list_extend(Stager *st, Object *list, Object *iterable);
/* list[index] = value, for an integer or a slice. */
void list_store(Stager *st, Object *list, Object *index, Object *value);

/* The entries are copied. */
Object *dict_content(Stager *st, Entries entries);
Entries dict_entries(Stager *st, Object *dict);
const char *dict_key(Stager *st, Object *key);
Object *dict_get(Stager *st, Object *dict, Object *key);
void dict_set(Stager *st, Object *dict, const char *key, Object *value);
void dict_update(Stager *st, Object *dict, Entries entries);
