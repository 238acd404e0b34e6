/* Numbers and nested lists on a program's command line. */
#include "common/argument.h"

static dsl_array parse(Session *session, Bytes input, dsl_dtype dtype, bool in_brackets)
{
    const char *format = in_brackets ? "[%.*s]" : "%.*s";
    return runner_parse_literal(session,
                                runner_string(session, format, (int)input.size, input.data), dtype);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_argument(parse, data, size);
    return 0;
}
