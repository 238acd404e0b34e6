/* Finds the origins of LLVM IR and assembly in their debug information. A discriminator k there
 * stands for the origin and kernel of line k - 1 of `marks`. PTX has none, and is matched
 * with the marks by line and column. */
#pragma once

#include "support/listing.h"

/* Unless `keep_debug_info` is set, what was added to carry the marks is left out. */
Listing dump_llvm(Context *cx, const char *text, const Listing *marks, bool keep_debug_info);
Listing dump_assembly(Context *cx, const char *text, const Listing *marks, bool keep_debug_info);
