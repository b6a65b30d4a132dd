/* A folder of files as a target. The staging is a folder inside it, so that a rename swaps a file
 * in, and the lock is the kernel's on the folder itself, so that it ends with its process. */
#include "base/file.h"
#include "base/workers.h"
#include "connect/folder/read_documents.h"
#include "connect/index_spec.h"
#include "connect/place.h"
#include "connect/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define STAGING TV_TARGET_RESERVED ".staging"

enum { CHUNK_BYTES = 256 << 10, WRITE_BACK_BYTES = 4 << 20, SYNCS_AT_ONCE = 16 };

static const char *const record_names[] = {
    [TV_RECORD_STAGED] = STAGING "/" TV_TARGET_RESERVED ".json",
    [TV_RECORD_JOURNAL] = TV_TARGET_RESERVED ".journal",
    [TV_RECORD_MANIFEST] = TV_TARGET_RESERVED ".json",
};

typedef struct {
    TvStore store;
    char *path;
    int folder;
    GPtrArray *made;   /* char *: the folders that this run made, outermost first */
    GPtrArray *staged; /* char *: the paths of the staged files */
    int file;          /* the collection being written, or -1 */
    char *file_shown;  /* the path that it will have */
} Folder;

static char *live_path(const Folder *folder, const char *entry)
{
    return g_build_filename(folder->path, entry, NULL);
}

static char *staged_path(const Folder *folder, const char *entry)
{
    return g_build_filename(folder->path, STAGING, entry, NULL);
}

static bool sync_path(const char *path, GError **error)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    /* Some file systems cannot sync a folder, and say so with EINVAL. */
    bool synced = (file >= 0 && (fsync(file) == 0 || errno == EINVAL)) ||
                  tv_fail_errno(error, "could not flush %s to disk", path);
    if (file >= 0)
        close(file);
    return synced;
}

static bool fail_not_folder(const Folder *folder, GError **error)
{
    tv_fail(error, TV_ERROR_INPUT, "%s is not a folder", folder->store.shown);
    return tv_error_hint(error, "name a folder: each collection is a file in it");
}

static bool check_not_file_name(const Folder *folder, GError **error)
{
    if (tv_check_folder_name(folder->path, folder->store.shown, error))
        return true;
    return tv_error_hint(error, "name a folder, as in out/, and choose with --format what files it "
                                "gets; or end this name with \"/\"");
}

static bool make_folders(Folder *folder, GError **error)
{
    if (!check_not_file_name(folder, error))
        return false;
    g_autofree char *path = g_strconcat(folder->path, "/", NULL);
    for (char *end = strchr(path + 1, '/'); end != NULL; end = strchr(end + 1, '/')) {
        *end = '\0';
        if (mkdir(path, 0777) == 0)
            g_ptr_array_add(folder->made, g_strdup(path));
        else if (errno == ENOTDIR)
            return fail_not_folder(folder, error);
        else if (errno != EEXIST)
            return tv_fail_errno(error, "could not make the folder %s", path);
        *end = '/';
    }
    return true;
}

