/* What the files that turn loop IR into LLVM IR share.
 *
 * One emitter serves scalar code and lanes. A block can be emitted several times, at several
 * widths; each time its statements are bound to new LLVM values. A value that varies between lanes
 * is a vector, and any other stays a scalar. Lanes that the mask has off may hold anything but
 * poison. */
#pragma once

#include "loops/lower.h"
#include "schedule/guards.h"
#include "schedule/records.h"
#include "schedule/schedule.h"
#include "llvm/backend.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

typedef VEC(LLVMValueRef) LlvmValues;

#define LLVM_VALUES(...)                         \
    ((LlvmValues){(LLVMValueRef[]){__VA_ARGS__}, \
                  sizeof((LLVMValueRef[]){__VA_ARGS__}) / sizeof(LLVMValueRef), 0})

enum { MOST_LANES = 128 };

typedef struct {
    LLVMTargetMachineRef machine;
    Processor processor;
    const char *triple, *cpu, *tuning;
    LLVMCodeGenOptLevel level;
    Strings features;
    bool is_gpu;
} Machine;

struct Backend {
    Context *cx;
    BackendOptions options;
    Machine machine;
    LLVMContextRef llvm;
    LLVMModuleRef module;
    Lowering *lowering;
    VEC(const LoopFunction *) entries;
    Map applied;   /* from a LoopFunction to its LLVM functions, by width */
    Map constants; /* from a constant buffer to its global */
    Map strings;
    struct DebugInfo *debug; /* or NULL */
    struct Gpu *gpu;         /* or NULL */
};

/* How the trips of a loop are spread over lanes. Zeroed for scalar code. */
typedef struct {
    int width;
    const Variation *variation;
    const Loop *loop;     /* that has the lanes, or NULL in a function */
    LLVMValueRef first;   /* the counter in lane 0 */
    LLVMValueRef mask;    /* NULL when all lanes are on; otherwise at least one is */
    int bytes;            /* of the elements that fill a register; 0 if that is unknown */
    const Guards *guards; /* that have been tested, or NULL */
    Map conditions;       /* from a guard's condition to its value: a scalar, if they have been */
    bool is_applied;      /* in a library kernel, whose branches and calls are for rare arguments */
    bool is_rare;         /* the ends of a loop, where size matters more than speed */
    bool is_aligned;      /* as in Loop */
    bool prefetches;      /* masked loads may be all that a stream of short rows gets */
} Lanes;

typedef struct Site Site;

/* Where a buffer is. */
typedef struct {
    LLVMValueRef pointer;
    bool is_slot;      /* `pointer` is where the pointer is kept */
    int copies;        /* interleaved, one for each lane; 0 if the buffer does not vary */
    LLVMValueRef mask; /* of the lanes that can see it */
} Memory;

typedef struct {
    Backend *backend;
    Context *cx;
    LLVMContextRef llvm;
    LLVMBuilderRef builder;
    LLVMValueRef function, worker;
    LLVMMetadataRef scope; /* for line information, or NULL */
    const Origin *origin;
    Map values, memories;
    Lanes lanes;
    int inlined;                /* statements of applied functions, so far */
    const Stmt *again;          /* of the while loop that was entered last */
    Site *site;                 /* that is being timed for --profile, or NULL */
    struct KernelState *kernel; /* in code for a GPU, or NULL */
} Emitter;

/* ---- backend.c ---- */

/* One that has a module, but no lowering. */
Backend *backend_for_machine(Context *cx, const char *module_name, const BackendOptions *options,
                             Machine machine);

/* ---- machine.c ---- */

/* Raises a diagnostic for an unknown triple or processor. */
Machine machine_open(Context *cx, const BackendOptions *options);
/* Another like its `machine`, for another thread. */
LLVMTargetMachineRef machine_instance(const Machine *machine);

/* ---- basics.c: short forms of LLVM's calls ---- */

