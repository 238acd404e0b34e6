/* Each arm is staged into a region of its own and then undone. The cells that either changed get
 * the results of one `if`. An arm that ends in a fault merges nothing: it becomes a check, and the
 * other arm is staged after it as if there were no branch. */
#include "stage/branch.h"

#include "ir/clone.h"
#include "stage/convert.h"
#include "stage/frame.h"
#include "stage/links.h"

typedef struct {
    Arm *arm;
    void *state;
    bool taken;
    Path path;
    Place place; /* inside the arm */
    Changes changes;
    Live live; /* the frame's variables that matter after this arm */
} Side;

static void run_arm(Stager *st, void *state)
{
    Side *side = state;
    st->at = side->place;
    side->arm(st, side->state, side->taken);
}

/* Returns whether the arm can finish. */
static bool stage_side(Stager *st, Side *side, Mark mark)
{
    Place outer = st->at;
    side->place = outer;
    side->place.b = ir_begin(&outer.b);
    side->place.epoch = mark.epoch;
    side->place.conditions++;
    side->path = (Path){!side->taken, mark.epoch, side->place.b.region};

    Diagnostic *raised = attempt(st, run_arm, side);
    if (raised && !is_dead_end(raised))
        diag_raise(st->cx, raised);
    if (!raised)
        side->changes = journal_changes(st, mark);
    side->live = outer.frame->live;
    journal_undo(st, mark);
    st->at = outer;
    return !raised;
}

/* Whether the region is one check, after ops that are cheap and safe to run in any case. */
static bool is_plain_check(const Region *region)
{
    for (int i = 0; i < region->ops.count - 1; i++) {
        const Op *op = region->ops.at[i];
        if (op->effects || op->regions[0] || ir_is_partial(op) || op->results.at[0]->shape.rank)
            return false;
    }
    return region->ops.count && vec_last(region->ops)->kind == OP_CHECK;
}

static void emit_dead_end(Stager *st, Value *condition, Side *side)
{
    Builder *b = &st->at.b;
    Region *region = ir_end(&side->place.b, NO_VALUES);
    if (!is_plain_check(region)) {
        Builder empty = ir_begin(b);
        Region *nothing = ir_end(&empty, NO_VALUES);
        ir_if(b, condition, side->taken ? region : nothing, side->taken ? nothing : region);
        return;
    }
    Cloner c = {.cx = st->cx};
    Builder at_op = *b;
    FOR_EACH (op, region->ops) {
        at_op.origin = op->origin;
        if (op->kind != OP_CHECK)
            clone_op(&c, &at_op, op);
        else
            ir_check(&at_op, side->taken ? ir_unary(&at_op, OP_NOT, condition) : condition,
                     op->attributes.fault, op->attributes.format,
                     clone_values(&c, values_slice(op->operands, 1, op->operands.count)));
    }
}

static void enter(Stager *st, const Side *side)
{
    st->at = side->place;
    st->at.conditions = 0; /* a fault in merging is a refusal */
    st->at.frame->live = side->live;
    journal_redo(st, side->changes);
}

static void merge(Stager *st, Value *condition, Side sides[2], Mark mark)
{
    Place outer = st->at;
    VEC(Cell *) cells = {0};
    Map seen = {0};
    for (int s = 0; s < 2; s++)
        FOR_EACH (change, sides[s].changes)
            if (change.content != change.cell->content && !map_get(&seen, change.cell)) {
                map_put(st->cx, &seen, change.cell, change.cell);
                vec_push(st->cx, &cells, change.cell);
            }

    Form **forms = NEW_ARRAY(st->cx, Form *, cells.count);
    for (int s = 0; s < 2; s++) {
        enter(st, &sides[s]);
        for (int i = 0; i < cells.count; i++) {
            Form *form = form_of_cell(st, &sides[s].path, cells.at[i]);
            if (s == 0)
                forms[i] = form;
            else
                form_widen(st, &forms[i], form, cell_description(st, cells.at[i]));
        }
        journal_undo(st, mark);
    }

    Links links = links_find(st, (Forms){forms, cells.count, 0}, mark.epoch, 0);
    Region *regions[2];
    for (int s = 0; s < 2; s++) {
        enter(st, &sides[s]);
        Values yields = {0};
        for (int i = 0; i < cells.count; i++)
            form_gather(st, forms[i], live_content(st, cells.at[i]), &yields);
        links_gather(st, links, sides[s].path.number, &yields);
        regions[s] = ir_end(&st->at.b, yields);
        journal_undo(st, mark);
    }

    st->at = outer;
    Supply results = {.values = ir_if(&st->at.b, condition, regions[0], regions[1])};
    for (int i = 0; i < cells.count; i++)
        cell_set(st, cells.at[i], form_build(st, forms[i], &results));
    links_build(st, links, &results);
}

void branch(Stager *st, Value *condition, Arm *arm, void *state)
{
    bool truth;
    if (is_known(condition, &truth)) {
        arm(st, state, truth);
        return;
    }
    Mark mark = journal_mark(st);
    Live live = st->at.frame->live;
    Side sides[2] = {{.arm = arm, .state = state, .taken = true}, {.arm = arm, .state = state}};
    for (int s = 0; s < 2; s++) {
        bool finishes = stage_side(st, &sides[s], mark);
        st->at.frame->live = live;
        if (!finishes) {
            emit_dead_end(st, condition, &sides[s]);
            arm(st, state, !sides[s].taken);
            return;
        }
    }
    merge(st, condition, sides, mark);
    st->at.frame->live = live;
}

typedef struct {
    ValueArm *arm;
    void *state;
    Cell *result;
} Choice;

static void choose(Stager *st, void *state, bool taken)
{
    Choice *choice = state;
    cell_set(st, choice->result, choice->arm(st, choice->state, taken));
}

Object *branch_value(Stager *st, Value *condition, ValueArm *arm, void *state)
{
    Choice choice = {arm, state, cell_new(st, st->dead)};
    branch(st, condition, choose, &choice);
    return cell_read(st, choice.result);
}
