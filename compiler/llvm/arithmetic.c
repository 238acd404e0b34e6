/* The elementwise ops, as ir/scalar.c defines them. No instruction gets a fast-math or no-wrap
 * flag, and none can trap or give poison, whatever its operands are. */
#include "llvm/emitter.h"

#include <math.h>

static LLVMValueRef pick(const Emitter *e, LLVMValueRef condition, LLVMValueRef x, LLVMValueRef y)
{
    return LLVMBuildSelect(e->builder, condition, x, y, "");
}

static LLVMValueRef compare_int(const Emitter *e, LLVMIntPredicate predicate, LLVMValueRef x,
                                int64_t y)
{
    return LLVMBuildICmp(e->builder, predicate, x, l_int_like(e, x, y), "");
}

static LLVMValueRef float_like(const Emitter *e, LLVMValueRef like, double value)
{
    LLVMTypeRef type = l_width(like) ? LLVMGetElementType(LLVMTypeOf(like)) : LLVMTypeOf(like);
    return l_splat(e, LLVMConstReal(type, value), l_width(like));
}

static LLVMValueRef compare_float(const Emitter *e, LLVMRealPredicate predicate, LLVMValueRef x,
                                  double y)
{
    return LLVMBuildFCmp(e->builder, predicate, x, float_like(e, x, y), "");
}

/* ---- Floats ---- */

/* The first select is the processor's own min or max, which gives y if either is NaN. */
static LLVMValueRef extreme(const Emitter *e, LLVMRealPredicate beats, LLVMValueRef x,
                            LLVMValueRef y)
{
    LLVMValueRef best = pick(e, LLVMBuildFCmp(e->builder, beats, x, y, ""), x, y);
    return pick(e, compare_float(e, LLVMRealUNO, x, 0), x, best);
}

static LLVMValueRef zero_unless(const Emitter *e, LLVMValueRef first, LLVMValueRef second,
                                LLVMValueRef value)
{
    return pick(e, LLVMBuildAnd(e->builder, first, second, ""), value, float_like(e, value, 0));
}

static LLVMValueRef float_op(const Emitter *e, OpKind op, LlvmValues operands)
{
    static const char *const intrinsics[OP_COUNT] = {
        [OP_ABS] = "llvm.fabs",  [OP_SQRT] = "llvm.sqrt",         [OP_FLOOR] = "llvm.floor",
        [OP_CEIL] = "llvm.ceil", [OP_TRUNC] = "llvm.trunc",       [OP_RINT] = "llvm.rint",
        [OP_FMA] = "llvm.fma",   [OP_COPYSIGN] = "llvm.copysign",
    };
    static const LLVMRealPredicate predicates[OP_COUNT] = {
        [OP_EQ] = LLVMRealOEQ, [OP_NE] = LLVMRealUNE, [OP_LT] = LLVMRealOLT, [OP_LE] = LLVMRealOLE};
    LLVMBuilderRef b = e->builder;
    LLVMValueRef x = operands.at[0], y = operands.at[operands.count > 1];
    if (op == OP_FMA && !e->backend->machine.processor.has_fma)
        return LLVMBuildFAdd(b, LLVMBuildFMul(b, x, y, ""), vec_last(operands), "");
    if (intrinsics[op])
        return l_intrinsic(e, intrinsics[op], operands);
    switch ((int)op) {
    case OP_NEG: return LLVMBuildFNeg(b, x, "");
    case OP_ADD: return LLVMBuildFAdd(b, x, y, "");
    case OP_SUB: return LLVMBuildFSub(b, x, y, "");
    case OP_MUL: return LLVMBuildFMul(b, x, y, "");
    case OP_DIV: return LLVMBuildFDiv(b, x, y, "");
    case OP_MIN: return extreme(e, LLVMRealOLT, y, x);
    case OP_MAX: return extreme(e, LLVMRealOGT, y, x);
    case OP_STRONG_MUL:
    case OP_STRONG_DIV: {
        LLVMValueRef first = compare_float(e, LLVMRealUNE, x, 0);
        LLVMValueRef second =
            op == OP_STRONG_MUL
                ? compare_float(e, LLVMRealUNE, y, 0)
                : compare_float(e, LLVMRealUNE, float_op(e, OP_ABS, LLVM_VALUES(y)), INFINITY);
        return zero_unless(e, first, second,
                           float_op(e, op == OP_STRONG_MUL ? OP_MUL : OP_DIV, operands));
    }
    default: return LLVMBuildFCmp(b, predicates[op], x, y, "");
    }
}

/* ---- Integers ---- */

