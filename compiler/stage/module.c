#include "stage/module.h"

#include "stage/builtins.h"
#include "stage/call.h"
#include "stage/embedded.h"
#include "stage/eval.h"
#include "stage/intrinsics.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LARGEST_SOURCE = 16 << 20 };

typedef struct Modules {
    Map library, user; /* names to modules */
    Map parsed;        /* paths of the user's files to their syntax */
    VEC(const Source *) sources;
    int64_t clock; /* what modules make is older than anything in an entry */
} Modules;

static Modules *modules_of(Stager *st)
{
    if (!st->modules)
        st->modules = MAKE(st->cx, Modules, .clock = INT64_MIN / 2);
    return st->modules;
}

/* ---- Running ---- */

static void run_body(Stager *st, void *state)
{
    (void)state;
    exec_frame(st);
}

static void run_module(Stager *st, Module *module)
{
    Modules *modules = modules_of(st);
    Place outer = st->at;
    int64_t clock = st->clock;
    st->clock = clock < 0 ? clock : modules->clock;
    module->frame = frame_new(
        st, scope_of(st, SCOPE_MODULE, &module->syntax->scope, module->syntax->body), NULL);
    module->frame->module = module;
    module->frame->name = module->name;
    st->at = (Place){.b = module->is_library ? st->library : st->root,
                     .frame = module->frame,
                     .epoch = INT64_MIN};
    module->is_running = true;
    Diagnostic *raised = attempt(st, run_body, NULL);
    module->is_running = false;
    modules->clock = st->clock;
    st->clock = clock < 0 ? st->clock : clock;
    st->at = outer;
    if (raised) {
        module->frame = NULL;
        diag_raise(st->cx, raised);
    }
}

static void add_natives(Stager *st, Module *module, const Native *natives)
{
    for (; natives->name; natives++)
        map_put_string(st->cx, &module->natives, natives->name, object_native(st, natives));
}

static void load_library(Stager *st, Module *module)
{
    const char *text = module->text ? module->text : "";
    const char *path = module->path ? module->path : module->name;
    module->syntax = syntax_parse(st->cx, source_new(st->cx, path, text, strlen(text), true));
    if (string_equal(module->name, "intrinsics")) {
        add_natives(st, module, array_intrinsics);
        add_natives(st, module, mapping_intrinsics);
        add_natives(st, module, transform_intrinsics);
    } else if (string_equal(module->name, "builtins")) {
        add_natives(st, module, builtin_functions);
        add_builtin_types(st, &module->natives);
    }
    run_module(st, module);
}

/* ---- Finding ---- */

/* "numpy/linalg" for "numpy.linalg". */
static const char *relative_path(Context *cx, const char *name)
{
    char *path = context_copy(cx, name, strlen(name) + 1);
    for (char *dot = strchr(path, '.'); dot; dot = strchr(dot, '.'))
        *dot = '/';
    return path;
}

Module *library_module(Stager *st, const char *name)
{
    Module *module = map_get_string(&modules_of(st)->library, name);
    if (module)
        return module;
    const char *stem = relative_path(st->cx, name);
    Module found = {.name = name, .is_library = true};
    bool exists = string_equal(name, "intrinsics");
    for (const EmbeddedFile *file = embedded_library; file->path; file++) {
        if (strncmp(file->path, stem, strlen(stem)) != 0)
            continue;
        const char *rest = file->path + strlen(stem);
        if (string_equal(rest, ".dsl") || string_equal(rest, "/__init__.dsl")) {
            found.path = file->path;
            found.text = file->text;
        }
        exists = exists || found.path || rest[0] == '/';
    }
    if (!exists)
        return NULL;
    module = context_copy(st->cx, &found, sizeof found);
    map_put_string(st->cx, &st->modules->library, name, module);
    return module;
}

static const Source *read_source(Stager *st, const char *path)
{
    FILE *file = fopen(path, "rb");
    Text text = {0};
    char buffer[1 << 16];
    while (file && !feof(file) && !ferror(file) && text.length <= LARGEST_SOURCE)
        text_append(st->cx, &text, buffer, fread(buffer, 1, sizeof buffer, file));
    int error = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (error)
        refuse(st, "unreadable-file", NULL, "cannot read %s: %s", path, strerror(error));
    if (text.length > LARGEST_SOURCE)
        refuse(st, "limit", "pass data as an argument, in a .npy file", "%s is larger than %d MB",
               path, LARGEST_SOURCE >> 20);
    return source_new(st->cx, path, text_string(&text), text.length, false);
}

