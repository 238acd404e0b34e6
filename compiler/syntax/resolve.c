/* One walk over a parsed module that makes it well formed: it bounds the tree's depth, checks
 * targets and jumps against their surroundings, and works out each scope's names. */
#include "syntax/parse.h"

#include <string.h>

/* Names in order of first appearance. */
typedef struct {
    Strings list;
    Map members;
} NameSet;

typedef struct Scope {
    struct Scope *outer; /* NULL in the module's */
    NameSet bound, read;
    int nesting, open_loops;
} Scope;

typedef struct {
    Parser *parser;
    Scope *scope;
    int depth;
} Resolver;

static void resolve_expr(Resolver *r, const AstExpr *expr);
static void resolve_block(Resolver *r, AstBlock block);

/* Tells whether the name is new. */
static bool add_name(Resolver *r, NameSet *set, const char *name)
{
    if (map_get_string(&set->members, name))
        return false;
    map_put_string(r->parser->cx, &set->members, name, name);
    vec_push(r->parser->cx, &set->list, name);
    return true;
}

static void descend(Resolver *r, Span span)
{
    if (++r->depth > AST_MAX_DEPTH)
        syntax_too_deep(r->parser, span, "operations", AST_MAX_DEPTH);
}

static void open_scope(Resolver *r, Span span)
{
    int nesting = r->scope ? r->scope->nesting + 1 : 0;
    if (nesting > SYNTAX_MAX_NESTING)
        syntax_too_deep(r->parser, span, "functions", SYNTAX_MAX_NESTING);
    r->scope = MAKE(r->parser->cx, Scope, .outer = r->scope, .nesting = nesting);
}

static AstScope close_scope(Resolver *r)
{
    Scope *scope = r->scope;
    AstScope names = {.locals = scope->bound.list};
    r->scope = scope->outer;
    FOR_EACH (name, scope->read.list) {
        if (map_get_string(&scope->bound.members, name))
            continue;
        vec_push(r->parser->cx, &names.free, name);
        if (scope->outer)
            add_name(r, &scope->outer->read, name);
    }
    return names;
}

static void resolve_target(Resolver *r, const AstExpr *target)
{
    switch (target->kind) {
    case AST_NAME: add_name(r, &r->scope->bound, target->name); return;
    case AST_ATTRIBUTE:
    case AST_SUBSCRIPT: resolve_expr(r, target); return;
    case AST_TUPLE:
    case AST_LIST: break;
    case AST_STARRED:
        syntax_fail(r->parser, target->span, "add a comma after it",
                    "a starred target must be in a tuple or list");
    case AST_CALL:
        syntax_fail(r->parser, target->span, "index an array with square brackets: `x[i] = v`",
                    "cannot assign to a call");
    default:
        syntax_fail(r->parser, target->span, "to compare two values, write `==`",
                    "only names, elements and slices can be assigned to");
    }
    int stars = 0;
    descend(r, target->span);
    FOR_EACH (item, target->items) {
        if (item->kind == AST_STARRED && ++stars > 1)
            syntax_fail(r->parser, item->span, NULL, "only one target can be starred");
        resolve_target(r, item->kind == AST_STARRED ? item->starred : item);
    }
    r->depth--;
}

static void resolve_single_target(Resolver *r, const AstExpr *target, const char *statement)
{
    if (target->kind == AST_TUPLE || target->kind == AST_LIST)
        syntax_fail(r->parser, target->span, "write one statement for each target",
                    "%s assignment takes a single target", statement);
    resolve_target(r, target);
}

static void resolve_function(Resolver *r, AstFunction *function)
{
    FOR_EACH (decorator, function->decorators)
        resolve_expr(r, decorator);
    FOR_EACH (parameter, function->parameters) {
        resolve_expr(r, parameter.annotation);
        resolve_expr(r, parameter.default_value);
    }
    resolve_expr(r, function->returns);

    open_scope(r, function->span);
    FOR_EACH (parameter, function->parameters)
        if (!add_name(r, &r->scope->bound, parameter.name))
            syntax_fail(r->parser, parameter.span, NULL, "there is already a parameter named `%s`",
                        parameter.name);
    resolve_block(r, function->body);
    function->scope = close_scope(r);
}

static void resolve_comprehension(Resolver *r, AstComprehension *comprehension, Span span)
{
    int depth = r->depth;
    for (int i = 0; i < comprehension->clauses.count; i++) {
        AstClause clause = comprehension->clauses.at[i];
        descend(r, clause.target->span); /* each clause is a loop inside the one before */
        resolve_expr(r, clause.iterable);
        if (i == 0)
            open_scope(r, span);
        resolve_target(r, clause.target);
        FOR_EACH (condition, clause.conditions)
            resolve_expr(r, condition);
    }
    resolve_expr(r, comprehension->key);
    resolve_expr(r, comprehension->element);
    comprehension->scope = close_scope(r);
    r->depth = depth;
}

