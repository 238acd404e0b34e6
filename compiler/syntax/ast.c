#include "syntax/ast.h"

const char *ast_operator_spelling(AstOperator op)
{
    static const char *const spellings[] = {
#define X(name, spelling) spelling,
        AST_OPERATORS(X)
#undef X
    };
    return spellings[op];
}

void ast_visit_operands(const AstExpr *e, void (*visit)(void *state, const AstExpr *operand),
                        void *state)
{
#define VISIT(...)                                   \
    do {                                             \
        const AstExpr *operands[] = {__VA_ARGS__};   \
        for (int i = 0; i < COUNT_OF(operands); i++) \
            if (operands[i])                         \
                visit(state, operands[i]);           \
    } while (0)

    switch (e->kind) {
    case AST_NONE:
    case AST_ELLIPSIS:
    case AST_BOOL:
    case AST_INTEGER:
    case AST_FLOAT:
    case AST_STRING:
    case AST_NAME:
    case AST_LAMBDA:
    case AST_LIST_COMPREHENSION:
    case AST_DICT_COMPREHENSION:
    case AST_GENERATOR: break;
    case AST_STARRED: VISIT(e->starred); break;
    case AST_UNARY: VISIT(e->unary.operand); break;
    case AST_BINARY:
    case AST_LOGICAL: VISIT(e->binary.left, e->binary.right); break;
    case AST_CONDITIONAL:
        VISIT(e->conditional.condition, e->conditional.then, e->conditional.otherwise);
        break;
    case AST_ATTRIBUTE: VISIT(e->attribute.object); break;
    case AST_SUBSCRIPT: VISIT(e->subscript.object, e->subscript.index); break;
    case AST_SLICE: VISIT(e->slice.start, e->slice.stop, e->slice.step); break;
    case AST_FSTRING:
        FOR_EACH (part, e->parts)
            VISIT(part.value, part.format);
        break;
    case AST_TUPLE:
    case AST_LIST:
        FOR_EACH (item, e->items)
            VISIT(item->kind == AST_STARRED ? item->starred : item);
        break;
    case AST_DICT:
        FOR_EACH (pair, e->pairs)
            VISIT(pair.key, pair.value);
        break;
    case AST_COMPARE:
        VISIT(e->compare.left);
        FOR_EACH (step, e->compare.steps)
            VISIT(step.right);
        break;
    case AST_CALL:
        VISIT(e->call.callee);
        FOR_EACH (argument, e->call.arguments)
            VISIT(argument.value);
        break;
    }
#undef VISIT
}

unsigned ast_block_jumps(AstBlock block)
{
    unsigned jumps = 0;
    FOR_EACH (stmt, block)
        jumps |= stmt->jumps;
    return jumps;
}
