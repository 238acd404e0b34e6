/* Whole .npy files, and their headers alone. */
#include "common/argument.h"

#include <string.h>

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

static dsl_array parse(Session *session, Bytes input, dsl_dtype dtype, bool is_header)
{
    (void)dtype;
    return runner_parse_npy(session, is_header ? wrap_header(session, input) : input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_argument(parse, data, size);
    return 0;
}
