/* transvase migrate --format csv: a flat file for each table. */
#pragma once

#include "nest/nest.h"

/* Refuses a layout that embeds. */
bool tv_migrate_csv_check(const TvLayout *layout, GError **error);
/* What `tv_nest` is for documents. */
bool tv_migrate_csv(const TvLayout *layout, TvSink *sink, TvContext *context, TvNestCounts *counts,
                    GError **error);
