/* A layout's collections, indexed once for all the queries of a workload. */
#pragma once

#include "model/layout.h"

typedef struct {
    const TvLayout *layout;
    GHashTable *by_table; /* to a GPtrArray of the TvCollection * that are rooted at it */
    GHashTable *names;    /* of the fields at the top of any document */
} TvRoots;

/* `layout` must outlive it. */
TvRoots *tv_roots_new(const TvLayout *layout);
void tv_roots_free(TvRoots *roots);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvRoots, tv_roots_free)