static void resolve_operand(void *resolver, const AstExpr *operand)
{
    resolve_expr(resolver, operand);
}

/* Accepts NULL, for a part that was left out. */
static void resolve_expr(Resolver *r, const AstExpr *expr)
{
    if (!expr)
        return;
    descend(r, expr->span);
    switch (expr->kind) {
    case AST_NAME: add_name(r, &r->scope->read, expr->name); break;
    case AST_STARRED:
        syntax_fail(r->parser, expr->span, NULL, "`*` unpacks only into a tuple, list or call");
    case AST_LAMBDA: resolve_function(r, expr->function); break;
    case AST_LIST_COMPREHENSION:
    case AST_DICT_COMPREHENSION:
    case AST_GENERATOR: resolve_comprehension(r, expr->comprehension, expr->span); break;
    default: ast_visit_operands(expr, resolve_operand, r);
    }
    r->depth--;
}

/* Returns the jumps that leave the loop. */
static unsigned resolve_loop_body(Resolver *r, AstBlock body)
{
    r->scope->open_loops++;
    resolve_block(r, body);
    r->scope->open_loops--;
    return ast_block_jumps(body) & AST_RETURNS;
}

static void resolve_import(Resolver *r, const AstStmt *stmt)
{
    if (stmt->import.names.count == 0 && r->scope->outer)
        syntax_fail(r->parser, stmt->span, "move it to the top of the file",
                    "`import *` cannot be inside a function");
    FOR_EACH (import, stmt->import.names) {
        const char *head = string_copy(r->parser->cx, import.name, strcspn(import.name, "."));
        add_name(r, &r->scope->bound, import.alias ? import.alias : head);
    }
}

static void resolve_assign(Resolver *r, const AstStmt *stmt)
{
    resolve_expr(r, stmt->assign.annotation);
    resolve_expr(r, stmt->assign.value);
    FOR_EACH (target, stmt->assign.targets) {
        if (stmt->assign.annotation)
            resolve_single_target(r, target, "an annotated");
        else
            resolve_target(r, target);
    }
}

static void resolve_stmt(Resolver *r, AstStmt *stmt)
{
    descend(r, stmt->span);
    switch (stmt->kind) {
    case AST_PASS: break;
    case AST_BREAK:
    case AST_CONTINUE:
        if (r->scope->open_loops == 0)
            syntax_fail(r->parser, stmt->span, NULL, "this `%s` is not inside a loop",
                        span_text(r->parser->cx, stmt->span));
        stmt->jumps = stmt->kind == AST_BREAK ? AST_BREAKS : AST_CONTINUES;
        break;
    case AST_RETURN:
        if (!r->scope->outer)
            syntax_fail(r->parser, stmt->span, NULL, "this `return` is not inside a function");
        stmt->jumps = AST_RETURNS;
        resolve_expr(r, stmt->value);
        break;
    case AST_EXPRESSION:
    case AST_RAISE: resolve_expr(r, stmt->value); break;
    case AST_ASSERT:
        resolve_expr(r, stmt->assertion.condition);
        resolve_expr(r, stmt->assertion.message);
        break;
    case AST_ASSIGN: resolve_assign(r, stmt); break;
    case AST_AUGMENT:
        resolve_single_target(r, stmt->augment.target, "an augmented");
        resolve_expr(r, stmt->augment.value);
        break;
    case AST_IF:
        resolve_expr(r, stmt->branch.condition);
        resolve_block(r, stmt->branch.then);
        resolve_block(r, stmt->branch.otherwise);
        stmt->jumps = ast_block_jumps(stmt->branch.then) | ast_block_jumps(stmt->branch.otherwise);
        break;
    case AST_WHILE:
        resolve_expr(r, stmt->while_loop.condition);
        stmt->jumps = resolve_loop_body(r, stmt->while_loop.body);
        break;
    case AST_FOR:
        resolve_expr(r, stmt->for_loop.iterable);
        resolve_target(r, stmt->for_loop.target);
        stmt->jumps = resolve_loop_body(r, stmt->for_loop.body);
        break;
    case AST_DEF:
        resolve_function(r, stmt->function);
        add_name(r, &r->scope->bound, stmt->function->name);
        break;
    case AST_IMPORT:
    case AST_IMPORT_FROM: resolve_import(r, stmt); break;
    }
    r->depth--;
}

static void resolve_block(Resolver *r, AstBlock block)
{
    FOR_EACH (stmt, block)
        resolve_stmt(r, stmt);
}

void syntax_resolve(Parser *p, AstModule *module)
{
    Resolver r = {.parser = p};
    open_scope(&r, (Span){p->source, 0, 0});
    resolve_block(&r, module->body);
    module->scope = close_scope(&r);
}
