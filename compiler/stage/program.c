/* Finds a program's entries, and stages each for every choice of its type variables. */
#include "stage/convert.h"
#include "stage/entry.h"
#include "stage/module.h"

/* ---- Finding entries ---- */

/* Begins a function, runs the user's modules into it, and returns the entries, `main` first. */
static Objects run_modules(Stager *st, Module **main_module)
{
    st->root = ir_begin_function(st->cx, NULL);
    st->at = (Place){.b = st->root};
    st->exports = (Objects){0};
    *main_module = module_run_main(st);
    st->at.frame = (*main_module)->frame;
    Cell *variable = frame_variable(st->at.frame, "main");
    Objects entries = {0};
    if (variable && variable->content)
        vec_push(st->cx, &entries, variable->content);
    FOR_EACH (exported, st->exports)
        if (!variable || exported != variable->content)
            vec_push(st->cx, &entries, exported);
    return entries;
}

static Closure *entry_closure(Stager *st, Object *callable)
{
    Object *plain = map_get(&st->definitions, callable);
    Closure *closure = callable_closure(plain ? plain : callable);
    if (!closure || closure->frame->module->is_library ||
        string_equal(closure->syntax->name, "<lambda>"))
        refuse(st, "bad-entry", "write a `def` with annotated parameters that calls it",
               "an entry must be a function that is defined with `def`, not %s",
               object_description(st, callable));
    return closure;
}

/* ---- Staging them ---- */

/* Binds the type variables to their `variant`th combination. Returns how many there are. */
static int bind_variant(Staging *s, int variant)
{
    enum { MOST_VARIANTS = 128 };
    Stager *st = s->st;
    int count = 1;
    FOR_EACH_REVERSED (variable, s->type_variables) {
        Object *member = variable->items.at[variant / count % variable->items.count];
        st->at.types = MAKE(st->cx, TypeBinding, variable, expect_dtype(st, member), st->at.types);
        count *= variable->items.count;
        if (count > MOST_VARIANTS)
            refuse(st, "limit", "share one type variable among the parameters",
                   "this entry has more than %d combinations of types", MOST_VARIANTS);
    }
    return count;
}

/* Returns the number of variants. */
static int stage_entry(Staging *s, int variant, bool is_main)
{
    static const AstScope no_names;
    Stager *st = s->st;
    const AstFunction *syntax = s->closure->syntax;
    Span signature = {syntax->span.source, syntax->span.begin, s->closure->header.end};
    s->entry = MAKE(st->cx, Entry, .name = is_main ? "main" : syntax->name,
                    .doc = syntax->docstring, .signature = span_text(st->cx, signature));
    st->at.frame = frame_new(st, scope_of(st, SCOPE_COMPREHENSION, &no_names, (AstBlock){0}),
                             s->closure->frame);
    st->at.frame->name = s->entry->name;
    move_to(st, syntax->span);
    st->root.origin = st->at.b.origin;

    entry_read_annotations(s);
    int variants = bind_variant(s, variant);
    Arguments arguments = entry_declare_parameters(s);
    s->closure->entry_sizes = st->at.frame->sizes;
    st->at.b.origin = st->root.origin;
    entry_finish(s, call_object(st, s->callable, arguments));
    return variants;
}

/* One variant of one entry. */
typedef struct {
    Program *program;
    bool *is_size_used;
    int entry, variant;
    int entry_count, variant_count; /* found by staging it */
} Job;

static void run_job(Stager *st, void *state)
{
    Job *job = state;
    Module *module;
    Objects entries = run_modules(st, &module);
    job->entry_count = entries.count;
    job->program->name = module->name;
    job->program->doc = module->syntax->docstring;
    st->at.b.origin = origin_new(st->cx, (Span){module->syntax->source, 0, 0}, module->name, NULL);
    if (!entries.count)
        refuse(st, "no-entry", "define `main`, or mark a function with @export",
               "the program has no entry");

    Staging s = {st, entries.at[job->entry], .is_size_used = job->is_size_used};
    s.closure = entry_closure(st, s.callable);
    const Cell *main_variable = frame_variable(module->frame, "main");
    job->variant_count =
        stage_entry(&s, job->variant, main_variable && main_variable->content == s.callable);
    FOR_EACH (other, job->program->entries)
        if (job->variant == 0 && string_equal(other->name, s.entry->name))
            refuse(st, "bad-entry", "rename one", "there are two entries named `%s`", other->name);
    vec_push(st->cx, &job->program->entries, s.entry);
}

/* Tracking which arrays are one costs values in every loop, so it is kept for when it is needed. */
static void run_job_exactly(Stager *st, Job *job)
{
    st->tracks_identity = false;
    Diagnostic *raised = attempt(st, run_job, job);
    if (raised && !is_alias_refusal(raised))
        diag_raise(st->cx, raised);
    st->tracks_identity = true;
    if (raised)
        run_job(st, job);
}

Program *stage_program(Context *cx, const StageOptions *options)
{
    Stager *st = stager_new(cx, options);
    Job job = {NEW(cx, Program), NEW_ARRAY(cx, bool, options->sizes.count), .entry_count = 1};
    for (; job.entry < job.entry_count; job.entry++)
        for (job.variant = 0, job.variant_count = 1; job.variant < job.variant_count; job.variant++)
            run_job_exactly(st, &job);
    for (int i = 0; i < options->sizes.count; i++)
        if (!job.is_size_used[i])
            diag_fail(cx, "unknown-size", NULL, NULL,
                      "no entry has a size or an `int` parameter named `%s`",
                      options->sizes.at[i].name);
    module_list_sources(st, job.program);
    return job.program;
}
