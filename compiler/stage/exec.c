/* Statements. A jump sets flags in the frame; if those become run-time values, what follows it in
 * the block is staged as a branch on them. */
#include "stage/eval.h"

#include "stage/branch.h"
#include "stage/broadcast.h"
#include "stage/builtins.h"
#include "stage/call.h"
#include "stage/convert.h"
#include "stage/index.h"
#include "stage/iterate.h"
#include "stage/list.h"
#include "stage/loop.h"
#include "stage/module.h"
#include "stage/operators.h"
#include "stage/text.h"

/* ---- Assignment ---- */

void assign_name(Stager *st, const char *name, Object *value)
{
    if (has_cell(value) && !value->cell->name && !st->at.frame->module->is_library)
        value->cell->name = name;
    cell_set(st, frame_variable(st->at.frame, name), value);
}

static Objects unpack_exactly(Stager *st, Object *sequence, int count)
{
    const Size *length = sequence_length(st, sequence), *wanted = size_const(st->cx, count);
    if (size_proves_different(length, wanted))
        refuse(st, "value-error", NULL, "cannot unpack %s items into %s", size_text(length),
               counted(st->cx, count, "target"));
    if (length != wanted)
        require(st, sizes_equal(st, length, wanted), FAULT_VALUE,
                "cannot unpack {} items into {} targets",
                VALUES(ir_size(&st->at.b, length), ir_size(&st->at.b, wanted)));
    Objects items = {0};
    for (int i = 0; i < count; i++)
        vec_push(st->cx, &items, sequence_at(st, sequence, size_const(st->cx, i)));
    return items;
}

/* With a list of the spare items at position `star`. */
static Objects unpack_starred(Stager *st, Object *sequence, int count, int star)
{
    Object *list = list_from(st, sequence);
    const Size *spare = size_offset(list_length(st, list), 1 - count), *one = size_const(st->cx, 1);
    require(st, sizes_ordered(st, size_const(st->cx, 0), spare), FAULT_VALUE,
            "there are too few items to unpack", NO_VALUES);
    Objects items = {0};
    for (int i = 0; i < count; i++) {
        const Size *position = i <= star ? size_const(st->cx, i) : size_offset(spare, i - 1);
        vec_push(st->cx, &items,
                 i == star
                     ? list_slice(st, list, (WindowAxis){position, one, size_positive_part(spare)})
                     : list_at(st, list, position));
    }
    return items;
}

static void assign_items(Stager *st, AstExprs targets, Object *value)
{
    int star = -1;
    for (int i = 0; i < targets.count; i++)
        star = targets.at[i]->kind == AST_STARRED ? i : star;
    Objects items = star < 0 ? unpack_exactly(st, sequence_open(st, value), targets.count)
                             : unpack_starred(st, present(st, value), targets.count, star);
    for (int i = 0; i < targets.count; i++)
        assign(st, i == star ? targets.at[i]->starred : targets.at[i], items.at[i]);
}

static _Noreturn void refuse_attribute_target(Stager *st, const AstExpr *target)
{
    refuse(st, "unsupported",
           string_equal(target->attribute.name, "shape") ? "use .reshape()"
                                                         : "keep the values in a dict",
           "assigning to an attribute is not supported");
}

void assign(Stager *st, const AstExpr *target, Object *value)
{
    if (target->kind == AST_NAME) {
        assign_name(st, target->name, value);
        return;
    }
    const Origin *outer = move_to(st, target->span);
    if (target->kind == AST_ATTRIBUTE)
        refuse_attribute_target(st, target);
    if (target->kind == AST_SUBSCRIPT) {
        Object *object = eval(st, target->subscript.object);
        subscript_store(st, object, eval(st, target->subscript.index), value);
    } else {
        assign_items(st, target->items, value);
    }
    st->at.b.origin = outer;
}

static void exec_augment(Stager *st, AstOperator op, const AstExpr *target, const AstExpr *value)
{
    if (target->kind == AST_ATTRIBUTE)
        refuse_attribute_target(st, target);
    if (target->kind == AST_NAME) {
        Object *old = eval(st, target);
        assign_name(st, target->name, operate_in_place(st, op, old, eval(st, value)));
        return;
    }
    Object *object = eval(st, target->subscript.object), *index = eval(st, target->subscript.index);
    if (object->kind == OBJ_ARRAY) {
        Selection selection = selection_new(st, object, index);
        Value *before = value_of(st, selection.view);
        selection_augment(st, &selection, op, before, eval(st, value));
        return;
    }
    Object *old = present(st, subscript(st, object, index));
    Object *updated = operate_in_place(st, op, old, eval(st, value));
    if (updated != old || object->kind == OBJ_TUPLE)
        subscript_store(st, object, index, updated);
}

/* ---- Exceptions ---- */

