#include "optimize/optimize.h"

#include "ir/prune.h"
#include "ir/verify.h"
#include "optimize/passes.h"

static const struct {
    const char *name;
    const Function *(*run)(Context *cx, const Function *function);

} passes[] = {
    {"unrolling loops", unroll_loops},
    {"simplifying breaks", simplify_breaks},
    {"solving recurrences", solve_recurrences},
    {"using known bounds", use_known_bounds},
    {"versioning loops", version_loops},
    {"hoisting invariants", hoist_invariants},
    {"carrying elements", carry_elements},
    {"finding matrix products", find_matrix_products},
    {"replacing idioms", replace_idioms},
    {"stacking rows", stack_rows},
    {"batching maps", batch_maps},
    {"distributing loops", distribute_loops},
    {"replacing idioms in batches", replace_idioms},
    {"reusing across trips", reuse_across_trips},
    {"blocking loops", block_loops},
    {"ordering reads first", order_reads_first},
};

typedef struct {
    Context *cx;
    OptimizeLevel level;
    Map done; /* functions that are applied, to their optimised forms */
} Optimizer;

static const Function *verified(Context *cx, const Function *function, const char *after)
{
    ir_verify(cx, function, after);
    return function;
}

/* Removing a carried value can let the builder simplify more, which leaves more dead code. */
static const Function *swept(Context *cx, const Function *function)
{
    enum { MOST_SWEEPS = 6 };
    const Function *before = NULL;
    for (int sweep = 0; sweep < MOST_SWEEPS && function != before; sweep++) {
        before = function;
        function = ir_prune_function(cx, function);
        if (function != before)
            ir_verify(cx, function, "removing dead code");
    }
    return function;
}

static Function *optimize_once(void *optimizer, const Function *original)
{
    Optimizer *o = optimizer;
    const Function *function = map_get(&o->done, original);
    if (function)
        return (Function *)function;
    function = inline_calls(o->cx, original, optimize_once, o);
    function = swept(o->cx, verified(o->cx, function, "inlining"));
    for (int i = 0; i < COUNT_OF(passes) && o->level != OPTIMIZE_MINIMAL; i++) {
        if (passes[i].run == block_loops && o->level != OPTIMIZE_FOR_CPU)
            continue;
        const Function *next = passes[i].run(o->cx, function);
        if (next != function)
            function = swept(o->cx, verified(o->cx, next, passes[i].name));
    }
    map_put(o->cx, &o->done, original, function);
    return (Function *)function;
}

Function *optimize_function(Context *cx, const Function *function, OptimizeLevel level)
{
    return optimize_once(&(Optimizer){.cx = cx, .level = level}, function);
}

void optimize_program(Context *cx, Program *program, OptimizeLevel level)
{
    Optimizer optimizer = {.cx = cx, .level = level};
    FOR_EACH (entry, program->entries)
        entry->function = optimize_once(&optimizer, entry->function);
}
