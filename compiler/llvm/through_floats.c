/* Vector units cannot divide integers, and few can convert between floats and 64-bit integers.
 * Floats do both exactly for integers that are small, as nearly all are. A vector with a large one
 * takes a cold branch to the plain instruction, which LLVM does a lane at a time. */
#include "llvm/emitter.h"

/* Around 1.5 * 2**52, consecutive floats are consecutive integers. */
static const Scalar BIAS = {.f = 0x1.8p52};
static const int64_t SMALL = (int64_t)1 << 50;

static LLVMTypeRef like(const Emitter *e, LLVMValueRef x, DType dtype)
{
    return l_vector_of(l_type(e, dtype), l_width(x));
}

LLVMValueRef emit_small_integer_as_f64(const Emitter *e, LLVMValueRef x)
{
    LLVMValueRef bits = emit_op(e, OP_ADD, DT_I64, LLVM_VALUES(x, l_i64(e, BIAS.i)));
    LLVMValueRef biased = LLVMBuildBitCast(e->builder, bits, like(e, x, DT_F64), "");
    return emit_op(e, OP_SUB, DT_F64, LLVM_VALUES(biased, l_scalar(e, DT_F64, BIAS)));
}

static LLVMValueRef whole_f64_as_integer(const Emitter *e, LLVMValueRef x)
{
    LLVMValueRef biased = emit_op(e, OP_ADD, DT_F64, LLVM_VALUES(x, l_scalar(e, DT_F64, BIAS)));
    LLVMValueRef bits = LLVMBuildBitCast(e->builder, biased, like(e, x, DT_I64), "");
    return emit_op(e, OP_SUB, DT_I64, LLVM_VALUES(bits, l_i64(e, BIAS.i)));
}

/* Bits that are all 0 if every lane of a 64-bit integer is small. */
static LLVMValueRef excess(const Emitter *e, LLVMValueRef x, bool is_signed)
{
    LLVMValueRef raised = emit_op(e, OP_ADD, DT_I64, LLVM_VALUES(x, l_i64(e, is_signed * SMALL)));
    return emit_op(e, OP_AND, DT_I64, LLVM_VALUES(raised, l_i64(e, -2 * SMALL)));
}

static LLVMValueRef any_bit(const Emitter *e, LLVMValueRef bits)
{
    return LLVMBuildIsNotNull(e->builder,
                              l_intrinsic(e, "llvm.vector.reduce.or", LLVM_VALUES(bits)), "");
}

typedef struct {
    LLVMValueRef usual;
    LLVMBasicBlockRef from, joined;
} Detour;

/* Goes on in the cold branch, whose value end_detour takes. */
static Detour begin_detour(const Emitter *e, LLVMValueRef usual, LLVMValueRef is_needed)
{
    LLVMBasicBlockRef from = LLVMGetInsertBlock(e->builder);
    return (Detour){usual, from, l_on_failure(e, is_needed)};
}

static LLVMValueRef end_detour(const Emitter *e, Detour detour, LLVMValueRef rare)
{
    LLVMBasicBlockRef edges[] = {detour.from, LLVMGetInsertBlock(e->builder)};
    l_fall_into(e, detour.joined);
    LLVMValueRef result = LLVMBuildPhi(e->builder, LLVMTypeOf(rare), "");
    LLVMAddIncoming(result, (LLVMValueRef[]){detour.usual, rare}, edges, 2);
    return result;
}

/* A quotient that is not whole is further from the next integer than rounding can move it. */
static LLVMValueRef divide_floats(const Emitter *e, OpKind op, DType real, LLVMValueRef x,
                                  LLVMValueRef y)
{
    LLVMValueRef ratio = emit_op(e, OP_DIV, real, LLVM_VALUES(x, y));
    LLVMValueRef quotient = emit_op(e, OP_FLOOR, real, LLVM_VALUES(ratio));
    if (op == OP_FLOORDIV)
        return quotient;
    return emit_op(e, OP_FMA, real,
                   LLVM_VALUES(emit_op(e, OP_NEG, real, LLVM_VALUES(quotient)), y, x));
}

LLVMValueRef emit_divide_quickly(const Emitter *e, OpKind op, DType dtype, LLVMValueRef x,
                                 LLVMValueRef y)
{
    LLVMBuilderRef b = e->builder;
    bool is_signed = dtype_kind(dtype) == KIND_SIGNED;
    int bytes = dtype_bytes(dtype);
    /* LLVM multiplies for a constant, but has no vectors of 128-bit products. */
    if (!l_width(x) || e->backend->machine.is_gpu || (bytes < 8 && LLVMIsConstant(y)))
        return emit_divide(e, op, dtype, x, y);
    LLVMValueRef usual, is_rare = l_any(e, LLVMBuildIsNull(b, y, ""));
    if (bytes == 8) {
        LLVMValueRef dividend = emit_small_integer_as_f64(e, x);
        usual = whole_f64_as_integer(
            e, divide_floats(e, op, DT_F64, dividend, emit_small_integer_as_f64(e, y)));
        LLVMValueRef large = excess(e, x, is_signed);
        is_rare = LLVMBuildOr(b, is_rare,
                              any_bit(e, LLVMBuildOr(b, large, excess(e, y, is_signed), "")), "");
    } else {
        DType real = bytes < 4 ? DT_F32 : DT_F64;
        LLVMValueRef dividend = emit_convert(e, x, dtype, real);
        usual = divide_floats(e, op, real, dividend, emit_convert(e, y, dtype, real));
        /* Through a wider integer, so that the least one over -1 wraps. */
        usual = bytes < 4 ? LLVMBuildFPToSI(b, usual, like(e, x, DT_I32), "")
                          : whole_f64_as_integer(e, usual);
        usual = LLVMBuildTrunc(b, usual, LLVMTypeOf(x), "");
    }
    Detour detour = begin_detour(e, usual, is_rare);
    return end_detour(e, detour, emit_divide(e, op, dtype, x, y));
}

LLVMValueRef emit_convert_quickly(const Emitter *e, LLVMValueRef x, DType from, DType to)
{
    const Machine *machine = &e->backend->machine;
    bool lacks_instruction = l_width(x) && !machine->processor.has_masks;
    if (machine->is_gpu || LLVMIsConstant(x))
        return emit_convert(e, x, from, to);
    LLVMValueRef usual, is_large;
    if (from == DT_I64 && dtype_is_float(to) && lacks_instruction) {
        usual = emit_convert(e, emit_small_integer_as_f64(e, x), DT_F64, to);
        is_large = any_bit(e, excess(e, x, true));
    } else if (dtype_is_float(from) && to == DT_I64) {
        /* A small one needs no saturating either. */
        usual =
            lacks_instruction
                ? whole_f64_as_integer(
                      e, emit_convert(e, emit_op(e, OP_TRUNC, from, LLVM_VALUES(x)), from, DT_F64))
                : LLVMBuildFPToSI(e->builder, x, like(e, x, to), "");
        LLVMValueRef size = emit_op(e, OP_ABS, from, LLVM_VALUES(x));
        LLVMValueRef limit = l_scalar(e, from, (Scalar){.f = (double)SMALL});
        is_large = l_any(
            e, LLVMBuildNot(e->builder, emit_op(e, OP_LT, from, LLVM_VALUES(size, limit)), ""));
    } else {
        return emit_convert(e, x, from, to);
    }
    Detour detour = begin_detour(e, usual, is_large);
    return end_detour(e, detour, emit_convert(e, x, from, to));
}
