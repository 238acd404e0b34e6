#include "argument.h"

#include "core/format.h"

#include <stdlib.h>

typedef struct {
    ArgumentParser *parse;
    int choice;
    Bytes input;
} Trial;

static void parse_and_show(Session *session, void *state)
{
    const Trial *trial = state;
    dsl_dtype dtype = trial->choice / 2 % (DSL_F64 + 1);
    dsl_array array = trial->parse(session, trial->input, dtype, trial->choice % 2);
    array = runner_convert(session, &array, dtype);
    free(dsl_format("{}", &array));
}

void fuzz_argument(ArgumentParser *parse, const uint8_t *data, size_t size)
{
    static FILE *discard;
    if (!discard)
        discard = fopen("/dev/null", "w");
    if (size > 0)
        runner_guard("fuzz", discard, parse_and_show,
                     &(Trial){parse, data[0], {(char *)data + 1, size - 1}});
}
