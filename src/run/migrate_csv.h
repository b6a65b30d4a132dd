/* transvase migrate --format csv: a flat file for each table. */
#pragma once

#include "model/layout.h"
#include "run/session.h"

/* Refuses a layout that embeds, or a target that is no folder. `place` may be NULL. */
bool tv_migrate_csv_check(const TvLayout *layout, const TvPlace *place, const TvCall *call,
                          GError **error);
/* Stages every file before it puts any in place. */
bool tv_migrate_csv(const TvLayout *layout, const TvPlace *place, const TvCall *call,
                    TvReport *report, GError **error);
