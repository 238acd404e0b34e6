#include "program.h"

#include "loops/lower.h"
#include "optimize/optimize.h"
#include "schedule/schedule.h"
#include "stage/stage.h"
#include "support/report.h"

#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    Context *cx;
    StageOptions options;
} Compilation;

static void compile(void *state)
{
    const Compilation *c = state;
    Program *program = stage_program(c->cx, &c->options);
    optimize_program(c->cx, program, OPTIMIZE_FULL);
    Lowering *lowering = lowering_new(c->cx, true, false);
    FOR_EACH (entry, program->entries)
        schedule_for_cpu(c->cx, lower_entry(lowering, entry), &(Processor){.vector_bytes = 32},
                         true);
}

void fuzz_program(const void *text, size_t size)
{
    int file = memfd_create("source", 0);
    ASSERT(write(file, text, size) == (ssize_t)size);
    Compilation c = {.cx = context_new()};
    c.options.path = string_printf(c.cx, "/proc/self/fd/%d", file);
    const Diagnostic *refusal = diag_try(c.cx, compile, &c);
    if (refusal)
        report_diagnostic(c.cx, refusal, size % 2 ? REPORT_TEXT : REPORT_JSON);
    context_free(c.cx);
    close(file);
}
