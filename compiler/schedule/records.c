#include "schedule/records.h"

static bool writes_element(const Stmt *stmt)
{
    return stmt->kind == STMT_STORE || stmt->kind == STMT_COMBINE;
}

/* The position in its record of an access, or -1 if the rest of its index differs from `model`'s.
 */
static int field_of(const Access *access, const Access *model)
{
    int last = model->index.rank - 1;
    if (access->index.rank != last + 1 || !shape_equal(&access->shape, &model->shape) ||
        !size_is_const(access->index.at[last], NULL))
        return -1;
    for (int axis = 0; axis < last; axis++)
        if (access->index.at[axis] != model->index.at[axis])
            return -1;
    int64_t field = access->index.at[last]->constant;
    return field < model->shape.dims[last]->constant ? (int)field : -1;
}

/* Whether the statement can run although the fields that were found so far are not yet stored. */
static bool can_pass(const Stmt *stmt, const Access *model, const Record *found)
{
    FOR_EACH (access, stmt->accesses) {
        int field = field_of(&access, model);
        if (access.buffer == model->buffer && (field < 0 || found->fields[field]))
            return false;
    }
    for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
        FOR_EACH (inner, stmt->blocks[i]->stmts)
            if (!can_pass(inner, model, found))
                return false;
    return true;
}

bool find_record(const Variation *v, const Stmt *write, Record *record)
{
    const Access *model = write->accesses.at;
    if (!v || !writes_element(write) || model->index.rank < 2 || varies(v, model->buffer) ||
        map_get(&v->shared_totals, model->buffer))
        return false;
    const Size *length = model->shape.dims[model->index.rank - 1];
    if (!size_is_const(length, NULL) || length->constant < 2 || length->constant > MOST_FIELDS ||
        lane_stride(v, access_offset(v->cx, model)) != length)
        return false;
    *record = (Record){0};
    bool has_write = false;
    FOR_EACH (stmt, write->block->stmts) {
        if (record->count && !can_pass(stmt, model, record))
            return false;
        bool is_own = writes_element(stmt) && stmt->accesses.at[0].buffer == model->buffer;
        int field = is_own ? field_of(stmt->accesses.at, model) : -1;
        if (field < 0)
            continue;
        record->fields[field] = record->last = stmt;
        has_write |= stmt == write;
        if (++record->count == length->constant)
            return has_write;
    }
    return false;
}
