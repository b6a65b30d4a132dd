/* The rows that a collection's first documents hold, so that they can be nested alone. */
#pragma once

#include "model/layout.h"

typedef struct TvExcerpt TvExcerpt;

/* Until the excerpt is freed, the collection's nodes read only its rows. `cut` becomes a node of
 * which there were too many to keep, or NULL. It may fail with TV_ERROR_RESTART. */
TvExcerpt *tv_excerpt_new(TvCollection *collection, size_t documents, TvContext *context,
                          const TvNode **cut, GError **error);
void tv_excerpt_free(TvExcerpt *excerpt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvExcerpt, tv_excerpt_free)
