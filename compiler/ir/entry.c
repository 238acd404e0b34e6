#include "ir/entry.h"

int entry_value_count(const Entry *entry)
{
    return entry->params.count + entry->result_count;
}

const Value *entry_value(const Entry *entry, int index)
{
    const Region *body = entry->function->body;
    return index < entry->params.count ? body->params.at[entry->size_names.count + index]
                                       : body->yields.at[index - entry->params.count];
}

bool entry_value_is_sized(const Entry *entry, int index)
{
    const Shape *shape = &entry_value(entry, index)->shape;
    for (int axis = 0; axis < shape->rank; axis++)
        if (!ir_follows_from_params(shape->dims[axis]))
            return false;
    return true;
}

static const char *symbol_name(void *state, const Atom *symbol)
{
    const Entry *entry = state;
    int index = symbol->value->index, sizes = entry->size_names.count;
    return index < sizes ? entry->size_names.at[index] : entry->params.at[index - sizes].name;
}

const char *entry_size_string(const Entry *entry, const Size *size)
{
    return size_string(size, symbol_name, (void *)entry);
}