static Module *run_user_file(Stager *st, const char *name, const char *path)
{
    Modules *modules = modules_of(st);
    const AstModule *syntax = map_get_string(&modules->parsed, path);
    if (!syntax) {
        syntax = syntax_parse(st->cx, read_source(st, path));
        map_put_string(st->cx, &modules->parsed, path, syntax);
        vec_push(st->cx, &modules->sources, syntax->source);
    }
    Module *module = MAKE(st->cx, Module, .name = name, .syntax = syntax);
    map_put_string(st->cx, &modules->user, name, module);
    run_module(st, module);
    return module;
}

Module *module_run_main(Stager *st)
{
    const char *path = st->options->path, *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path, *dot = strrchr(file, '.');
    modules_of(st)->user = (Map){0};
    return run_user_file(
        st, string_copy(st->cx, file, dot && dot != file ? (size_t)(dot - file) : strlen(file)),
        path);
}

void module_list_sources(Stager *st, Program *program)
{
    FOR_EACH (source, modules_of(st)->sources)
        vec_push(st->cx, &program->sources, source);
}

/* Beside the importing file, or in a folder given with -I. NULL if there is none. */
static const char *find_user_file(Stager *st, const char *name)
{
    const char *importer = st->at.frame->module->syntax->source->path,
               *slash = strrchr(importer, '/');
    const char *stem = relative_path(st->cx, name);
    const char *path = string_printf(st->cx, "%.*s%s.dsl", slash ? (int)(slash - importer + 1) : 0,
                                     importer, stem);
    FOR_EACH (folder, st->options->include_folders)
        if (access(path, F_OK) != 0)
            path = string_printf(st->cx, "%s/%s.dsl", folder, stem);
    return access(path, F_OK) == 0 ? path : NULL;
}

static bool has_root(const char *name, const char *root)
{
    return strcspn(name, ".") == strlen(root) && strncmp(name, root, strlen(root)) == 0;
}

static const char *const public_roots[] = {"numpy", "scipy", "math", "functools", "typing", "dsl"};

static bool is_public(const char *name)
{
    for (int i = 0; i < COUNT_OF(public_roots); i++)
        if (has_root(name, public_roots[i]))
            return true;
    return false;
}

static _Noreturn void refuse_module(Stager *st, const char *name)
{
    const char *dot = strrchr(name, '.');
    Module *parent =
        dot ? library_module(st, string_copy(st->cx, name, (size_t)(dot - name))) : NULL;
    if (parent)
        module_attribute(st, parent, dot + 1);
    const char *hint = near_miss_hint(
        st->cx, name, (Strings){(const char **)public_roots, COUNT_OF(public_roots), 0});
    if (has_root(name, "jax") || has_root(name, "numba") || has_root(name, "random"))
        hint = "write `import numpy as np`; grad, vmap, vectorize and random need no import";
    if (!hint)
        hint = string_printf(st->cx, "put %s.dsl beside this file, or name its folder with -I",
                             relative_path(st->cx, name));
    refuse(st, "unknown-module", hint, "there is no module `%s`", name);
}

static Module *import_module(Stager *st, const char *name)
{
    bool is_users = !st->at.frame->module->is_library && !is_public(name);
    Module *module = is_users ? map_get_string(&modules_of(st)->user, name) : NULL;
    if (module && module->is_running)
        refuse(st, "import-cycle", "move what they share into a third module",
               "`%s` imports this module, directly or not, so it cannot be imported here", name);
    const char *path = is_users && !module ? find_user_file(st, name) : NULL;
    if (!module || !module->frame)
        module = path ? run_user_file(st, name, path) : library_module(st, name);
    if (!module)
        refuse_module(st, name);
    return module;
}

/* ---- Members ---- */

static Object *module_object(Stager *st, ObjectKind kind, Module *module, const char *member)
{
    Object *object = object_new(st, kind);
    object->module = module;
    object->member = member;
    object->birth = INT64_MIN;
    return object;
}

static Object *submodule(Stager *st, const Module *module, const char *name)
{
    Module *found = module->is_library
                        ? library_module(st, string_printf(st->cx, "%s.%s", module->name, name))
                        : NULL;
    return found ? module_object(st, OBJ_MODULE, found, NULL) : NULL;
}

Object *import_resolve(Stager *st, Cell *variable)
{
    const Object *import = variable->content;
    /* `from package import module`, within that package, must not find itself. */
    bool is_own =
        import->module->frame && frame_variable(import->module->frame, import->member) == variable;
    Object *found = is_own ? submodule(st, import->module, import->member) : NULL;
    return variable->content = found ? found : module_attribute(st, import->module, import->member);
}

