/* What each command of dslc does. */
#pragma once

#include "support/containers.h"

#include <signal.h>

enum { EXIT_FAULT = 1, EXIT_USAGE = 2, EXIT_BUG = 70 };

/* Carries out a command line, reports any error and returns the exit status. A program started by
 * `run` gets `signal_mask`. */
int commands_run(Context *cx, Strings words, const sigset_t *signal_mask);
