#pragma once

#include "fuzz.h"

/* Compiles source text as far as the scheduled loop IR. */
void fuzz_program(const void *text, size_t size);
