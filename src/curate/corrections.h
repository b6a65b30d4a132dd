/* A project's corrections: its log, checked against the catalog's tables and resolved. */
#pragma once

#include "curate/excerpt.h"
#include "curate/spec.h"
#include "curate/views.h"

typedef struct TvCorrections {
    const TvCurationSpec *spec;
    TvContext *context;
    TvJournal *journal;
    TvOutcome *outcome; /* NULL until it is refreshed */
    uint32_t user;
    TvDatabase *log;       /* until it is closed; NULL where nothing was ever logged */
    TvLogExcerpt *excerpt; /* while only a part of the log is read */
    bool has_unplaced;     /* operations were read whose rows may have other keys today */
    /* Set these before refreshing. */
    bool advises;          /* matches and rules count under any policy, for recommendations */
    bool sees_own_pending; /* the user is adding to an open transaction */
    GPtrArray *matches;    /* for each of the spec's, its sides; NULL until they count */
} TvCorrections;

/* Takes over `log`, which may be NULL, and reads none of it yet. `spec` and `catalog` must outlive
 * every use of the result. */
TvCorrections *tv_corrections_new(const TvCurationSpec *spec, TvDatabase *log,
                                  const TvCatalog *catalog, TvContext *context);
void tv_corrections_free(TvCorrections *corrections);

/* Reads the whole log, unless it is closed, and closes it. */
bool tv_corrections_read_log(TvCorrections *corrections, GError **error);
/* In place of that: each refresh reads what bears on the journal's rows, where that is enough. */
bool tv_corrections_focus(TvCorrections *corrections, GError **error);
/* Nothing more is read, and the log can be written. */
void tv_corrections_close_log(TvCorrections *corrections);

/* Binds `matches`, once. */
bool tv_corrections_bind_matches(TvCorrections *corrections, GError **error);
/* The side that `table` has in the first match that lists it, or NULL. */
const TvMatchSide *tv_corrections_find_side(const TvCorrections *corrections, const TvTable *table,
                                            unsigned *match);
/* Looks up the journal's new cells, and resolves it again if it has new operations. */
bool tv_corrections_refresh(TvCorrections *corrections, GError **error);
/* Makes the catalog's tables give corrected rows. Nothing is refreshed after that. */
bool tv_corrections_apply(TvCorrections *corrections, TvViewExpander expand, GError **error);
/* Notes each table whose corrections are held back, unless its source is among `closed`, which
 * ends with NULL. */
void tv_corrections_warn(const TvCorrections *corrections, const char *const *closed);
