/* From optimised array IR to machine code: what the driver sees of loops/, schedule/ and llvm/. */
#pragma once

#include "ir/print.h"
#include "ir/program.h"

#include <llvm-c/Types.h>

/* The architecture whose kernels run on the host. */
#define GPU_SIMULATOR "simulator"

typedef struct {
    const char *triple; /* NULL for the host's */
    const char *cpu;    /* NULL for the building machine */
    const char *gpu;    /* "sm_90"; NULL to run everything on the processor */
    bool optimize;      /* fusion, lanes and threads; -O0 turns it off */
    bool hasty;         /* leaves out LLVM's own optimisations, as -O1 does */
    bool debug_info;
    bool profile; /* timers for --profile, which need the runner */
} BackendOptions;

typedef struct Backend Backend;

/* Raises a diagnostic for an unknown processor. */
Backend *backend_new(Context *cx, const char *module_name, const BackendOptions *options);
void backend_free(Backend *backend);
/* The x86 features that the code needs, as LLVM names them ("avx2"). */
Strings backend_features(const Backend *backend);

/* Lowers, schedules and emits an entry whose calls have been inlined, as an internal function
 *
 *     i32 (dsl_worker *, each size, each parameter, each result)
 *
 * that returns a dsl_status. A size is an i64. A scalar parameter is passed by value (a bool as
 * i8), and an array by pointer; an updated one is written in place. A result is a pointer to the
 * caller's buffer or, if it is not sized, two: where to put a pointer from dsl_alloc_result, and
 * where to put its dimensions. Buffers that are written overlap nothing else. */
LLVMValueRef backend_add_entry(Backend *backend, const Entry *entry);

/* Emits the value of a size where `builder` stands, given the i64 value of each symbol. */
LLVMValueRef backend_size(Backend *backend, LLVMBuilderRef builder, const Size *size,
                          LLVMValueRef (*value_of)(void *state, const Atom *symbol), void *state);

/* What became of an op of an entry that has been added. It fits PrintOptions, with the backend. */
OpNote backend_note(void *backend, const Op *op);
/* The scheduled loop IR of the entries so far. */
Listing backend_loops(const Backend *backend);
/* With debug_info: a location whose discriminator is k has the origin and kernel of line k - 1. */
Listing backend_marks(const Backend *backend);

typedef enum { BACKEND_LLVM, BACKEND_ASSEMBLY, BACKEND_OBJECT, BACKEND_PTX } BackendOutput;

/* Verifies and optimises the module, and gives it in one form. Call it once. With debug_info, the
 * LLVM IR has !dbg locations and the assembly has .loc lines, both in the user's sources. */
Text backend_finish(Backend *backend, BackendOutput output);

typedef VEC(Text) Objects;

/* A quicker BACKEND_OBJECT, for code that will be linked with no other module's. */
Objects backend_finish_in_parts(Backend *backend);
