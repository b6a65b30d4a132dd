/* Changes to the user's project file, made in its text so that comments and layout survive. */
#pragma once

#include "base/json.h"

/* `text` with `value` at `keys`, a path of map keys that ends with NULL. Missing maps are added.
 * Inside brackets the value is written as JSON. The caller frees the result. */
char *tv_project_edit_text(const char *text, const char *file, const char *const *keys,
                           const json_t *value, GError **error);
/* `text` with the scalar `value` at the end of the list at `keys`, which may be missing. */
char *tv_project_append_text(const char *text, const char *file, const char *const *keys,
                             const json_t *value, GError **error);
/* Replaces one of the project's files in one step. It keeps the file's permissions, and follows a
 * symbolic link. */
bool tv_project_replace_file(const char *path, const char *text, GError **error);
/* The same for the project file, if `text` is a valid project. */
bool tv_project_save(const char *path, const char *text, GError **error);
/* Reads, edits and saves. */
bool tv_project_edit(const char *path, const char *const *keys, const json_t *value,
                     GError **error);
