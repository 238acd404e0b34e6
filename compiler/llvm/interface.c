/* A public C function runs on any processor, since it is what finds out whether the entry can.
 * Descriptors follow core/module.h, in which every field is one 64-bit word. */
#include "llvm/interface.h"

#include "ir/entry.h"
#include "support/words.h"
#include "llvm/gpu.h"

#include <stddef.h>
#include <string.h>

/* The builder must be disposed of. */
static Emitter emitter_new(Backend *backend)
{
    return (Emitter){backend, backend->cx, backend->llvm,
                     .builder = LLVMCreateBuilderInContext(backend->llvm)};
}

/* ---- Constants ---- */

static LLVMValueRef define_constant(const Emitter *e, const char *name, LLVMValueRef value)
{
    LLVMValueRef global = LLVMAddGlobal(e->backend->module, LLVMTypeOf(value), name);
    LLVMSetInitializer(global, value);
    LLVMSetGlobalConstant(global, true);
    return global;
}

/* The address of `count` values of `element`, an expression in `i`. */
#define TABLE(e, count, element)                          \
    ({                                                    \
        LlvmValues elements_ = {0};                       \
        for (int i = 0; i < (count); i++)                 \
            vec_push((e)->cx, &elements_, element);       \
        l_address_of(e, l_constant_record(e, elements_)); \
    })

static LLVMValueRef features(const Emitter *e)
{
    return l_constant_string(e, strings_join(e->cx, backend_features(e->backend), ","));
}

/* ---- Functions ---- */

static void begin_function(Emitter *e, const char *name, LLVMTypeRef type)
{
    e->function = LLVMAddFunction(e->backend->module, name, type);
    LLVMPositionBuilderAtEnd(e->builder, l_block(e, "entry"));
}

/* The two functions of a variant each take four pointers. */
static LLVMValueRef begin_variant_function(Emitter *e, const Entry *entry, const char *role,
                                           LLVMTypeRef result)
{
    LLVMTypeRef pointer = l_pointer_type(e), parameters[] = {pointer, pointer, pointer, pointer};
    begin_function(e, string_printf(e->cx, "%s.%s", entry->name, role),
                   LLVMFunctionType(result, parameters, COUNT_OF(parameters), false));
    LLVMSetLinkage(e->function, LLVMInternalLinkage);
    return e->function;
}

static LLVMValueRef offset_by(const Emitter *e, LLVMValueRef address, size_t bytes)
{
    LLVMValueRef offset = l_i64(e, (int64_t)bytes);
    return LLVMBuildGEP2(e->builder, LLVMInt8TypeInContext(e->llvm), address, &offset, 1, "");
}

static LLVMValueRef load(const Emitter *e, LLVMTypeRef type, LLVMValueRef address)
{
    return LLVMBuildLoad2(e->builder, type, address, "");
}

/* ---- A variant's functions ---- */

/* The arguments that they have in common. */
typedef struct {
    const Emitter *e;
    const Entry *entry;
    LLVMValueRef sizes, values;
} Frame;

static LLVMValueRef load_size(const Frame *f, int index)
{
    return load(f->e, l_int_type(f->e, 64),
                offset_by(f->e, f->sizes, sizeof(int64_t) * (size_t)index));
}

static LLVMValueRef field_address(const Frame *f, int value, size_t field)
{
    return offset_by(f->e, f->values, sizeof(dsl_array) * (size_t)value + field);
}

static LLVMValueRef load_data(const Frame *f, int value)
{
    return load(f->e, l_pointer_type(f->e), field_address(f, value, offsetof(dsl_array, data)));
}

static LLVMValueRef symbol_in_frame(void *state, const Atom *symbol)
{
    const Frame *f = state;
    int index = symbol->value->index, sizes = f->entry->size_names.count;
    return index < sizes ? load_size(f, index)
                         : load(f->e, l_int_type(f->e, 64), load_data(f, index - sizes));
}

static LLVMValueRef shapes_function(Emitter *e, const Entry *entry)
{
    LLVMValueRef function =
        begin_variant_function(e, entry, "shapes", LLVMVoidTypeInContext(e->llvm));
    Frame frame = {e, entry, LLVMGetParam(function, 0), LLVMGetParam(function, 1)};
    size_t place = 0;
    for (int i = 0; i < entry_value_count(entry); i++) {
        const Shape *shape = &entry_value(entry, i)->shape;
        for (int axis = 0; axis < shape->rank; axis++, place += sizeof(int64_t))
            if (entry_value_is_sized(entry, i))
                LLVMBuildStore(e->builder,
                               backend_size(e->backend, e->builder, shape->dims[axis],
                                            symbol_in_frame, &frame),
                               offset_by(e, LLVMGetParam(function, 2), place));
    }
    LLVMBuildRetVoid(e->builder);
    return function;
}

