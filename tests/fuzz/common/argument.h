#pragma once

#include "fuzz.h"
#include "runner/files.h"

typedef dsl_array ArgumentParser(Session *session, Bytes input, dsl_dtype dtype, bool variant);

/* Parses, converts and shows an argument. The first byte chooses the element type and variant. */
void fuzz_argument(ArgumentParser *parse, const uint8_t *data, size_t size);
