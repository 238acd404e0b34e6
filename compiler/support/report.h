/* Diagnostics as people and tools read them. */
#pragma once

#include "support/diagnostic.h"

typedef enum { REPORT_TEXT, REPORT_COLOURED, REPORT_JSON } ReportStyle;

/* Whole lines of valid UTF-8, with no control character from the program or its path. A fault in
 * the library is shown at the user's call. JSON is one object on one line. */
const char *report_diagnostic(Context *cx, const Diagnostic *diagnostic, ReportStyle style);
