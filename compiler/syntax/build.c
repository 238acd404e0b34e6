/* Tree constructors for the grammar's actions. Each checks what can be seen in its own operands,
 * and none recurses, since the tree's depth is not bounded until it has been resolved. */
#include "syntax/parse.h"

#include <limits.h>
#include <string.h>

AstExpr *build_unary(Parser *p, Span span, AstOperator op, AstExpr *operand)
{
    return NEW_EXPR(p, AST_UNARY, span, .unary = {op, operand});
}

AstExpr *build_binary(Parser *p, Span span, AstOperator op, AstExpr *left, AstExpr *right)
{
    AstExprKind kind = op == AST_OP_AND || op == AST_OP_OR ? AST_LOGICAL : AST_BINARY;
    return NEW_EXPR(p, kind, span, .binary = {op, left, right});
}

AstExpr *build_sequence(Parser *p, Span span, AstExprs items, bool has_comma)
{
    if (items.count == 1 && !has_comma)
        return items.at[0];
    return NEW_EXPR(p, AST_TUPLE, span, .items = items);
}

AstExpr *build_group(Parser *p, Span span, AstExprs items, bool has_comma)
{
    AstExpr *group = build_sequence(p, span, items, has_comma);
    if (group->kind == AST_STARRED)
        syntax_fail(p, group->span, "add a comma to make a tuple",
                    "`*` has nothing to unpack into");
    return group;
}

AstExpr *build_slice(Parser *p, Span span, Span colon, AstExpr *start, AstExpr *stop, AstExpr *step)
{
    if (!start)
        span.begin = colon.begin;
    return NEW_EXPR(p, AST_SLICE, span, .slice = {start, stop, step});
}

AstExpr *build_index(Parser *p, Span span, AstExprs items, bool has_comma)
{
    return build_sequence(p, span, items, has_comma || items.at[0]->kind == AST_STARRED);
}

AstExpr *build_comprehension(Parser *p, AstExprKind kind, Span span, AstPair yielded,
                             AstClauses clauses)
{
    if (kind == AST_DICT_COMPREHENSION && !yielded.key)
        syntax_fail(p, yielded.value->span, NULL, "`**` cannot be used in a comprehension");
    return NEW_EXPR(p, kind, span,
                    .comprehension = MAKE(p->cx, AstComprehension, .key = yielded.key,
                                          .element = yielded.value, .clauses = clauses));
}

AstExpr *build_call(Parser *p, Span span, AstExpr *callee, AstArguments arguments)
{
    Map named = {0};
    bool after_unpacking = false;
    FOR_EACH (argument, arguments) {
        bool is_late = argument.kind == AST_POSITIONAL
                           ? after_unpacking || named.count > 0
                           : after_unpacking && argument.kind == AST_UNPACK;
        if (is_late)
            syntax_fail(p, argument.span, "move it before them, or give it a name",
                        "a positional argument cannot follow keyword arguments");
        after_unpacking |= argument.kind == AST_UNPACK_KEYWORD;
        if (argument.kind != AST_KEYWORD)
            continue;
        if (map_get_string(&named, argument.name))
            syntax_fail(p, argument.span, NULL, "the argument `%s` is given twice", argument.name);
        map_put_string(p->cx, &named, argument.name, argument.value);
    }
    return NEW_EXPR(p, AST_CALL, span, .call = {callee, arguments});
}

AstExpr *build_string(Parser *p, Span span, AstParts parts)
{
    AstParts joined = {0};
    Text run = {0};
    FOR_EACH (part, parts) {
        if (part.text) {
            text_append(p->cx, &run, part.text, strlen(part.text));
            continue;
        }
        if (run.length > 0)
            vec_push(p->cx, &joined, (AstPart){.text = text_string(&run)});
        run = (Text){0};
        vec_push(p->cx, &joined, part);
    }
    if (joined.count == 0)
        return NEW_EXPR(p, AST_STRING, span, .string = text_string(&run));
    if (run.length > 0)
        vec_push(p->cx, &joined, (AstPart){.text = text_string(&run)});
    return NEW_EXPR(p, AST_FSTRING, span, .parts = joined);
}

AstParts build_field(Parser *p, AstParts parts, AstPart field, Span echoed)
{
    if (echoed.end > echoed.begin) {
        echoed.end += (int)strspn(p->source->text + echoed.end, " \t\f\r\n");
        vec_push(p->cx, &parts, (AstPart){.text = literal_text(p, echoed, true)});
        if (!field.conversion && !field.format)
            field.conversion = 'r';
    }
    vec_push(p->cx, &parts, field);
    return parts;
}

