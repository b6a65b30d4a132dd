/* The statements that an application runs, read from files and bound to a catalog. */
#pragma once

#include "model/tree.h"
#include "sql/plan.h"

enum { TV_MOST_WORKLOAD_BYTES = 64 << 20 };

typedef struct {
    char *name; /* "-- name:", or else "q" and its position; distinct in the workload */
    char *text; /* as written, without the semicolon */
    TvPosition at;
    TvDialect dialect;
    double weight; /* "-- weight:", or an export's calls; otherwise 1 */
    /* NULL where the statement cannot be read or bound. Parameters are still parameters in it:
     * `tv_plan_set_parameters` puts `parameters` in their place. */
    TvPlan *plan;
    GError *problem; /* why there is no plan, with the place */
    /* TvValue, in the order of the plan's `parameters`, from "-- params: 7, 'text'" or
     * "-- params: id = 7". NULL where there is no such line. */
    GArray *parameters;
} TvQuery;

typedef struct {
    GPtrArray *queries; /* TvQuery *, in order, those with a problem included */
    GHashTable *names;
    TvArena arena;
} TvWorkload;

TvWorkload *tv_workload_new(void);
void tv_workload_free(TvWorkload *workload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvWorkload, tv_workload_free)

/* Adds the statements of SQL text, or of a pg_stat_statements export in CSV. Those that neither
 * read nor write rows (BEGIN, SET, CREATE, ...) are passed over. `dialect` holds until a
 * "-- dialect:" line. `file` is for messages, and `catalog` must outlive the workload. */
void tv_workload_add_text(TvWorkload *workload, const char *text, const char *file,
                          TvDialect dialect, const TvCatalog *catalog);
/* The same for a file, in the dialect of the catalog's first source. */
bool tv_workload_add_file(TvWorkload *workload, const char *path, const TvCatalog *catalog,
                          GError **error);

/* A file's whole text, which the caller frees. */
char *tv_workload_read_text(const char *path, GError **error);

/* "queries.sql:12: q3 is left out: ...", for a query with a problem. The caller frees it. */
char *tv_query_describe_problem(const TvQuery *query);
