/* A libFuzzer target for what built programs parse: literals, .npy files and tables. `make fuzz`
 * runs it.
 *
 * The first byte of an input chooses the parser and the element type. */
#include "core/format.h"
#include "runner/files.h"

#include <stdlib.h>
#include <string.h>

enum { LITERAL, NPY, NPY_HEADER, TABLE, PICKED_TABLE, PARSER_COUNT };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The text as the header of a file, so that the fuzzer need not keep its length right. */
static Bytes wrap_header(Session *session, Bytes text)
{
    enum { ELEMENT_BYTES = 64 };
    const char start[] = {
        '\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, (char)text.size, (char)(text.size >> 8)};
    Bytes file = {.size = sizeof start + text.size + ELEMENT_BYTES};
    file.data = runner_alloc(session, file.size, 1);
    memcpy(mempcpy(file.data, start, sizeof start), text.data, text.size);
    return file;
}

static dsl_array parse(Session *session, int parser, Bytes input, dsl_dtype dtype)
{
    switch (parser) {
    case LITERAL:
        return runner_parse_literal(
            session, runner_string(session, "%.*s", (int)input.size, input.data), dtype);
    case NPY: return runner_parse_npy(session, input);
    case NPY_HEADER: return runner_parse_npy(session, wrap_header(session, input));
    default: return runner_parse_table(session, input, parser == TABLE ? NULL : "a,b", dtype);
    }
}

static void parse_and_show(Session *session, void *state)
{
    const Bytes *input = state;
    int choice = (uint8_t)input->data[0];
    dsl_dtype dtype = choice / PARSER_COUNT % (DSL_F64 + 1);
    dsl_array array =
        parse(session, choice % PARSER_COUNT, (Bytes){input->data + 1, input->size - 1}, dtype);
    array = runner_convert(session, &array, dtype);
    free(dsl_format("{}", &array));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *discard;
    if (!discard)
        discard = fopen("/dev/null", "w");
    if (size > 0)
        runner_guard("fuzz", discard, parse_and_show, &(Bytes){(char *)data, size});
    return 0;
}
