/* What the files of the size algebra share. */
#pragma once

#include "ir/size.h"

typedef struct SizeAlgebra {
    Map sizes, atoms; /* interned */
    Map verdicts;     /* of size_proves_nonnegative */
    bool overflowed;  /* a coefficient has wrapped since the prover last cleared this */
} SizeAlgebra;

SizeAlgebra *size_algebra(Context *cx);

/* The factor with the largest id; no other factor of the size mentions it. NULL for a constant. */
const Atom *size_latest_atom(const Size *a);
/* Divides the terms that `divisor`, a constant or one term, divides exactly. */
void size_divide_terms(const Size *a, const Size *divisor, const Size **quotient,
                       const Size **rest);
/* The interned atom, with no simplification. */
const Size *size_compound(AtomKind kind, const Size *left, const Size *right);
int64_t floor_divide(int64_t a, int64_t b);
