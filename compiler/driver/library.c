#include "driver/library.h"

#include "stage/stage.h"
#include "support/diagnostic.h"
#include "support/words.h"

#include <string.h>

enum { MOST_SUGGESTIONS = 8 };

/* ".np.linalg.norm.", in which whole components can be searched for. */
static const char *dotted(Context *cx, const char *name)
{
    size_t long_form = strlen("numpy");
    bool is_long = strncmp(name, "numpy", long_form) == 0 && strchr(".", name[long_form]);
    return string_printf(cx, ".%s%s.", is_long ? "np" : "", is_long ? name + long_form : name);
}

static void write_doc(Context *cx, Text *out, const char *doc)
{
    FOR_EACH (line, string_split(cx, doc, "\n"))
        text_printf(cx, out, "%s%s\n", *line ? "    " : "", line);
}

static _Noreturn void refuse(Context *cx, LibraryNames names, const char *query)
{
    const char *dot = strrchr(query, '.');
    Text similar = {0};
    int count = 0;
    FOR_EACH (item, names)
        if (strcasestr(item.name, dot ? dot + 1 : query) && count++ < MOST_SUGGESTIONS)
            text_printf(cx, &similar, "%s%s", similar.length ? ", " : "it has ", item.name);
    diag_fail(cx, "unknown-name", NULL,
              count ? text_string(&similar) : "`dslc library` lists all that it has",
              "the library has nothing named %s", query);
}

Text library_listing(Context *cx, const char *query)
{
    LibraryNames names = stage_library_names(cx);
    Text out = {0};
    FOR_EACH (item, names) {
        if (query && !strstr(dotted(cx, item.name), dotted(cx, query)))
            continue;
        text_printf(cx, &out, "%s%s\n", item.name, item.signature);
        if (query && item.doc)
            write_doc(cx, &out, item.doc);
    }
    if (query && !out.length)
        refuse(cx, names, query);
    return out;
}
