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

unsigned ast_block_jumps(AstBlock block)
{
    unsigned jumps = 0;
    FOR_EACH (stmt, block)
        jumps |= stmt->jumps;
    return jumps;
}
