/* Origins as source maps and browsers want them: numbers into tables of sources and names. */
#pragma once

#include "ir/program.h"

/* All count from 0. Columns count UTF-16 code units, and the end is on the same line. */
typedef struct {
    int source, line, column, end_column, name;
} Place;

typedef struct {
    Context *cx;
    VEC(const Source *) sources;
    Strings names;
    Map places, name_numbers;
} PlaceTable;

/* Starts with the user's sources. */
PlaceTable place_table(Context *cx, const Program *program);
/* The place of origin_user, with the origin's name stack. */
Place place_of(PlaceTable *table, const Origin *origin);
/* The members "sources", "sourcesContent" and "names" of a JSON object. */
void place_table_write(const PlaceTable *table, Text *json);
