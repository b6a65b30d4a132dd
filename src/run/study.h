/* A session's workload and the facts about its data: all that scoring and designing start from.
 * Making one reads the source; scoring a schema against it afterwards does not. */
#pragma once

#include "design/candidates.h"
#include "run/session.h"

typedef struct {
    const char *const *skip; /* as in TvLayoutOptions */
    bool needs_workload;     /* otherwise a project without one has an empty one */
    bool with_own_schemas;
    bool reads_nothing;     /* the figures are made up, and there are no `own` */
    bool may_serve_nothing; /* it is enough that a statement is valid, though it guides no design */
} TvStudySpec;

typedef struct {
    TvWorkload *workload;
    TvFacts *facts;
    GArray *demand;
    GPtrArray *focus;
    GPtrArray *frequent_joins;
    TvRuleInput input; /* borrows the four above */
    TvGoal goal;
    GPtrArray *own; /* TvCandidate *: the project's schemas, or the one that --schema names */
} TvStudy;

/* It honours the call's --workload, --objective, --max-growth, --focus and --frequent-join, and
 * may fail with TV_ERROR_RESTART. The session is open, and must outlive it. */
TvStudy *tv_study_new(TvSession *session, TvStudySpec spec, GError **error);
void tv_study_free(TvStudy *study);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvStudy, tv_study_free)

/* Lays out a schema as the project would migrate it, and scores it. */
TvCandidate *tv_study_score(const TvStudy *study, const TvSession *session, const TvSchema *schema,
                            GError **error);
