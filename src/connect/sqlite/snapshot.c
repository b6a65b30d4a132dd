#include "connect/sqlite/snapshot.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_ATTEMPTS = 20 };

struct TvSqliteSnapshot {
    char *path;
    TvContext *context;
    struct stat file;
    bool unlocked;            /* read as immutable */
    TvSqliteReader *own;      /* for each worker; `database` may be NULL */
    TvSqliteReader **readers; /* for each worker: its own, the first, or NULL until it asks */
};

static sqlite3 *connect_reader(const TvSqliteSnapshot *snapshot, GError **error)
{
    return tv_sqlite_connect(snapshot->path, SQLITE_OPEN_READONLY,
                             snapshot->unlocked ? "immutable=1" : NULL, snapshot->context, error);
}

/* A transaction takes its state at its first read. This one parses no schema. */
static bool begin(sqlite3 *database, GError **error)
{
    return (sqlite3_get_autocommit(database) || tv_sqlite_execute(database, "ROLLBACK", error)) &&
           tv_sqlite_execute(database, "BEGIN; PRAGMA schema_version", error);
}

static bool open_reader(TvSqliteSnapshot *snapshot, unsigned worker, GError **error)
{
    TvSqliteReader *reader = &snapshot->own[worker];
    if (reader->database == NULL)
        reader->database = connect_reader(snapshot, error);
    return reader->database != NULL && begin(reader->database, error);
}

/* A database in WAL mode cannot be locked where its side files cannot be made. With no log beside
 * it, the file alone is whole. */
static bool lacks_side_files(const TvSqliteSnapshot *snapshot)
{
    sqlite3 *first = snapshot->own[0].database;
    if (first == NULL || (sqlite3_extended_errcode(first) != SQLITE_READONLY_DIRECTORY &&
                          sqlite3_errcode(first) != SQLITE_CANTOPEN))
        return false;
    const char *name = sqlite3_db_filename(first, "main");
    return access(sqlite3_filename_wal(name), F_OK) != 0 &&
           access(sqlite3_filename_journal(name), F_OK) != 0;
}

static bool open_first(TvSqliteSnapshot *snapshot, GError **error)
{
    if (stat(snapshot->path, &snapshot->file) != 0)
        return tv_fail(error, TV_ERROR_INPUT, "%s",
                       errno == ENOENT ? "no such file" : g_strerror(errno));
    if (!S_ISREG(snapshot->file.st_mode))
        return tv_fail(error, TV_ERROR_INPUT, "it is not a file");
    snapshot->readers[0] = &snapshot->own[0];
    if (open_reader(snapshot, 0, error))
        return true;
    if (!lacks_side_files(snapshot))
        return false;
    g_clear_error(error);
    g_clear_pointer(&snapshot->own[0].database, sqlite3_close_v2);
    snapshot->unlocked = true;
    return open_reader(snapshot, 0, error);
}

/* Connections share no snapshot, but they see one state if no commit came while they began. */
static bool begin_all(TvSqliteSnapshot *snapshot, sqlite3 *spare, bool *alike, GError **error)
{
    int64_t before = 0;
    int64_t after = 0;
    bool all_began = true;
    if (!tv_sqlite_read_integer(spare, "PRAGMA data_version", &before, error) ||
        !open_reader(snapshot, 0, error))
        return false;
    for (unsigned i = 1; all_began && i < snapshot->context->threads; i++)
        all_began = open_reader(snapshot, i, NULL);
    if (!tv_sqlite_read_integer(spare, "PRAGMA data_version", &after, error))
        return false;
    *alike = all_began && before == after;
    return true;
}

static bool open_beside_writers(TvSqliteSnapshot *snapshot, GError **error)
{
    g_autoptr(sqlite3) spare = connect_reader(snapshot, error);
    bool alike = false;
    for (int attempt = 0; !alike && attempt < MOST_ATTEMPTS; attempt++)
        if (spare == NULL || !begin_all(snapshot, spare, &alike, error))
            return false;
    for (unsigned i = 1; i < snapshot->context->threads; i++) {
        snapshot->readers[i] = &snapshot->own[alike ? i : 0];
        if (!alike)
            g_clear_pointer(&snapshot->own[i].database, sqlite3_close_v2);
    }
    return true;
}

TvSqliteSnapshot *tv_sqlite_snapshot_new(const char *path, TvContext *context, GError **error)
{
    g_autoptr(TvSqliteSnapshot) snapshot = g_new0(TvSqliteSnapshot, 1);
    snapshot->path = g_strdup(path);
    snapshot->context = context;
    snapshot->own = g_new0(TvSqliteReader, context->threads);
    snapshot->readers = g_new0(TvSqliteReader *, context->threads);
    for (unsigned i = 0; i < context->threads; i++)
        g_mutex_init(&snapshot->own[i].lock);
    int64_t is_wal = 0;
    if (!open_first(snapshot, error) ||
        !tv_sqlite_read_integer(snapshot->own[0].database,
                                "SELECT journal_mode = 'wal' FROM pragma_journal_mode", &is_wal,
                                error))
        return NULL;
    if (is_wal && context->threads > 1 && !open_beside_writers(snapshot, error))
        return NULL;
    return g_steal_pointer(&snapshot);
}

void tv_sqlite_snapshot_free(TvSqliteSnapshot *snapshot)
{
    for (unsigned i = 0; i < snapshot->context->threads; i++) {
        sqlite3_close_v2(snapshot->own[i].database);
        g_mutex_clear(&snapshot->own[i].lock);
    }
    g_free(snapshot->own);
    g_free(snapshot->readers);
    g_free(snapshot->path);
    g_free(snapshot);
}

static bool is_same_file(const TvSqliteSnapshot *snapshot, struct stat *now)
{
    return stat(snapshot->path, now) == 0 && now->st_ino == snapshot->file.st_ino &&
           now->st_dev == snapshot->file.st_dev;
}

TvSqliteReader *tv_sqlite_snapshot_reader(TvSqliteSnapshot *snapshot, unsigned worker)
{
    /* With a rollback journal the first reader's lock keeps writers out, so others can come late,
     * unless a new file has taken the name. */
    struct stat now;
    if (snapshot->readers[worker] == NULL) {
        bool alike = open_reader(snapshot, worker, NULL) && is_same_file(snapshot, &now);
        snapshot->readers[worker] = &snapshot->own[alike ? worker : 0];
    }
    return snapshot->readers[worker];
}

bool tv_sqlite_snapshot_check(const TvSqliteSnapshot *snapshot, GError **error)
{
    struct stat now;
    if (!snapshot->unlocked ||
        (is_same_file(snapshot, &now) && now.st_mtim.tv_sec == snapshot->file.st_mtim.tv_sec &&
         now.st_mtim.tv_nsec == snapshot->file.st_mtim.tv_nsec))
        return true;
    tv_fail(error, TV_ERROR_SYSTEM, "the database changed while it was read");
    return tv_error_hint(error, "locking it needs permission to write in its folder");
}
