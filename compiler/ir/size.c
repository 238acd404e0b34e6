/* Polynomials over atoms. Coefficients wrap as i64 does, so a size always computes what the integer
 * ops that it came from would. */
#include "ir/size_internal.h"

#include <stdlib.h>
#include <string.h>

typedef VEC(Term) Terms;

SizeAlgebra *size_algebra(Context *cx)
{
    if (!cx->sizes)
        cx->sizes = NEW(cx, SizeAlgebra);
    return cx->sizes;
}

static int64_t wrapping_add(Context *cx, int64_t a, int64_t b)
{
    int64_t sum;
    size_algebra(cx)->overflowed |= __builtin_add_overflow(a, b, &sum);
    return sum;
}

static int64_t wrapping_mul(Context *cx, int64_t a, int64_t b)
{
    int64_t product;
    size_algebra(cx)->overflowed |= __builtin_mul_overflow(a, b, &product);
    return product;
}

int64_t floor_divide(int64_t a, int64_t b)
{
    if (b == 0 || b == -1)
        return (int64_t)((uint64_t)a * (uint64_t)b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* ---- Interning ---- */

static int compare_factors(const void *left, const void *right)
{
    const Term *a = left, *b = right;
    for (int i = a->degree - 1, j = b->degree - 1; i >= 0 && j >= 0; i--, j--)
        if (a->factors[i] != b->factors[j])
            return a->factors[i]->id - b->factors[j]->id;
    return a->degree - b->degree;
}

static bool same_size(const void *left, const void *right)
{
    const Size *a = left, *b = right;
    if (a->constant != b->constant || a->term_count != b->term_count)
        return false;
    for (int i = 0; i < a->term_count; i++)
        if (a->terms[i].coefficient != b->terms[i].coefficient ||
            compare_factors(&a->terms[i], &b->terms[i]))
            return false;
    return true;
}

static void add_symbol(Context *cx, Atoms *symbols, const Atom *symbol)
{
    int at = symbols->count;
    while (at > 0 && symbols->at[at - 1]->id > symbol->id)
        at--;
    if (at > 0 && symbols->at[at - 1] == symbol)
        return;
    vec_push(cx, symbols, symbol);
    for (int i = symbols->count - 1; i > at; i--)
        symbols->at[i] = symbols->at[i - 1];
    symbols->at[at] = symbol;
}

static void add_symbols_of(Context *cx, Atoms *symbols, const Atom *atom)
{
    if (atom->kind == ATOM_SYMBOL)
        add_symbol(cx, symbols, atom);
    const Size *operands[] = {atom->left, atom->right};
    for (int i = 0; i < COUNT_OF(operands) && operands[i]; i++)
        FOR_EACH (symbol, operands[i]->symbols)
            add_symbol(cx, symbols, symbol);
}

/* The canonical form of a sum of terms in any order. It reorders `terms` and does not keep them. */
static const Size *intern(Context *cx, int64_t constant, Term *terms, int count)
{
    if (count > 1)
        qsort(terms, (size_t)count, sizeof(Term), compare_factors);
    uint64_t hash = hash_word(0, (uint64_t)constant);
    int kept = 0;
    for (int i = 0; i < count;) {
        Term term = terms[i++];
        for (; i < count && compare_factors(&term, &terms[i]) == 0; i++)
            term.coefficient = wrapping_add(cx, term.coefficient, terms[i].coefficient);
        if (term.coefficient == 0)
            continue;
        terms[kept++] = term;
        hash = hash_word(hash, (uint64_t)term.coefficient);
        for (int f = 0; f < term.degree; f++)
            hash = hash_word(hash, (uint64_t)term.factors[f]->id);
    }

    Size key = {.cx = cx, .constant = constant, .term_count = kept, .terms = terms};
    Size *size = map_find(&size_algebra(cx)->sizes, &key, hash, same_size);
    if (size)
        return size;
    size = context_copy(cx, &key, sizeof key);
    size->terms = context_copy(cx, terms, sizeof(Term) * (size_t)kept);
    for (int i = 0; i < kept; i++)
        for (int f = 0; f < terms[i].degree; f++)
            add_symbols_of(cx, &size->symbols, terms[i].factors[f]);
    map_insert(cx, &size_algebra(cx)->sizes, size, hash, same_size, size);
    return size;
}

const Size *size_const(Context *cx, int64_t value)
{
    return intern(cx, value, NULL, 0);
}

const Size *size_atom(Context *cx, const Atom *atom)
{
    Term term = {1, 1, context_copy(cx, (const void *)&atom, sizeof(const Atom *))};
    return intern(cx, 0, &term, 1);
}

const Size *size_symbol(Context *cx, Atom description)
{
    description.kind = ATOM_SYMBOL;
    description.id = cx->next_id++;
    return size_atom(cx, context_copy(cx, &description, sizeof description));
}

static const Size *positive_terms(const Size *a)
{
    Term terms[a->term_count + 1];
    int count = 0;
    for (int i = 0; i < a->term_count; i++)
        if (a->terms[i].coefficient > 0)
            terms[count++] = a->terms[i];
    return intern(a->cx, a->constant > 0 ? a->constant : 0, terms, count);
}

static bool same_compound(const void *left, const void *right)
{
    const Atom *a = left, *b = right;
    return a->kind == b->kind && a->left == b->left && a->right == b->right;
}

const Size *size_compound(AtomKind kind, const Size *left, const Size *right)
{
    Context *cx = left->cx;
    Atom key = {.kind = kind, .left = left, .right = right};
    uint64_t hash = hash_word(hash_word(kind, (uintptr_t)left), (uintptr_t)right);
    const Size *size = map_find(&size_algebra(cx)->atoms, &key, hash, same_compound);
    if (!size) {
        key.id = cx->next_id++;
        if (kind == ATOM_POSITIVE_PART) {
            key.gain = positive_terms(left);
            key.loss = size_sub(key.gain, left);
        }
        const Atom *atom = context_copy(cx, &key, sizeof key);
        size = size_atom(cx, atom);
        map_insert(cx, &size_algebra(cx)->atoms, atom, hash, same_compound, size);
    }
    return size;
}

/* ---- The ring ---- */

/* a * a_scale + b * b_scale. */
static const Size *combine(const Size *a, int64_t a_scale, const Size *b, int64_t b_scale)
{
    Context *cx = a->cx;
    int count = a->term_count + b->term_count;
    Term terms[count + 1];
    for (int i = 0; i < count; i++) {
        bool from_a = i < a->term_count;
        terms[i] = from_a ? a->terms[i] : b->terms[i - a->term_count];
        terms[i].coefficient = wrapping_mul(cx, terms[i].coefficient, from_a ? a_scale : b_scale);
    }
    int64_t constant = wrapping_add(cx, wrapping_mul(cx, a->constant, a_scale),
                                    wrapping_mul(cx, b->constant, b_scale));
    return intern(cx, constant, terms, count);
}

const Size *size_add(const Size *a, const Size *b)
{
    return combine(a, 1, b, 1);
}

const Size *size_sub(const Size *a, const Size *b)
{
    return combine(a, 1, b, -1);
}

const Size *size_offset(const Size *a, int64_t by)
{
    return by ? size_add(a, size_const(a->cx, by)) : a;
}

const Size *size_scale(const Size *a, int64_t by)
{
    return by == 1 ? a : combine(a, by, size_const(a->cx, 0), 0);
}

static Term term_product(Context *cx, const Term *a, const Term *b)
{
    Term product = {wrapping_mul(cx, a->coefficient, b->coefficient), a->degree + b->degree, NULL};
    product.factors = NEW_ARRAY(cx, const Atom *, product.degree);
    for (int i = 0, j = 0; i + j < product.degree;) {
        bool from_a = j == b->degree || (i < a->degree && a->factors[i]->id < b->factors[j]->id);
        product.factors[i + j] = from_a ? a->factors[i] : b->factors[j];
        *(from_a ? &i : &j) += 1;
    }
    return product;
}

const Size *size_mul(const Size *a, const Size *b)
{
    if (a->term_count == 0 || b->term_count == 0)
        return a->term_count ? size_scale(a, b->constant) : size_scale(b, a->constant);
    Terms terms = {0};
    for (int i = 0; i < a->term_count; i++)
        for (int j = 0; j < b->term_count; j++)
            vec_push(a->cx, &terms, term_product(a->cx, &a->terms[i], &b->terms[j]));
    const Size *cross = intern(a->cx, 0, terms.at, terms.count);
    const Size *b_terms = size_sub(b, size_const(a->cx, b->constant));
    return size_add(cross, combine(a, b->constant, b_terms, a->constant));
}

/* ---- Taking apart ---- */

bool size_is_const(const Size *a, int64_t *value)
{
    if (a->term_count == 0 && value)
        *value = a->constant;
    return a->term_count == 0;
}

bool size_is(const Size *a, int64_t value)
{
    return a->term_count == 0 && a->constant == value;
}

const Atom *size_as_atom(const Size *a)
{
    bool is_atom = a->constant == 0 && a->term_count == 1 && a->terms[0].coefficient == 1 &&
                   a->terms[0].degree == 1;
    return is_atom ? a->terms[0].factors[0] : NULL;
}

bool size_uses(const Size *a, const Atom *symbol)
{
    FOR_EACH (used, a->symbols)
        if (used == symbol)
            return true;
    return false;
}

const Atom *size_latest_atom(const Size *a)
{
    if (a->term_count == 0)
        return NULL;
    const Term *last = &a->terms[a->term_count - 1];
    return last->factors[last->degree - 1];
}

static bool term_quotient(Context *cx, const Term *a, const Term *divisor, Term *quotient)
{
    if (divisor->coefficient != -1 && a->coefficient % divisor->coefficient != 0)
        return false;
    const Atom *left[a->degree];
    int kept = 0, matched = 0;
    for (int i = 0; i < a->degree; i++) {
        if (matched < divisor->degree && a->factors[i] == divisor->factors[matched])
            matched++;
        else
            left[kept++] = a->factors[i];
    }
    if (matched < divisor->degree)
        return false;
    *quotient = (Term){floor_divide(a->coefficient, divisor->coefficient), kept,
                       context_copy(cx, (const void *)left, sizeof(const Atom *) * (size_t)kept)};
    return true;
}

void size_divide_terms(const Size *a, const Size *divisor, const Size **quotient, const Size **rest)
{
    Term by = divisor->term_count ? divisor->terms[0] : (Term){.coefficient = divisor->constant};
    Term divided[a->term_count + 1], others[a->term_count + 1];
    int divided_count = 0, other_count = 0;
    int64_t whole = 0;
    for (int i = 0; i < a->term_count; i++) {
        Term part;
        if (!term_quotient(a->cx, &a->terms[i], &by, &part))
            others[other_count++] = a->terms[i];
        else if (part.degree == 0)
            whole = part.coefficient;
        else
            divided[divided_count++] = part;
    }
    *quotient = intern(a->cx, whole, divided, divided_count);
    *rest = intern(a->cx, a->constant, others, other_count);
}

/* Writes `a` as slope * atom + rest, where the atom is not a factor in `rest`. */
static void factor_out(const Size *a, const Atom *atom, const Size **slope, const Size **rest)
{
    size_divide_terms(a, size_atom(a->cx, atom), slope, rest);
}

bool size_split_linear(const Size *a, const Atom *atom, const Size **slope, const Size **rest)
{
    factor_out(a, atom, slope, rest);
    if (atom->kind == ATOM_SYMBOL)
        return !size_uses(*slope, atom) && !size_uses(*rest, atom);
    const Size *higher, *ignored;
    factor_out(*slope, atom, &higher, &ignored);
    return size_is(higher, 0);
}
