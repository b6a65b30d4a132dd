/* For drivers whose workers share a connection that carries one result at a time. */
#pragma once

#include "model/stream.h"

/* Reads all of `rows` and frees it. The result gives the same rows again, from memory or, past a
 * few megabytes, from a nameless file. */
TvStream *tv_hold_rows(TvStream *rows, TvContext *context, GError **error);
