/* The operations on sizes that are not polynomial, and the walks that look inside atoms. */
#include "ir/size_internal.h"

#include <inttypes.h>

static int64_t common_divisor(const Size *a)
{
    uint64_t divisor = 0;
    for (int i = -1; i < a->term_count; i++) {
        int64_t coefficient = i < 0 ? a->constant : a->terms[i].coefficient;
        uint64_t other = coefficient < 0 ? -(uint64_t)coefficient : (uint64_t)coefficient;
        while (other) {
            uint64_t remainder = divisor % other;
            divisor = other;
            other = remainder;
        }
    }
    return (int64_t)divisor;
}

const Size *size_positive_part(const Size *a)
{
    const Size *zero = size_const(a->cx, 0);
    if (size_proves_le(zero, a))
        return a;
    if (size_is_const(a, NULL) || size_proves_le(a, zero))
        return zero;
    const Size *simpler = size_if_positive(a);
    if (simpler != a && size_proves_le(simpler, a))
        return size_positive_part(simpler);
    int64_t divisor = common_divisor(a);
    if (divisor > 1)
        return size_scale(size_positive_part(size_floordiv(a, size_const(a->cx, divisor))),
                          divisor);
    return size_compound(ATOM_POSITIVE_PART, a, NULL);
}

/* Orders two sizes by the sign of their difference's last term, so that min and max commute. */
static bool comes_first(const Size *a, const Size *b)
{
    const Size *gap = size_sub(a, b);
    return gap->term_count == 0 || gap->terms[gap->term_count - 1].coefficient > 0;
}

const Size *size_max(const Size *a, const Size *b)
{
    if (size_is_const(a, NULL) && size_is_const(b, NULL))
        return a->constant > b->constant ? a : b;
    if (size_is(a, 0) || size_is(b, 0))
        return size_positive_part(size_add(a, b));
    return comes_first(a, b) ? size_add(b, size_positive_part(size_sub(a, b)))
                             : size_add(a, size_positive_part(size_sub(b, a)));
}

const Size *size_min(const Size *a, const Size *b)
{
    return size_sub(size_add(a, b), size_max(a, b));
}

const Size *size_floordiv(const Size *a, const Size *b)
{
    Context *cx = a->cx;
    int64_t by = 0;
    bool is_const = size_is_const(b, &by);
    if (is_const && (by == 0 || size_is_const(a, NULL)))
        return size_const(cx, floor_divide(a->constant, by));
    if (is_const && by < 0 && by != INT64_MIN)
        return size_floordiv(size_scale(a, -1), size_const(cx, -by));
    if (a == b)
        return size_const(cx, 1);

    const Size *whole = size_const(cx, 0), *rest = a;
    if (is_const || (b->term_count == 1 && b->constant == 0))
        size_divide_terms(a, b, &whole, &rest);
    if (is_const) {
        const Size *carry = size_const(cx, floor_divide(rest->constant, by));
        whole = size_add(whole, carry);
        rest = size_sub(rest, size_mul(carry, b));
    }
    if (size_is(rest, 0) || (size_proves_nonnegative(rest) && size_proves_lt(rest, b)))
        return whole;
    return size_add(whole, size_compound(ATOM_QUOTIENT, rest, b));
}

bool size_is_quotient_of(const Size *a, const Size *dividend)
{
    const Atom *atom = size_as_atom(a);
    return atom && atom->kind == ATOM_QUOTIENT && atom->left == dividend;
}

const Size *size_mod(const Size *a, const Size *b)
{
    return size_sub(a, size_mul(b, size_floordiv(a, b)));
}

const Size *size_ceildiv(const Size *a, const Size *b)
{
    return size_offset(size_floordiv(size_offset(a, -1), b), 1);
}

/* ---- Substitution ---- */

/* As size_substitute, but offers every atom. */
static const Size *rebuild(const Size *a, SymbolMap replace, void *state);

/* NULL if the atom stays as it is. */
static const Size *rebuild_atom(const Atom *atom, SymbolMap replace, void *state)
{
    const Size *replacement = replace(state, atom);
    if (replacement || atom->kind == ATOM_SYMBOL)
        return replacement;
    const Size *left = rebuild(atom->left, replace, state);
    if (atom->kind == ATOM_POSITIVE_PART)
        return left == atom->left ? NULL : size_positive_part(left);
    const Size *right = rebuild(atom->right, replace, state);
    return left == atom->left && right == atom->right ? NULL : size_floordiv(left, right);
}

static const Size *rebuild(const Size *a, SymbolMap replace, void *state)
{
    const Atom *alone = size_as_atom(a);
    if (alone) {
        const Size *rebuilt = rebuild_atom(alone, replace, state);
        return rebuilt ? rebuilt : a;
    }
    const Size *sum = a->term_count ? size_const(a->cx, a->constant) : a;
    for (int i = 0; i < a->term_count; i++) {
        const Term *term = &a->terms[i];
        const Size *product = size_const(a->cx, term->coefficient);
        for (int f = 0; f < term->degree; f++) {
            const Size *factor = rebuild_atom(term->factors[f], replace, state);
            product = size_mul(product, factor ? factor : size_atom(a->cx, term->factors[f]));
        }
        sum = size_add(sum, product);
    }
    return sum;
}

typedef struct {
    SymbolMap replace;
    void *state;
} SymbolsOnly;

