/* Statements that hand records to the runtime: faults, prints and matrix products. The records
 * follow runtime/core/abi.h. */
#include "core/abi.h"
#include "llvm/emitter.h"

/* Appends the fields of a dsl_array. */
static void describe_array(const Emitter *e, LlvmValues *fields, LLVMValueRef data, DType dtype,
                           const Shape *shape)
{
    LlvmValues dims = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        vec_push(e->cx, &dims, emit_size(e, shape->dims[axis]));
    vec_push(e->cx, fields, data);
    vec_push(e->cx, fields, dims.count ? l_record(e, dims) : LLVMConstNull(l_pointer_type(e)));
    vec_push(e->cx, fields, l_i32(e, shape->rank));
    vec_push(e->cx, fields, l_i32(e, dtype));
}

void emit_check(Emitter *e, const Stmt *stmt)
{
    LLVMBuilderRef b = e->builder;
    LLVMValueRef failed = LLVMBuildNot(b, emit_value(e, stmt->operands.at[0]), "");
    failed = e->lanes.width && (l_width(failed) || e->lanes.mask) ? emit_masked(e, failed) : failed;
    LLVMBasicBlockRef next = l_on_failure(e, l_any(e, failed));

    LLVMValueRef lane = l_i32(e, 0);
    if (l_width(failed))
        lane =
            l_intrinsic(e, "llvm.cttz",
                        LLVM_VALUES(LLVMBuildBitCast(b, failed, l_int_type(e, l_width(failed)), ""),
                                    l_scalar(e, DT_BOOL, (Scalar){0})));
    LlvmValues fields = {0};
    for (int i = 1; i < stmt->operands.count; i++) {
        DType dtype = stmt->operands.at[i]->dtype;
        LLVMValueRef value = emit_value(e, stmt->operands.at[i]);
        value = l_width(value) ? LLVMBuildExtractElement(b, value, lane, "") : value;
        value = dtype == DT_BOOL ? emit_convert(e, value, DT_BOOL, DT_U8) : value;
        describe_array(e, &fields, l_record(e, LLVM_VALUES(value)), dtype, &SCALAR_SHAPE);
    }
    LLVMBuildRet(b,
                 l_runtime(e, "dsl_fault", l_int_type(e, 32),
                           LLVM_VALUES(l_i32(e, stmt->message->fault), l_location(e),
                                       l_string(e, stmt->message->format), l_record(e, fields))));
    l_enter(e, next);
}

void emit_print(Emitter *e, const Stmt *stmt)
{
    LlvmValues fields = {0};
    FOR_EACH (place, stmt->accesses) {
        Shape shape = place_shape(&place);
        describe_array(e, &fields, emit_address(e, &place), place.buffer->dtype, &shape);
    }
    l_runtime(e, "dsl_print", LLVMVoidTypeInContext(e->llvm),
              LLVM_VALUES(l_string(e, stmt->message->format), l_record(e, fields)));
}

LLVMValueRef emit_product_record(Emitter *e, const Stmt *stmt)
{
    const Product *product = stmt->product;
    LlvmValues fields = {0};
    for (int m = 0; m < stmt->accesses.count; m++) {
        vec_push(e->cx, &fields, emit_address(e, &stmt->accesses.at[m]));
        for (int k = 0; k < COUNT_OF(product->strides[m]); k++)
            vec_push(e->cx, &fields, emit_size(e, product->strides[m][k]));
    }
    for (int k = 0; k < COUNT_OF(product->extents); k++)
        vec_push(e->cx, &fields, emit_size(e, product->extents[k]));
    vec_push(e->cx, &fields,
             l_i64(e, (product->accumulate ? DSL_PRODUCT_ACCUMULATE : 0) |
                          (product->strong ? DSL_PRODUCT_STRONG : 0)));
    return l_record(e, fields);
}

void emit_product(Emitter *e, const Stmt *stmt)
{
    LLVMValueRef record = emit_product_record(e, stmt);
    const char *name = stmt->dtype == DT_F32 ? "dsl_product_f32" : "dsl_product_f64";
    l_pass_on_failure(e, l_runtime(e, name, l_int_type(e, 32), LLVM_VALUES(record, l_location(e))));
}
