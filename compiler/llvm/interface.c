/* A public C function runs on any processor, since it is what finds out whether the entry can.
 * Descriptors follow core/module.h, in which every field is one 64-bit word. */
#include "llvm/interface.h"

#include "ir/entry.h"
#include "support/words.h"

#include <llvm-c/Core.h>
#include <stddef.h>
#include <string.h>

typedef VEC(LLVMValueRef) LlvmValues;

#define LLVM_VALUES(...)                         \
    ((LlvmValues){(LLVMValueRef[]){__VA_ARGS__}, \
                  sizeof((LLVMValueRef[]){__VA_ARGS__}) / sizeof(LLVMValueRef), 0})

typedef struct {
    Context *cx;
    Backend *backend;
    LLVMModuleRef module;
    LLVMContextRef llvm;
    LLVMBuilderRef builder;
    LLVMTypeRef pointer, status, word;
} Emitter;

/* The builder must be disposed of. */
static Emitter emitter_new(Context *cx, Backend *backend)
{
    LLVMModuleRef module = backend_module(backend);
    LLVMContextRef llvm = LLVMGetModuleContext(module);
    return (Emitter){cx,
                     backend,
                     module,
                     llvm,
                     LLVMCreateBuilderInContext(llvm),
                     .pointer = LLVMPointerTypeInContext(llvm, 0),
                     .status = LLVMInt32TypeInContext(llvm),
                     .word = LLVMInt64TypeInContext(llvm)};
}

/* ---- Constants ---- */

static LLVMValueRef word(const Emitter *e, int64_t value)
{
    return LLVMConstInt(e->word, (uint64_t)value, true);
}

static LLVMValueRef status(const Emitter *e, dsl_status value)
{
    return LLVMConstInt(e->status, value, false);
}

static LLVMValueRef record(const Emitter *e, LlvmValues fields)
{
    return LLVMConstStructInContext(e->llvm, fields.at, (unsigned)fields.count, false);
}

static LLVMValueRef define_constant(const Emitter *e, const char *name, LLVMValueRef value)
{
    LLVMValueRef global = LLVMAddGlobal(e->module, LLVMTypeOf(value), name);
    LLVMSetInitializer(global, value);
    LLVMSetGlobalConstant(global, true);
    return global;
}

static LLVMValueRef address_of(const Emitter *e, LLVMValueRef value)
{
    LLVMValueRef global = define_constant(e, "", value);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetUnnamedAddress(global, LLVMGlobalUnnamedAddr);
    return global;
}

static LLVMValueRef string(const Emitter *e, const char *text)
{
    if (!text)
        return LLVMConstNull(e->pointer);
    return address_of(e, LLVMConstStringInContext2(e->llvm, text, strlen(text), false));
}

/* The address of `count` values of `element`, an expression in `i`. */
#define TABLE(e, count, element)                    \
    ({                                              \
        LlvmValues elements_ = {0};                 \
        for (int i = 0; i < (count); i++)           \
            vec_push((e)->cx, &elements_, element); \
        address_of(e, record(e, elements_));        \
    })

static LLVMValueRef features(const Emitter *e)
{
    return string(e, strings_join(e->cx, backend_features(e->backend), ","));
}

/* ---- Functions ---- */

static LLVMBasicBlockRef add_block(const Emitter *e, LLVMValueRef function)
{
    return LLVMAppendBasicBlockInContext(e->llvm, function, "");
}

static LLVMValueRef begin_function(const Emitter *e, const char *name, LLVMTypeRef type)
{
    LLVMValueRef function = LLVMAddFunction(e->module, name, type);
    LLVMPositionBuilderAtEnd(e->builder, add_block(e, function));
    return function;
}

/* The two functions of a variant each take four pointers. */
static LLVMValueRef begin_variant_function(const Emitter *e, const Entry *entry, const char *role,
                                           LLVMTypeRef result)
{
    LLVMTypeRef parameters[] = {e->pointer, e->pointer, e->pointer, e->pointer};
    LLVMValueRef function =
        begin_function(e, string_printf(e->cx, "%s.%s", entry->name, role),
                       LLVMFunctionType(result, parameters, COUNT_OF(parameters), false));
    LLVMSetLinkage(function, LLVMInternalLinkage);
    return function;
}

