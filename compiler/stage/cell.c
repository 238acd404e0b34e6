#include "stage/cell.h"

Cell *cell_new(Stager *st, Object *content)
{
    return MAKE(st->cx, Cell, .content = content, .birth = st->clock);
}

Object *cell_read(Stager *st, const Cell *cell)
{
    if (!cell->content || cell->content->kind != OBJ_POISON)
        return cell->content;
    Diagnostic *d = context_copy(st->cx, cell->content->refusal, sizeof *d);
    d->notes.capacity = 0;
    if (!d->origin)
        d->origin = st->at.b.origin;
    else if (cell->owner)
        diag_note(st->cx, d, origin_user(st->at.b.origin)->span, "it is used here");
    diag_raise(st->cx, d);
}

static void remember(Stager *st, Cell *cell)
{
    if (cell->birth < st->at.epoch)
        vec_push(st->cx, &st->journal, (Change){cell, cell->content, cell->sharers});
}

void cell_set(Stager *st, Cell *cell, Object *content)
{
    if (cell->content == content)
        return;
    remember(st, cell);
    cell->content = content;
}

static Object *alias_poison(Stager *st, const Cell *sharer)
{
    Context *cx = st->cx;
    const char *name = sharer->name ? string_printf(cx, "`%s`", sharer->name) : "this";
    ObjectKind kind = sharer->content->kind;
    Diagnostic *d;
    if (kind == OBJ_NONE) {
        d = diag_new(cx, "alias", NULL,
                     "an item of this list is updated in place after it is appended, which would "
                     "change the list too");
        d->hint = "append a .copy() of it";
    } else if (kind == OBJ_ITEMS || kind == OBJ_ENTRIES) {
        d = diag_new(cx, "alias", NULL,
                     "whether %s has been changed through another name depends on run-time values",
                     name);
        d->hint = "change it only by its own name, or give the other name a .copy()";
    } else {
        d = diag_new(cx, "alias", NULL,
                     "%s may share memory with an array that has been updated in place", name);
        d->hint = "use .copy() where one is taken from the other";
    }
    diag_note(cx, d, origin_user(st->at.b.origin)->span, "the update is here");
    return object_poison(st, d);
}

static void follow(Stager *st, const Sharer *sharer, Cell *leader, const Object *leader_before)
{
    Cell *cell = sharer->cell;
    if (cell->content->kind == OBJ_FOLLOWER && cell->content->leader == leader)
        return;
    Object *follower = object_new(st, OBJ_FOLLOWER);
    follower->leader = leader;
    follower->is_led = sharer->is_same;
    follower->otherwise = cell->content;
    if (leader_before->kind == OBJ_FOLLOWER) {
        cell_set(st, cell, follower);
        return;
    }
    /* This has been as true ever since they were linked. Leaving it out of the journal spares the
     * loops around the update from copying the follower on every trip. */
    follower->birth = cell->content->birth > leader->birth ? cell->content->birth : leader->birth;
    cell->content = follower;
}

void refuse_frozen(Stager *st, const Frozen *frozen)
{
    refuse(st, frozen->is_for_want_of_identity ? "alias" : "read-only", frozen->hint, "%s",
           frozen->message);
}

void cell_update(Stager *st, Cell *cell, Object *content)
{
    if (cell->frozen)
        refuse_frozen(st, cell->frozen);
    const Object *before = cell->content;
    cell_set(st, cell, content);
    for (const Sharer *sharer = cell->sharers; sharer; sharer = sharer->next) {
        spend(st, 1);
        if (sharer->cell->content->kind == OBJ_POISON)
            continue;
        if (sharer->is_same)
            follow(st, sharer, cell, before);
        else
            cell_set(st, sharer->cell, alias_poison(st, sharer->cell));
    }
}

static void add_sharer(Stager *st, Cell *cell, Cell *sharer, Value *is_same)
{
    remember(st, cell);
    cell->sharers = MAKE(st->cx, Sharer, sharer, is_same, cell->sharers);
}

void cell_link(Stager *st, Cell *a, Cell *b, Value *is_same)
{
    spend(st, 1);
    add_sharer(st, a, b, is_same);
    add_sharer(st, b, a, is_same);
}

void cell_share(Stager *st, Cell *fresh, Cell *source)
{
    for (const Sharer *sharer = source->sharers; sharer; sharer = sharer->next)
        if (!sharer->cell->frozen || !fresh->frozen)
            cell_link(st, fresh, sharer->cell, NULL);
    cell_link(st, fresh, source, NULL);
}

const Sharer *cell_sharer(const Cell *a, const Cell *b)
{
    for (const Sharer *sharer = a->sharers; sharer; sharer = sharer->next)
        if (sharer->cell == b)
            return sharer;
    return NULL;
}

Object *object_poison(Stager *st, Diagnostic *refusal)
{
    Object *poison = object_new(st, OBJ_POISON);
    poison->refusal = refusal;
    return poison;
}

bool is_alias_refusal(const Diagnostic *refusal)
{
    return string_equal(refusal->kind, "alias");
}

/* ---- The journal ---- */

Mark journal_mark(Stager *st)
{
    return (Mark){st->journal.count, ++st->clock};
}

Changes journal_changes(Stager *st, Mark mark)
{
    Changes changes = {0};
    Map seen = {0};
    for (int i = mark.position; i < st->journal.count; i++) {
        Change before = st->journal.at[i];
        Cell *cell = before.cell;
        if (map_get(&seen, cell))
            continue;
        map_put(st->cx, &seen, cell, cell);
        if (cell->content != before.content || cell->sharers != before.sharers)
            vec_push(st->cx, &changes, (Change){cell, cell->content, cell->sharers});
    }
    return changes;
}

static void restore(Change state)
{
    state.cell->content = state.content;
    state.cell->sharers = state.sharers;
}

void journal_undo(Stager *st, Mark mark)
{
    while (st->journal.count > mark.position)
        restore(st->journal.at[--st->journal.count]);
}

void journal_redo(Stager *st, Changes changes)
{
    FOR_EACH (change, changes) {
        remember(st, change.cell);
        restore(change);
    }
}

void journal_keep(Stager *st, Mark mark)
{
    int kept = mark.position;
    for (int i = mark.position; i < st->journal.count; i++)
        if (st->journal.at[i].cell->birth < st->at.epoch)
            st->journal.at[kept++] = st->journal.at[i];
    st->journal.count = kept;
}
