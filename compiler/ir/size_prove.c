/* Proves that a size is not negative, by replacing its latest atom with the bound that makes the
 * size smallest. Bounds mention only earlier atoms, so this ends at a constant. */
#include "ir/size_internal.h"

enum { STEPS_PER_PROOF = 120 };

static bool prove(const Size *p, int *steps);

/* slope * value + rest */
typedef struct {
    const Size *slope, *rest;
    bool rises, falls; /* the slope's sign, where it is proved */
} Line;

static const Size *line_at(const Line *line, const Size *value)
{
    return size_add(size_mul(line->slope, value), line->rest);
}

static bool prove_over_symbol(const Line *line, const Atom *symbol, int *steps)
{
    const Size *bound = line->rises ? symbol->low : symbol->high;
    return (line->rises || line->falls) && bound && prove(line_at(line, bound), steps);
}

/* max(q, 0) is at least both q and 0; and it is q where q >= 0, and 0 where -q >= 0. */
static bool prove_over_positive_part(const Line *line, const Size *q, int *steps)
{
    const Size *at_zero = line->rest, *at_q = line_at(line, q);
    bool holds_at_zero = prove(at_zero, steps);
    if (holds_at_zero && line->rises)
        return true;
    bool holds_at_q = prove(at_q, steps);
    if (holds_at_q && line->rises)
        return true;
    return (holds_at_zero || prove(size_add(at_zero, q), steps)) &&
           (holds_at_q || prove(size_sub(at_q, q), steps));
}

/* For a positive d, a - d < d * (a // d) <= a. */
static bool prove_over_quotient(const Line *line, const Size *a, const Size *d, int *steps)
{
    if (line->rises && prove(a, steps) && prove(d, steps) && prove(line->rest, steps))
        return true;
    int64_t by;
    if (size_is_const(d, &by) && by > 0 && (line->rises || line->falls)) {
        Line scaled = {.slope = line->slope,
                       .rest = size_offset(size_scale(line->rest, by), by - 1)};
        return prove(line_at(&scaled, line->rises ? size_offset(a, 1 - by) : a), steps);
    }
    if (line->slope == d && prove(size_offset(d, -1), steps))
        return prove(size_add(size_offset(size_sub(a, d), 1), line->rest), steps);
    if (!line->falls || !prove(a, steps) || !prove(d, steps))
        return false;
    bool is_remainder = line->slope == size_scale(d, -1);
    return prove(is_remainder ? size_sub(line->rest, a) : line_at(line, a), steps);
}

static bool prove(const Size *p, int *steps)
{
    const Atom *atom = size_latest_atom(p);
    if (!atom)
        return p->constant >= 0;
    if (--*steps < 0)
        return false;

    Line line = {0};
    if (!size_split_linear(p, atom, &line.slope, &line.rest))
        return prove(size_atom(p->cx, atom), steps) && prove(line.slope, steps) &&
               prove(line.rest, steps);
    line.rises = prove(line.slope, steps);
    line.falls = !line.rises && prove(size_scale(line.slope, -1), steps);
    switch (atom->kind) {
    case ATOM_SYMBOL: return prove_over_symbol(&line, atom, steps);
    case ATOM_POSITIVE_PART: return prove_over_positive_part(&line, atom->left, steps);
    case ATOM_QUOTIENT: return prove_over_quotient(&line, atom->left, atom->right, steps);
    }
    return false;
}

bool size_proves_nonnegative(const Size *a)
{
    static const bool verdicts[] = {false, true};
    if (size_is_const(a, NULL))
        return a->constant >= 0;
    SizeAlgebra *algebra = size_algebra(a->cx);
    const bool *verdict = map_get(&algebra->verdicts, a);
    if (!verdict) {
        int steps = STEPS_PER_PROOF;
        algebra->overflowed = false;
        verdict = &verdicts[prove(a, &steps) && !algebra->overflowed];
        map_put(a->cx, &algebra->verdicts, a, verdict);
    }
    return *verdict;
}

/* Whether a + margin <= b. */
static bool proves_gap(const Size *a, const Size *b, int64_t margin)
{
    if (size_is_const(a, NULL) && size_is_const(b, NULL))
        return margin ? a->constant < b->constant : a->constant <= b->constant;
    SizeAlgebra *algebra = size_algebra(a->cx);
    algebra->overflowed = false;
    const Size *gap = size_offset(size_sub(b, a), -margin);
    return !algebra->overflowed && size_proves_nonnegative(gap);
}

bool size_proves_le(const Size *a, const Size *b)
{
    return proves_gap(a, b, 0);
}

bool size_proves_lt(const Size *a, const Size *b)
{
    return proves_gap(a, b, 1);
}

bool size_proves_equal(const Size *a, const Size *b)
{
    return a == b || (size_proves_le(a, b) && size_proves_le(b, a));
}

bool size_proves_different(const Size *a, const Size *b)
{
    return size_proves_lt(a, b) || size_proves_lt(b, a);
}