/* The divisors 0 and -1 are replaced by 1, so that nothing traps. */
LLVMValueRef emit_divide(const Emitter *e, OpKind op, DType dtype, LLVMValueRef x, LLVMValueRef y)
{
    LLVMBuilderRef b = e->builder;
    bool is_signed = dtype_kind(dtype) == KIND_SIGNED;
    y = LLVMIsConstant(y) ? y : LLVMBuildFreeze(b, y, "");
    LLVMValueRef zero = l_int_like(e, x, 0), is_special = compare_int(e, LLVMIntEQ, y, 0);
    if (is_signed)
        is_special = LLVMBuildOr(b, is_special, compare_int(e, LLVMIntEQ, y, -1), "");
    LLVMValueRef safe = pick(e, is_special, l_int_like(e, y, 1), y);
    LLVMValueRef quotient = LLVMBuildBinOp(b, is_signed ? LLVMSDiv : LLVMUDiv, x, safe, "");
    LLVMValueRef remainder = LLVMBuildBinOp(b, is_signed ? LLVMSRem : LLVMURem, x, safe, "");
    if (!is_signed)
        return op == OP_MOD ? remainder : pick(e, is_special, zero, quotient);
    LLVMValueRef signs_differ = compare_int(e, LLVMIntSLT, LLVMBuildXor(b, remainder, safe, ""), 0);
    LLVMValueRef went_up =
        LLVMBuildAnd(b, compare_int(e, LLVMIntNE, remainder, 0), signs_differ, "");
    if (op == OP_MOD)
        return LLVMBuildAdd(b, remainder, pick(e, went_up, safe, zero), "");
    quotient = LLVMBuildAdd(b, quotient, LLVMBuildSExt(b, went_up, LLVMTypeOf(x), ""), "");
    return pick(e, is_special, LLVMBuildMul(b, x, y, ""), quotient);
}

static LLVMValueRef divide(const Emitter *e, OpKind op, DType dtype, LLVMValueRef x, LLVMValueRef y)
{
    LLVMValueRef splat = LLVMIsConstant(y) && l_width(y) ? LLVMGetAggregateElement(y, 0) : y;
    bool is_known = LLVMIsAConstantInt(splat) && l_splat(e, splat, l_width(y)) == y;
    int64_t by = is_known ? LLVMConstIntGetSExtValue(splat) : 0;
    if (by <= 0 || (by & (by - 1)))
        return emit_divide_quickly(e, op, dtype, x, y);
    return op == OP_MOD ? emit_op(e, OP_AND, dtype, LLVM_VALUES(x, l_int_like(e, x, by - 1)))
                        : emit_op(e, OP_SHR, dtype,
                                  LLVM_VALUES(x, l_int_like(e, x, __builtin_ctzll((uint64_t)by))));
}

static LLVMValueRef shift(const Emitter *e, OpKind op, DType dtype, LLVMValueRef x,
                          LLVMValueRef count)
{
    int bits = 8 * dtype_bytes(dtype);
    LLVMValueRef fits = compare_int(e, LLVMIntULT, count, bits);
    if (op == OP_SHR && dtype_kind(dtype) == KIND_SIGNED)
        return LLVMBuildAShr(e->builder, x, pick(e, fits, count, l_int_like(e, x, bits - 1)), "");
    LLVMValueRef shifted = (op == OP_SHL ? LLVMBuildShl : LLVMBuildLShr)(e->builder, x, count, "");
    return pick(e, fits, shifted, l_int_like(e, x, 0));
}

static LLVMValueRef integer_op(const Emitter *e, OpKind op, DType dtype, LlvmValues operands)
{
    static const LLVMOpcode opcodes[OP_COUNT] = {[OP_ADD] = LLVMAdd, [OP_SUB] = LLVMSub,
                                                 [OP_MUL] = LLVMMul, [OP_AND] = LLVMAnd,
                                                 [OP_OR] = LLVMOr,   [OP_XOR] = LLVMXor};
    LLVMBuilderRef b = e->builder;
    LLVMValueRef x = operands.at[0], y = vec_last(operands);
    bool is_signed = dtype_kind(dtype) == KIND_SIGNED;
    switch ((int)op) {
    case OP_NEG: return LLVMBuildNeg(b, x, "");
    case OP_NOT: return LLVMBuildNot(b, x, "");
    case OP_ABS:
        return is_signed
                   ? l_intrinsic(e, "llvm.abs", LLVM_VALUES(x, l_scalar(e, DT_BOOL, (Scalar){0})))
                   : x;
    case OP_FLOORDIV:
    case OP_MOD: return divide(e, op, dtype, x, y);
    case OP_MIN: return l_intrinsic(e, is_signed ? "llvm.smin" : "llvm.umin", operands);
    case OP_MAX: return l_intrinsic(e, is_signed ? "llvm.smax" : "llvm.umax", operands);
    case OP_SHL:
    case OP_SHR: return shift(e, op, dtype, x, y);
    case OP_EQ: return LLVMBuildICmp(b, LLVMIntEQ, x, y, "");
    case OP_NE: return LLVMBuildICmp(b, LLVMIntNE, x, y, "");
    case OP_LT: return LLVMBuildICmp(b, is_signed ? LLVMIntSLT : LLVMIntULT, x, y, "");
    case OP_LE: return LLVMBuildICmp(b, is_signed ? LLVMIntSLE : LLVMIntULE, x, y, "");
    default: return LLVMBuildBinOp(b, opcodes[op], x, y, "");
    }
}

