/* The comment above a kernel's PTX, for those who launch it themselves. Each number that the host
 * computes is spelt out, in terms of the entry's sizes and parameters. */
#include "cuda/abi.h"
#include "ir/scalar.h"
#include "llvm/gpu.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_INLINE = 40 };

typedef struct {
    Context *cx;
    Map texts;
    Text definitions;
    int count;
} Formulas;

static const char *formula_of(Formulas *f, const Stmt *value);

static const char *symbol_text(void *formulas, const Atom *symbol)
{
    const char *text = symbol->name ? symbol->name : formula_of(formulas, symbol->definition);
    return symbol->definition->kind == STMT_INDEX && !symbol->name
               ? string_printf(((Formulas *)formulas)->cx, "(%s)", text)
               : text;
}

static const char *spell(Formulas *f, const Stmt *value)
{
    const Atom *symbol = value->size ? size_as_atom(value->size) : NULL;
    if (symbol && symbol->name)
        return symbol->name;
    if (value->kind == STMT_PARAMETER)
        return value->name;
    if (value->kind == STMT_CONSTANT)
        return scalar_string(f->cx, value->dtype, value->constant);
    if (value->kind == STMT_INDEX)
        return size_string(value->size, symbol_text, f);
    if (value->kind != STMT_COMPUTE && value->gpu != GPU_LOG2)
        return string_printf(f->cx, "<a value of line %d>", origin_line(value->origin));
    Text text = {0};
    FOR_EACH (operand, value->operands)
        text_printf(f->cx, &text, "%s%s", text.length ? ", " : "", formula_of(f, operand));
    const char *head = value->gpu                ? gpu_op_name(value->gpu)
                       : value->op == OP_CONVERT ? dtype_name(value->dtype)
                                                 : op_info(value->op)->name;
    return string_printf(f->cx, "%s(%s)", head, text.chars);
}

/* A long formula gets a name and a line of its own. */
static const char *formula_of(Formulas *f, const Stmt *value)
{
    const char *text = map_get(&f->texts, value);
    if (text)
        return text;
    text = spell(f, value);
    if (strlen(text) > LONGEST_INLINE) {
        text_printf(f->cx, &f->definitions, "//   where t%d = %s\n", ++f->count, text);
        text = string_printf(f->cx, "t%d", f->count);
    }
    map_put(f->cx, &f->texts, value, text);
    return text;
}

const char *gpu_describe_kernel(Context *cx, const GpuFunction *kernel)
{
    Formulas f = {.cx = cx};
    Text text = {0};
    Stmt *const *shape = kernel->launch->operands.at;
    const char *blocks = formula_of(&f, shape[0]);
    text_printf(cx, &text, "// %s\n//   blocks: %s\n//   threads: %s\n", kernel->name, blocks,
                formula_of(&f, shape[1]));
    if (kernel->flags & DSL_GPU_TAKES_SCRATCH)
        text_printf(cx, &text, "//   bytes of scratch for each block: %s\n",
                    formula_of(&f, shape[2]));
    int index = 0;
    FOR_EACH (param, kernel->params) {
        if (param.scalar)
            text_printf(cx, &text, "//   parameter %d: %s %s\n", index++,
                        dtype_name(param.scalar->dtype), formula_of(&f, param.scalar));
        else
            text_printf(cx, &text, "//   parameter %d: %s *%s\n", index++,
                        dtype_name(param.buffer->dtype),
                        param.buffer->name ? param.buffer->name : "temporary");
    }
    if (kernel->flags & DSL_GPU_TAKES_SCRATCH)
        text_printf(cx, &text, "//   parameter %d: scratch, or NULL for dynamic shared memory\n",
                    index++);
    if (kernel->flags & DSL_GPU_TAKES_STATUS)
        text_printf(cx, &text, "//   parameter %d: %zu zeroed bytes; a fault sets the first word\n",
                    index, sizeof(dsl_gpu_status));
    text_printf(cx, &text, "%s", text_string(&f.definitions));
    /* PTX is ASCII, even in comments. */
    for (char *c = text.chars; *c; c++)
        *c = isascii(*c) ? *c : '?';
    return text.chars;
}
