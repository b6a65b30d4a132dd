/* Values as JSON text. */
#pragma once

#include "model/value.h"

/* `text` is valid UTF-8. The quotes are included. */
void tv_json_append_string(TvBuffer *out, const char *text, size_t length);
/* Plain JSON, on one line, by the table of values in docs/migrate.md. */
void tv_json_append_value(TvBuffer *out, const TvValue *value);