static LLVMValueRef call_function(Emitter *e, const Entry *entry)
{
    LLVMValueRef code = backend_add_entry(e->backend, entry);
    LLVMValueRef function = begin_variant_function(e, entry, "call", l_int_type(e, 32));
    Frame frame = {e, entry, LLVMGetParam(function, 1), LLVMGetParam(function, 2)};
    LlvmValues arguments = {0};
    vec_push(e->cx, &arguments, LLVMGetParam(function, 0));
    for (int i = 0; i < entry->size_names.count; i++)
        vec_push(e->cx, &arguments, load_size(&frame, i));
    for (int i = 0; i < entry_value_count(entry); i++) {
        LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(code, (unsigned)arguments.count));
        if (!entry_value_is_sized(entry, i)) {
            vec_push(e->cx, &arguments, field_address(&frame, i, offsetof(dsl_array, data)));
            vec_push(e->cx, &arguments,
                     load(e, type, field_address(&frame, i, offsetof(dsl_array, shape))));
        } else {
            LLVMValueRef data = load_data(&frame, i);
            vec_push(e->cx, &arguments, type == l_pointer_type(e) ? data : load(e, type, data));
        }
    }
    LLVMBuildRet(e->builder, l_call(e, code, arguments));
    return function;
}

/* ---- Descriptors ---- */

static LLVMValueRef dimension_record(const Emitter *e, const dsl_dimension *d)
{
    return l_constant_record(e, LLVM_VALUES(l_constant_string(e, d->text), l_i64(e, d->size),
                                            l_i64(e, (int64_t)d->uses)));
}

static LLVMValueRef parameter_record(const Emitter *e, const dsl_parameter *p)
{
    LLVMValueRef dimensions = TABLE(e, p->rank, dimension_record(e, &p->dimensions[i]));
    return l_constant_record(
        e, LLVM_VALUES(l_constant_string(e, p->name), l_constant_string(e, p->default_text),
                       l_i64(e, p->dtype), l_i64(e, p->rank), dimensions,
                       l_i64(e, p->is_python_number), l_i64(e, p->is_updated)));
}

static LLVMValueRef result_record(const Emitter *e, const dsl_result *r)
{
    return l_constant_record(e, LLVM_VALUES(l_i64(e, r->dtype), l_i64(e, r->rank),
                                            l_i64(e, r->is_sized), l_i64(e, r->is_python_number)));
}

static LLVMValueRef tree_record(const Emitter *e, const dsl_tree *t)
{
    LLVMValueRef children = TABLE(e, t->child_count, tree_record(e, &t->children[i]));
    return l_constant_record(e, LLVM_VALUES(l_i64(e, t->kind), l_constant_string(e, t->key),
                                            l_i64(e, t->child_count), children));
}

static LLVMValueRef variant_record(Emitter *e, const dsl_variant *v)
{
    LLVMValueRef size_names = TABLE(e, v->size_count, l_constant_string(e, v->size_names[i]));
    LLVMValueRef parameters = TABLE(e, v->parameter_count, parameter_record(e, &v->parameters[i]));
    LLVMValueRef results = TABLE(e, v->result_count, result_record(e, &v->results[i]));
    LLVMValueRef tree = l_address_of(e, tree_record(e, v->result_tree));
    LLVMValueRef shapes = shapes_function(e, v->user), call = call_function(e, v->user);
    return l_constant_record(e, LLVM_VALUES(l_i64(e, v->size_count), size_names,
                                            l_i64(e, v->parameter_count), parameters,
                                            l_i64(e, v->result_count), results, tree, shapes, call,
                                            LLVMConstNull(l_pointer_type(e))));
}

static LLVMValueRef entry_record(Emitter *e, const dsl_entry *n)
{
    LLVMValueRef variants = TABLE(e, n->variant_count, variant_record(e, &n->variants[i]));
    return l_constant_record(
        e,
        LLVM_VALUES(l_constant_string(e, n->name), l_constant_string(e, n->doc),
                    l_constant_string(e, n->signature), l_constant_string(e, n->ufunc_signature),
                    l_constant_string(e, n->ufunc_identity), l_i64(e, n->variant_count), variants));
}

