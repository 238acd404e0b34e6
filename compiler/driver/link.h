/* Joins objects to the runtime, with the system's own tools. */
#pragma once

#include "driver/options.h"
#include "llvm/backend.h"

/* Each gives the path of its product, which is in the scratch folder. */
const char *link_executable(Context *cx, const Options *options, Objects objects);
const char *link_static_library(Context *cx, const Options *options, Text object);
const char *link_shared_library(Context *cx, const Options *options, Objects objects);
/* `arguments` are more sources and flags for the C compiler. */
const char *link_plugin(Context *cx, const Options *options, Objects objects, Strings arguments);
const char *link_cubin(Context *cx, const Options *options, Text ptx);
