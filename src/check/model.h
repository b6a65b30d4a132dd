/* What a check explores: the source tables, the values that their columns take, and the queries
 * that must stay empty. It is read-only once made. */
#pragma once

#include "check/graph.h"
#include "check/samples.h"

enum { TV_MOST_DOMAIN = 250 };

typedef struct {
    unsigned keys;   /* rows in each source table */
    unsigned values; /* ordinary values in each column */
    unsigned loads;
    unsigned changes; /* rows inserted, updated or deleted, over all the loads */
    /* Cells that are given another value than a plain row's, or than they had; and one more for
     * each change that is left unused. */
    unsigned cells;
    bool widens; /* an assertion gets more cells than that, wherever they are cheap */
} TvScope;

/* The values of one column. The first are ordinary: valid, and distinct once cleaned. Up to
 * `essential` follows one value for each other way in which the row can fare. */
typedef struct {
    GArray *values; /* TvValue; empty for a column that no feed reads */
    GArray *hints;  /* TvHint */
    unsigned ordinary;
    unsigned essential;
    bool by_row;   /* plain rows differ in it: a key or an identity */
    bool is_clock; /* a `changed_at`: value N is the time of load N */
    /* The field for which its ordinary values are interchangeable, or NULL. */
    const TvEtlField *symmetry;
} TvDomain;

/* A table or query that feeds read. */
typedef struct {
    const TvTable *table;
    char *name;
    GPtrArray *feeds;  /* const TvFeed * */
    TvDomain *domains; /* by column */
    bool is_usable;    /* a plain row passes every rule */
    size_t start;      /* of its rows in the sources */
} TvInput;

typedef struct {
    const char *name;
    const char *sql;
    TvPlan *plan;
    bool *tables;  /* by store: whether it reads it */
    bool **fields; /* by star and field: whether its result may depend on it */
} TvAssertion;

typedef struct {
    const TvEtl *etl;
    TvGraph *graph;
    TvScope scope;
    GPtrArray *inputs;     /* TvInput * */
    unsigned *input_of;    /* by feed */
    GPtrArray *assertions; /* TvAssertion * */
    TvCatalog *catalog;    /* the warehouse's tables, for the assertions */
    TvTable **tables;      /* the same by store, or NULL */
    size_t sources_size;
    TvArena arena;
} TvModel;

/* `queries` (TvPair) are in `dialect`. They and `etl` outlive the result. */
TvModel *tv_model_new(const TvEtl *etl, TvScope scope, const GArray *queries, TvDialect dialect,
                      GError **error);
void tv_model_free(TvModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvModel, tv_model_free)

/* The sources are `sources_size` bytes. Each row has one for each column, a position in its
 * domain, and before those one that says whether the row is there. */
static inline size_t tv_input_row_size(const TvInput *input)
{
    return 1 + input->table->column_count;
}

static inline size_t tv_input_row(const TvInput *input, unsigned row)
{
    return input->start + row * tv_input_row_size(input);
}

/* Makes `cells` a row that is there, valid, and changed in time for `load`. */
void tv_input_plain_row(const TvInput *input, unsigned row, unsigned load, uint8_t *cells);
void tv_input_values(const TvInput *input, const uint8_t *cells, TvValue *values);

/* Adds the columns of the feed's table from which a field is computed. */
void tv_feed_field_columns(const TvFeed *feed, unsigned field, TvColumns *columns);

/* The steps of `tv_model_new`. */
void tv_model_hint(TvModel *model, const TvStar *star, unsigned field, TvHint hint);
bool tv_model_add_assertion(TvModel *model, const TvPair *query, TvDialect dialect, GError **error);
void tv_model_fill_domains(TvModel *model, TvInput *input);
