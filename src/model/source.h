/* Sources, and the table of calls behind which each driver stands. */
#pragma once

#include "model/catalog.h"

typedef enum { TV_DIALECT_POSTGRESQL, TV_DIALECT_MYSQL, TV_DIALECT_SQLITE } TvDialect;

typedef enum {
    TV_CAN_SPLIT_SCANS = 1 << 0,
    TV_CAN_SHARE_SNAPSHOT = 1 << 1, /* with other processes, through `snapshot` */
    TV_CAN_QUERY = 1 << 2,
} TvAbility;

/* What the user said about a source. Any member but `place` and `shown` may be NULL. */
typedef struct {
    const char *name;
    const char *place;    /* may hold a password: never in a message or a file */
    const char *shown;    /* the place without its password */
    GHashTable *types;    /* "table.column" to a type's name; for sources that hold only text */
    GHashTable *csv;      /* option to value: separator, encoding, ... */
    const char *snapshot; /* another process's `snapshot`, to read the same rows */
    bool no_lock;         /* read tables that have no snapshot without locking them */
} TvSourceSpec;

/* The rows of a query. `shape` has only a name and columns. */
typedef struct {
    TvTable *shape;
    TvStream *rows;
} TvResult;

typedef struct {
    const char *scheme;
    TvAbility abilities;
    /* Opens the place read-only, takes one snapshot that lasts until `close`, and describes every
     * table, each with its reader. `spec` need not outlive the call. */
    TvSource *(*open)(const TvSourceSpec *spec, TvContext *context, GError **error);
    /* With TV_CAN_QUERY: runs one statement in the snapshot, as worker 0. Parameters are written
     * as the dialect writes them ($1 or ?). */
    bool (*query)(TvSource *source, const char *sql, const TvValue *parameters, size_t count,
                  TvResult *result, GError **error);
    /* Where columns have collations: replaces a `value` of `column`, which no row need hold, with
     * the join key that a scan with `compare_as` would give. As worker 0. Otherwise NULL. */
    bool (*join_key)(TvSource *source, const TvColumn *column, const TvColumn *compare_as,
                     TvValue *value, TvArena *arena, GError **error);
    /* Where types are guessed from a sample, a scan that meets a miss calls this itself and fails
     * with TV_ERROR_RESTART. It reads `table` whole and makes its types final. Otherwise NULL. */
    bool (*settle_types)(TvSource *source, TvTable *table, GError **error);
    /* Where types are guessed: gives both ends of each link one type. Call it after adding links.
     * Otherwise NULL. */
    void (*match_link_types)(TvSource *source);
    /* Frees the driver's structure, after the tables and the members of TvSource. */
    void (*close)(TvSource *source);
} TvDriver;

/* A driver starts its own structure with one of these. */
struct TvSource {
    const TvDriver *driver;
    TvContext *context;
    char *name;
    char *shown;
    TvDialect dialect;
    char *snapshot;     /* with TV_CAN_SHARE_SNAPSHOT */
    GPtrArray *tables;  /* TvTable *; owned; in an order that does not vary */
    GPtrArray *no_link; /* char *: values of a link's column that mean "no parent" */
};

void tv_source_init(TvSource *source, const TvDriver *driver, const TvSourceSpec *spec,
                    TvContext *context);
/* A source with no driver behind it, for tables that are only described or have their own readers.
 */
TvSource *tv_source_new_bare(const char *name, const char *shown, TvDialect dialect,
                             TvContext *context);
/* Makes an empty table that the source owns. */
TvTable *tv_source_add_table(TvSource *source, const char *name);
void tv_source_free(TvSource *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvSource, tv_source_free)

/* Ends every source's snapshot, and so its locks. The tables remain, but cannot be read again. */
void tv_catalog_hang_up(TvCatalog *catalog);

/* For readers that cannot start again: afterwards no scan of `table` asks for a restart. */
bool tv_table_settle_types(TvTable *table, GError **error);

/* Reads all the rows. `value` is their first, in `arena`, or NULL where there is none. */
bool tv_result_first_value(TvResult *result, TvArena *arena, TvValue *value, GError **error);
void tv_result_clear(TvResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvResult, tv_result_clear)
