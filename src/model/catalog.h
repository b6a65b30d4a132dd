/* Tables, their keys and links, and the catalog of all that a run can read. */
#pragma once

#include "model/stream.h"

typedef struct TvSource TvSource;
typedef struct TvTable TvTable;

typedef struct {
    char *name;
    TvType type;
    char *declared_type; /* as the source spells it; may be NULL */
    bool not_null;
    bool is_rowid;    /* SQLite's "rowid" is another name for it */
    bool is_declared; /* the user gave its type, under `types` */
    /* NULL where equal means the same value. Otherwise the source's name for its rule (NOCASE,
     * utf8mb4_general_ci, citext), and joins to this column need `compare_as`. */
    char *collation;
} TvColumn;

/* Positions in a table's columns, or in a scanned row. Owns `at`. */
typedef struct {
    unsigned *at;
    unsigned count;
} TvColumns;

/* A foreign key: `columns` of `table` point to `target_columns` of `target`. */
typedef struct {
    TvTable *table;
    TvColumns columns;
    TvTable *target;
    TvColumns target_columns;
    bool declared_by_source; /* and not by the user, a workload or inference */
} TvLink;

typedef struct {
    unsigned column;
    /* If set, the scan gives not the value but its join key: equal to the join key of a value of
     * this other column exactly where the source would call the two equal. */
    const TvColumn *compare_as;
} TvScanColumn;

/* The batches have these columns in this order. There is at least one; one may come twice. */
typedef struct {
    const TvScanColumn *columns;
    size_t count;
} TvScanRequest;

/* How a table is read. Corrections and derived tables put their own reader in place. */
typedef struct {
    /* `request` need not outlive the call. */
    TvScan *(*scan)(const TvTable *table, void *state, const TvScanRequest *request,
                    GError **error);
    void *state;
    GDestroyNotify free_state; /* may be NULL */
    /* May be NULL. For a dataset, which has no columns until it is first looked up. */
    bool (*describe)(TvTable *table, void *state, GError **error);
} TvReader;

struct TvTable {
    /* Unique in its source; "schema.table" outside the source's default schema. */
    char *name;
    char *sql_name;   /* quoted, for the source's own SQL; NULL where it has none */
    TvSource *source; /* NULL for a dataset */
    TvColumn *columns;
    unsigned column_count;
    TvColumns key;        /* the primary key; may be empty */
    bool key_enforced;    /* the source itself keeps it unique and not NULL */
    bool key_refuted;     /* it proved unfit to be a document's _id */
    GArray *unique_keys;  /* TvColumns, besides `key`; whole columns and all rows only */
    GPtrArray *links;     /* TvLink *, from this table; owned */
    GPtrArray *referrers; /* TvLink *, to this table */
    bool is_view;
    bool is_system;          /* the database's own, such as a full-text index's shadow */
    bool is_overlaid;        /* its rows differ from the source's, so no SQL may be pushed there */
    uint64_t estimated_rows; /* cheap, and within a small factor; 0 may mean unknown */
    uint64_t estimated_bytes;
    TvReader reader;
    GError *fault; /* why it cannot be read, which matters only to a run that needs it; or NULL */
};

typedef struct {
    GPtrArray *sources;  /* TvSource *; owned */
    GPtrArray *datasets; /* TvTable *, with no source; owned */
    GPtrArray *tables;   /* TvTable *: every source's, then the datasets */
    /* From a name, short or full and without case, to the GPtrArray of the `indexed` tables that
     * have it. A copy of a catalog with other `tables` is searched from end to end instead. */
    GHashTable *by_name;
    const GPtrArray *indexed;
} TvCatalog;

TvColumns tv_columns_copy(const unsigned *at, unsigned count);
void tv_columns_add(TvColumns *columns, unsigned column);
bool tv_columns_contain(TvColumns columns, unsigned column);
void tv_columns_clear(TvColumns *columns);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvColumns, tv_columns_clear)

TvTable *tv_table_new(const char *name);
void tv_table_free(TvTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvTable, tv_table_free)
/* The result moves when another column is added. */
TvColumn *tv_table_add_column(TvTable *table, const char *name, TvType type);
/* Copies both lists. A link that the table already has is returned as it is. */
TvLink *tv_table_add_link(TvTable *table, TvColumns columns, TvTable *target,
                          TvColumns target_columns);
/* Whether `columns` include the primary key or a unique key. */
bool tv_table_is_unique(const TvTable *table, TvColumns columns);
/* "a, b". The caller frees it. */
char *tv_table_column_names(const TvTable *table, TvColumns columns);

/* Whether two names are the same but for case. */
bool tv_names_alike(const char *left, const char *right);
/* Look-ups ignore case unless two names differ only so. An error suggests the nearest name.
 * A column that is not found is -1. */
int tv_table_find_column(const TvTable *table, const char *name, GError **error);
/* `name` is "source.table", or "table" where one source or dataset has it. */
TvTable *tv_catalog_find_table(const TvCatalog *catalog, const char *name, GError **error);
/* The shortest name that `tv_catalog_find_table` takes for `table`. The caller frees it. */
char *tv_catalog_table_name(const TvCatalog *catalog, const TvTable *table);

/* Fails with the table's `fault`. */
bool tv_table_check_readable(const TvTable *table, GError **error);
/* A NULL `request` reads every column, in order. */
TvScan *tv_table_scan(const TvTable *table, const TvScanRequest *request, GError **error);

TvCatalog *tv_catalog_new(void);
void tv_catalog_free(TvCatalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvCatalog, tv_catalog_free)
/* Each takes over its argument. */
void tv_catalog_add_source(TvCatalog *catalog, TvSource *source);
void tv_catalog_add_dataset(TvCatalog *catalog, TvTable *dataset);
