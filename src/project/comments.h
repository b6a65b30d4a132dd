/* Keeping the comments inside a value of the project file that is written anew. */
#pragma once

#include "format/yaml.h"

/* `after` is `before`, whose nodes are `document`, with another value at `keys`. The result is
 * `after` with each comment of the old value at the line of the same key and scalar or, where that
 * is gone, above the value. The caller frees it. */
char *tv_comments_carry(const char *before, const TvYaml *document, const char *const *keys,
                        const char *after);
