/* Tables of text, whole or with columns picked by name. */
#include "common/argument.h"

static dsl_array parse(Session *session, Bytes input, dsl_dtype dtype, bool picks_columns)
{
    return runner_parse_table(session, input, picks_columns ? "a,b" : NULL, dtype);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_argument(parse, data, size);
    return 0;
}