static LLVMValueRef call_runtime(const Emitter *e, const char *name, LLVMTypeRef result,
                                 LlvmValues arguments)
{
    LLVMTypeRef *types = NEW_ARRAY(e->cx, LLVMTypeRef, arguments.count);
    for (int i = 0; i < arguments.count; i++)
        types[i] = LLVMTypeOf(arguments.at[i]);
    LLVMTypeRef type = LLVMFunctionType(result, types, (unsigned)arguments.count, false);
    LLVMValueRef callee = LLVMGetNamedFunction(e->module, name);
    return LLVMBuildCall2(e->builder, type,
                          callee ? callee : LLVMAddFunction(e->module, name, type), arguments.at,
                          (unsigned)arguments.count, "");
}

/* The call is kept out of line: that saves compiling the entry in a caller's instruction set. */
static LLVMValueRef call_entry(const Emitter *e, LLVMValueRef code, LlvmValues arguments)
{
    LLVMValueRef call = LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(code), code, arguments.at,
                                       (unsigned)arguments.count, "");
    unsigned noinline = LLVMGetEnumAttributeKindForName("noinline", strlen("noinline"));
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                             LLVMCreateEnumAttribute(e->llvm, noinline, 0));
    return call;
}

static LLVMValueRef offset_by(const Emitter *e, LLVMValueRef address, size_t bytes)
{
    LLVMValueRef offset = word(e, (int64_t)bytes);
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
    return load(f->e, f->e->word, offset_by(f->e, f->sizes, sizeof(int64_t) * (size_t)index));
}

static LLVMValueRef field_address(const Frame *f, int value, size_t field)
{
    return offset_by(f->e, f->values, sizeof(dsl_array) * (size_t)value + field);
}

static LLVMValueRef load_data(const Frame *f, int value)
{
    return load(f->e, f->e->pointer, field_address(f, value, offsetof(dsl_array, data)));
}

static LLVMValueRef symbol_in_frame(void *state, const Atom *symbol)
{
    const Frame *f = state;
    int index = symbol->value->index, sizes = f->entry->size_names.count;
    return index < sizes ? load_size(f, index)
                         : load(f->e, f->e->word, load_data(f, index - sizes));
}

static LLVMValueRef shapes_function(const Emitter *e, const Entry *entry)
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

static LLVMValueRef call_function(const Emitter *e, const Entry *entry)
{
    LLVMValueRef code = backend_add_entry(e->backend, entry);
    LLVMValueRef function = begin_variant_function(e, entry, "call", e->status);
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
            vec_push(e->cx, &arguments, type == e->pointer ? data : load(e, type, data));
        }
    }
    LLVMBuildRet(e->builder, call_entry(e, code, arguments));
    return function;
}

/* ---- Descriptors ---- */

static LLVMValueRef dimension_record(const Emitter *e, const dsl_dimension *d)
{
    return record(e, LLVM_VALUES(string(e, d->text), word(e, d->size), word(e, (int64_t)d->uses)));
}

static LLVMValueRef parameter_record(const Emitter *e, const dsl_parameter *p)
{
    LLVMValueRef dimensions = TABLE(e, p->rank, dimension_record(e, &p->dimensions[i]));
    return record(e, LLVM_VALUES(string(e, p->name), string(e, p->default_text), word(e, p->dtype),
                                 word(e, p->rank), dimensions, word(e, p->is_python_number),
                                 word(e, p->is_updated)));
}

static LLVMValueRef result_record(const Emitter *e, const dsl_result *r)
{
    return record(e, LLVM_VALUES(word(e, r->dtype), word(e, r->rank), word(e, r->is_sized),
                                 word(e, r->is_python_number)));
}

static LLVMValueRef tree_record(const Emitter *e, const dsl_tree *t)
{
    LLVMValueRef children = TABLE(e, t->child_count, tree_record(e, &t->children[i]));
    return record(
        e, LLVM_VALUES(word(e, t->kind), string(e, t->key), word(e, t->child_count), children));
}

static LLVMValueRef variant_record(const Emitter *e, const dsl_variant *v)
{
    LLVMValueRef size_names = TABLE(e, v->size_count, string(e, v->size_names[i]));
    LLVMValueRef parameters = TABLE(e, v->parameter_count, parameter_record(e, &v->parameters[i]));
    LLVMValueRef results = TABLE(e, v->result_count, result_record(e, &v->results[i]));
    LLVMValueRef tree = address_of(e, tree_record(e, v->result_tree));
    LLVMValueRef shapes = shapes_function(e, v->user), call = call_function(e, v->user);
    return record(e, LLVM_VALUES(word(e, v->size_count), size_names, word(e, v->parameter_count),
                                 parameters, word(e, v->result_count), results, tree, shapes, call,
                                 LLVMConstNull(e->pointer)));
}

