/* The pipeline: a warehouse's declaration bound to its feeds' columns, with its stores and its
 * tasks. It needs no data. Threads may share it, each with a state and a run of its own. */
#pragma once

#include "model/source.h"
#include "sql/formula.h"
#include "warehouse/spec.h"
#include "warehouse/state.h"

typedef struct TvEtl TvEtl;
typedef struct TvEtlTask TvEtlTask;
typedef struct TvEtlRun TvEtlRun;

typedef enum {
    TV_ROLE_IDENTITY,
    TV_ROLE_ATTRIBUTE,
    TV_ROLE_REFERENCE,
    TV_ROLE_KEPT,
    TV_ROLE_MEASURE,
    TV_ROLE_TIME, /* `changed_at` or `as_of`; it has no column */
} TvFieldRole;

typedef struct {
    const char *name;
    TvFieldRole role;
    TvType type;   /* to which screening converts it; a reference to a dimension is left as it is */
    bool required; /* an identity always is */
    int column;    /* in the star's table, or -1 */

    unsigned change_type; /* an attribute's, from 1 to 4 */
    int previous_column;  /* for type 3 */
    TvFormula *fallback;  /* `defaults`, over the star's fields; may be NULL */
    TvColumns preferred;  /* positions in the star's feeds */

    const TvStar *dimension; /* a reference's; NULL for the date */
} TvEtlField;

/* How one feed gives one field. */
typedef struct {
    /* TvFormula *, over the feed's `row`. None gives NULL; several make a reference's key. */
    GPtrArray *parts;
    TvFormula *clean;      /* over the fields before any is cleaned; may be NULL */
    const TvFeed *keys_of; /* the feed whose keys a reference holds; NULL for identity or date */
} TvFeedField;

typedef struct {
    const char *name;
    TvFormula *test; /* over the star's fields, once cleaned */
} TvRule;

struct TvFeed {
    const TvFeedSpec *spec;
    const TvStar *star;
    char *name;
    unsigned number;   /* its position in the pipeline's `feeds` */
    unsigned position; /* and in its star's */
    const TvTable *table;
    const char *source; /* NULL for a dataset */
    TvColumns reads;    /* the columns of `table` that it uses, sorted by name */
    TvTable *row;       /* those columns; its `key` is the feed's */
    TvTable *mapped;    /* the fields before cleaning */
    TvFeedField *fields;
    uint64_t links; /* a fact's: a hash of its references' names, and of how each is resolved */
    /* Set by a load that finds the declaration changed: every row goes through again. With
     * `reads_changed`, old digests also say nothing of whether a row was edited. */
    bool redeclared;
    bool reads_changed;
    bool widened; /* by that load too: a column has a wider type than it had */

    const TvEtlStore *rows;      /* queue: whoever runs a load puts the feed's rows here */
    const TvEtlStore *captured;  /* queue of changes (change.h) */
    const TvEtlStore *screened;  /* the same */
    const TvEtlStore *resolved;  /* the same, for a fact */
    const TvEtlStore *snapshot;  /* kept: a source key to a TvSnapshotEntry, and its identity */
    const TvEtlStore *held;      /* kept: a row's hash to why it is in quarantine */
    const TvEtlStore *edited;    /* scratch: edits that wait for the end of the feed */
    const TvEtlStore *claims;    /* scratch, for a dimension: an identity to the change that asks */
    const TvEtlStore *discarded; /* scratch: the hashes of rows that the user dropped for good */
};

/* A dimension or a fact. */
struct TvStar {
    const TvStarSpec *spec;
    const char *name;
    unsigned number; /* its position in the pipeline's `stars` */
    bool is_fact;
    bool is_versioned; /* it has a type 2 attribute */
    GPtrArray *feeds;  /* TvFeed *; borrowed */

    /* The identity, the attributes and `changed_at`; or the references, the kept columns, the
     * measures and perhaps `as_of`. */
    TvEtlField *fields;
    unsigned field_count;
    unsigned lead_count;      /* of the identity, or of the references */
    unsigned attribute_count; /* the fields that follow those and have a column */
    int time_field;           /* `changed_at`, or the fact's date; -1 where it has none */
    TvTable *shape;           /* the fields, for formulas */
    TvRule *rules;
    unsigned rule_count;

    const TvEtlStore *table;      /* dim_<name> or fact_<name> */
    const TvEtlStore *history;    /* for type 4 or `on_change: history`; otherwise NULL */
    const TvEtlStore *quarantine; /* quarantine_<name> */
    /* The ways in which `table` is amended, and `quarantine`. */
    TvColumns all_values;  /* every attribute; or all of a fact but its key */
    TvColumns overwritten; /* the attributes that are not type 2; or the same less references */
    TvColumns ending;      /* valid_to and is_current; or gone_at */
    TvColumns reason;