LLVMTypeRef l_int_type(const Emitter *e, int bits);
LLVMTypeRef l_pointer_type(const Emitter *e);
/* In registers, where a bool is i1; in memory it is i8. */
LLVMTypeRef l_type(const Emitter *e, DType dtype);
LLVMTypeRef l_memory_type(const Emitter *e, DType dtype);
/* 0 for a scalar. */
int l_width(LLVMValueRef value);
LLVMTypeRef l_vector_of(LLVMTypeRef type, int width);
/* Makes a scalar a vector, unless the width is 0. A vector stays as it is. */
LLVMValueRef l_splat(const Emitter *e, LLVMValueRef value, int width);
LLVMValueRef l_i64(const Emitter *e, int64_t value);
LLVMValueRef l_i32(const Emitter *e, int value);
LLVMValueRef l_scalar(const Emitter *e, DType dtype, Scalar value);
/* A constant of the type of `like`. */
LLVMValueRef l_int_like(const Emitter *e, LLVMValueRef like, int64_t value);
/* first, first + step, ... */
LLVMValueRef l_ramp(const Emitter *e, int bits, int first, int step, int width);
/* The lanes first, first + step, ... of a vector. */
LLVMValueRef l_lanes(const Emitter *e, LLVMValueRef vector, int first, int step, int width);
LLVMValueRef l_any(const Emitter *e, LLVMValueRef mask);
LLVMValueRef l_all(const Emitter *e, LLVMValueRef mask);
LLVMValueRef l_constant_record(const Emitter *e, LlvmValues fields);
/* A pointer to a private constant. */
LLVMValueRef l_address_of(const Emitter *e, LLVMValueRef value);
/* It needs no builder. NULL stays NULL. */
LLVMValueRef l_constant_string(const Emitter *e, const char *text);
/* A scalar's bytes as the low bytes of an i64, and back. */
LLVMValueRef l_to_word(const Emitter *e, LLVMValueRef value);
LLVMValueRef l_from_word(const Emitter *e, LLVMValueRef word, DType dtype);
LLVMValueRef l_string(const Emitter *e, const char *text);
/* The user's place, for a message. */
LLVMValueRef l_location(const Emitter *e);
LLVMValueRef l_alloca(const Emitter *e, LLVMTypeRef type);
/* A new stack slot that holds the values as the fields of a struct. */
LLVMValueRef l_record(const Emitter *e, LlvmValues fields);

LLVMBasicBlockRef l_block(const Emitter *e, const char *name);
void l_enter(const Emitter *e, LLVMBasicBlockRef block);
/* Branches to the block, and goes on there. */
void l_fall_into(const Emitter *e, LLVMBasicBlockRef block);
/* Goes on in a new block if the condition holds, and otherwise branches. */
void l_continue_if(const Emitter *e, LLVMValueRef condition, LLVMBasicBlockRef otherwise);
/* Says that the condition of a branch or a select is nearly always as given. */
void l_expect(const Emitter *e, LLVMValueRef choice, bool is_true);
/* Says that a branch is hard to predict, so that it is not split into one for each comparison. */
void l_expect_nothing(const Emitter *e, LLVMValueRef choice);
/* Goes on in a cold block if `failed`, and returns the block for the other case. */
LLVMBasicBlockRef l_on_failure(const Emitter *e, LLVMValueRef failed);
/* Keeps LLVM from unrolling the loop that a branch closes, and from lifting code out of it. */
void l_leave_loop_alone(const Emitter *e, LLVMValueRef latch);

void l_add_attribute(const Emitter *e, LLVMValueRef function, LLVMAttributeIndex at,
                     const char *name);
LLVMValueRef l_call(const Emitter *e, LLVMValueRef function, LlvmValues arguments);
/* The declaration of an intrinsic, overloaded on the types of the given values. */
LLVMValueRef l_declare_intrinsic(const Emitter *e, const char *name, LlvmValues overloads);
/* Calls one that is overloaded on its first argument. */
LLVMValueRef l_intrinsic(const Emitter *e, const char *name, LlvmValues arguments);
/* Calls a function of runtime/core/abi.h with the worker and the arguments. */
LLVMValueRef l_runtime(const Emitter *e, const char *name, LLVMTypeRef result,
                       LlvmValues arguments);
/* Returns the status from the function unless it is 0. */
void l_pass_on_failure(const Emitter *e, LLVMValueRef status);

/* ---- arithmetic.c: scalars and vectors may be mixed ---- */

/* An op of CLASS_ARITHMETIC or CLASS_COMPARISON, or a select, on operands of type `dtype`. */
LLVMValueRef emit_op(const Emitter *e, OpKind op, DType dtype, LlvmValues operands);
LLVMValueRef emit_convert(const Emitter *e, LLVMValueRef x, DType from, DType to);

/* Python's quotient or remainder, of operands of one width. */
LLVMValueRef emit_divide(const Emitter *e, OpKind op, DType dtype, LLVMValueRef x, LLVMValueRef y);
LLVMValueRef emit_polynomial(const Emitter *e, const Size *size,
                             LLVMValueRef (*value_of)(void *state, const Atom *symbol),
                             void *state);

