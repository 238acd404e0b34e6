/* The size algebra: canonical forms, and proofs checked against evaluation. */
#include "ir/size.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { SYMBOLS = 3, LARGEST = 6 };

/* n is a length, i counts below it, and k is any integer. */
typedef struct {
    Context *cx;
    const Size *n, *i, *k;
    int64_t values[SYMBOLS];
    uint64_t random;
} World;

static World world_new(void)
{
    World w = {.cx = context_new(), .random = 1};
    const Size *zero = size_const(w.cx, 0);
    w.n = size_symbol(w.cx, (Atom){.name = "n", .low = zero});
    w.i = size_symbol(w.cx, (Atom){.name = "i", .low = zero, .high = size_offset(w.n, -1)});
    w.k = size_symbol(w.cx, (Atom){.name = "k"});
    return w;
}

static int64_t value_of(void *state, const Atom *symbol)
{
    const World *w = state;
    return w->values[symbol == size_as_atom(w->n) ? 0 : symbol == size_as_atom(w->i) ? 1 : 2];
}

static void test_forms_are_canonical(void **state)
{
    (void)state;
    World w = world_new();
    const Size *two = size_const(w.cx, 2), *shorter = size_positive_part(size_offset(w.n, -1));
    assert_ptr_equal(size_positive_part(size_offset(shorter, -1)),
                     size_positive_part(size_offset(w.n, -2)));
    assert_ptr_equal(size_min(w.n, w.k), size_min(w.k, w.n));
    assert_ptr_equal(size_floordiv(size_add(size_mul(w.k, w.n), w.i), w.n), w.k);
    assert_ptr_equal(size_mod(size_offset(size_mul(w.k, two), 1), two), size_const(w.cx, 1));
    assert_string_equal(size_string(size_positive_part(size_sub(w.n, w.k)), NULL, NULL),
                        "max(n - k, 0)");
    assert_true(size_proves_lt(w.i, w.n));
    assert_false(size_proves_lt(size_offset(w.i, 1), w.n));
    context_free(w.cx);
}

static void test_extremes_do_not_wrap(void **state)
{
    (void)state;
    World w = world_new();
    w.values[0] = 6;
    w.values[2] = INT64_MIN;
    assert_int_equal(size_evaluate(size_max(w.k, w.n), value_of, &w), 6);
    assert_int_equal(size_evaluate(size_min(w.k, w.n), value_of, &w), INT64_MIN);
    context_free(w.cx);
}

static int pick(World *w, int choices)
{
    w->random = hash_word(w->random, 1);
    return (int)(w->random % (uint64_t)choices);
}

/* A random size, with the value that plain arithmetic gives it. */
static const Size *random_size(World *w, int depth, int64_t *value)
{
    int leaf = pick(w, SYMBOLS + 1);
    if (depth == 0) {
        *value = leaf < SYMBOLS ? w->values[leaf] : pick(w, 7) - 3;
        return leaf < SYMBOLS ? (const Size *[]){w->n, w->i, w->k}[leaf]
                              : size_const(w->cx, *value);
    }
    int64_t x, y, by = pick(w, 3) + 2;
    const Size *a = random_size(w, depth - 1, &x);
    const Size *b = random_size(w, pick(w, depth), &y);
    switch (pick(w, 6)) {
    case 0: *value = x + y; return size_add(a, b);
    case 1: *value = x - y; return size_sub(a, b);
    case 2: *value = x * y; return size_mul(a, b);
    case 3: *value = x < y ? x : y; return size_min(a, b);
    case 4: *value = x > y ? x : y; return size_max(a, b);
    default: *value = x / by - (x % by < 0); return size_floordiv(a, size_const(w->cx, by));
    }
}

static void test_random_sizes_keep_their_values_and_proofs_hold(void **state)
{
    (void)state;
    World w = world_new();
    int proofs = 0;
    for (int trial = 0; trial < 20000; trial++) {
        w.values[0] = 1 + pick(&w, LARGEST);
        w.values[1] = pick(&w, (int)w.values[0]);
        w.values[2] = pick(&w, 2 * LARGEST) - LARGEST;
        int64_t value;
        const Size *size = random_size(&w, 1 + trial % 4, &value);
        assert_int_equal(size_evaluate(size, value_of, &w), value);
        if (value > 0)
            assert_int_equal(size_evaluate(size_if_positive(size), value_of, &w), value);
        proofs += size_proves_nonnegative(size);
        assert_true(value >= 0 || !size_proves_nonnegative(size));
    }
    assert_true(proofs > 2000);
    context_free(w.cx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_forms_are_canonical),
        cmocka_unit_test(test_extremes_do_not_wrap),
        cmocka_unit_test(test_random_sizes_keep_their_values_and_proofs_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
