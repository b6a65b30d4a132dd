/* The requests that no command answers. */
#pragma once

#include "run/study.h"
#include "run/workbench/workbench.h"
#include "translate/survey.h"

/* What was learnt of the data. The sources are closed. */
typedef struct {
    unsigned number; /* in the order of their starts */
    TvSession *session;
    TvStudy *study;
    bool is_measured;     /* otherwise no row was read, and only the trees' shapes are true */
    GPtrArray *generated; /* TvCandidate *; none unless it is measured */
} TvReading;

void tv_reading_free(TvReading *reading);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvReading, tv_reading_free)

struct TvWorkbench {
    const TvCall *call;
    atomic_uint readings;       /* that were started */
    GMutex lock;                /* held by a request that saves, or that uses `reading` */
    TvReading *_Atomic reading; /* the latest; NULL only before the first */
    GMutex survey_lock;         /* guards the two below */
    TvSurvey *survey;           /* what translations have learnt of the data; or NULL */
    unsigned surveyed_reading;  /* the number of the reading that it lasts with */
};

/* The text of an object's member; "" where it has none. */
const char *tv_member_text(const json_t *object, const char *name);
/* The project file's text with a draft's "schema", "weights", "transform" and "source" in it. The
 * caller frees it. */
char *tv_draft_project_text(const TvCall *call, const json_t *draft, GError **error);
/* The trees of the request's draft schema, or its one "tree". */
TvSchema *tv_request_schema(const TvRequest *request, GError **error);
/* As plain JSON, with no collection but those of the trees, of which there must be one. */
TvLayout *tv_lay_out_alone(const TvSchema *schema, const TvCatalog *catalog, GError **error);
/* For each node of the layout's trees: its field, its table, and whether it is an array. */
json_t *tv_shapes_json(const TvFacts *facts, const TvLayout *layout);

typedef bool TvAnswer(const TvRequest *request, const TvCall *call, TvReport *report,
                      GError **error);

TvAnswer tv_answer_project;   /* the parts of the project file that the page shows */
TvAnswer tv_answer_save;      /* writes the draft */
TvAnswer tv_answer_study;     /* makes a reading; if "quick", a large source is not measured */
TvAnswer tv_answer_score;     /* the draft schema, under the draft's weights */
TvAnswer tv_answer_rivals;    /* the saved and the generated schemas, likewise */
TvAnswer tv_answer_links;     /* each tree that can be embedded in a "table" */
TvAnswer tv_answer_tree_sql;  /* the query that joins a "tree" */
TvAnswer tv_answer_add_query; /* adds "sql", with its "name", to the workload */
TvAnswer tv_answer_sample;    /* the first documents of a "tree" */