char build_conversion(Parser *p, Span span, const char *name)
{
    if (name[1] || !strchr("rsa", name[0]))
        syntax_fail(p, span, "use `!r`, `!s` or `!a`", "`!%s` is not a conversion", name);
    return name[0];
}

/* Applies the markers `/` and `*` to the kinds of the named parameters, and drops them. */
static AstParameters classify_parameters(Parser *p, AstParameters written)
{
    AstParameters parameters = {0};
    AstParameterKind reached = AST_POSITIONAL_ONLY; /* the least kind that may still come */
    bool needs_default = false;
    for (int i = 0; i < written.count; i++) {
        AstParameter next = written.at[i];
        if (next.kind == AST_ORDINARY && reached == AST_KEYWORD_ONLY)
            next.kind = AST_KEYWORD_ONLY;
        if (next.kind < reached || reached == AST_VAR_KEYWORD ||
            (next.kind == AST_POSITIONAL_ONLY && i == 0))
            syntax_fail(p, next.span, "the order is `a, /, b, *args, c, **kwargs`",
                        "this parameter is out of order");
        switch (next.kind) {
        case AST_POSITIONAL_ONLY:
            for (int j = 0; j < parameters.count; j++)
                parameters.at[j].kind = AST_POSITIONAL_ONLY;
            reached = AST_ORDINARY;
            break;
        case AST_ORDINARY:
            if (needs_default && !next.default_value)
                syntax_fail(p, next.span, "give it a default, or move it before those with one",
                            "`%s` has no default, but follows a parameter that has", next.name);
            needs_default = next.default_value;
            break;
        case AST_VAR_POSITIONAL:
            if (!next.name && (i + 1 == written.count || written.at[i + 1].kind != AST_ORDINARY))
                syntax_fail(p, next.span, NULL, "a bare `*` must be followed by a named parameter");
            reached = AST_KEYWORD_ONLY;
            break;
        case AST_KEYWORD_ONLY: break;
        case AST_VAR_KEYWORD: reached = AST_VAR_KEYWORD; break;
        }
        if (next.name)
            vec_push(p->cx, &parameters, next);
    }
    return parameters;
}

/* The least indentation of the lines after the first, leaving out blank ones. */
static size_t margin_of(const char *text)
{
    size_t margin = SIZE_MAX;
    while ((text = strchr(text, '\n'))) {
        size_t blanks = strspn(++text, " \t");
        if (text[blanks] && text[blanks] != '\n' && blanks < margin)
            margin = blanks;
    }
    return margin;
}

static const char *docstring_of(Parser *p, AstBlock body)
{
    if (body.count == 0 || body.at[0]->kind != AST_EXPRESSION ||
        body.at[0]->value->kind != AST_STRING)
        return NULL;
    const char *written = body.at[0]->value->string;
    size_t margin = margin_of(written);
    Text clean = {0};
    for (const char *at = written + strspn(written, " \t\n"); *at;) {
        size_t line = strcspn(at, "\n");
        line += at[line] == '\n';
        text_append(p->cx, &clean, at, line);
        size_t blanks = strspn(at + line, " \t");
        at += line + (blanks < margin ? blanks : margin);
    }
    while (clean.length > 0 && strchr(" \t\n", clean.chars[clean.length - 1]))
        clean.length--;
    return string_copy(p->cx, text_string(&clean), clean.length);
}

AstFunction *build_function(Parser *p, const char *name, Span span, AstParameters written,
                            AstExpr *returns, AstBlock body)
{
    return MAKE(p->cx, AstFunction, .name = name, .span = span,
                .parameters = classify_parameters(p, written), .returns = returns,
                .docstring = docstring_of(p, body), .body = body);
}

AstExpr *build_lambda(Parser *p, Span span, Span keyword, AstParameters written, AstExpr *result)
{
    AstBlock body = {0};
    vec_push(p->cx, &body, NEW_STMT(p, AST_RETURN, result->span, .value = result));
    return NEW_EXPR(p, AST_LAMBDA, span,
                    .function = build_function(p, "<lambda>", keyword, written, NULL, body));
}

const char *build_dotted_name(Parser *p, Span span, const char *package, const char *name)
{
    if (strlen(package) + strlen(name) >= PATH_MAX)
        syntax_fail(p, span, NULL, "this module's name is too long to be a path");
    return string_printf(p->cx, "%s.%s", package, name);
}

AstModule *build_module(Parser *p, AstBlock body)
{
    return MAKE(p->cx, AstModule, .source = p->source, .docstring = docstring_of(p, body),
                .body = body);
}
