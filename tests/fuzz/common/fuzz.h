/* What the libFuzzer targets share. `make fuzz` runs each. A refusal is fine; a crash, a failed
 * assertion or bad IR is a finding. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
