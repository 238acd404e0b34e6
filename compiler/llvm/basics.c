#include "llvm/emitter.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

/* ---- Types and constants ---- */

LLVMTypeRef l_int_type(const Emitter *e, int bits)
{
    return LLVMIntTypeInContext(e->llvm, (unsigned)bits);
}

LLVMTypeRef l_pointer_type(const Emitter *e)
{
    return LLVMPointerTypeInContext(e->llvm, 0);
}

LLVMTypeRef l_memory_type(const Emitter *e, DType dtype)
{
    if (dtype_is_float(dtype))
        return (dtype == DT_F32 ? LLVMFloatTypeInContext : LLVMDoubleTypeInContext)(e->llvm);
    return l_int_type(e, 8 * dtype_bytes(dtype));
}

LLVMTypeRef l_type(const Emitter *e, DType dtype)
{
    return dtype == DT_BOOL ? l_int_type(e, 1) : l_memory_type(e, dtype);
}

int l_width(LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? (int)LLVMGetVectorSize(type) : 0;
}

LLVMTypeRef l_vector_of(LLVMTypeRef type, int width)
{
    return width ? LLVMVectorType(type, (unsigned)width) : type;
}

LLVMValueRef l_splat(const Emitter *e, LLVMValueRef value, int width)
{
    if (!width || l_width(value))
        return value;
    LLVMValueRef empty = LLVMGetPoison(l_vector_of(LLVMTypeOf(value), width));
    return l_lanes(e, LLVMBuildInsertElement(e->builder, empty, value, l_i32(e, 0), ""), 0, 0,
                   width);
}

LLVMValueRef l_i64(const Emitter *e, int64_t value)
{
    return LLVMConstInt(l_int_type(e, 64), (uint64_t)value, true);
}

LLVMValueRef l_i32(const Emitter *e, int value)
{
    return LLVMConstInt(l_int_type(e, 32), (uint64_t)value, true);
}

LLVMValueRef l_scalar(const Emitter *e, DType dtype, Scalar value)
{
    if (dtype_is_float(dtype))
        return LLVMConstReal(l_type(e, dtype), value.f);
    return LLVMConstInt(l_type(e, dtype), value.u, dtype_kind(dtype) == KIND_SIGNED);
}

LLVMValueRef l_int_like(const Emitter *e, LLVMValueRef like, int64_t value)
{
    LLVMTypeRef type = l_width(like) ? LLVMGetElementType(LLVMTypeOf(like)) : LLVMTypeOf(like);
    return l_splat(e, LLVMConstInt(type, (uint64_t)value, true), l_width(like));
}

LLVMValueRef l_ramp(const Emitter *e, int bits, int first, int step, int width)
{
    LLVMValueRef lanes[width];
    for (int lane = 0; lane < width; lane++)
        lanes[lane] =
            LLVMConstInt(l_int_type(e, bits), (uint64_t)(first + (int64_t)lane * step), true);
    return LLVMConstVector(lanes, (unsigned)width);
}

LLVMValueRef l_lanes(const Emitter *e, LLVMValueRef vector, int first, int step, int width)
{
    return LLVMBuildShuffleVector(e->builder, vector, LLVMGetPoison(LLVMTypeOf(vector)),
                                  l_ramp(e, 32, first, step, width), "");
}

static LLVMValueRef mask_is(const Emitter *e, LLVMValueRef mask, LLVMIntPredicate predicate,
                            int bits)
{
    LLVMValueRef word = LLVMBuildBitCast(e->builder, mask, l_int_type(e, l_width(mask)), "");
    return LLVMBuildICmp(e->builder, predicate, word, l_int_like(e, word, bits), "");
}

LLVMValueRef l_any(const Emitter *e, LLVMValueRef mask)
{
    return l_width(mask) ? mask_is(e, mask, LLVMIntNE, 0) : mask;
}

LLVMValueRef l_all(const Emitter *e, LLVMValueRef mask)
{
    return mask_is(e, mask, LLVMIntEQ, -1);
}

LLVMValueRef l_constant_record(const Emitter *e, LlvmValues fields)
{
    return LLVMConstStructInContext(e->llvm, fields.at, (unsigned)fields.count, false);
}

LLVMValueRef l_address_of(const Emitter *e, LLVMValueRef value)
{
    LLVMValueRef global = LLVMAddGlobal(e->backend->module, LLVMTypeOf(value), "");
    LLVMSetInitializer(global, value);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetUnnamedAddress(global, LLVMGlobalUnnamedAddr);
    return global;
}

