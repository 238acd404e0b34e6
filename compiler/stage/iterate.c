#include "stage/iterate.h"

#include "stage/array.h"
#include "stage/branch.h"
#include "stage/convert.h"
#include "stage/eval.h"
#include "stage/index.h"
#include "stage/list.h"
#include "stage/loop.h"
#include "stage/operators.h"
#include "stage/text.h"

/* A list built from this few items holds them one by one, whatever they are. */
enum { SHORT_COMPREHENSION = 32 };

/* ---- Sequences ---- */

Object *iterator_new(Stager *st, Iterator iterator)
{
    iterator.unused = cell_new(st, st->none);
    iterator.sources = objects_concat(st->cx, iterator.sources, (Objects){0});
    Object *object = object_new(st, OBJ_ITERATOR);
    object->iterator = context_copy(st->cx, &iterator, sizeof iterator);
    return object;
}

bool is_iterable(Stager *st, Object *object)
{
    ObjectKind kind = object->kind;
    return is_sequence(object) || kind == OBJ_STRING || kind == OBJ_DICT || kind == OBJ_RANGE ||
           kind == OBJ_ITERATOR || (kind == OBJ_ARRAY && array_shape(st, object).rank > 0);
}

static bool is_generator(const Object *object)
{
    return object->kind == OBJ_ITERATOR && object->iterator->kind == ITERATOR_GENERATOR;
}

static void use_up(Stager *st, const Iterator *iterator)
{
    cell_read(st, iterator->unused);
    Diagnostic *d =
        diag_new(st->cx, "used-iterator", NULL, "this iterator has already been used up");
    diag_hint(st->cx, d, "to go through it more than once, make a list of it");
    cell_set(st, iterator->unused, object_poison(st, d));
}

Object *sequence_open(Stager *st, Object *iterable)
{
    iterable = present(st, iterable);
    if (!is_iterable(st, iterable))
        refuse(st, "type", is_integer_scalar(st, iterable) ? "to count, write range(...)" : NULL,
               "%s is not iterable", object_description(st, iterable));
    if (is_generator(iterable))
        return list_from(st, iterable);
    if (iterable->kind == OBJ_ITERATOR)
        use_up(st, iterable->iterator);
    if (iterable->kind == OBJ_STRING)
        return object_tuple(st, string_characters(st, iterable));
    if (iterable->kind != OBJ_DICT)
        return iterable;
    Objects keys = {0};
    FOR_EACH (key, dict_entries(st, iterable).keys)
        vec_push(st->cx, &keys, object_string(st, key));
    return object_tuple(st, keys);
}

static const Size *range_part(Stager *st, Object *range, int part)
{
    return expect_size(st, range->items.at[part], "an argument of range");
}

const Size *sequence_length(Stager *st, Object *sequence)
{
    switch ((int)sequence->kind) {
    case OBJ_TUPLE: return size_const(st->cx, sequence->items.count);
    case OBJ_LIST: return list_length(st, sequence);
    case OBJ_ARRAY: return array_shape(st, sequence).dims[0];
    case OBJ_RANGE:
        return stride_count(st, range_part(st, sequence, 0), range_part(st, sequence, 1),
                            range_part(st, sequence, 2));
    }
    const Iterator *iterator = sequence->iterator;
    if (!iterator->sources.count)
        return size_const(st->cx, 0);
    const Size *length = sequence_length(st, iterator->sources.at[0]);
    for (int i = 1; iterator->kind == ITERATOR_ZIP && i < iterator->sources.count; i++)
        length = size_min(length, sequence_length(st, iterator->sources.at[i]));
    return length;
}

static Object *iterator_at(Stager *st, const Iterator *iterator, const Size *position)
{
    Objects sources = iterator->sources, items = {0};
    if (iterator->kind == ITERATOR_REVERSED) {
        const Size *last = size_offset(size_if_positive(sequence_length(st, sources.at[0])), -1);
        return sequence_at(st, sources.at[0], size_sub(last, position));
    }
    if (iterator->kind == ITERATOR_ENUMERATE) {
        Object *number =
            object_size(st, size_add(expect_size(st, sources.at[1], "the start"), position));
        return object_tuple(st, OBJECTS(number, sequence_at(st, sources.at[0], position)));
    }
    FOR_EACH (source, sources)
        vec_push(st->cx, &items, sequence_at(st, source, position));
    return object_tuple(st, items);
}

