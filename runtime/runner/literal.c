/* Arrays written on the command line: 2.5, true, [[1, 2], [nan, 4]]. */
#include "runner/arrays.h"

#include <inttypes.h>
#include <string.h>

#define SPACES " \t\r\n"

typedef struct {
    Session *session;
    const char *text;
    char *next; /* in a copy of the text */
    const char *start;
    dsl_dtype dtype;
    Buffer elements;
    int rank;                      /* -1 until the first number or empty list */
    int64_t shape[MAX_ARRAY_RANK]; /* -1 until the first list at that depth closes */
} Parser;

static _Noreturn void expected(Parser *p, const char *what)
{
    runner_fail(p->session, STATUS_FAULT, "expected %s at character %td of %s", what,
                p->next - p->start + 1, runner_quote(p->session, p->text, strlen(p->text)));
}

static bool accept(Parser *p, char c)
{
    p->next += strspn(p->next, SPACES);
    if (*p->next != c)
        return false;
    p->next++;
    return true;
}

static void settle_rank(Parser *p, int rank)
{
    if (p->rank >= 0 && p->rank != rank)
        runner_fail(p->session, STATUS_FAULT, "the list is ragged: it mixes numbers and lists");
    p->rank = rank;
}

static void parse_number(Parser *p)
{
    size_t length = strcspn(p->next, SPACES "[],");
    char follower = p->next[length];
    p->next[length] = '\0';
    void *element = runner_extend(p->session, &p->elements, (size_t)dsl_dtype_bytes(p->dtype));
    NumberStatus status = runner_parse_number(p->next, p->dtype, element);
    if (status == NUMBER_MALFORMED)
        expected(p, "a number");
    if (status == NUMBER_DOES_NOT_FIT)
        runner_fail(p->session, STATUS_FAULT, "the value %s %s", p->next,
                    runner_misfit(p->session, p->dtype));
    p->next += length;
    *p->next = follower;
}

static void parse_value(Parser *p, int depth)
{
    if (!accept(p, '[')) {
        parse_number(p);
        settle_rank(p, depth);
        return;
    }
    if (depth == MAX_ARRAY_RANK)
        runner_fail(p->session, STATUS_FAULT, "the list is nested more than %d deep", depth);
    int64_t length = 0;
    while (!accept(p, ']')) {
        parse_value(p, depth + 1);
        length++;
        if (!accept(p, ',') && *p->next != ']')
            expected(p, "',' or ']'");
    }
    if (p->shape[depth] >= 0 && p->shape[depth] != length)
        runner_fail(p->session, STATUS_FAULT,
                    "the list is ragged: a row of length %" PRId64
                    " follows one of length %" PRId64,
                    length, p->shape[depth]);
    p->shape[depth] = length;
    if (length == 0)
        settle_rank(p, depth + 1);
}

dsl_array runner_parse_literal(Session *session, const char *text, dsl_dtype dtype)
{
    Parser *p = RUNNER_NEW(session, Parser, 1);
    char *copy = runner_string(session, "%s", text);
    *p = (Parser){session, text, copy, copy, dtype, .rank = -1};
    memset(p->shape, -1, sizeof p->shape);
    runner_extend(session, &p->elements, 0);
    parse_value(p, 0);
    if (!accept(p, '\0'))
        expected(p, "nothing more");
    return (dsl_array){p->elements.data, p->shape, p->rank, dtype};
}