LLVMValueRef l_constant_string(const Emitter *e, const char *text)
{
    if (!text)
        return LLVMConstNull(l_pointer_type(e));
    return l_address_of(e, LLVMConstStringInContext2(e->llvm, text, strlen(text), false));
}

LLVMValueRef l_to_word(const Emitter *e, LLVMValueRef value)
{
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
    if (kind != LLVMIntegerTypeKind)
        value = LLVMBuildBitCast(e->builder, value,
                                 l_int_type(e, kind == LLVMFloatTypeKind ? 32 : 64), "");
    return LLVMBuildZExtOrBitCast(e->builder, value, l_int_type(e, 64), "");
}

LLVMValueRef l_from_word(const Emitter *e, LLVMValueRef word, DType dtype)
{
    LLVMTypeRef bits = l_int_type(e, dtype == DT_BOOL ? 1 : 8 * dtype_bytes(dtype));
    return LLVMBuildBitCast(e->builder, LLVMBuildTruncOrBitCast(e->builder, word, bits, ""),
                            l_type(e, dtype), "");
}

LLVMValueRef l_string(const Emitter *e, const char *text)
{
    LLVMValueRef global = map_get_string(&e->backend->strings, text);
    if (!global) {
        global = LLVMBuildGlobalString(e->builder, text, "text");
        map_put_string(e->cx, &e->backend->strings, text, global);
    }
    return global;
}

LLVMValueRef l_location(const Emitter *e)
{
    return l_string(e, origin_location(e->cx, e->origin));
}

/* ---- The stack ---- */

LLVMValueRef l_alloca(const Emitter *e, LLVMTypeRef type)
{
    LLVMBuilderRef at_entry = LLVMCreateBuilderInContext(e->llvm);
    LLVMPositionBuilderBefore(at_entry,
                              LLVMGetLastInstruction(LLVMGetEntryBasicBlock(e->function)));
    LLVMValueRef slot = LLVMBuildAlloca(at_entry, type, "");
    LLVMDisposeBuilder(at_entry);
    return slot;
}

LLVMValueRef l_record(const Emitter *e, LlvmValues fields)
{
    LLVMTypeRef *types = NEW_ARRAY(e->cx, LLVMTypeRef, fields.count);
    for (int i = 0; i < fields.count; i++)
        types[i] = LLVMTypeOf(fields.at[i]);
    LLVMTypeRef type = LLVMStructTypeInContext(e->llvm, types, (unsigned)fields.count, false);
    LLVMValueRef slot = l_alloca(e, type);
    for (int i = 0; i < fields.count; i++)
        LLVMBuildStore(e->builder, fields.at[i],
                       LLVMBuildStructGEP2(e->builder, type, slot, (unsigned)i, ""));
    return slot;
}

/* ---- Blocks ---- */

LLVMBasicBlockRef l_block(const Emitter *e, const char *name)
{
    return LLVMAppendBasicBlockInContext(e->llvm, e->function, name);
}

void l_enter(const Emitter *e, LLVMBasicBlockRef block)
{
    LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(e->builder));
    LLVMPositionBuilderAtEnd(e->builder, block);
}

void l_fall_into(const Emitter *e, LLVMBasicBlockRef block)
{
    LLVMBuildBr(e->builder, block);
    l_enter(e, block);
}

void l_continue_if(const Emitter *e, LLVMValueRef condition, LLVMBasicBlockRef otherwise)
{
    LLVMBasicBlockRef next = l_block(e, "");
    LLVMBuildCondBr(e->builder, condition, next, otherwise);
    l_enter(e, next);
}

void l_expect(const Emitter *e, LLVMValueRef choice, bool is_true)
{
    enum { ODDS = 1 << 20 };
    LLVMMetadataRef weights[] = {
        LLVMMDStringInContext2(e->llvm, "branch_weights", strlen("branch_weights")),
        LLVMValueAsMetadata(l_i32(e, is_true ? ODDS : 1)),
        LLVMValueAsMetadata(l_i32(e, is_true ? 1 : ODDS))};
    LLVMSetMetadata(
        choice, LLVMGetMDKindIDInContext(e->llvm, "prof", strlen("prof")),
        LLVMMetadataAsValue(e->llvm, LLVMMDNodeInContext2(e->llvm, weights, COUNT_OF(weights))));
}

