/* Values as JSON text. */
#pragma once

#include "model/catalog.h"

/* `text` is valid UTF-8. The quotes are included. */
void tv_json_append_string(TvBuffer *out, const char *text, size_t length);
/* Plain JSON, on one line, by the table of values in docs/migrate.md. */
void tv_json_append_value(TvBuffer *out, const TvValue *value);
/* A member for each of the columns, of which there is at least one. */
void tv_json_append_object(TvBuffer *out, const TvColumn *columns, const TvValue *row,
                           size_t count);