static const Size *offer_symbol(void *state, const Atom *atom)
{
    const SymbolsOnly *only = state;
    return atom->kind == ATOM_SYMBOL ? only->replace(only->state, atom) : NULL;
}

const Size *size_substitute(const Size *a, SymbolMap replace, void *state)
{
    return rebuild(a, offer_symbol, &(SymbolsOnly){replace, state});
}

typedef struct {
    const Atom *atom;
    const Size *by;
} Replacement;

static const Size *replace_one(void *state, const Atom *atom)
{
    const Replacement *replacement = state;
    return atom == replacement->atom ? replacement->by : NULL;
}

const Size *size_replace(const Size *a, const Atom *symbol, const Size *by)
{
    return rebuild(a, replace_one, &(Replacement){symbol, by});
}

/* A positive part within `inside` without which `whole` cannot be positive, or NULL. */
static const Atom *needed_positive_part(const Size *whole, const Size *inside)
{
    const Size *zero = size_const(whole->cx, 0);
    for (int i = 0; i < inside->term_count; i++) {
        for (int f = 0; f < inside->terms[i].degree && inside->terms[i].coefficient > 0; f++) {
            const Atom *atom = inside->terms[i].factors[f];
            if (atom->kind == ATOM_QUOTIENT)
                atom = needed_positive_part(whole, atom->left);
            if (atom && atom->kind == ATOM_POSITIVE_PART &&
                size_proves_le(size_replace(whole, atom, zero), zero))
                return atom;
        }
    }
    return NULL;
}

const Size *size_if_positive(const Size *a)
{
    const Atom *part = needed_positive_part(a, a);
    return part ? size_if_positive(size_replace(a, part, part->left)) : a;
}

/* ---- Reading ---- */

static uint64_t atom_value(const Atom *atom, int64_t (*value_of)(void *, const Atom *), void *state)
{
    if (atom->kind == ATOM_SYMBOL)
        return (uint64_t)value_of(state, atom);
    bool divides = atom->kind == ATOM_QUOTIENT;
    int64_t x = size_evaluate(divides ? atom->left : atom->gain, value_of, state);
    int64_t y = size_evaluate(divides ? atom->right : atom->loss, value_of, state);
    return divides ? (uint64_t)floor_divide(x, y) : x > y ? (uint64_t)x - (uint64_t)y : 0;
}

int64_t size_evaluate(const Size *a, int64_t (*value_of)(void *state, const Atom *symbol),
                      void *state)
{
    uint64_t sum = (uint64_t)a->constant;
    for (int i = 0; i < a->term_count; i++) {
        uint64_t product = (uint64_t)a->terms[i].coefficient;
        for (int f = 0; f < a->terms[i].degree; f++)
            product *= atom_value(a->terms[i].factors[f], value_of, state);
        sum += product;
    }
    return (int64_t)sum;
}

typedef struct {
    const char *(*name_of)(void *state, const Atom *symbol);
    void *state;
} Namer;

static const char *operand_string(const Size *a, const Namer *namer)
{
    const char *text = size_string(a, namer->name_of, namer->state);
    const Atom *atom = size_as_atom(a);
    bool is_tight = size_is_const(a, NULL) || (atom && atom->kind != ATOM_QUOTIENT);
    return is_tight ? text : string_printf(a->cx, "(%s)", text);
}

static const char *atom_string(Context *cx, const Atom *atom, const Namer *namer)
{
    if (atom->kind == ATOM_POSITIVE_PART)
        return string_printf(cx, "max(%s, 0)",
                             size_string(atom->left, namer->name_of, namer->state));
    if (atom->kind == ATOM_QUOTIENT)
        return string_printf(cx, "%s // %s", operand_string(atom->left, namer),
                             operand_string(atom->right, namer));
    const char *name = namer->name_of ? namer->name_of(namer->state, atom) : NULL;
    name = name ? name : atom->name;
    return name ? name : "?";
}

static void append_term(Context *cx, Text *text, const Term *term, const Namer *namer)
{
    bool negative = term->coefficient < 0;
    uint64_t magnitude = negative ? -(uint64_t)term->coefficient : (uint64_t)term->coefficient;
    bool is_bare = magnitude == 1 && term->degree == 1 && (!negative || text->length);
    if (text->length)
        text_printf(cx, text, negative ? " - " : " + ");
    else if (negative)
        text_printf(cx, text, "-");
    if (magnitude != 1 || term->degree == 0)
        text_printf(cx, text, "%" PRIu64, magnitude);
    for (int f = 0; f < term->degree; f++) {
        bool enclose = term->factors[f]->kind == ATOM_QUOTIENT && !is_bare;
        text_printf(cx, text, enclose ? "%s(%s)" : "%s%s", f || magnitude != 1 ? " * " : "",
                    atom_string(cx, term->factors[f], namer));
    }
}

const char *size_string(const Size *a, const char *(*name_of)(void *state, const Atom *symbol),
                        void *state)
{
    Namer namer = {name_of, state};
    Text text = {0};
    for (int negative = 0; negative < 2; negative++) {
        for (int i = 0; i < a->term_count; i++)
            if ((a->terms[i].coefficient < 0) == negative)
                append_term(a->cx, &text, &a->terms[i], &namer);
    }
    if (a->constant || a->term_count == 0)
        append_term(a->cx, &text, &(Term){.coefficient = a->constant}, &namer);
    return text.chars;
}
