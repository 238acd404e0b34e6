/* Lists the library's public names. */
#include "stage/annotation.h"
#include "stage/eval.h"
#include "stage/module.h"

static const char *signature_text(Context *cx, const AstFunction *syntax)
{
    Text text = {0};
    AstParameterKind previous = AST_ORDINARY;
    FOR_EACH (parameter, syntax->parameters) {
        const char *stars = parameter.kind == AST_VAR_KEYWORD      ? "**"
                            : parameter.kind == AST_VAR_POSITIONAL ? "*"
                            : parameter.kind == AST_KEYWORD_ONLY && previous < AST_VAR_POSITIONAL
                                ? "*, "
                                : "";
        text_printf(cx, &text, "%s%s%s", text.length ? ", " : "", stars, parameter.name);
        if (parameter.default_value)
            text_printf(cx, &text, "=%s", span_text(cx, parameter.default_value->span));
        previous = parameter.kind;
    }
    return string_printf(cx, "(%s)", text_string(&text));
}

static void list_module(Stager *st, const char *name, const char *prefix, LibraryNames *names)
{
    Module *module = library_module(st, name);
    FOR_EACH (member, module_names(st, module)) {
        st->at.frame = module->frame;
        Object *object = member[0] == '_' ? NULL : module_member(st, module, member);
        if (!object || object->kind == OBJ_MODULE)
            continue;
        LibraryName listed = {string_printf(st->cx, "%s%s", prefix, member), "", NULL};
        const Closure *closure = callable_closure(object);
        if (closure) {
            listed.signature = signature_text(st->cx, closure->syntax);
            listed.doc = closure->syntax->docstring;
        } else if (object->kind == OBJ_NATIVE) {
            listed.signature = string_printf(st->cx, "(%s)", object->native->signature);
        }
        vec_push(st->cx, names, listed);
    }
}

LibraryNames stage_library_names(Context *cx)
{
    static const char *const modules[][2] = {
        {"dsl", ""},
        {"dsl.random", "random."},
        {"numpy", "np."},
        {"numpy.linalg", "np.linalg."},
        {"scipy.linalg", "scipy.linalg."},
        {"scipy.special", "scipy.special."},
        {"math", "math."},
        {"functools", "functools."},
    };
    Stager *st = stager_new(cx, NEW(cx, StageOptions));
    st->at.b = st->library;
    LibraryNames names = {0};
    for (int i = 0; i < COUNT_OF(modules); i++)
        list_module(st, modules[i][0], modules[i][1], &names);
    return names;
}