void l_expect_nothing(const Emitter *e, LLVMValueRef choice)
{
    static const char name[] = "unpredictable";
    LLVMSetMetadata(choice, LLVMGetMDKindIDInContext(e->llvm, name, sizeof name - 1),
                    LLVMMetadataAsValue(e->llvm, LLVMMDNodeInContext2(e->llvm, NULL, 0)));
}

LLVMBasicBlockRef l_on_failure(const Emitter *e, LLVMValueRef failed)
{
    LLVMBasicBlockRef fault = l_block(e, "fault"), next = l_block(e, "");
    l_expect(e, LLVMBuildCondBr(e->builder, failed, fault, next), false);
    l_enter(e, fault);
    return next;
}

void l_leave_loop_alone(const Emitter *e, LLVMValueRef latch)
{
    static const char *const hints[] = {"llvm.loop.unroll.disable", "llvm.licm.disable"};
    /* A loop's node starts with itself. */
    LLVMMetadataRef parts[COUNT_OF(hints) + 1] = {LLVMTemporaryMDNode(e->llvm, NULL, 0)};
    for (int i = 0; i < COUNT_OF(hints); i++) {
        LLVMMetadataRef name = LLVMMDStringInContext2(e->llvm, hints[i], strlen(hints[i]));
        parts[i + 1] = LLVMMDNodeInContext2(e->llvm, &name, 1);
    }
    LLVMMetadataRef node = LLVMMDNodeInContext2(e->llvm, parts, COUNT_OF(parts));
    LLVMMetadataReplaceAllUsesWith(parts[0], node);
    LLVMSetMetadata(latch, LLVMGetMDKindIDInContext(e->llvm, "llvm.loop", strlen("llvm.loop")),
                    LLVMMetadataAsValue(e->llvm, node));
}

/* ---- Calls ---- */

void l_add_attribute(const Emitter *e, LLVMValueRef function, LLVMAttributeIndex at,
                     const char *name)
{
    LLVMAttributeRef attribute =
        LLVMCreateEnumAttribute(e->llvm, LLVMGetEnumAttributeKindForName(name, strlen(name)), 0);
    (LLVMIsACallInst(function) ? LLVMAddCallSiteAttribute : LLVMAddAttributeAtIndex)(function, at,
                                                                                     attribute);
}

LLVMValueRef l_call(const Emitter *e, LLVMValueRef function, LlvmValues arguments)
{
    return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(function), function, arguments.at,
                          (unsigned)arguments.count, "");
}

LLVMValueRef l_declare_intrinsic(const Emitter *e, const char *name, LlvmValues overloads)
{
    LLVMTypeRef types[overloads.count + 1];
    for (int i = 0; i < overloads.count; i++)
        types[i] = LLVMTypeOf(overloads.at[i]);
    return LLVMGetIntrinsicDeclaration(e->backend->module,
                                       LLVMLookupIntrinsicID(name, strlen(name)), types,
                                       (size_t)overloads.count);
}

LLVMValueRef l_intrinsic(const Emitter *e, const char *name, LlvmValues arguments)
{
    return l_call(e, l_declare_intrinsic(e, name, LLVM_VALUES(arguments.at[0])), arguments);
}

LLVMValueRef l_runtime(const Emitter *e, const char *name, LLVMTypeRef result, LlvmValues arguments)
{
    LlvmValues all = LLVM_VALUES(e->worker);
    FOR_EACH (argument, arguments)
        vec_push(e->cx, &all, argument);
    LLVMValueRef function = LLVMGetNamedFunction(e->backend->module, name);
    if (!function) {
        LLVMTypeRef types[all.count];
        for (int i = 0; i < all.count; i++)
            types[i] = LLVMTypeOf(all.at[i]);
        function = LLVMAddFunction(e->backend->module, name,
                                   LLVMFunctionType(result, types, (unsigned)all.count, false));
        l_add_attribute(e, function, LLVMAttributeFunctionIndex, "nounwind");
    }
    return l_call(e, function, all);
}

void l_pass_on_failure(const Emitter *e, LLVMValueRef status)
{
    LLVMBasicBlockRef next = l_on_failure(e, LLVMBuildIsNotNull(e->builder, status, ""));
    LLVMBuildRet(e->builder, status);
    l_enter(e, next);
}