static _Noreturn void raise_exception(Stager *st, Object *exception)
{
    FaultKind kind = exception_fault(st, exception);
    if (exception->kind == OBJ_CLASS)
        exception = call_positional(st, exception, (Objects){0});
    Objects arguments = exception->arguments;
    Object *message = arguments.count ? string_of(st, arguments.at[0], false)
                                      : object_string(st, object_type_name(exception));
    Format format = string_as_format(st, message);
    if (st->at.frame->module->is_library && st->at.conditions == st->at.library_base) {
        Format hint = string_as_format(st, arguments.count > 1 && !is_none(arguments.at[1])
                                               ? arguments.at[1]
                                               : object_string(st, ""));
        refuse(st, fault_name(kind),
               hint.text[0] ? format_preview(st, hint.text, hint.arguments) : NULL, "%s",
               format_preview(st, format.text, format.arguments));
    }
    fault(st, kind, format.text, format.arguments);
}

static void assertion_arm(Stager *st, void *state, bool fails)
{
    const AstStmt *statement = state;
    if (!fails)
        return;
    Object *message = statement->assertion.message
                          ? string_of(st, eval(st, statement->assertion.message), false)
                          : object_string(st, "assertion failed");
    Format format = string_as_format(st, message);
    fault(st, FAULT_ASSERTION, format.text, format.arguments);
}

/* ---- Blocks and jumps ---- */

static void exec_block(Stager *st, AstBlock block, Live end);

static void set_flag(Stager *st, Cell *flag, bool truth)
{
    if (flag)
        cell_set(st, flag, object_bool(st, truth));
}

static bool flag_is(const Stager *st, const Cell *flag, bool truth)
{
    return flag->content == st->truths[truth];
}

/* Records that no jump has been made, where that is known but the flags are run-time values. */
static void clear_jumps(Stager *st)
{
    Frame *frame = st->at.frame;
    set_flag(st, frame->skipping, false);
    set_flag(st, frame->returned, false);
    set_flag(st, frame->loop ? frame->loop->stop : NULL, false);
    cell_set(st, frame->result, st->dead);
}

static void exec_jump(Stager *st, const AstStmt *statement)
{
    Frame *frame = st->at.frame;
    if (statement->kind == AST_RETURN) {
        cell_set(st, frame->result,
                 statement->value ? eval_optional(st, statement->value) : st->none);
        set_flag(st, frame->returned, true);
    }
    if (statement->kind != AST_CONTINUE && frame->loop)
        set_flag(st, frame->loop->stop, true);
    set_flag(st, frame->skipping, true);
}

/* What is live at the end of a block depends on whether a jump is under way. */
static void settle_live(Stager *st, Live end)
{
    Frame *frame = st->at.frame;
    bool may_land_in_loop =
        frame->loop && !flag_is(st, frame->skipping, false) && !flag_is(st, frame->returned, true);
    frame->live = (Live){{flag_is(st, frame->skipping, true) ? NULL : end.sets[0],
                          may_land_in_loop ? frame->loop->head.sets[0] : NULL}};
}

typedef struct {
    AstBlock blocks[2]; /* for when the condition is false, and true */
    Live end;
    const LoopExits *loop;
} Sides;

static void block_arm(Stager *st, void *state, bool taken)
{
    const Sides *sides = state;
    const Origin *origin = st->at.b.origin;
    st->at.frame->loop = sides->loop;
    exec_block(st, sides->blocks[taken], sides->end);
    st->at.b.origin = origin;
}

static void rest_arm(Stager *st, void *state, bool is_skipping)
{
    st->at.frame->loop = ((const Sides *)state)->loop;
    if (is_skipping)
        set_flag(st, st->at.frame->skipping, true);
    else
        clear_jumps(st);
    block_arm(st, state, is_skipping);
}

static bool always_jumps(AstBlock block)
{
    if (!block.count)
        return false;
    const AstStmt *last = vec_last(block);
    if (last->kind == AST_IF)
        return always_jumps(last->branch.then) && always_jumps(last->branch.otherwise);
    return last->kind == AST_RETURN || last->kind == AST_BREAK || last->kind == AST_CONTINUE;
}

/* If one side always jumps, the rest of the block joins the other side, and this returns true. */
static bool exec_if(Stager *st, const AstStmt *statement, AstBlock rest, Live end)
{
    Sides sides = {{statement->branch.otherwise, statement->branch.then},
                   live_after(st->at.frame->scope, statement),
                   st->at.frame->loop};
    Value *condition = eval_truth(st, statement->branch.condition);
    bool truth, then_jumps = always_jumps(sides.blocks[true]);
    bool takes_rest =
        !is_known(condition, &truth) && (then_jumps || always_jumps(sides.blocks[false]));
    if (takes_rest) {
        AstBlock *longer = &sides.blocks[!then_jumps];
        longer->capacity = 0;
        spend(st, rest.count / 8);
        FOR_EACH (later, rest)
            vec_push(st->cx, longer, later);
        sides.end = end;
    }
    branch(st, condition, block_arm, &sides);
    return takes_rest;
}

/* ---- Loops ---- */

static void exec_trip(Stager *st, const AstStmt *loop, Object *item)
{
    Frame *frame = st->at.frame;
    const Origin *outer = move_to(st, loop->span);
    frame->live = frame->loop->head;
    clear_jumps(st);
    if (item)
        assign(st, loop->for_loop.target, item);
    exec_block(st, item ? loop->for_loop.body : loop->while_loop.body, frame->loop->head);
    set_flag(st, frame->skipping, false);
    frame->live = frame->loop->head;
    st->at.b.origin = outer;
}

