/* Operators on arrays, NumPy scalars and run-time Python numbers. The result is a Python number
 * when both operands are, and then Python's rules apply rather than NumPy's. */
#include "stage/array.h"
#include "stage/broadcast.h"
#include "stage/call.h"
#include "stage/convert.h"
#include "stage/index.h"
#include "stage/loop.h"
#include "stage/number.h"
#include "stage/operators.h"

static Object *result_object(Stager *st, Value *value, bool weak, Objects operands)
{
    return weak ? object_number(st, value) : array_computed(st, value, operands);
}

static Value *binary_as(Stager *st, OpKind kind, Object *a, Object *b, DType dtype)
{
    Value *left = value_as(st, a, dtype);
    Values operands = VALUES(left, value_as(st, b, dtype));
    broadcast_together(st, operands);
    return ir_elementwise(&st->at.b, kind, operands);
}

/* Python's own faults, between two ints. */
static void check_right_operand(Stager *st, AstOperator op, Object *b)
{
    const Size *zero = size_const(st->cx, 0);
    if (op == AST_OP_DIVIDE || op == AST_OP_FLOOR_DIVIDE || op == AST_OP_MODULO) {
        Value *is_zero = is_constant_number(b)
                             ? ir_bool(&st->at.b, !number_truth(b))
                             : sizes_equal(st, expect_size(st, b, "a divisor"), zero);
        require(st, ir_unary(&st->at.b, OP_NOT, is_zero), FAULT_ZERO_DIVISION, "division by zero",
                NO_VALUES);
    } else if (op == AST_OP_SHIFT_LEFT || op == AST_OP_SHIFT_RIGHT) {
        require(st, sizes_ordered(st, zero, expect_size(st, b, "a count")), FAULT_VALUE,
                "negative shift count", NO_VALUES);
    }
}

static const char *library_function(AstOperator op, DType dtype)
{
    if (op == AST_OP_POWER)
        return "power";
    if (!dtype_is_float(dtype))
        return NULL;
    return op == AST_OP_FLOOR_DIVIDE ? "floor_divide" : op == AST_OP_MODULO ? "remainder" : NULL;
}

Object *arithmetic(Stager *st, AstOperator op, Object *a, Object *b)
{
    static const OpKind kinds[] = {
        [AST_OP_ADD] = OP_ADD,        [AST_OP_SUBTRACT] = OP_SUB,
        [AST_OP_MULTIPLY] = OP_MUL,   [AST_OP_DIVIDE] = OP_DIV,
        [AST_OP_MODULO] = OP_MOD,     [AST_OP_FLOOR_DIVIDE] = OP_FLOORDIV,
        [AST_OP_SHIFT_LEFT] = OP_SHL, [AST_OP_SHIFT_RIGHT] = OP_SHR,
        [AST_OP_BIT_AND] = OP_AND,    [AST_OP_BIT_OR] = OP_OR,
        [AST_OP_BIT_XOR] = OP_XOR,
    };
    if (op == AST_OP_MATMUL)
        return call_library(st, "numpy", "matmul", OBJECTS(a, b));
    NumberType type = promote_all(st, OBJECTS(a, b));
    if (type.weak && type.dtype == DT_I64 && op != AST_OP_DIVIDE)
        FOR_EACH (operand, OBJECTS(a, b))
            if (operand->kind == OBJ_INT && !number_fits(operand, DT_I64))
                refuse(
                    st, "overflow-error",
                    "for 64-bit arithmetic without a sign, convert with np.uint64",
                    "an int that is known only at run time is an i64, and %.60s does not fit one",
                    number_string(st, operand));
    /* 10 ** i may not fit an i64, and 2 ** -i is not an integer. */
    if (op == AST_OP_POWER && type.weak && type.dtype == DT_I64)
        prefer_constant(st, b);
    if (library_function(op, type.dtype))
        return call_library(st, "numpy.operators", library_function(op, type.dtype), OBJECTS(a, b));

    OpKind kind = kinds[op];
    DType dtype = type.dtype;
    if (type.weak && !dtype_is_float(dtype) && !st->at.unchecked)
        check_right_operand(st, op, b);

    if (kind == OP_DIV && !dtype_is_float(dtype))
        dtype = DT_F64;
    if (dtype == DT_BOOL && !(op_info(kind)->accepts & ON_BOOL)) {
        if (type.weak)
            dtype = DT_I64;
        else if (kind == OP_SUB)
            refuse(st, "type", "use `^`, or convert one with .astype(int)",
                   "NumPy does not subtract bools");
        else if (kind == OP_ADD || kind == OP_MUL)
            kind = kind == OP_ADD ? OP_OR : OP_AND;
        else
            dtype = DT_I8;
    }
    if (!(op_info(kind)->accepts & 1 << dtype_kind(dtype)))
        refuse(st, "type",
               op == AST_OP_BIT_XOR   ? "for a power, write `**`"
               : op >= AST_OP_BIT_AND ? "comparisons bind more loosely: write (a < b) & (c < d)"
                                      : NULL,
               "`%s` does not apply to %s and %s", ast_operator_spelling(op),
               object_description(st, a), object_description(st, b));
    return result_object(st, binary_as(st, kind, a, b, dtype), type.weak, OBJECTS(a, b));
}

/* ---- Comparisons ---- */

static bool holds_integers(Stager *st, Object *object)
{
    return !dtype_is_float(dtype_of(st, object));
}

static Value *compare_sizes(Stager *st, OpKind kind, const Size *a, const Size *b)
{
    Builder *builder = &st->at.b;
    bool equal = size_proves_equal(a, b);
    if (kind == OP_EQ || kind == OP_NE)
        return equal || size_proves_different(a, b) ? ir_bool(builder, equal == (kind == OP_EQ))
                                                    : NULL;
    if (kind == OP_LT ? size_proves_lt(a, b) : size_proves_le(a, b))
        return ir_bool(builder, true);
    return (kind == OP_LT ? size_proves_le(b, a) : size_proves_lt(b, a)) ? ir_bool(builder, false)
                                                                         : NULL;
}

