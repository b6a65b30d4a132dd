/* The manifest that a target holds: enough to rebuild its layout from the sources alone, with no
 * new design. It holds no password. */
#pragma once

#include "nest/nest.h"
#include "run/session.h"

enum { TV_MANIFEST_VERSION = 1 };

/* `options` are those that made `layout`. */
json_t *tv_manifest_new(const TvSession *session, const TvLayout *layout,
                        const TvLayoutOptions *options, const TvNestCounts *counts);

/* What the manifest says of a collection: its nodes, with their names, types and homes. */
json_t *tv_manifest_nodes(const TvCollection *collection);

/* In place of `tv_session_open`: opens the session's sources with the keys, links, types and
 * options that the migration used. A lone source takes the name that it had then. */
bool tv_manifest_open_sources(const json_t *manifest, TvSession *session, GError **error);

/* The layout that the target was written by, and a collection for any table that the source has
 * gained. Call it again after TV_ERROR_RESTART. Where a table or column has since changed, it
 * fails with a message that names them, and also appends each to `changes`, an array or NULL, as
 * an object of "table", "key" (null), "column", "source", "target", "kind" and "message". */
TvLayout *tv_manifest_layout(const json_t *manifest, TvSession *session, json_t *changes,
                             GError **error);

/* The manifest decides, so an option such as --schema can only confirm what it says. */
bool tv_manifest_check_option(const json_t *manifest, const TvCall *call, const char *name,
                              GError **error);