static bool lock_folder(Folder *folder, GError **error)
{
    if (flock(folder->folder, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return tv_fail_errno(error, "could not lock %s", folder->store.shown);
    /* The other run needs the folder, whoever made it. */
    g_ptr_array_set_size(folder->made, 0);
    return tv_store_fail_busy(&folder->store, error);
}

static bool folder_open(TvStore *store, const char *place, GError **error)
{
    Folder *folder = (Folder *)store;
    folder->path = g_strdup(place);
    folder->folder = folder->file = -1;
    folder->made = g_ptr_array_new_with_free_func(g_free);
    folder->staged = g_ptr_array_new_with_free_func(g_free);
    if (store->mode == TV_TARGET_WRITE && !make_folders(folder, error))
        return false;
    folder->folder = open(place, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->folder >= 0)
        return store->mode != TV_TARGET_WRITE || lock_folder(folder, error);
    if (errno == ENOTDIR)
        return fail_not_folder(folder, error);
    if (errno == ENOENT)
        return tv_fail(error, TV_ERROR_INPUT, "the folder %s does not exist", store->shown);
    return tv_fail_errno(error, "could not open %s", store->shown);
}

static void abandon_file(Folder *folder)
{
    if (folder->file >= 0)
        close(folder->file);
    folder->file = -1;
}

static void folder_close(TvStore *store)
{
    Folder *folder = (Folder *)store;
    abandon_file(folder);
    /* Only an empty folder can be removed, and after a commit none is. */
    for (unsigned i = folder->made->len; i > 0; i--)
        rmdir(folder->made->pdata[i - 1]);
    if (folder->folder >= 0)
        close(folder->folder);
    g_ptr_array_unref(folder->made);
    g_ptr_array_unref(folder->staged);
    g_free(folder->file_shown);
    g_free(folder->path);
}

static char *file_name(const TvStore *store, const char *collection, const char *ending)
{
    GString *name = g_string_new(collection);
    /* mongorestore decodes a file's name as it would a URL's query. No collection's has a "%". */
    if (store->format == TV_FORMAT_BSON)
        g_string_replace(name, "+", "%2B", 0);
    return g_string_free(g_string_append(name, ending), FALSE);
}

static char *data_name(const TvStore *store, const char *collection)
{
    return file_name(store, collection,
                     store->format == TV_FORMAT_BSON  ? ".bson"
                     : store->format == TV_FORMAT_CSV ? ".csv"
                                                      : ".jsonl");
}

static void folder_name_entries(TvStore *store, const char *collection, bool has_schema,
                                GPtrArray *names)
{
    g_ptr_array_add(names, data_name(store, collection));
    if (store->format == TV_FORMAT_BSON)
        g_ptr_array_add(names, file_name(store, collection, ".metadata.json"));
    if (has_schema)
        g_ptr_array_add(names, file_name(store, collection, ".schema.json"));
}

static bool folder_look(TvStore *store, const char *entry, TvEntryState *state, GError **error)
{
    g_autofree char *path = live_path((Folder *)store, entry);
    struct stat status;
    if (lstat(path, &status) != 0)
        return errno == ENOENT || tv_fail_errno(error, "could not look at %s", path);
    *state = S_ISDIR(status.st_mode) ? TV_ENTRY_IMMOVABLE : TV_ENTRY_PRESENT;
    return true;
}

static bool folder_load(TvStore *store, TvRecord record, char **text, GError **error)
{
    g_autofree char *path = live_path((Folder *)store, record_names[record]);
    g_autoptr(GError) cause = NULL;
    return g_file_get_contents(path, text, NULL, &cause) ||
           g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
           tv_fail(error, TV_ERROR_SYSTEM, "%s", cause->message);
}

static bool folder_read(TvStore *store, const char *collection, TvChunkVisitor visit, void *data,
                        bool *found, GError **error)
{
    Folder *folder = (Folder *)store;
    g_autofree char *name = data_name(store, collection);
    g_autofree char *path = store->is_staging ? staged_path(folder, name) : live_path(folder, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT || tv_fail_errno(error, "could not open %s", path);
    *found = true;
    bool done = tv_read_documents(file, path, store->format, store->context, visit, data, error);
    close(file);
    return done;
}

static bool remove_file(const char *path, GError **error)
{
    return unlink(path) == 0 || errno == ENOENT ||
           tv_fail_errno(error, "could not remove %s", path);
}

static bool folder_discard(TvStore *store, GError **error)
{
    Folder *folder = (Folder *)store;
    abandon_file(folder);
    g_ptr_array_set_size(folder->staged, 0);
    g_autofree char *staging = live_path(folder, STAGING);
    if (g_file_test(staging, G_FILE_TEST_IS_SYMLINK))
        return remove_file(staging, error);
    g_autoptr(GDir) listing = g_dir_open(staging, 0, NULL);
    for (const char *name; listing != NULL && (name = g_dir_read_name(listing)) != NULL;) {
        g_autofree char *path = staged_path(folder, name);
        if (!remove_file(path, error))
            return false;
    }
    return rmdir(staging) == 0 || errno == ENOENT ||
           tv_fail_errno(error, "could not remove %s", staging);
}

static bool begin_file(Folder *folder, const char *entry, GError **error)
{
    g_free(folder->file_shown);
    folder->file_shown = live_path(folder, entry);
    if (folder->staged->len == 0 && mkdirat(folder->folder, STAGING, 0777) != 0)
        return tv_fail_errno(error, "could not write in %s", folder->store.shown);
    char *path = staged_path(folder, entry);
    g_ptr_array_add(folder->staged, path);
    /* Data that its owner had made private stays private. */
    struct stat old;
    mode_t mode = stat(folder->file_shown, &old) == 0 ? (old.st_mode & 0666) | S_IRUSR : 0666;
    folder->file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return folder->file >= 0 || tv_fail_errno(error, "could not create %s", folder->file_shown);
}

static bool join_file(Folder *folder, const char *entry, GError **error)
{
    g_free(folder->file_shown);
    folder->file_shown = staged_path(folder, entry);
    folder->file = open(folder->file_shown, O_WRONLY | O_CLOEXEC);
    if (folder->file >= 0)
        return true;
    tv_fail_errno(error, "could not open %s", folder->file_shown);
    return tv_error_hint(error, "every rank must see the same folder");
}

static bool folder_begin(TvStore *store, const TvCollection *collection, GError **error)
{
    g_autofree char *name = data_name(store, collection->name);
    return (store->mode == TV_TARGET_JOIN ? join_file : begin_file)((Folder *)store, name, error);
}

/* The disk works while documents are still being made, so that little is left for the closing
 * sync. It is given what lies well behind this chunk, where the other workers have finished. */
static void start_write_back(int file, const TvChunk *chunk)
{
    uint64_t first = chunk->offset / WRITE_BACK_BYTES;
    uint64_t last = (chunk->offset + chunk->size) / WRITE_BACK_BYTES;
    if (last > first && last > 1)
        sync_file_range(file, 0, (off_t)((last - 1) * WRITE_BACK_BYTES), SYNC_FILE_RANGE_WRITE);
}

static bool folder_write(TvStore *store, const TvChunk *chunk, G_GNUC_UNUSED unsigned worker,
                         GError **error)
{
    Folder *folder = (Folder *)store;
    if (!tv_file_write_at(folder->file, chunk->bytes, chunk->size, chunk->offset,
                          folder->file_shown, error))
        return false;
    start_write_back(folder->file, chunk);
    return true;
}

static bool folder_end(TvStore *store, GError **error)
{
    Folder *folder = (Folder *)store;
    sync_file_range(folder->file, 0, 0, SYNC_FILE_RANGE_WRITE);
    /* The closing sync may be on another machine. */
    if (store->mode == TV_TARGET_JOIN && fsync(folder->file) != 0)
        return tv_fail_errno(error, "could not flush %s to disk", folder->file_shown);
    int status = close(folder->file);
    folder->file = -1;
    return status == 0 || tv_fail_errno(error, "could not write %s", folder->file_shown);
}

static bool stage_text(TvStore *store, const char *entry, const char *text, GError **error)
{
    return begin_file((Folder *)store, entry, error) &&
           folder_write(store, &(TvChunk){text, strlen(text)}, 0, error) &&
           folder_end(store, error);
}

static bool stage_json(TvStore *store, const char *collection, const char *ending,
                       const json_t *json, GError **error)
{
    g_autofree char *entry = file_name(store, collection, ending);
    g_autofree char *dump = tv_json_dump(json, true);
    g_autofree char *text = g_strconcat(dump, "\n", NULL);
    return stage_text(store, entry, text, error);
}

static bool folder_complete(TvStore *store, const TvCollection *collection, const json_t *validator,
                            GError **error)
{
    if (validator != NULL && !stage_json(store, collection->name, ".schema.json", validator, error))
        return false;
    if (store->format != TV_FORMAT_BSON)
        return true;
    g_autoptr(json_t) metadata =
        json_pack("{s:s, s:s, s:{s:O*}, s:o}", "collectionName", collection->name, "type",
                  "collection", "options", "validator", store->validators ? validator : NULL,
                  "indexes", tv_index_specs(collection));
    return stage_json(store, collection->name, ".metadata.json", metadata, error);
}

static bool sync_listed(void *paths, size_t index, G_GNUC_UNUSED unsigned worker, GError **error)
{
    return sync_path(((const GPtrArray *)paths)->pdata[index], error);
}

/* Syncs that wait side by side share the disk's flushes, whatever the number of cores. */
static bool sync_paths(GPtrArray *paths, GError **error)
{
    g_autoptr(TvContext) waiters = tv_context_new(SYNCS_AT_ONCE, 1);
    return tv_workers_run(waiters, paths->len, sync_listed, paths, error);
}

static bool folder_seal(TvStore *store, const char *manifest, GError **error)
{
    Folder *folder = (Folder *)store;
    if (!stage_text(store, record_names[TV_RECORD_MANIFEST], manifest, error))
        return false;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < folder->staged->len; i++)
        g_ptr_array_add(paths, g_strdup(folder->staged->pdata[i]));
    for (unsigned i = 0; i < folder->made->len; i++) {
        g_autofree char *parent = g_build_filename(folder->made->pdata[i], "..", NULL);
        if (access(parent, R_OK) == 0)
            g_ptr_array_add(paths, g_steal_pointer(&parent));
    }
    g_ptr_array_add(paths, live_path(folder, STAGING));
    g_ptr_array_add(paths, g_strdup(folder->path));
    return sync_paths(paths, error);
}

static bool folder_advance(TvStore *store, TvRecord record, GError **error)
{
    Folder *folder = (Folder *)store;
    /* Sealing has just synced the folder. */
    if (record != TV_RECORD_STAGED && !sync_path(folder->path, error))
        return false;
    const char *next = record_names[record + 1];
    if (renameat(folder->folder, record_names[record], folder->folder, next) != 0)
        return tv_fail_errno(error, "could not write %s in %s", next, store->shown);
    return sync_path(folder->path, error);
}

static bool folder_promote(TvStore *store, G_GNUC_UNUSED const char *run, const char *entry,
                           GError **error)
{
    g_autofree char *from = staged_path((Folder *)store, entry);
    g_autofree char *to = live_path((Folder *)store, entry);
    return rename(from, to) == 0 || errno == ENOENT ||
           tv_fail_errno(error, "could not move %s into place", to);
}

static bool folder_remove(TvStore *store, const char *entry, GError **error)
{
    g_autofree char *path = live_path((Folder *)store, entry);
    /* A folder of that name is not the file that an earlier run wrote. */
    return g_file_test(path, G_FILE_TEST_IS_DIR) || remove_file(path, error);
}

const TvStoreDriver tv_folder_store = {
    .size = sizeof(Folder),
    .chunk_size = CHUNK_BYTES,
    .writes_in_series = true,
    .entry_kind = "file",
    .open = folder_open,
    .close = folder_close,
    .name_entries = folder_name_entries,
    .look = folder_look,
    .load = folder_load,
    .read = folder_read,
    .discard = folder_discard,
    .begin = folder_begin,
    .write = folder_write,
    .end = folder_end,
    .complete = folder_complete,
    .seal = folder_seal,
    .advance = folder_advance,
    .promote = folder_promote,
    .remove = folder_remove,
};