static Object *starred_member(Stager *st, Module *module, const char *name)
{
    Object *found = NULL;
    if (name[0] != '_')
        FOR_EACH_REVERSED (star, module->stars)
            found = found ? found : module_member(st, star, name);
    return found;
}

Object *module_member(Stager *st, Module *module, const char *name)
{
    spend(st, 1);
    if (!module->frame)
        load_library(st, module);
    Cell *variable = frame_variable(module->frame, name);
    if (variable && variable->content)
        return variable->content->kind == OBJ_IMPORT ? import_resolve(st, variable)
                                                     : cell_read(st, variable);
    Object *native = map_get_string(&module->natives, name);
    return native ? native : starred_member(st, module, name);
}

Strings module_names(Stager *st, Module *module)
{
    if (!module->frame)
        load_library(st, module);
    Strings names = {0};
    FOR_EACH (star, module->stars)
        FOR_EACH (name, module_names(st, star))
            if (!frame_variable(module->frame, name))
                vec_push(st->cx, &names, name);
    FOR_EACH (name, scope_names(module->frame->scope))
        vec_push(st->cx, &names, name);
    return names;
}

Object *module_attribute(Stager *st, Module *module, const char *name)
{
    Object *found = module_member(st, module, name);
    found = found ? found : submodule(st, module, name);
    Object *fallback = found ? NULL : module_member(st, module, "__getattr__");
    if (fallback)
        found = call_positional(st, fallback, OBJECTS(object_string(st, name)));
    if (!found || (fallback && is_none(found)))
        refuse(st, "unknown-name", near_miss_hint(st->cx, name, module_names(st, module)),
               "the module `%s` has no `%s`", module->name, name);
    return found;
}

Object *module_global(Stager *st, Module *module, const char *name)
{
    Object *found = starred_member(st, module, name);
    if (!found && string_equal(name, "__name__"))
        found = object_string(st, module->name);
    if (!found && (name[0] != '_' || string_equal(module->name, "builtins")))
        found = module_member(st, library_module(st, "builtins"), name);
    Module *transforms = found || name[0] == '_' ? NULL : library_module(st, "dsl");
    if (transforms) {
        found = module_member(st, transforms, name);
        found = found ? found : submodule(st, transforms, name);
    }
    return found;
}

void refuse_unknown_name(Stager *st, const char *name, Strings variables)
{
    /* It refuses the builtins of Python that this language lacks, by name. */
    call_library(st, "builtins", "_explain_missing", OBJECTS(object_string(st, name)));
    const char *hint = near_miss_hint(st->cx, name, variables);
    static const char *const modules[] = {"builtins", "dsl"};
    for (int i = 0; !hint && i < COUNT_OF(modules); i++)
        if (library_module(st, modules[i]))
            hint = near_miss_hint(st->cx, name, module_names(st, library_module(st, modules[i])));
    hint = hint ? hint : near_miss_hint(st->cx, name, builtin_names(st->cx));
    Module *numpy = library_module(st, "numpy");
    if (strlen(name) > 2 && numpy && !st->at.frame->module->is_library &&
        module_member(st, numpy, name))
        hint = string_printf(st->cx, "did you mean `np.%s`?", name);
    refuse(st, "unknown-name", hint, "`%s` is not defined", name);
}

/* ---- Import statements ---- */

static void import_names(Stager *st, const AstStmt *statement)
{
    Module *importer = st->at.frame->module, *module = import_module(st, statement->import.module);
    if (!statement->import.names.count)
        vec_push(st->cx, &importer->stars, module);
    FOR_EACH (alias, statement->import.names) {
        move_to(st, alias.span);
        assign_name(st, alias.alias ? alias.alias : alias.name,
                    importer->is_library ? module_object(st, OBJ_IMPORT, module, alias.name)
                                         : module_attribute(st, module, alias.name));
    }
}

void exec_import(Stager *st, const AstStmt *statement)
{
    if (statement->kind == AST_IMPORT_FROM) {
        if (!string_equal(statement->import.module, "__future__"))
            import_names(st, statement);
        return;
    }
    FOR_EACH (alias, statement->import.names) {
        move_to(st, alias.span);
        Module *module = import_module(st, alias.name);
        const char *root = string_copy(st->cx, alias.name, strcspn(alias.name, "."));
        if (!alias.alias && !string_equal(root, alias.name))
            module = import_module(st, root);
        assign_name(st, alias.alias ? alias.alias : root,
                    module_object(st, OBJ_MODULE, module, NULL));
    }
}
