/* Prints a file's syntax tree as Python with every operation in parentheses, so that a test can
 * compare it with Python's own reading. A comment after each `def` lists its scope's names. */
#include "support/diagnostic.h"
#include "syntax/ast.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static void print_expr(const AstExpr *expr);
static void print_block(AstBlock block, int depth);

/* Prints nothing for a part that was left out. */
static void print_after(const char *prefix, const AstExpr *expr)
{
    if (!expr)
        return;
    fputs(prefix, stdout);
    print_expr(expr);
}

static void print_string(const char *text)
{
    putchar('"');
    for (; *text; text++)
        printf((unsigned char)*text < ' ' || strchr("\"\\", *text) ? "\\x%02x" : "%c", *text);
    putchar('"');
}

static void print_items(AstExprs items)
{
    FOR_EACH (item, items) {
        print_expr(item);
        putchar(',');
    }
}

static void print_pair(AstPair pair)
{
    print_after("", pair.key);
    print_after(pair.key ? ":" : "**", pair.value);
}

/* As `__join__("text", __field__(value, "r", format))`, which needs no nested quotes. */
static void print_parts(AstParts parts)
{
    printf("__join__(");
    FOR_EACH (part, parts) {
        if (part.text) {
            print_string(part.text);
        } else {
            print_after("__field__(", part.value);
            printf(",%d", part.conversion ? part.conversion : -1);
            print_after(",", part.format);
            putchar(')');
        }
        putchar(',');
    }
    putchar(')');
}

static void print_parameters(AstParameters parameters)
{
    static const char *const stars[] = {"", "", "*", "", "**"};
    for (int i = 0; i < parameters.count; i++) {
        AstParameter parameter = parameters.at[i];
        if (parameter.kind == AST_KEYWORD_ONLY &&
            (i == 0 || parameters.at[i - 1].kind < AST_VAR_POSITIONAL))
            printf("*,");
        printf("%s%s", stars[parameter.kind], parameter.name);
        print_after(":", parameter.annotation);
        print_after("=", parameter.default_value);
        putchar(',');
        if (parameter.kind == AST_POSITIONAL_ONLY &&
            (i + 1 == parameters.count || parameters.at[i + 1].kind != AST_POSITIONAL_ONLY))
            printf("/,");
    }
}

static void print_comprehension(const AstComprehension *comprehension, const char *brackets)
{
    putchar(brackets[0]);
    print_after("", comprehension->key);
    print_after(comprehension->key ? ":" : "", comprehension->element);
    FOR_EACH (clause, comprehension->clauses) {
        print_after(" for ", clause.target);
        print_after(" in ", clause.iterable);
        FOR_EACH (condition, clause.conditions)
            print_after(" if ", condition);
    }
    putchar(brackets[1]);
}

static void print_call(const AstExpr *expr)
{
    static const char *const marks[] = {"", "=", "*", "**"};
    print_expr(expr->call.callee);
    putchar('(');
    FOR_EACH (argument, expr->call.arguments) {
        fputs(argument.name ? argument.name : "", stdout);
        print_after(marks[argument.kind], argument.value);
        putchar(',');
    }
    putchar(')');
}

static void print_bare(const AstExpr *expr)
{
    switch (expr->kind) {
    case AST_NONE: printf("None"); break;
    case AST_ELLIPSIS: printf("..."); break;
    case AST_BOOL: printf(expr->truth ? "True" : "False"); break;
    case AST_INTEGER: {
        int base = expr->integer.base;
        const char *prefix = base == 2 ? "0b" : base == 8 ? "0o" : base == 16 ? "0x" : "";
        printf("%s%s", prefix, expr->integer.digits);
        break;
    }
    case AST_FLOAT: printf(isinf(expr->real) ? "1e999" : "%.17e", expr->real); break;
    case AST_STRING: print_string(expr->string); break;
    case AST_FSTRING: print_parts(expr->parts); break;
    case AST_NAME: fputs(expr->name, stdout); break;
    case AST_TUPLE: print_items(expr->items); break;
    case AST_LIST:
        putchar('[');
        print_items(expr->items);
        putchar(']');
        break;
    case AST_DICT:
        putchar('{');
        FOR_EACH (pair, expr->pairs) {
            print_pair(pair);
            putchar(',');
        }
        putchar('}');
        break;
    case AST_STARRED: print_after("*", expr->starred); break;
    case AST_UNARY: print_after(ast_operator_spelling(expr->unary.op), expr->unary.operand); break;
    case AST_BINARY:
    case AST_LOGICAL:
        print_expr(expr->binary.left);
        print_after(ast_operator_spelling(expr->binary.op), expr->binary.right);
        break;
    case AST_COMPARE:
        print_expr(expr->compare.left);
        FOR_EACH (step, expr->compare.steps)
            print_after(ast_operator_spelling(step.op), step.right);
        break;
    case AST_CONDITIONAL:
        print_expr(expr->conditional.then);
        print_after("if", expr->conditional.condition);
        print_after("else", expr->conditional.otherwise);
        break;
    case AST_CALL: print_call(expr); break;
    case AST_ATTRIBUTE:
        print_expr(expr->attribute.object);
        printf(".%s", expr->attribute.name);
        break;
    case AST_SUBSCRIPT:
        print_expr(expr->subscript.object);
        putchar('[');
        if (expr->subscript.index->kind == AST_TUPLE && expr->subscript.index->items.count > 0)
            print_items(expr->subscript.index->items);
        else
            print_expr(expr->subscript.index);
        putchar(']');
        break;
    case AST_SLICE:
        print_after("", expr->slice.start);
        putchar(':');
        print_after("", expr->slice.stop);
        print_after(":", expr->slice.step);
        break;
    case AST_LAMBDA:
        printf("lambda ");
        print_parameters(expr->function->parameters);
        print_after(":", expr->function->body.at[0]->value);
        break;
    case AST_LIST_COMPREHENSION: print_comprehension(expr->comprehension, "[]"); break;
    case AST_DICT_COMPREHENSION: print_comprehension(expr->comprehension, "{}"); break;
    case AST_GENERATOR: print_comprehension(expr->comprehension, "()"); break;
    }
}

