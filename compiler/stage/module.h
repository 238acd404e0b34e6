/* Modules. The library's run once, when one of their names is first needed. The user's run at
 * their import, and again for each entry, since what they compute becomes part of it. */
#pragma once

#include "stage/frame.h"

struct Module {
    const char *name;
    bool is_library;
    const char *path, *text; /* of a library module; NULL for a bare package */
    const AstModule *syntax;
    Frame *frame; /* once it has begun to run */
    bool is_running;
    VEC(Module *) stars; /* that it imported * from */
    Map natives;         /* names to members that are written in C */
};

/* NULL if there is none. */
Module *library_module(Stager *st, const char *name);
/* Runs the user's program into st->root, forgetting any earlier run. */
Module *module_run_main(Stager *st);
/* The user's files, the main one first. */
void module_list_sources(Stager *st, Program *program);

/* NULL if there is none. */
Object *module_member(Stager *st, Module *module, const char *name);
/* Or a refusal, which the module's __getattr__ may give. */
Object *module_attribute(Stager *st, Module *module, const char *name);
Strings module_names(Stager *st, Module *module);
/* What a name that is not a variable means in a module: an import by *, or a builtin; or NULL. */
Object *module_global(Stager *st, Module *module, const char *name);
_Noreturn void refuse_unknown_name(Stager *st, const char *name, Strings variables);

void exec_import(Stager *st, const AstStmt *statement);
/* Replaces an OBJ_IMPORT in a variable by what it names. */
Object *import_resolve(Stager *st, Cell *variable);
