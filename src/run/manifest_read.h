/* What the files that read a manifest share. */
#pragma once

#include "run/manifest.h"

/* Sets the error, and returns false. */
bool tv_manifest_damaged(GError **error);
/* A string's text; empty for anything else. */
const char *tv_manifest_text(const json_t *json);