static LLVMValueRef entry_record(const Emitter *e, const dsl_entry *n)
{
    LLVMValueRef variants = TABLE(e, n->variant_count, variant_record(e, &n->variants[i]));
    return record(e, LLVM_VALUES(string(e, n->name), string(e, n->doc), string(e, n->signature),
                                 string(e, n->ufunc_signature), string(e, n->ufunc_identity),
                                 word(e, n->variant_count), variants));
}

void interface_add_descriptor(Context *cx, Backend *backend, const dsl_module *description,
                              const char *symbol)
{
    Emitter emitter = emitter_new(cx, backend), *e = &emitter;
    LLVMValueRef entries =
        TABLE(e, description->entry_count, entry_record(e, &description->entries[i]));
    LlvmValues fields = LLVM_VALUES(string(e, description->name), string(e, description->doc),
                                    features(e), word(e, description->entry_count), entries);
    LLVMSetVisibility(define_constant(e, symbol, record(e, fields)), LLVMHiddenVisibility);
    LLVMDisposeBuilder(e->builder);
}

/* ---- Public C functions ---- */

static void run_on_any_processor(const Emitter *e, LLVMValueRef function)
{
    bool is_x86 = strncmp(LLVMGetTarget(e->module), "x86_64", strlen("x86_64")) == 0;
    LLVMAddTargetDependentFunctionAttr(function, "target-cpu", is_x86 ? "x86-64" : "generic");
    LLVMAddTargetDependentFunctionAttr(function, "target-features", "");
}

/* Goes on in a new block, or else to `otherwise`. */
static void require(const Emitter *e, LLVMValueRef condition, LLVMBasicBlockRef otherwise)
{
    LLVMBasicBlockRef next = add_block(e, LLVMGetBasicBlockParent(otherwise));
    LLVMBuildCondBr(e->builder, condition, next, otherwise);
    LLVMPositionBuilderAtEnd(e->builder, next);
}

static LLVMValueRef symbol_in_parameters(void *function, const Atom *symbol)
{
    return LLVMGetParam(function, 1 + (unsigned)symbol->value->index);
}

/* A number that is negative if a size or a dimension of a parameter is. */
static LLVMValueRef union_of_sizes(const Emitter *e, const Entry *entry, LLVMValueRef function)
{
    LLVMValueRef bits = word(e, 0);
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

static void end_call(const Emitter *e, LLVMValueRef context, LLVMValueRef outcome)
{
    LLVMBuildRet(e->builder,
                 call_runtime(e, "dsl_call_end", e->status, LLVM_VALUES(context, outcome)));
}

void interface_add_function(Context *cx, Backend *backend, const Entry *entry, const char *symbol)
{
    LLVMValueRef code = backend_add_entry(backend, entry);
    Emitter emitter = emitter_new(cx, backend), *e = &emitter;
    LLVMValueRef function = begin_function(e, symbol, LLVMGlobalGetValueType(code));
    run_on_any_processor(e, function);
    LLVMBasicBlockRef unfit = add_block(e, function), negative = add_block(e, function);

    LLVMValueRef context = LLVMGetParam(function, 0);
    LLVMValueRef worker =
        call_runtime(e, "dsl_call_begin", e->pointer, LLVM_VALUES(context, features(e)));
    require(e, LLVMBuildIsNotNull(e->builder, worker, ""), unfit);
    LLVMValueRef sizes = union_of_sizes(e, entry, function);
    require(e, LLVMBuildICmp(e->builder, LLVMIntSGE, sizes, word(e, 0), ""), negative);
    LlvmValues arguments = {0};
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
        vec_push(cx, &arguments, i == 0 ? worker : LLVMGetParam(function, i));
    end_call(e, context, call_entry(e, code, arguments));

    LLVMPositionBuilderAtEnd(e->builder, unfit);
    LLVMBuildRet(e->builder, status(e, DSL_RUNTIME_ERROR));

    LLVMPositionBuilderAtEnd(e->builder, negative);
    LLVMValueRef location = string(e, origin_location(cx, entry->function->origin));
    LLVMValueRef message = string(e, string_printf(cx, "%s was given a negative size", symbol));
    end_call(e, context,
             call_runtime(e, "dsl_fault", e->status,
                          LLVM_VALUES(worker, status(e, DSL_VALUE_ERROR), location, message,
                                      LLVMConstNull(e->pointer))));
    LLVMDisposeBuilder(e->builder);
}