Object *sequence_at(Stager *st, Object *sequence, const Size *position)
{
    if (is_sequence(sequence))
        return list_at(st, sequence, position);
    if (sequence->kind == OBJ_ITERATOR)
        return iterator_at(st, sequence->iterator, position);
    if (sequence->kind == OBJ_RANGE)
        return object_size(st, size_add(range_part(st, sequence, 0),
                                        size_mul(position, range_part(st, sequence, 2))));
    Shape shape = array_shape(st, sequence);
    Window window = window_at(st->cx, &shape, 0, position);
    return array_or_scalar(st, array_window(st, sequence, &window));
}

static Object *range_slice(Stager *st, Object *range, WindowAxis along)
{
    const Size *step = size_mul(range_part(st, range, 2), along.step);
    Object *start = sequence_at(st, range, along.start);
    const Size *stop = size_add(expect_size(st, start, "a start"), size_mul(along.length, step));
    Object *part = object_tuple(st, OBJECTS(start, object_size(st, stop), object_size(st, step)));
    part->kind = OBJ_RANGE;
    return part;
}

Object *sequence_subscript(Stager *st, Object *sequence, Object *index)
{
    Object *opened = sequence_open(st, sequence);
    const Size *length = sequence_length(st, opened);
    if (index->kind == OBJ_TUPLE || (index->kind == OBJ_ARRAY && !is_integer_scalar(st, index)))
        refuse(st, "type", "convert it with np.array first", "%s cannot be indexed by %s",
               object_description(st, sequence), object_description(st, index));
    if (index->kind != OBJ_SLICE) {
        const char *format = string_printf(st->cx, "index {} is out of range for a %s of length {}",
                                           object_type_name(sequence));
        return sequence_at(st, opened,
                           resolve_index(st, expect_size(st, index, "an index"), length, format));
    }
    WindowAxis along = resolve_slice(st, index, length);
    if (sequence->kind == OBJ_RANGE)
        return range_slice(st, sequence, along);
    if (sequence->kind == OBJ_LIST)
        return list_slice(st, sequence, along);
    Objects items = expect_items(st, list_slice(st, object_list(st, opened->items), along),
                                 "a slice of a tuple");
    return sequence->kind == OBJ_TUPLE ? object_tuple(st, items)
                                       : string_join(st, object_string(st, ""), items);
}

/* ---- Loops over sequences ---- */

/* The length of the shortest tuple or list of separate items in it, or -1 if there is none. */
static int64_t unrolled_length(Stager *st, Object *sequence)
{
    if (sequence->kind == OBJ_TUPLE ||
        (sequence->kind == OBJ_LIST && !cell_read(st, sequence->cell)->rows))
        return sequence_length(st, sequence)->constant;
    int64_t shortest = -1;
    if (sequence->kind == OBJ_ITERATOR) {
        FOR_EACH (source, sequence->iterator->sources) {
            int64_t length = unrolled_length(st, source);
            shortest = length >= 0 && (shortest < 0 || length < shortest) ? length : shortest;
        }
    }
    return shortest;
}

typedef struct {
    Object *sequence;
    const Size *length;
    const Consumer *consumer;
} Walk;

static void visit_item(Stager *st, const Size *position, void *state)
{
    const Walk *walk = state;
    const Origin *origin = st->at.b.origin;
    walk->consumer->each(st, sequence_at(st, walk->sequence, position), walk->consumer->state);
    st->at.b.origin = origin;
    bool stopped, leaves = walk->consumer->stop &&
                           is_known(truth_of(st, walk->consumer->stop->content), &stopped) &&
                           stopped;
    if (!leaves && walk->sequence->kind != OBJ_RANGE && walk->sequence->kind != OBJ_ARRAY &&
        sequence_length(st, walk->sequence) != walk->length)
        refuse(st, "unsupported", "use a `while` loop with an index",
               "this loop changes the length of the list that it goes through");
}

static void run_generator(Stager *st, const Iterator *generator, const Consumer *consumer);

