/* Joins an object to the runtime, with the system's own tools. */
#pragma once

#include "driver/options.h"

/* Each gives the path of its product, which is in the workspace. */
const char *link_executable(Context *cx, const Options *options, Text object);
const char *link_static_library(Context *cx, const Options *options, Text object);
const char *link_shared_library(Context *cx, const Options *options, Text object);
/* `arguments` are more sources and flags for the C compiler. */
const char *link_plugin(Context *cx, const Options *options, Text object, Strings arguments);
const char *link_cubin(Context *cx, const Options *options, Text ptx);
