/* The `curation` section, as the user wrote it. */
#pragma once

#include "connect/place.h"
#include "curate/resolve.h"
#include "model/tree.h"

typedef struct {
    char *name;
    double weight;
} TvTrust;

/* Tables that describe the same things. */
typedef struct {
    TvWord name;
    GArray *tables; /* TvWord */
    GArray *by;     /* TvWord */
} TvMatchSpec;

typedef struct TvCurationSpec {
    TvPlace *log; /* NULL where there is neither a project file nor --log */
    char *user;
    TvPolicyKind policy;
    bool integrates_manually;
    GArray *user_trust;   /* TvTrust */
    GArray *source_trust; /* TvTrust */
    GArray *matches;      /* TvMatchSpec */
    GArray *rules;        /* TvPair: "table.column" and a condition */
} TvCurationSpec;

TvCurationSpec *tv_curation_spec_new(void);
void tv_curation_spec_free(TvCurationSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvCurationSpec, tv_curation_spec_free)

/* Whether the policy looks beyond the corrected cells, at matches, rules or other sources. */
bool tv_curation_spec_looks_wide(const TvCurationSpec *spec);

/* A table of a match, with its `by` columns. */
typedef struct {
    TvTable *table;
    TvColumns by;
} TvMatchSide;

/* The sides (TvMatchSide), in the order written. */
GArray *tv_match_bind(const TvMatchSpec *match, const TvCatalog *catalog, GError **error);
