/* Symbolic integers: sizes, indexes and trip counts.
 *
 * A size is a polynomial over atoms, in canonical form and interned, so equal forms are equal
 * pointers. An atom is a symbol, max(s, 0) or s // t. The algebra reasons about exact integers,
 * from the bounds of symbols alone: nothing that a run-time check established is known to it. */
#pragma once

#include "support/containers.h"

typedef struct Size Size;
typedef struct Atom Atom;

typedef enum { ATOM_SYMBOL, ATOM_POSITIVE_PART, ATOM_QUOTIENT } AtomKind;

struct Atom {
    AtomKind kind;
    int id; /* an atom's bounds and operands hold only atoms with smaller ids */
    /* ATOM_SYMBOL */
    const char *name;        /* from a signature, or NULL */
    const Size *low, *high;  /* inclusive bounds; NULL where unknown */
    struct Value *value;     /* what it stands for in the array IR */
    struct Stmt *definition; /* or in the loop IR */
    /* ATOM_POSITIVE_PART is max(left, 0); ATOM_QUOTIENT is left // right, and 0 if right is 0. */
    const Size *left, *right;
    /* For a positive part, left = gain - loss with no negative coefficient in either. Computed as
     * max(gain, loss) - loss, it gives the right min or max of integers whose difference wraps. */
    const Size *gain, *loss;
};

typedef VEC(const Atom *) Atoms;

typedef struct {
    int64_t coefficient;
    int degree;
    const Atom **factors; /* by rising id, repeated for powers */
} Term;

struct Size {
    Context *cx;
    int64_t constant;
    int term_count;
    const Term *terms; /* those whose latest factor is oldest come first */
    Atoms symbols;     /* every symbol in it, at any depth, by rising id */
};

const Size *size_const(Context *cx, int64_t value);
/* A new symbol, described by the ATOM_SYMBOL fields of `description`. */
const Size *size_symbol(Context *cx, Atom description);
/* The size that is just this atom. */
const Size *size_atom(Context *cx, const Atom *atom);

const Size *size_add(const Size *a, const Size *b);
const Size *size_sub(const Size *a, const Size *b);
const Size *size_mul(const Size *a, const Size *b);
const Size *size_offset(const Size *a, int64_t by);
const Size *size_scale(const Size *a, int64_t by);
const Size *size_min(const Size *a, const Size *b);
const Size *size_max(const Size *a, const Size *b);
const Size *size_positive_part(const Size *a);
/* As Python's // and %. With a zero divisor the result means nothing, but nothing traps. */
const Size *size_floordiv(const Size *a, const Size *b);
const Size *size_mod(const Size *a, const Size *b);
/* Rounds up; for b > 0. */
const Size *size_ceildiv(const Size *a, const Size *b);
/* A simpler form that equals `a` whenever `a` is positive: n - 2 for max(n - 2, 0). */
const Size *size_if_positive(const Size *a);

/* `value` may be NULL. */
bool size_is_const(const Size *a, int64_t *value);
bool size_is(const Size *a, int64_t value);
/* The atom if the size is just one, else NULL. */
const Atom *size_as_atom(const Size *a);
/* Whether `a` is a division of `dividend` from which nothing was cancelled. */
bool size_is_quotient_of(const Size *a, const Size *dividend);
bool size_uses(const Size *a, const Atom *symbol);
/* Writes `a` as slope * atom + rest, where neither has the atom as a factor or, if it is a symbol,
 * at any depth. Fails if that cannot be done. */
bool size_split_linear(const Size *a, const Atom *atom, const Size **slope, const Size **rest);

/* True means proved; false means unknown. */
bool size_proves_le(const Size *a, const Size *b);
bool size_proves_lt(const Size *a, const Size *b);
bool size_proves_equal(const Size *a, const Size *b);
bool size_proves_different(const Size *a, const Size *b);
bool size_proves_nonnegative(const Size *a);

/* Replaces each symbol by what `replace` returns, or keeps it where that is NULL. */
typedef const Size *(*SymbolMap)(void *state, const Atom *symbol);
const Size *size_substitute(const Size *a, SymbolMap replace, void *state);
const Size *size_replace(const Size *a, const Atom *symbol, const Size *by);
int64_t size_evaluate(const Size *a, int64_t (*value_of)(void *state, const Atom *symbol),
                      void *state);

/* "max(n - 2, 0)". `name_of` may be NULL, or return NULL: then a symbol without a name is "?". */
const char *size_string(const Size *a, const char *(*name_of)(void *state, const Atom *symbol),
                        void *state);
