/* `dslc library`: the names that programs can use. */
#pragma once

#include "support/containers.h"

/* With a NULL query, one line for each name. Otherwise the names that are the query, end with it
 * ("norm") or are in it ("np.linalg"); raises a diagnostic if there are none. */
Text library_listing(Context *cx, const char *query);
