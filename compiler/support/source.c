#include "support/source.h"

#include <string.h>

Source *source_new(Context *cx, const char *path, const char *text, size_t length, bool is_library)
{
    size_t mark = length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    Source *source =
        MAKE(cx, Source, .path = path, .length = (int)(length - mark),
             .text = string_copy(cx, text + mark, length - mark), .is_library = is_library);
    vec_push(cx, &source->line_starts, 0);
    for (int i = 0; i < source->length; i++)
        if (source->text[i] == '\n' || (source->text[i] == '\r' && source->text[i + 1] != '\n'))
            vec_push(cx, &source->line_starts, i + 1);
    return source;
}

Position source_position(const Source *source, int offset)
{
    int low = 0, high = source->line_starts.count;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        *(source->line_starts.at[middle] <= offset ? &low : &high) = middle;
    }
    Position position = {low + 1, 1};
    for (int i = source->line_starts.at[low]; i < offset; i++)
        position.column += (source->text[i] & 0xc0) != 0x80;
    return position;
}

Span source_line(const Source *source, int line)
{
    int begin = source->line_starts.at[line - 1];
    return (Span){source, begin, begin + (int)strcspn(source->text + begin, "\r\n")};
}

const char *span_text(Context *cx, Span span)
{
    return string_copy(cx, span.source->text + span.begin, (size_t)(span.end - span.begin));
}

const Origin *origin_new(Context *cx, Span span, const char *function, const Origin *caller)
{
    return MAKE(cx, Origin, span, function, caller);
}

static bool in_library(const Origin *origin)
{
    return origin->span.source->is_library;
}

const Origin *origin_user(const Origin *origin)
{
    while (in_library(origin) && origin->caller)
        origin = origin->caller;
    return origin;
}

int origin_line(const Origin *origin)
{
    Span span = origin_user(origin)->span;
    return source_position(span.source, span.begin).line;
}

const char *origin_location(Context *cx, const Origin *origin)
{
    Span span = origin_user(origin)->span;
    Position position = source_position(span.source, span.begin);
    return string_printf(cx, "%s:%d:%d", span.source->path, position.line, position.column);
}

const char *origin_name_stack(Context *cx, const Origin *origin)
{
    const char *own = origin->function ? origin->function : "<module>";
    if (!origin->caller)
        return own;
    const char *outer = origin_name_stack(cx, origin->caller);
    return in_library(origin) && !strchr(own, '(') ? outer : string_printf(cx, "%s/%s", outer, own);
}

const Origin *origin_inlined(Context *cx, const Origin *origin, const Origin *call)
{
    const Origin *caller = origin->caller ? origin_inlined(cx, origin->caller, call) : call;
    return origin_new(cx, origin->span, origin->function, caller);
}

static int depth_of(const Origin *origin)
{
    int depth = 0;
    for (; origin; origin = origin->caller)
        depth++;
    return depth;
}

static const Origin *renamed(Context *cx, const Origin *origin, const Origin *frame,
                             const char *name)
{
    if (origin == frame)
        return origin_new(cx, origin->span, name, origin->caller);
    return origin_new(cx, origin->span, origin->function, renamed(cx, origin->caller, frame, name));
}

const Origin *origin_transformed(Context *cx, const Origin *origin, const Origin *root,
                                 const char *transform)
{
    const Origin *chosen = origin, *frame = origin;
    for (int below = depth_of(origin) - depth_of(root); frame && below > 0; below--) {
        if (!in_library(frame) || in_library(chosen))
            chosen = frame;
        frame = frame->caller;
    }
    const char *function = chosen->function ? chosen->function : "";
    return renamed(cx, origin, chosen, string_printf(cx, "%s(%s)", transform, function));
}