/* ---- through_floats.c ---- */

/* For an i64 of magnitude below 2**51. */
LLVMValueRef emit_small_integer_as_f64(const Emitter *e, LLVMValueRef x);
/* As emit_convert, but it may branch. */
LLVMValueRef emit_convert_quickly(const Emitter *e, LLVMValueRef x, DType from, DType to);
/* Likewise for emit_divide. */
LLVMValueRef emit_divide_quickly(const Emitter *e, OpKind op, DType dtype, LLVMValueRef x,
                                 LLVMValueRef y);

/* ---- memory.c ---- */

Memory *bind_memory(Emitter *e, const Buffer *buffer, Memory memory);
/* A stack slot for a local buffer. */
LLVMValueRef emit_local(const Emitter *e, const Buffer *buffer, int copies);
LLVMValueRef emit_buffer_pointer(Emitter *e, const Buffer *buffer);
/* Gives a heap buffer its memory. */
void emit_point(Emitter *e, const Buffer *buffer, LLVMValueRef pointer);
/* Of the first element; the access does not vary. */
LLVMValueRef emit_address(Emitter *e, const Access *access);
LLVMValueRef emit_load(Emitter *e, const Access *access);
void emit_store(Emitter *e, const Access *access, LLVMValueRef value);
/* Stores the values that its fields are bound to, with every lane on. */
void emit_store_record(Emitter *e, const Record *record);
/* A declare, allocate, grow, move, point or free. */
void emit_lifetime(Emitter *e, const Stmt *stmt);

/* ---- statement.c ---- */

LLVMValueRef emit_value(const Emitter *e, const Stmt *stmt);
void bind_value(Emitter *e, const Stmt *stmt, LLVMValueRef value);
LLVMValueRef emit_size(const Emitter *e, const Size *size);
/* The size where the counter of the lanes is `counter`, a scalar. */
LLVMValueRef emit_size_at(const Emitter *e, const Size *size, LLVMValueRef counter);
/* The lanes that are on and where the condition holds. */
LLVMValueRef emit_masked(const Emitter *e, LLVMValueRef condition);
void emit_statements(Emitter *e, Stmts stmts);
void emit_block(Emitter *e, const Block *block);

/* ---- outline.c ---- */

/* Emits a block that is too long for one function as calls of several; false if it is not. */
bool emit_outlined(Emitter *e, const Block *block);

/* ---- effect.c ---- */

void emit_check(Emitter *e, const Stmt *stmt);
void emit_print(Emitter *e, const Stmt *stmt);
/* The address of a dsl_product. */
LLVMValueRef emit_product_record(Emitter *e, const Stmt *stmt);
void emit_product(Emitter *e, const Stmt *stmt);

/* ---- lanes.c ---- */

void emit_loop_on_lanes(Emitter *e, const Stmt *stmt);
/* A combine for which lanes_may_collide holds. */
void emit_colliding_combine(Emitter *e, const Stmt *stmt);

/* ---- function.c ---- */

/* For a new internal function, whose entry block is kept for stack slots. */
Emitter emitter_for_function(Backend *backend, const char *name, const Origin *origin,
                             LLVMTypeRef type);
/* An emitter for a function from a worker and the parameters to a status. */
Emitter begin_procedure(Backend *backend, const char *name, const Origin *origin,
                        const LoopParam *params, int count);
LLVMValueRef end_function(Emitter *e, LLVMValueRef result);
/* A value as a procedure takes it. */
LLVMValueRef emit_argument(const Emitter *e, const Stmt *scalar);
LLVMValueRef emit_entry(Backend *backend, const LoopFunction *function);
LLVMValueRef emit_apply(Emitter *e, const Stmt *stmt);
void emit_loop_on_threads(Emitter *e, const Stmt *stmt);

/* ---- profile.c: all do nothing without the option ---- */

void profile_begin_entry(Emitter *e, const LoopFunction *function);
/* Around each statement. A NULL one ends the entry. */
void profile_begin(Emitter *e, const Stmt *stmt);
void profile_end(Emitter *e, const Stmt *stmt);

/* ---- debug.c: all do nothing without debug_info ---- */

void debug_begin(Backend *backend);
void debug_begin_function(Emitter *e);
/* Sets the origin of the instructions that follow. */
void debug_locate(Emitter *e, const Origin *origin);
void debug_finish(Backend *backend);
