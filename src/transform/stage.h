/* What the steps of a chain share. Private to this folder. Each step is a table whose streams are
 * flows (stash.h), and a row's place is its part and its position in the step's origin. */
#pragma once

#include "model/key_table.h"
#include "sql/formula.h"
#include "transform/chain.h"
#include "transform/stash.h"
#include "transform/user_function.h"

struct TvChain {
    const TvTransform *transform;
    TvContext *context;
    GPtrArray *tables; /* TvTable *: the steps, in order */
    TvTable *result;
    const TvTable *origin; /* of the result's rows */
    GMutex lock;           /* guards the next two */
    GArray *rejects;
    GStringChunk *texts;
};

typedef struct {
    TvChain *chain;
    const TvTransformStep *step;
    unsigned number;       /* from 1 */
    const TvTable *input;  /* its streams are flows */
    const TvTable *origin; /* the last table before it whose rows were all new; NULL in a query */
} TvStage;

enum { TV_PLACE_ROW_BITS = 40, TV_MOST_REJECTS = 1000000 };

/* With no steps of its own, to keep the tables of a query's. */
TvChain *tv_chain_new_bare(TvContext *context);

/* `origin` as flows. */
TvTable *tv_origin_new(const TvTable *origin);
TvTable *tv_filter_new(const TvStage *stage, GError **error);
/* `condition` is over the input's columns, and outlives the filter. */
TvTable *tv_filter_by(const TvStage *stage, const TvExpr *condition, GError **error);
/* Runs the step, and gives a stash. */
TvTable *tv_reduce(const TvStage *stage, GError **error);
/* The same for a query's `columns` (TvExpr *): its keys, then its aggregates. With no keys there is
 * always one row. */
TvTable *tv_reduce_to(const TvStage *stage, const GPtrArray *columns, unsigned key_width,
                      GError **error);
/* The rows of `table`, each followed by the key of its first `key_width` values, sorted by that key
 * and then in their own order. Equal keys are in one part. */
TvTable *tv_sort_flows(const TvTable *table, unsigned key_width, TvContext *context,
                       GError **error);
/* Those rows of `input` that may be among the first `count` in `order` (TvSortKey *), for which its
 * first columns stand. It is scanned once, for all its columns, and its streams are not flows. */
TvTable *tv_leaders_new(const TvTable *input, const GPtrArray *order, unsigned count,
                        TvContext *context);
/* A stash of `input`, whose first columns stand for the partition and the order of `call`, and then
 * for `call` itself: a ROW_NUMBER, RANK or DENSE_RANK, which this fills in. */
TvTable *tv_rank(const TvTable *input, const TvExpr *call, TvContext *context, GError **error);
/* Appends a value for each of `order` (TvSortKey *). False at a misfit, which SQLite may sort
 * elsewhere. */
bool tv_order_key_append(TvBuffer *key, const GPtrArray *order, const TvValue *values);
/* The code of each row's first `key_width` values. It fetches their slots in `table` ahead. */
void tv_batch_codes(const TvBatch *batch, unsigned key_width, const TvKeyTable *table,
                    TvBuffer *scratch, TvCode *codes);

/* An empty table with the name and the columns of `table`. */
TvTable *tv_shape_copy(const TvTable *table);
/* Scans the given columns, or where there are none the first. */
TvScan *tv_scan_columns(const TvTable *table, TvColumns columns, GError **error);
/* A formula over rows of the columns in `reads`, to which it adds those that it needs. */
TvFormula *tv_formula_reading(const TvExpr *expr, TvColumns *reads, GError **error);

/* Failing rows */

GArray *tv_rejects_new(void);
/* Refuses a reject file that would replace other data. `path` may be absent. */
bool tv_rejects_check_file(TvWord path, GError **error);
/* If the transform has a reject file, records the row with `*error`, clears that, and is true. */
bool tv_stage_reject(const TvStage *stage, uint64_t place, const char *field, GError **error);
/* Adds the row's number and `field`, which may be NULL, to `*error`. It reads the origin, so
 * `worker` must have no stream open. Returns false. */
bool tv_stage_blame(const TvStage *stage, uint64_t place, const char *field, unsigned worker,
                    GError **error);

/* Maps: tables that are built a column at a time */

TvTable *tv_map_new(const TvStage *stage);
/* In each, a `cast` of TV_NULL keeps the value's own type. */
void tv_map_add_column(TvTable *map, const char *name, unsigned column, TvType cast);
/* `expr` is over the input's columns, and outlives the map. */
bool tv_map_add_expr(TvTable *map, const char *name, const TvExpr *expr, TvType cast,
                     GError **error);
/* Takes over `function`, and adds a column for each of its mapping's targets. */
void tv_map_add_function(TvTable *map, TvUserFunction *function, const TvType *casts);
/* The map frees the plan. */
void tv_map_keep_plan(TvTable *map, TvPlan *plan);

/* Mappings */

/* Adds the columns of a mapping that copies, or computes by SQL or by a function. */
bool tv_mapping_bind(const TvStage *stage, const TvMapping *mapping, TvTable *map, GError **error);
/* One for each of its targets. The caller frees them. */
TvType *tv_mapping_casts(const TvMapping *mapping, GError **error);
/* Appends the columns that `names` name. */
bool tv_find_columns(const TvTable *table, const GArray *names, TvColumns *columns, GError **error);
TvUserFunction *tv_mapping_function(const TvStage *stage, const TvMapping *mapping, GError **error);
/* Whether one of the step's mappings writes a field of this name. */
bool tv_step_writes(const TvTransformStep *step, const char *name);
/* SQL's CAST, except that it refuses to drop a digit of an exact number. */
bool tv_cast_exactly(TvValue *value, TvType type, TvArena *arena, GError **error);