/* No type holds both operands: one is a u64, and the other may be negative. */
static Value *compare_mixed_signs(Stager *st, OpKind kind, Object *a, Object *b)
{
    Builder *builder = &st->at.b;
    int signed_side = dtype_of(st, a) == DT_U64;
    Value *left = value_as(st, a, signed_side == 0 ? DT_I64 : DT_U64);
    Values operands = VALUES(left, value_as(st, b, signed_side == 1 ? DT_I64 : DT_U64));
    broadcast_together(st, operands);
    Value *negative = ir_binary(builder, OP_LT, operands.at[signed_side], ir_int(builder, 0));
    operands.at[signed_side] = ir_convert(builder, operands.at[signed_side], DT_U64);
    bool if_negative = kind == OP_NE || (kind != OP_EQ && signed_side == 0);
    return ir_select(builder, negative, ir_bool(builder, if_negative),
                     ir_elementwise(builder, kind, operands));
}

/* Integers compare by value, even where a Python int does not fit the other's type. */
static Value *compare_integers(Stager *st, OpKind kind, Object *a, Object *b, DType promoted)
{
    bool all_fit = dtype_is_integer(promoted) || promoted == DT_BOOL;
    FOR_EACH (operand, OBJECTS(a, b)) {
        if (operand->kind == OBJ_INT && !number_fits(operand, dtype_of(st, operand)))
            return binary_as(st, kind, a, b, DT_F64);
        if (operand->kind == OBJ_INT)
            all_fit = all_fit && number_fits(operand, promoted);
        else if (is_weak(operand) && dtype_of(st, operand) == DT_I64)
            all_fit = all_fit && promoted == DT_I64;
    }
    if (!all_fit && (dtype_of(st, a) == DT_U64) != (dtype_of(st, b) == DT_U64))
        return compare_mixed_signs(st, kind, a, b);
    DType dtype = all_fit ? promoted : DT_I64;
    Value *proved = NULL;
    if (dtype == DT_I64 && is_weak(a) && is_weak(b))
        proved =
            compare_sizes(st, kind, expect_size(st, a, "a number"), expect_size(st, b, "a number"));
    return proved ? proved : binary_as(st, kind, a, b, dtype);
}

Object *arithmetic_compare(Stager *st, AstOperator op, Object *a, Object *b)
{
    if (op == AST_OP_GREATER || op == AST_OP_GREATER_EQUAL)
        return arithmetic_compare(st, op == AST_OP_GREATER ? AST_OP_LESS : AST_OP_LESS_EQUAL, b, a);
    OpKind kind = op == AST_OP_EQUAL       ? OP_EQ
                  : op == AST_OP_NOT_EQUAL ? OP_NE
                  : op == AST_OP_LESS      ? OP_LT
                                           : OP_LE;
    NumberType type = promote_all(st, OBJECTS(a, b));
    Value *result = holds_integers(st, a) && holds_integers(st, b)
                        ? compare_integers(st, kind, a, b, type.dtype)
                        : binary_as(st, kind, a, b, type.dtype);
    return result_object(st, result, type.weak, OBJECTS(a, b));
}

/* ---- Unary operators and updates ---- */

Object *arithmetic_unary(Stager *st, AstOperator op, Object *a)
{
    DType dtype = dtype_of(st, a);
    if (dtype == DT_BOOL && is_weak(a))
        dtype = DT_I64;
    if (op == AST_OP_INVERT ? dtype_is_float(dtype) : dtype == DT_BOOL)
        refuse(st, "type", op == AST_OP_NEGATE ? "use `~`, or convert it with .astype(int)" : NULL,
               "`%s` does not apply to %s", ast_operator_spelling(op), object_description(st, a));
    Value *value = value_as(st, a, dtype);
    if (op != AST_OP_POSITIVE)
        value = ir_unary(&st->at.b, op == AST_OP_INVERT ? OP_NOT : OP_NEG, value);
    return result_object(st, value, is_weak(a), OBJECTS(a));
}

bool accumulate_in_place(Stager *st, AstOperator op, Object *array, Object *b)
{
    DType dtype = array_dtype(st, array);
    if ((op != AST_OP_ADD && op != AST_OP_SUBTRACT) || !array->view || dtype == DT_BOOL ||
        !is_numeric(b) || promote_all(st, OBJECTS(array, b)).dtype != dtype)
        return false;
    Shape shape = array_shape(st, array);
    Value *term = value_as(st, b, dtype);
    if (op == AST_OP_SUBTRACT)
        term = ir_unary(&st->at.b, OP_NEG, term);
    array_write(st, array, broadcast_value(st, term, &shape), true);
    return true;
}

void arithmetic_in_place(Stager *st, AstOperator op, Object *array, Object *b)
{
    if (accumulate_in_place(st, op, array, b))
        return;
    Shape shape = array_shape(st, array);
    DType dtype = array_dtype(st, array);
    Value *result = value_of(st, operate(st, op, array, b));
    const char *spelling = ast_operator_spelling(op);
    if (!casts_within_kind(result->dtype, dtype))
        refuse(st, "lossy-update",
               string_printf(
                   st->cx,
                   "write `x = x %s y` to make a new array, or convert x with .astype() first",
                   spelling),
               "`%s=` cannot store its %s result in %s", spelling, dtype_name(result->dtype),
               object_description(st, array));
    array_write(st, array, broadcast_value(st, ir_convert(&st->at.b, result, dtype), &shape),
                false);
}
