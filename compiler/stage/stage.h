/* Staging: runs a program at compile time, leaving array IR for what is known only at run time. */
#pragma once

#include "ir/program.h"

/* Fixes a size, or fixes and removes an `int` parameter. */
typedef struct {
    const char *name;
    int64_t value;
} SizeBinding;

typedef struct {
    const char *path; /* of the main source */
    Strings include_folders;
    VEC(SizeBinding) sizes;
    bool on_gpu, traps_nan;
} StageOptions;

/* Reads and stages the main source and its imports. Raises a diagnostic to refuse them. */
Program *stage_program(Context *cx, const StageOptions *options);

typedef struct {
    const char *name;      /* as a program spells it: "np.linalg.norm", "grad" */
    const char *signature; /* "(x, axis=None)", or "" for a constant */
    const char *doc;       /* or NULL */
} LibraryName;

typedef VEC(LibraryName) LibraryNames;

/* Every public name of the library, module by module. */
LibraryNames stage_library_names(Context *cx);
