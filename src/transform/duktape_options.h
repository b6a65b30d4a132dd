/* Read before Duktape's own source. Its packaged library cannot stop a loop; this build can. */
#pragma once

#define DUK_COMPILING_DUKTAPE
#include <duk_config.h>

duk_bool_t tv_javascript_must_stop(void *script);

#define DUK_USE_INTERRUPT_COUNTER
#define DUK_USE_EXEC_TIMEOUT_CHECK(script) tv_javascript_must_stop(script)
#define DUK_USE_FASTINT

/* Local time is UTC, so that results do not depend on TZ. */
#undef DUK_USE_DATE_GET_LOCAL_TZOFFSET
#undef DUK_USE_DATE_PARSE_STRING
#undef DUK_USE_DATE_FORMAT_STRING
#define DUK_USE_DATE_GET_LOCAL_TZOFFSET(moment) 0
