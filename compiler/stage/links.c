#include "stage/links.h"

/* The forms that come from one cell, on any path. */
typedef struct Heir {
    const Form *form;
    Provenance source;
    const struct Heir *next;
} Heir;

typedef struct {
    Stager *st;
    int64_t epoch;
    Forms holders; /* the forms that cells will be built for */
    Map heirs;
    Map found; /* a form to a Map from each of its partners to their link */
    VEC(Link *) links;
} Finder;

static void find_holders(Finder *f, Form *form)
{
    Context *cx = f->st->cx;
    if (form->same || form_conflict(form))
        return;
    if (form->sources.count) {
        vec_push(cx, &f->holders, form);
        map_put(cx, &f->found, form, NEW(cx, Map));
    }
    FOR_EACH (source, form->sources)
        map_put(cx, &f->heirs, source.cell,
                MAKE(cx, Heir, form, source, map_get(&f->heirs, source.cell)));
    FOR_EACH (part, form->parts)
        find_holders(f, part);
}

static void add_link(Finder *f, Link link)
{
    Context *cx = f->st->cx;
    const void *partner = link.other ? (const void *)link.other : link.outer;
    Link *known = map_get(map_get(&f->found, link.form), partner);
    if (known) {
        known->is_exact &= link.is_exact;
        return;
    }
    known = context_copy(cx, &link, sizeof link);
    vec_push(cx, &f->links, known);
    map_put(cx, map_get(&f->found, link.form), partner, known);
    if (link.other)
        map_put(cx, map_get(&f->found, link.other), link.form, known);
}

/* Whether the form is all of the source's storage, with nothing converted. */
static bool is_whole(const Finder *f, const Form *form, Provenance source)
{
    return f->st->tracks_identity && source.is_whole && form->kind == FORM_ARRAY &&
           !form->conflict && form->dtype == source.dtype;
}

/* On the source's path, `form` may be one with `cell`. */
static void link_through(Finder *f, const Form *form, Provenance source, Cell *cell, bool is_exact)
{
    spend(f->st, 1);
    is_exact = is_exact && is_whole(f, form, source);
    if (cell->birth < f->epoch)
        add_link(f, (Link){form, NULL, cell, is_exact});
    for (const Heir *heir = map_get(&f->heirs, cell); heir; heir = heir->next)
        if (heir->source.path == source.path && heir->form != form)
            add_link(f, (Link){form, heir->form, NULL,
                               is_exact && is_whole(f, heir->form, heir->source)});
}

Links links_find(Stager *st, Forms forms, int64_t epoch, int first_path)
{
    Finder f = {.st = st, .epoch = epoch};
    FOR_EACH (form, forms)
        find_holders(&f, form);
    FOR_EACH (form, f.holders) {
        FOR_EACH (source, form->sources) {
            if (source.path < first_path)
                continue;
            link_through(&f, form, source, source.cell, true);
            for (const Sharer *sharer = source.sharers; sharer; sharer = sharer->next)
                link_through(&f, form, source, sharer->cell, sharer->is_same);
        }
    }
    Links links = {0};
    FOR_EACH (link, f.links)
        vec_push(st->cx, &links, *link);
    return links;
}

int links_weight(Links links)
{
    int weight = 0;
    FOR_EACH (link, links)
        weight += 2 - link.is_exact;
    return weight;
}

/* It has no cell if the form is dead on that path. */
static Provenance source_on(const Form *form, int path)
{
    FOR_EACH_REVERSED (source, form->sources)
        if (source.path == path)
            return source;
    return (Provenance){0};
}

void links_gather(Stager *st, Links links, int path, Values *values)
{
    FOR_EACH (link, links) {
        if (!link.is_exact)
            continue;
        Provenance source = source_on(link.form, path);
        const Cell *partner = link.other ? source_on(link.other, path).cell : link.outer;
        Value *is_same = ir_bool(&st->at.b, partner && partner == source.cell);
        for (const Sharer *sharer = source.sharers; sharer; sharer = sharer->next)
            is_same = sharer->cell == partner ? sharer->is_same : is_same;
        vec_push(st->cx, values, is_same);
    }
}

void links_build(Stager *st, Links links, Supply *supply)
{
    Map cells = {0};
    FOR_EACH (built, supply->built)
        map_put(st->cx, &cells, built.form, built.cell);
    FOR_EACH (link, links)
        cell_link(st, map_get(&cells, link.form),
                  link.other ? map_get(&cells, link.other) : link.outer,
                  link.is_exact ? supply_take(st, supply, DT_BOOL, &SCALAR_SHAPE) : NULL);
}