    /* A dimension's. The first three are by identity. */
    const TvEtlStore *entities; /* kept: entity.h */
    const TvEtlStore *versions; /* kept: TvVersion after TvVersion, as one binary value */
    const TvEtlStore *touched;  /* scratch: the time of the latest change in this load */
    const TvEtlStore *changed;  /* queue: an identity and that time */
    const TvEtlStore *counter;  /* kept: key 0 to the last surrogate key */
};

typedef enum {
    TV_TASK_CAPTURE,
    TV_TASK_SCREEN,
    TV_TASK_CONCILIATE,
    TV_TASK_LOAD_DIMENSION,
    TV_TASK_RESOLVE_KEYS,
    TV_TASK_LOAD_FACTS,
} TvEtlTaskKind;

/* To run a task, call `take` on the rows of each of its `inputs` in order, in batches of any size,
 * and then `finish`. `take` may overwrite the batch. Only a `defaults` expression or the state
 * itself can make either fail. Lists hold the numbers of stores, but `after` those of tasks. */
struct TvEtlTask {
    TvEtlTaskKind kind;
    unsigned number; /* its position in the pipeline's `tasks` */
    char *name;      /* "capture book from shop.book" */
    const TvStar *star;
    const TvFeed *feed; /* NULL for conciliate and load dimension */
    TvColumns inputs;
    TvColumns reads; /* with the inputs */
    TvColumns writes;
    /* Every earlier task that writes a store that this one uses, or reads one that it writes.
     * Tables do not count, since their writers touch different rows. */
    TvColumns after;
    bool (*take)(TvEtlRun *run, const TvEtlStore *queue, TvBatch *rows, GError **error);
    bool (*finish)(TvEtlRun *run, const TvEtlTask *task, GError **error);
};

struct TvEtl {
    const TvWarehouseSpec *spec;
    GPtrArray *stars;  /* TvStar *, in the order of the spec's */
    GPtrArray *feeds;  /* TvFeed *, in the order of the spec's */
    GPtrArray *stores; /* TvEtlStore * */
    GPtrArray *tasks;  /* TvEtlTask *, in one valid order */
    /* dim_date and the keys that it holds; NULL where no fact has a date. */
    const TvEtlStore *calendar;
    const TvEtlStore *days;
};

/* `tables` has one for each of the spec's feeds, and needs only a name, a source, columns and any
 * key. Both must outlive the result. */
TvEtl *tv_etl_new(const TvWarehouseSpec *spec, const TvTable *const *tables, GError **error);
void tv_etl_free(TvEtl *etl);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvEtl, tv_etl_free)

typedef enum {
    TV_REASON_NULL_KEY,
    TV_REASON_SAME_KEY,
    TV_REASON_EXPRESSION, /* a field, `clean` or a rule could not be computed */
    TV_REASON_TYPE,
    TV_REASON_REQUIRED,
    TV_REASON_RULE,
    TV_REASON_SAME_IDENTITY,
    TV_REASON_BACKDATED,
    TV_REASON_UNRESOLVED,
    TV_REASON_EDITED, /* `on_change: quarantine` */
    TV_REASON_COUNT,
} TvReason;

/* One feed in one load: read + retried = unchanged + loaded + quarantined + discarded. */
typedef struct {
    uint64_t read;
    uint64_t retried; /* facts that left their source while they waited in quarantine */
    uint64_t unchanged;
    uint64_t loaded;
    uint64_t quarantined; /* anew or again */
    uint64_t discarded;
    uint64_t newly_quarantined;
    uint64_t stayed; /* of the rows that were loaded and live: those whose key is still there */
    uint64_t gone;   /* and the others */
} TvFeedCounts;

/* Entities or facts. */
typedef struct {
    uint64_t inserted;
    uint64_t updated;
    uint64_t retired;
} TvStarCounts;

/* What a task is given. Tasks that run inside one another, through `emit`, need one each. */
struct TvEtlRun {
    const TvEtl *etl;
    TvEtlState *state;
    int64_t at;               /* the load's time, in microseconds of UTC */
    const TvDialect *dialect; /* of the database, whose limits then apply; may be NULL */
    TvFeedCounts *feeds;      /* by number; tasks add to them */
    TvStarCounts *stars;
    /* Told of each row that is quarantined; may be NULL. `subject` is a rule, a field or NULL. */
    void (*on_quarantine)(TvEtlRun *run, const TvFeed *feed, TvValue key, TvReason reason,
                          const char *subject);
    /* Scratch, `{0}` at first. Reset the arena before each call of a task, and clear both last. */
    TvArena arena;
    TvBuffer buffer;
};