LLVMValueRef emit_op(const Emitter *e, OpKind op, DType dtype, LlvmValues operands)
{
    int width = 0;
    FOR_EACH (operand, operands)
        width = width ? width : l_width(operand);
    LLVMValueRef alike[3] = {operands.at[0]};
    for (int i = op == OP_SELECT; i < operands.count; i++)
        alike[i] = l_splat(e, operands.at[i], width);
    operands.at = alike;
    if (op == OP_SELECT)
        return pick(e, alike[0], alike[1], alike[2]);
    return dtype_is_float(dtype) ? float_op(e, op, operands) : integer_op(e, op, dtype, operands);
}

/* ---- Conversions ---- */

/* The raw conversion is poison out of range, where the selects do not choose it. */
static LLVMValueRef saturate(const Emitter *e, LLVMValueRef x, DType to)
{
    bool is_signed = dtype_kind(to) == KIND_SIGNED;
    int width = l_width(x), bits = 8 * dtype_bytes(to);
    double limit = ldexp(1, bits - is_signed);
    DType through = bits < 32 ? DT_I32 : to;
    LLVMValueRef raw = (is_signed || bits < 32 ? LLVMBuildFPToSI : LLVMBuildFPToUI)(
        e->builder, x, l_vector_of(l_type(e, through), width), "");
    LLVMValueRef least = l_splat(e, l_scalar(e, through, op_identity(OP_MAX, to)), width);
    LLVMValueRef most = l_splat(e, l_scalar(e, through, op_identity(OP_MIN, to)), width);
    raw = pick(e, compare_float(e, LLVMRealOGE, x, limit), most, raw);
    raw = pick(e, compare_float(e, LLVMRealULE, x, is_signed ? -limit : 0), least, raw);
    if (is_signed)
        raw = pick(e, compare_float(e, LLVMRealUNO, x, 0), l_int_like(e, raw, 0), raw);
    return emit_convert(e, raw, through, to);
}

LLVMValueRef emit_convert(const Emitter *e, LLVMValueRef x, DType from, DType to)
{
    LLVMTypeRef type = l_vector_of(l_type(e, to), l_width(x));
    bool is_signed = dtype_kind(from) == KIND_SIGNED;
    if (to == DT_BOOL)
        return dtype_is_float(from) ? compare_float(e, LLVMRealUNE, x, 0)
                                    : compare_int(e, LLVMIntNE, x, 0);
    if (dtype_is_float(from))
        return dtype_is_float(to) ? LLVMBuildFPCast(e->builder, x, type, "") : saturate(e, x, to);
    if (dtype_is_float(to))
        return (is_signed ? LLVMBuildSIToFP : LLVMBuildUIToFP)(e->builder, x, type, "");
    return LLVMBuildIntCast2(e->builder, x, type, is_signed, "");
}

/* ---- Sizes ---- */

static LLVMValueRef accumulate(const Emitter *e, OpKind op, LLVMValueRef so_far, LLVMValueRef more)
{
    return so_far ? emit_op(e, op, DT_I64, LLVM_VALUES(so_far, more)) : more;
}

static LLVMValueRef emit_atom(const Emitter *e, const Atom *atom,
                              LLVMValueRef (*value_of)(void *, const Atom *), void *state)
{
    if (atom->kind == ATOM_SYMBOL)
        return value_of(state, atom);
    bool divides = atom->kind == ATOM_QUOTIENT;
    LLVMValueRef x = emit_polynomial(e, divides ? atom->left : atom->gain, value_of, state);
    LLVMValueRef y = emit_polynomial(e, divides ? atom->right : atom->loss, value_of, state);
    return divides ? accumulate(e, OP_FLOORDIV, x, y)
                   : accumulate(e, OP_SUB, accumulate(e, OP_MAX, x, y), y);
}

/* Older atoms are combined first, so that what does not change in a loop can be hoisted from it. */
LLVMValueRef emit_polynomial(const Emitter *e, const Size *size,
                             LLVMValueRef (*value_of)(void *state, const Atom *symbol), void *state)
{
    LLVMValueRef sum = NULL;
    for (const Term *term = size->terms; term < size->terms + size->term_count; term++) {
        LLVMValueRef product = term->coefficient == 1 ? NULL : l_i64(e, term->coefficient);
        for (int f = 0; f < term->degree; f++) {
            product =
                accumulate(e, OP_MUL, product, emit_atom(e, term->factors[f], value_of, state));
        }
        sum = accumulate(e, OP_ADD, sum, product);
    }
    return sum && !size->constant ? sum : accumulate(e, OP_ADD, sum, l_i64(e, size->constant));
}
