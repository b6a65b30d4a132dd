/* The table of calls behind database.h. Each driver starts its own structures with these. */
#pragma once

#include "connect/database.h"

struct TvStatement {
    TvDatabase *database;
    size_t count;
};

typedef struct {
    char *name;
    char *declared_type; /* for messages */
    TvType type;
    bool not_null;
    /* What the database would lose in silence. The driver's `load` sets those that apply. */
    bool is_single;           /* a float of single precision */
    bool rounds_json;         /* its numbers become 64-bit integers or doubles */
    bool drops_zone;          /* a time of day */
    unsigned fraction_digits; /* that it keeps of a number or a second; G_MAXUINT is all */
} TvLoadColumn;

struct TvLoader {
    TvDatabase *database;
    char *table;
    char *target; /* "table" ("a", "b") */
    char *select; /* of those columns and no rows */
    TvLoadColumn *columns;
    size_t width;
    TvValue *row_copies;
    TvArena arena; /* emptied before each batch; the driver may use it */
    bool is_unflushed;
    void *state; /* the driver's */
};

struct TvDatabaseDriver {
    TvDialect dialect;
    TvDatabaseAbility abilities;
    size_t most_name_bytes; /* past which it would cut a name short; 0 if it never does */

    const char *begin_reading;
    const char *begin_writing;
    const char *list_tables;
    /* These two take a table's name, and give a count. */
    const char *count_dependents;   /* indexes, triggers, views, grants, links: what a drop loses */
    const char *count_untransacted; /* NULL where every table can be rolled back */
    /* Takes a table's name, and gives the other tables whose rows follow its deletes: each as users
     * name it, then as SQL does. NULL where links are not enforced. */
    const char *list_followers;

    /* Allocates the driver's structure; the members of TvDatabase are filled afterwards. */
    TvDatabase *(*open)(const TvPlace *place, TvAccess access, TvContext *context, GError **error);
    void (*close)(TvDatabase *database);
    /* Gives up a load that is under way, before a rollback. May be NULL. */
    void (*abandon)(TvDatabase *database);

    bool (*execute)(TvDatabase *database, const char *sql, GError **error);
    TvStatement *(*prepare)(TvDatabase *database, const char *sql, size_t count, GError **error);
    /* With no `result`, it drops any rows and sets `changed_rows`. */
    bool (*run)(TvStatement *statement, const TvValue *parameters, TvResult *result,
                GError **error);
    void (*free_statement)(TvStatement *statement);

    bool (*try_lock)(TvDatabase *database, uint64_t lock, bool *taken, GError **error);
    void (*unlock)(TvDatabase *database, uint64_t lock);

    bool (*has_table)(TvDatabase *database, const char *table, bool *found, GError **error);
    char *(*column_type)(TvDatabase *database, TvType type, unsigned key_width);

    bool (*load)(TvLoader *loader, GError **error);
    /* At most TV_BATCH_ROWS rows. Each value is NULL or has its column's kind, unless the database
     * holds misfits. */
    bool (*write)(TvLoader *loader, const TvBatch *batch, GError **error);
    bool (*flush)(TvLoader *loader, GError **error); /* may be NULL */
    void (*free_loader)(TvLoader *loader);           /* called if `load` set a state */
};

extern const TvDatabaseDriver tv_sqlite_database_driver;
extern const TvDatabaseDriver tv_postgres_database_driver;
extern const TvDatabaseDriver tv_mysql_database_driver;

/* Takes over what a driver opened, which may be NULL. */
TvDatabase *tv_database_adopt(TvDatabase *database, const TvDatabaseDriver *driver,
                              const char *shown, TvAccess access, TvContext *context);
/* Appends `"a", "b"`: those of `shape`'s columns that are in `columns`, or all if that is NULL. */
void tv_database_append_names(TvDatabase *database, GString *sql, const TvTable *shape,
                              const TvColumns *columns);
/* Fails, naming the column and the value. */
bool tv_loader_refuse(const TvLoader *loader, size_t column, const TvValue *value, GError **error);
