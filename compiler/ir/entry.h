/* An entry's values as its callers number them: the parameters, then the results. */
#pragma once

#include "ir/program.h"

int entry_value_count(const Entry *entry);
/* Of the entry's present function. */
const Value *entry_value(const Entry *entry, int index);
/* Whether its shape follows from the sizes and the integer parameters, as a parameter's does. */
bool entry_value_is_sized(const Entry *entry, int index);

/* A dimension of a sized value, in the names of the entry's signature. */
const char *entry_size_string(const Entry *entry, const Size *size);