void iterate(Stager *st, Object *iterable, const Consumer *consumer)
{
    if (is_generator(iterable)) {
        use_up(st, iterable->iterator);
        run_generator(st, iterable->iterator, consumer);
        return;
    }
    Walk walk = {sequence_open(st, iterable), .consumer = consumer};
    walk.length = sequence_length(st, walk.sequence);
    Loop loop = {.count = walk.length,
                 .trip = visit_item,
                 .state = &walk,
                 .stop = consumer->stop,
                 .most = unrolled_length(st, walk.sequence)};
    int64_t count;
    if (size_is_const(walk.length, &count) && (loop.most >= 0 || count <= consumer->most_unrolled))
        loop.most = count;
    loop.unrolls = loop.most >= 0;
    loop_run(st, &loop);
}

static void append_item(Stager *st, Object *item, void *list)
{
    list_append(st, list, item);
}

Object *list_from(Stager *st, Object *iterable)
{
    if (iterable->kind == OBJ_LIST)
        return list_copy(st, iterable);
    if (iterable->kind == OBJ_TUPLE)
        return object_list(st, iterable->items);
    Object *list = object_list(st, (Objects){0});
    iterate(st, iterable, &(Consumer){append_item, list, .most_unrolled = SHORT_COMPREHENSION});
    return list;
}

/* ---- Comprehensions ---- */

/* A point in a generator: within one clause, after some of its conditions. */
typedef struct {
    const Iterator *generator;
    const Consumer *consumer;
    Frame *consumer_frame;
    int clause, condition;
} Step;

static void enter_clause(Stager *st, Step step, Object *iterable);

static void yield_item(Stager *st, const Step *step)
{
    const AstComprehension *syntax = step->generator->syntax;
    Object *key = syntax->key ? eval(st, syntax->key) : NULL;
    Object *item = eval_optional(st, syntax->element);
    Frame *own = st->at.frame;
    st->at.frame = step->consumer_frame;
    step->consumer->each(st, key ? object_tuple(st, OBJECTS(key, item)) : item,
                         step->consumer->state);
    st->at.frame = own;
}

static void filter_item(Stager *st, void *state, bool passed)
{
    Step step = *(Step *)state;
    AstClauses clauses = step.generator->syntax->clauses;
    AstExprs conditions = clauses.at[step.clause].conditions;
    if (!passed)
        return;
    if (step.condition < conditions.count)
        branch(st, eval_truth(st, conditions.at[step.condition++]), filter_item, &step);
    else if (++step.clause < clauses.count)
        enter_clause(st, step, eval(st, clauses.at[step.clause].iterable));
    else
        yield_item(st, &step);
}

static void bind_item(Stager *st, Object *item, void *state)
{
    Step *step = state;
    assign(st, step->generator->syntax->clauses.at[step->clause].target, item);
    filter_item(st, step, true);
}

static void enter_clause(Stager *st, Step step, Object *iterable)
{
    step.condition = 0;
    iterate(st, iterable,
            &(Consumer){bind_item, &step, step.consumer->stop, step.consumer->most_unrolled});
}

static void run_generator(Stager *st, const Iterator *generator, const Consumer *consumer)
{
    Frame *outer = st->at.frame;
    const Scope *scope =
        scope_of(st, SCOPE_COMPREHENSION, &generator->syntax->scope, (AstBlock){0});
    st->at.frame = frame_new(st, scope, generator->frame);
    enter_clause(st, (Step){generator, consumer, outer, 0, 0}, generator->sources.at[0]);
    st->at.frame = outer;
}

static void insert_pair(Stager *st, Object *pair, void *dict)
{
    subscript_store(st, dict, pair->items.at[0], pair->items.at[1]);
}

Object *eval_comprehension(Stager *st, const AstExpr *expr)
{
    Object *first = eval(st, expr->comprehension->clauses.at[0].iterable);
    Object *generator = iterator_new(st, (Iterator){ITERATOR_GENERATOR, OBJECTS(first),
                                                    expr->comprehension, .frame = st->at.frame});
    if (expr->kind != AST_DICT_COMPREHENSION)
        return expr->kind == AST_GENERATOR ? generator : list_from(st, generator);
    Object *dict = object_dict(st, (Entries){0});
    iterate(st, generator, &(Consumer){insert_pair, dict, .most_unrolled = INT32_MAX});
    return dict;
}