void interface_add_descriptor(Backend *backend, const dsl_module *description, const char *symbol)
{
    Emitter emitter = emitter_new(backend), *e = &emitter;
    LLVMValueRef entries =
        TABLE(e, description->entry_count, entry_record(e, &description->entries[i]));
    LlvmValues fields =
        LLVM_VALUES(l_constant_string(e, description->name), l_constant_string(e, description->doc),
                    features(e), l_i64(e, description->entry_count), entries,
                    backend->gpu ? backend->gpu->descriptor : LLVMConstNull(l_pointer_type(e)));
    LLVMSetVisibility(define_constant(e, symbol, l_constant_record(e, fields)),
                      LLVMHiddenVisibility);
    LLVMDisposeBuilder(e->builder);
}

/* ---- Public C functions ---- */

static void run_on_any_processor(const Emitter *e, LLVMValueRef function)
{
    bool is_x86 = strncmp(LLVMGetTarget(e->backend->module), "x86_64", strlen("x86_64")) == 0;
    LLVMAddTargetDependentFunctionAttr(function, "target-cpu", is_x86 ? "x86-64" : "generic");
    LLVMAddTargetDependentFunctionAttr(function, "target-features", "");
}

static LLVMValueRef symbol_in_parameters(void *function, const Atom *symbol)
{
    return LLVMGetParam(function, 1 + (unsigned)symbol->value->index);
}

/* A number that is negative if a size or a dimension of a parameter is. */
static LLVMValueRef union_of_sizes(const Emitter *e, const Entry *entry, LLVMValueRef function)
{
    LLVMValueRef bits = l_i64(e, 0);
    for (int i = 0; i < entry->size_names.count; i++)
        bits = LLVMBuildOr(e->builder, bits, LLVMGetParam(function, 1 + (unsigned)i), "");
    for (int i = 0; i < entry->params.count; i++) {
        const Shape *shape = &entry_value(entry, i)->shape;
        for (int axis = 0; axis < shape->rank; axis++) {
            LLVMValueRef size = backend_size(e->backend, e->builder, shape->dims[axis],
                                             symbol_in_parameters, function);
            bits = LLVMBuildOr(e->builder, bits, size, "");
        }
    }
    return bits;
}

/* Calls one of the runtime's functions that take the context where the others take a worker. */
static LLVMValueRef call_with_context(Emitter e, const char *name, LLVMTypeRef result,
                                      LLVMValueRef argument)
{
    e.worker = LLVMGetParam(e.function, 0);
    return l_runtime(&e, name, result, LLVM_VALUES(argument));
}

static void end_call(const Emitter *e, LLVMValueRef status)
{
    LLVMBuildRet(e->builder, call_with_context(*e, "dsl_call_end", l_int_type(e, 32), status));
}

void interface_add_function(Backend *backend, const Entry *entry, const char *symbol)
{
    LLVMValueRef code = backend_add_entry(backend, entry);
    Emitter emitter = emitter_new(backend), *e = &emitter;
    e->origin = entry->function->origin;
    begin_function(e, symbol, LLVMGlobalGetValueType(code));
    run_on_any_processor(e, e->function);

    e->worker = call_with_context(*e, "dsl_call_begin", l_pointer_type(e), features(e));
    LLVMBasicBlockRef next = l_on_failure(e, LLVMBuildIsNull(e->builder, e->worker, ""));
    LLVMBuildRet(e->builder, l_i32(e, DSL_RUNTIME_ERROR));
    l_enter(e, next);

    LLVMValueRef sizes = union_of_sizes(e, entry, e->function);
    next = l_on_failure(e, LLVMBuildICmp(e->builder, LLVMIntSLT, sizes, l_i64(e, 0), ""));
    LLVMValueRef message =
        l_constant_string(e, string_printf(e->cx, "%s was given a negative size", symbol));
    end_call(e, l_runtime(e, "dsl_fault", l_int_type(e, 32),
                          LLVM_VALUES(l_i32(e, DSL_VALUE_ERROR), l_location(e), message,
                                      l_constant_string(e, NULL))));
    l_enter(e, next);

    LlvmValues arguments = LLVM_VALUES(e->worker);
    for (unsigned i = 1; i < LLVMCountParams(e->function); i++)
        vec_push(e->cx, &arguments, LLVMGetParam(e->function, i));
    end_call(e, l_call(e, code, arguments));
    LLVMDisposeBuilder(e->builder);
}
