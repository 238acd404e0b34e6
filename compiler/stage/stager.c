/* Refusals, faults and limits. */
#include "stage/cell.h"
#include "stage/convert.h"
#include "stage/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum {
    MOST_STEPS = 10 * 1000 * 1000,
    MOST_NODES = 500 * 1000,
    MOST_MEGABYTES = 1500,
    MOST_STACK_MEGABYTES = 200,
};

static const char *const fault_kinds[] = {
    [FAULT_INDEX] = "index-error",       [FAULT_VALUE] = "value-error",
    [FAULT_TYPE] = "type-error",         [FAULT_ZERO_DIVISION] = "zero-division",
    [FAULT_OVERFLOW] = "overflow-error", [FAULT_ASSERTION] = "assertion-error",
    [FAULT_RUNTIME] = "runtime-error",   [FAULT_MEMORY] = "memory-error",
};

Stager *stager_new(Context *cx, const StageOptions *options)
{
    Stager *st = MAKE(cx, Stager, .cx = cx, .options = options, .clock = INT64_MIN);
    st->stack_base = __builtin_frame_address(0);
    st->library = ir_begin_function(cx, NULL);
    st->none = object_new(st, OBJ_NONE);
    st->dead = object_new(st, OBJ_DEAD);
    for (int truth = 0; truth < 2; truth++) {
        st->truths[truth] = object_int(st, truth);
        st->truths[truth]->kind = OBJ_BOOL;
    }
    st->clock = 0;
    return st;
}

void refuse(Stager *st, const char *kind, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = string_vprintf(st->cx, format, arguments);
    va_end(arguments);
    diag_fail(st->cx, kind, st->at.b.origin, hint, "%s", message);
}

void fault(Stager *st, FaultKind kind, const char *format, Values arguments)
{
    const char *message = format_preview(st, format, arguments);
    if (!st->at.conditions)
        refuse(st, fault_kinds[kind], NULL, "%s", message);
    if (!st->at.unchecked || kind != FAULT_INDEX)
        ir_check(&st->at.b, ir_bool(&st->at.b, false), kind, format, arguments);
    refuse(st, "dead-end", NULL, "%s", message);
}

void require(Stager *st, Value *condition, FaultKind kind, const char *format, Values arguments)
{
    bool truth;
    bool known = is_known(condition, &truth);
    if (known && !truth && shape_const_elements(&condition->shape) > 0)
        fault(st, kind, format, arguments);
    if (!known || !truth)
        ir_check(&st->at.b, condition, kind, format, arguments);
}

const char *fault_name(FaultKind kind)
{
    return fault_kinds[kind];
}

bool is_dead_end(const Diagnostic *raised)
{
    return string_equal(raised->kind, "dead-end");
}

typedef struct {
    Stager *st;
    void (*body)(Stager *st, void *state);
    void *state;
} Attempt;

static void run_attempt(void *argument)
{
    Attempt *a = argument;
    a->body(a->st, a->state);
}

Diagnostic *attempt(Stager *st, void (*body)(Stager *st, void *state), void *state)
{
    Place before = st->at;
    Diagnostic *raised = diag_try(st->cx, run_attempt, &(Attempt){st, body, state});
    if (raised)
        st->at = before;
    return raised;
}

void spend(Stager *st, int64_t steps)
{
    static const char hint[] =
        "loops over tuples and lists, and all calls, are expanded at compile "
        "time; use arrays and loops over a `range`";
    if (steps > MOST_STEPS || (st->steps += steps) > MOST_STEPS)
        refuse(st, "limit", hint, "this takes more than %d steps at compile time", MOST_STEPS);
    if (st->at.deadline && st->steps > st->at.deadline)
        refuse(st, "limit", NULL, "this loop is better left to run time");
    if (st->cx->next_id > MOST_NODES)
        refuse(st, "limit", hint, "the program grows to more than %d operations", MOST_NODES);
    if (st->cx->allocated >> 20 > MOST_MEGABYTES)
        refuse(st, "limit", hint, "this takes more than %d MB at compile time", MOST_MEGABYTES);
    if ((st->stack_base - (const char *)__builtin_frame_address(0)) >> 20 > MOST_STACK_MEGABYTES)
        refuse(st, "limit", NULL, "calls and expressions nest too deeply here");
}

bool is_limit(const Diagnostic *raised)
{
    return string_equal(raised->kind, "limit");
}

bool span_equal(Span a, Span b)
{
    return a.source == b.source && a.begin == b.begin && a.end == b.end;
}

const char *counted(Context *cx, int64_t count, const char *noun)
{
    return string_printf(cx, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

/* ---- Near misses ---- */

enum { LONGEST_NAME = 48 };

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static int edit_distance(const char *a, const char *b)
{
    int m = (int)strlen(a), n = (int)strlen(b), d[LONGEST_NAME + 1][LONGEST_NAME + 1];
    if (m > LONGEST_NAME || n > LONGEST_NAME)
        return LONGEST_NAME;
    for (int i = 0; i <= m; i++) {
        for (int j = 0; j <= n; j++) {
            int best = i + j;
            if (i && j) {
                bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
                int skipped = 1 + (d[i - 1][j] < d[i][j - 1] ? d[i - 1][j] : d[i][j - 1]);
                best = d[i - 1][j - 1] + differ < skipped ? d[i - 1][j - 1] + differ : skipped;
            }
            bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            d[i][j] = swapped && d[i - 2][j - 2] + 1 < best ? d[i - 2][j - 2] + 1 : best;
        }
    }
    return d[m][n];
}

const char *near_miss_hint(Context *cx, const char *name, Strings candidates)
{
    const char *nearest = NULL;
    int best = (int)strlen(name) / 3 + 1;
    FOR_EACH (candidate, candidates) {
        int distance = edit_distance(name, candidate);
        if (distance < best && candidate[0] != '_' && !string_equal(name, candidate)) {
            nearest = candidate;
            best = distance;
        }
    }
    return nearest ? string_printf(cx, "did you mean `%s`?", nearest) : NULL;
}
