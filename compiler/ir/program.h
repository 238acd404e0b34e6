/* What staging produces: the entries, and how callers see them. */
#pragma once

#include "ir/ir.h"

typedef struct {
    const char *name;
    Value *value;             /* the function's parameter, which has the type */
    bool is_python_number;    /* annotated int, float or bool */
    const char *default_text; /* as a command-line literal; NULL if the parameter is required */
    bool is_updated;          /* the entry writes to the caller's array */
} EntryParam;

/* How results nest. The leaves, in order, are the entry's results. */
typedef struct ResultTree {
    enum { RESULT_NONE, RESULT_LEAF, RESULT_TUPLE, RESULT_LIST, RESULT_DICT } kind;
    const char *key; /* within a dict */
    bool is_python_number;
    VEC(struct ResultTree *) children;
} ResultTree;

/* One compiled form of an entry. An entry over type variables has one for each member, in order.
 *
 * The function's parameters are the sizes, then `params`. Its yields are the results, then the
 * final value of each updated parameter, then any sizes that ir_end_function added. Passes replace
 * the function but keep those positions, so `EntryParam.value` is good for its type alone. */
typedef struct {
    const char *name;
    const char *doc;       /* or NULL */
    const char *signature; /* as written, from the name to the result annotation */
    Strings size_names;
    VEC(EntryParam) params;
    int result_count;
    ResultTree *result_tree;
    /* For an exported ufunc: NumPy's signature, "(),()->()" if all is scalar. The function then
     * maps over one leading axis of every parameter and result, whose size is the first. */
    const char *ufunc_signature;
    const char *ufunc_identity; /* as a literal, or NULL */
    Function *function;
} Entry;

typedef struct {
    const char *name; /* of the main source, without folder or extension */
    const char *doc;
    VEC(const Source *) sources; /* the user's files, the main one first */
    VEC(Entry *) entries;
} Program;
