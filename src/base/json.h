/* Small JSON documents, as jansson values that may also hold JSON text verbatim. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Valid JSON text, such as an exact decimal or a huge integer, that `tv_json_dump` writes as it
 * is. jansson takes it for a string, and cannot write it. */
json_t *tv_json_raw(const char *text, size_t length);
/* A string in which malformed UTF-8 is replaced; JSON's null for NULL. */
json_t *tv_json_text(const char *text);
json_t *tv_json_count(uint64_t count);

/* On one line, or indented; with no line end. The caller frees it. */
char *tv_json_dump(const json_t *json, bool indented);
