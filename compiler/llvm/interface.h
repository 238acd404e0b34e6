/* The ways into a module's code, built around backend_add_entry. */
#pragma once

#include "core/module.h"
#include "llvm/backend.h"

/* Defines `symbol` as a dsl_module like `description`, in which each variant's `user` is its Entry,
 * with the shape and call functions that the runner and the Python module use. */
void interface_add_descriptor(Backend *backend, const dsl_module *description, const char *symbol);

/* Defines the entry's function of the C header: a dsl_context, then what backend_add_entry takes.
 */
void interface_add_function(Backend *backend, const Entry *entry, const char *symbol);