static void print_expr(const AstExpr *expr)
{
    bool wraps = expr->kind != AST_STARRED && expr->kind != AST_SLICE;
    fputs(wraps ? "(" : "", stdout);
    print_bare(expr);
    fputs(wraps ? ")" : "", stdout);
}

static void print_function(const AstFunction *function, int depth)
{
    FOR_EACH (decorator, function->decorators) {
        print_after("@", decorator);
        printf("\n%*s", depth, "");
    }
    printf("def %s(", function->name);
    print_parameters(function->parameters);
    putchar(')');
    print_after("->", function->returns);
    printf(": #scope");
    FOR_EACH (name, function->scope.locals)
        printf(" %s", name);
    printf(" /");
    FOR_EACH (name, function->scope.free)
        printf(" %s", name);
    if (function->docstring) {
        printf("\n#doc ");
        print_string(function->docstring);
    }
    print_block(function->body, depth + 1);
}

static void print_import(const AstStmt *stmt)
{
    if (stmt->kind == AST_IMPORT_FROM)
        printf("from %s ", stmt->import.module);
    printf(stmt->import.names.count ? "import " : "import *");
    for (int i = 0; i < stmt->import.names.count; i++) {
        AstAlias name = stmt->import.names.at[i];
        printf("%s%s", i ? "," : "", name.name);
        if (name.alias)
            printf(" as %s", name.alias);
    }
}

static void print_body(const AstStmt *stmt, AstBlock body, int depth)
{
    printf(": #jumps %u", stmt->jumps);
    print_block(body, depth + 1);
}

static void print_stmt(const AstStmt *stmt, int depth)
{
    switch (stmt->kind) {
    case AST_PASS: printf("pass"); break;
    case AST_BREAK: printf("break"); break;
    case AST_CONTINUE: printf("continue"); break;
    case AST_EXPRESSION: print_expr(stmt->value); break;
    case AST_RETURN:
        printf("return");
        print_after("", stmt->value);
        break;
    case AST_RAISE: print_after("raise", stmt->value); break;
    case AST_ASSERT:
        print_after("assert", stmt->assertion.condition);
        print_after(",", stmt->assertion.message);
        break;
    case AST_ASSIGN:
        for (int i = 0; i < stmt->assign.targets.count; i++)
            print_after(i ? "=" : "", stmt->assign.targets.at[i]);
        print_after(":", stmt->assign.annotation);
        print_after("=", stmt->assign.value);
        break;
    case AST_AUGMENT:
        print_expr(stmt->augment.target);
        fputs(ast_operator_spelling(stmt->augment.op), stdout);
        print_after("=", stmt->augment.value);
        break;
    case AST_IF:
        print_after("if", stmt->branch.condition);
        print_body(stmt, stmt->branch.then, depth);
        if (stmt->branch.otherwise.count > 0)
            printf("\n%*selse:", depth, "");
        print_block(stmt->branch.otherwise, depth + 1);
        break;
    case AST_WHILE:
        print_after("while", stmt->while_loop.condition);
        print_body(stmt, stmt->while_loop.body, depth);
        break;
    case AST_FOR:
        print_after("for", stmt->for_loop.target);
        print_after("in", stmt->for_loop.iterable);
        print_body(stmt, stmt->for_loop.body, depth);
        break;
    case AST_DEF: print_function(stmt->function, depth); break;
    case AST_IMPORT:
    case AST_IMPORT_FROM: print_import(stmt); break;
    }
}

static void print_block(AstBlock block, int depth)
{
    FOR_EACH (stmt, block) {
        printf("\n%*s", depth, "");
        print_stmt(stmt, depth);
    }
}

static void unparse_input(void *context)
{
    Context *cx = context;
    Text text = {0};
    char chunk[BUFSIZ];
    for (size_t bytes; (bytes = fread(chunk, 1, sizeof(chunk), stdin)) > 0;)
        text_append(cx, &text, chunk, bytes);
    const Source *source = source_new(cx, "input", text_string(&text), text.length, false);
    print_block(syntax_parse(cx, source)->body, 0);
}

int main(void)
{
    Context *cx = context_new();
    const Diagnostic *error = diag_try(cx, unparse_input, cx);
    if (error) {
        Position at = source_position(error->origin->span.source, error->origin->span.begin);
        printf("%d:%d: %s", at.line, at.column, error->message);
        if (error->hint)
            printf(" (%s)", error->hint);
    }
    context_free(cx);
    return error != NULL;
}
