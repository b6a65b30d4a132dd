/* What the user declares about a source, applied to its tables. */
#pragma once

#include "model/source.h"
#include "project/project.h"

/* Types, keys and `no_link`. */
bool tv_declare_columns(const TvProjectSource *declared, TvSource *source, GError **error);
/* Whether a link names a table that is not the source's own. */
bool tv_declares_foreign_link(const TvProjectSource *declared, const TvSource *source);
/* Either those that name a dataset, or the others. */
bool tv_declare_links(const TvProject *project, const TvProjectSource *declared,
                      const TvSource *source, const TvCatalog *catalog, bool of_datasets,
                      GError **error);
