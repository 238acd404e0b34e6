/* What a program's expressions evaluate to at compile time.
 *
 * Objects are immutable. Whatever Python can change in place (a variable, a list, a dict, an
 * array's elements) is a cell, so that control flow can undo, compare and merge changes alike. */
#pragma once

#include "ir/builder.h"

#include <gmp.h>

typedef struct Stager Stager;
typedef struct Object Object;
typedef struct Cell Cell;
typedef VEC(Object *) Objects;

/* Borrows a list that lasts until the end of the enclosing block. */
#define OBJECTS(...) \
    ((Objects){(Object *[]){__VA_ARGS__}, sizeof((Object *[]){__VA_ARGS__}) / sizeof(Object *), 0})

typedef enum {
    OBJ_NONE,
    OBJ_ELLIPSIS,
    OBJ_BOOL, /* these three are Python numbers known at compile time */
    OBJ_INT,
    OBJ_FLOAT,
    OBJ_SCALAR, /* a NumPy scalar, or if weak a Python number known at run time */
    OBJ_ARRAY,
    OBJ_STRING,
    OBJ_TUPLE,
    OBJ_LIST,
    OBJ_DICT,
    OBJ_SLICE,
    OBJ_RANGE,
    OBJ_ITERATOR,
    OBJ_FUNCTION,
    OBJ_NATIVE,
    OBJ_PARTIAL, /* a callable with leading arguments or attributes */
    OBJ_CLASS,   /* a built-in class: int, tuple, ValueError */
    OBJ_DTYPE,
    OBJ_TYPE_VARIABLE,
    OBJ_ARRAY_TYPE, /* f32[n, 3] */
    OBJ_EXCEPTION,
    OBJ_MODULE,
    OBJ_HANDLE,   /* a pointer that a native keeps for another */
    OBJ_OPTIONAL, /* a value that at run time may be None or unassigned instead */
    /* The rest are only ever the content of a cell. */
    OBJ_ELEMENTS, /* of an array's storage */
    OBJ_FOLLOWER, /* of a storage that at run time may be another, and then has its elements */
    OBJ_ITEMS,    /* of a list */
    OBJ_ENTRIES,  /* of a dict */
    OBJ_IMPORT,   /* a name that the library imports, until its first use */
    OBJ_POISON,   /* reading it refuses the program */
    OBJ_DEAD,     /* nothing will read it */
} ObjectKind;

/* Gets one argument for each name in its signature: NULL for an optional one that was left out, a
 * tuple for *rest and a dict for **options. */
typedef Object *NativeFunction(Stager *st, Object *const arg[]);

/* A function written in C. A table of them ends with a NULL name. */
typedef struct {
    const char *name;
    const char *signature; /* "x, dtype=None, *rest, **options"; defaults are only for show */
    NativeFunction *function;
} Native;

typedef struct {
    Strings keys;
    Objects values;
} Entries;

struct Object {
    ObjectKind kind;
    bool stretches; /* the start of a `sum`, which takes the shape of what a loop adds to it */
    int64_t birth;  /* on the stager's clock */
    union {
        mpz_t integer; /* bool, int; read-only */
        double real;
        struct { /* scalar, elements */
            Value *value;
            bool weak;
        };
        struct { /* array, list, dict */
            Cell *cell;
            const struct View *view;
        };
        struct { /* string; with fields, the text is a format as for ir_print */
            const char *text;
            Objects fields;
        };
        struct { /* tuple, type variable; slice and range: start, stop, step; items */
            Objects items;
            const struct Rows *rows;  /* what a list holds at run time, before its items */
            const char **field_names; /* of a named tuple */
        };
        Entries entries;
        const struct Iterator *iterator;
        struct Closure *closure;
        const Native *native;
        struct { /* partial */
            Object *callee;
            Objects leading;
            const Entries *attributes;
        };
        struct { /* class, exception */
            const struct Class *class;
            Objects arguments;
        };
        DType dtype;
        struct { /* array type */
            Object *element_type;
            const struct AstExpr *dims;
        };
        struct { /* module, import */
            struct Module *module;
            const char *member;
        };
        void *handle;
        struct { /* optional */
            Value *is_present;
            Object *present;
            Object *absent; /* None, or NULL for unassigned */
        };
        struct { /* follower */
            Cell *leader;
            Value *is_led;
            Object *otherwise;
        };
        struct Diagnostic *refusal; /* poison */
    };
};

/* A zeroed object. */
Object *object_new(Stager *st, ObjectKind kind);
Object *object_bool(Stager *st, bool truth);
Object *object_int(Stager *st, int64_t integer);
Object *object_big_int(Stager *st, const mpz_t integer);
Object *object_float(Stager *st, double real);
Object *object_string(Stager *st, const char *text);
Object *object_dtype(Stager *st, DType dtype);
Object *object_handle(Stager *st, void *handle);
/* These three copy their lists. */
Object *object_tuple(Stager *st, Objects items);
Object *object_list(Stager *st, Objects items);
Object *object_dict(Stager *st, Entries entries);
/* A new array, or for rank 0 a NumPy scalar. */
Object *object_tensor(Stager *st, Value *value);
/* A bool, i64 or f64 scalar as a Python number, which is a constant if the value is. */
Object *object_number(Stager *st, Value *value);
Object *object_size(Stager *st, const Size *size);
Object *object_shape(Stager *st, const Shape *shape);
Object *object_native(Stager *st, const Native *native);
/* Calling it calls `callee` with `leading` before the other arguments. With a handle among those,
 * this makes a native that has state. */
Object *object_partial(Stager *st, Object *callee, Objects leading);

/* A copy that the caller may push to. */
Objects objects_concat(Context *cx, Objects first, Objects second);
/* Borrows the elements [begin, end). */
Objects objects_slice(Objects objects, int begin, int end);

/* A number or an array. */
bool is_numeric(const Object *object);
/* A Python number, known at compile time or not. */
bool is_weak(const Object *object);
/* A Python number known at compile time. */
bool is_constant_number(const Object *object);
/* NULL, as for an optional argument that was left out, or None. */
bool is_none(const Object *object);
/* A tuple or list. */
bool is_sequence(const Object *object);
/* An array, list or dict. */
bool has_cell(const Object *object);
bool is_callable(const Object *object);

/* The position of `key`, or -1. */
int entries_find(const Entries *entries, const char *key);
/* The value for `key`, or NULL. */
Object *entries_get(const Entries *entries, const char *key);
void entries_push(Context *cx, Entries *entries, const char *key, Object *value);

/* Python's name for its type: "int", "ndarray". */
const char *object_type_name(const Object *object);
/* For messages: "an array f64[n, 3]", "a tuple of 2 items". */
const char *object_description(Stager *st, Object *object);