typedef struct {
    const AstStmt *syntax;
    LoopExits exits;
} Running;

static void for_trip(Stager *st, Object *item, void *state)
{
    Running *running = state;
    st->at.frame->loop = &running->exits;
    exec_trip(st, running->syntax, item);
}

static void while_trip(Stager *st, const Size *counter, void *state)
{
    (void)counter;
    for_trip(st, NULL, state);
}

static Value *while_test(Stager *st, void *state)
{
    return eval_truth(st, ((Running *)state)->syntax->while_loop.condition);
}

static bool is_endless(const AstStmt *loop)
{
    const AstExpr *condition = loop->kind == AST_WHILE ? loop->while_loop.condition : NULL;
    return condition && condition->kind == AST_BOOL && condition->truth &&
           !(ast_block_jumps(loop->while_loop.body) & AST_BREAKS);
}

static void exec_loop(Stager *st, const AstStmt *loop)
{
    Frame *frame = st->at.frame;
    const LoopExits *outer = frame->loop;
    AstBlock body = loop->kind == AST_FOR ? loop->for_loop.body : loop->while_loop.body;
    Object *iterable = loop->kind == AST_FOR ? eval(st, loop->for_loop.iterable) : NULL;
    Running *running = MAKE(st->cx, Running, loop, {.head = live_at_head(frame->scope, loop)});
    if (ast_block_jumps(body) & (AST_BREAKS | AST_RETURNS))
        running->exits.stop = cell_new(st, object_bool(st, false));
    frame->live = running->exits.head;
    if (iterable)
        iterate(st, iterable, &(Consumer){for_trip, running, .stop = running->exits.stop});
    else
        loop_run(st, &(Loop){.test = while_test,
                             .trip = while_trip,
                             .state = running,
                             .stop = running->exits.stop});
    frame->loop = outer;
    if (!(loop->jumps & AST_RETURNS))
        return;
    if (is_endless(loop) && frame->result->content != st->dead)
        set_flag(st, frame->returned, true);
    cell_set(st, frame->skipping, frame->returned->content);
    if (outer)
        cell_set(st, outer->stop, frame->returned->content);
}

/* ---- Statements ---- */

static void exec_def(Stager *st, const AstStmt *statement)
{
    const AstFunction *syntax = statement->function;
    Objects decorators = {0};
    FOR_EACH (decorator, syntax->decorators)
        vec_push(st->cx, &decorators, eval(st, decorator));
    Object *plain = eval_function(st, syntax, statement->span), *function = plain;
    for (int i = decorators.count - 1; i >= 0; i--) {
        move_to(st, syntax->decorators.at[i]->span);
        function = call_positional(st, decorators.at[i], OBJECTS(function));
        map_put(st->cx, &st->definitions, function, plain);
    }
    assign_name(st, syntax->name, function);
}

static void exec_statement(Stager *st, const AstStmt *s)
{
    switch (s->kind) {
    case AST_PASS: break;
    case AST_BREAK:
    case AST_CONTINUE:
    case AST_RETURN: exec_jump(st, s); break;
    case AST_EXPRESSION: eval_optional(st, s->value); break;
    case AST_RAISE: raise_exception(st, eval(st, s->value));
    case AST_ASSERT:
        branch(st, ir_unary(&st->at.b, OP_NOT, eval_truth(st, s->assertion.condition)),
               assertion_arm, (void *)s);
        break;
    case AST_ASSIGN:
        if (s->assign.value) {
            Object *value = eval_optional(st, s->assign.value);
            FOR_EACH (target, s->assign.targets)
                assign(st, target, value);
        }
        break;
    case AST_AUGMENT: exec_augment(st, s->augment.op, s->augment.target, s->augment.value); break;
    case AST_WHILE:
    case AST_FOR: exec_loop(st, s); break;
    case AST_DEF: exec_def(st, s); break;
    case AST_IMPORT:
    case AST_IMPORT_FROM: exec_import(st, s); break;
    case AST_IF: BUG("an `if` needs the rest of its block");
    }
}

static void exec_block(Stager *st, AstBlock block, Live end)
{
    Frame *frame = st->at.frame;
    for (int i = 0; i < block.count; i++) {
        const AstStmt *statement = block.at[i];
        AstBlock rest = {block.at + i + 1, block.count - i - 1, 0};
        move_to(st, statement->span);
        spend(st, 1);
        if (statement->kind != AST_IF)
            exec_statement(st, statement);
        else if (exec_if(st, statement, rest, end))
            break;
        if (flag_is(st, frame->skipping, false))
            continue;
        if (rest.count && !flag_is(st, frame->skipping, true))
            branch(st, truth_of(st, frame->skipping->content), rest_arm,
                   &(Sides){{rest}, end, frame->loop});
        break;
    }
    settle_live(st, end);
}

void exec_frame(Stager *st)
{
    exec_block(st, scope_body(st->at.frame->scope), (Live){0});
}
