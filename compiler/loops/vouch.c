/* A check of an array of indexes runs row by row in the kernel that gathers with them. So a task
 * has to say which elements of which checks make its gathers safe. If it cannot, it waits for all
 * earlier checks to finish. */
#include "ir/builder.h"
#include "loops/lister.h"

/* Files the current check under each `indexes < length` that it requires. */
static void vouch_for(Lister *l, const Value *condition)
{
    const Op *op = condition->op;
    if (op && op->kind == OP_AND)
        FOR_EACH (part, op->operands)
            vouch_for(l, part);
    Value *bound = op && op->kind == OP_LT ? ir_repeated_scalar(op->operands.at[1]) : NULL;
    if (bound && bound->dtype == DT_I64)
        element_map_put(l->cx, &l->vouchers, op->operands.at[0],
                        &(Index){1, {ir_size_of(l->cx, bound)}}, l->task);
}

void note_check(Lister *l)
{
    vouch_for(l, l->op->operands.at[0]);
}

static void rely_on(Lister *l, const Value *indexes, const Index *at, const Size *length)
{
    const Task *check = element_map_get(&l->vouchers, indexes, &(Index){1, {length}});
    const Op *op = indexes->op;
    if (check) {
        vec_push(l->cx, &l->task->reliances, (Reliance){check, *at});
    } else if (op && op_form(op) == FORM_VIEW && op->operands.count) {
        Index inner = view_operand_index(l->cx, op, at);
        rely_on(l, op->operands.at[0], &inner, length);
    } else if (!op || op->kind != OP_IOTA || indexes->shape.dims[op->attributes.axis] != length) {
        l->task->needs_all_checks = true;
    }
}

void note_gather(Lister *l, const Op *gather, const Index *index)
{
    for (int i = 1; i < gather->operands.count; i++) {
        const Value *indexes = gather->operands.at[i];
        Index at = index_part(index, 0, indexes->shape.rank);
        rely_on(l, indexes, &at, gather->operands.at[0]->shape.dims[i - 1]);
    }
}
