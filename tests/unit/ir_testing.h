/* What the tests of the array IR share: a context for each test, and ways to run and read IR. */
#pragma once

#include "ir/builder.h"
#include "ir/interpret.h"
#include "ir/print.h"
#include "ir/verify.h"

#include <cmocka.h>
#include <string.h>

static Context *cx;

static inline int open_context(void **state)
{
    (void)state;
    cx = context_new();
    return 0;
}

static inline int close_context(void **state)
{
    (void)state;
    context_free(cx);
    return 0;
}

#define TEST(name) static void name(void **state __attribute__((unused)))
#define WITH_CONTEXT(name) cmocka_unit_test_setup_teardown(name, open_context, close_context)

static inline const Size *number(int64_t value)
{
    return size_const(cx, value);
}

static inline Value *element_at(Builder *b, Value *x, Value *index)
{
    Window window = window_at(cx, &x->shape, 0, ir_size_of(cx, index));
    return ir_slice(b, x, &window);
}

static inline Function *finish(Builder *b, Values yields)
{
    Function *function = ir_end_function(b, "f", yields);
    assert_null(ir_find_flaw(cx, function));
    return function;
}

static inline Array scalar_array(DType dtype, Scalar value)
{
    return (Array){.dtype = dtype, .data = context_copy(cx, &value, sizeof value)};
}

static inline Array integer(int64_t value)
{
    return scalar_array(DT_I64, (Scalar){.i = value});
}

/* 1, 2, 3, ... as f64, in the dimensions of `like`. */
static inline Array counting(Array like)
{
    like.dtype = DT_F64;
    like.data = NEW_ARRAY(cx, Scalar, array_elements(&like));
    for (int64_t i = 0; i < array_elements(&like); i++)
        like.data[i].f = (double)(i + 1);
    return like;
}

/* The first result. */
static inline Array run(const Function *function, const Array *arguments)
{
    Array *results = NEW_ARRAY(cx, Array, function->body->yields.count);
    assert_true(ir_interpret(cx, function, arguments, results, &(InterpretOptions){0}));
    return results[0];
}

static inline void assert_same_array(Array found, Array wanted)
{
    assert_int_equal(found.rank, wanted.rank);
    assert_memory_equal(found.dims, wanted.dims, sizeof(int64_t) * (size_t)found.rank);
    assert_memory_equal(found.data, wanted.data, sizeof(Scalar) * (size_t)array_elements(&found));
}

/* At any depth. */
static inline int count_ops(const Region *region, OpKind kind)
{
    int count = 0;
    FOR_EACH (op, region->ops) {
        count += op->kind == kind;
        for (int k = 0; k < 2 && op->regions[k]; k++)
            count += count_ops(op->regions[k], kind);
    }
    return count;
}
