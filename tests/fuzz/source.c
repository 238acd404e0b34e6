/* Source text, through parsing and staging. */
#include "common/program.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_program(data, size);
    return 0;
}
