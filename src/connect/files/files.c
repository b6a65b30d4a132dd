#include "connect/files/files.h"

#include "base/workers.h"
#include "connect/files/csv_table.h"
#include "connect/files/json_table.h"
#include "connect/files/schema.h"
#include "connect/manifest_record.h"
#include "connect/target.h"

#include <errno.h>
#include <unistd.h>

typedef struct {
    TvFilesSource *source;
    TvCsvOptions options;
    GPtrArray *paths;           /* char *, one for each table */
    TvManifestRecord *manifest; /* while files are opened: the folder's, or NULL */
} Opening;

static const TvFileKind *kind_of_name(const char *name)
{
    static const struct {
        const char *extension;
        const TvFileKind *kind;
    } kinds[] = {{".csv", &tv_csv_kind},
                 {".tsv", &tv_csv_kind},
                 {".json", &tv_json_kind},
                 {".jsonl", &tv_json_kind},
                 {".ndjson", &tv_json_kind}};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot != NULL && i < G_N_ELEMENTS(kinds); i++)
        if (g_ascii_strcasecmp(dot, kinds[i].extension) == 0)
            return kinds[i].kind;
    return NULL;
}

/* Hidden files, office programs' lock files and a migration's own records are not tables. */
static bool is_table_file(const char *name)
{
    return kind_of_name(name) != NULL && *name != '.' && !g_str_has_prefix(name, "~$") &&
           !g_str_has_prefix(name, TV_TARGET_RESERVED) && !g_str_has_suffix(name, ".schema.json") &&
           !g_str_has_suffix(name, ".metadata.json");
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Tables in a form that we do not read, which a user may think were migrated. */
static bool is_foreign_table_file(const char *name)
{
    return g_regex_match_simple("^(?![.~]).*\\.(xlsx?|ods|parquet|zip|(csv|tsv|\\w*json\\w*)\\."
                                "(gz|bz2|xz|zst))\\z",
                                name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool fail_listing(const char *place, GError **error)
{
    if (!g_file_test(place, G_FILE_TEST_IS_REGULAR))
        return tv_fail(error, TV_ERROR_INPUT, "could not open %s: %s", place,
                       g_strerror(access(place, R_OK) != 0 ? errno : ENOTDIR));
    tv_fail(error, TV_ERROR_INPUT, "the name of %s is not that of a file that can be read", place);
    return tv_error_hint(error, "a source file ends in .csv, .tsv, .json or .jsonl, or for SQLite "
                                "in .db: rename it, unpack it, or save it as CSV");
}

static bool list_files(const char *place, GPtrArray *paths, TvContext *context, GError **error)
{
    if (!g_file_test(place, G_FILE_TEST_IS_DIR) && kind_of_name(place) != NULL) {
        g_ptr_array_add(paths, g_strdup(place));
        return true;
    }
    g_autoptr(GDir) folder = g_dir_open(place, 0, NULL);
    if (folder == NULL)
        return fail_listing(place, error);
    for (const char *name; (name = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *path = g_build_filename(place, name, NULL);
        if (is_table_file(name) && !g_file_test(path, G_FILE_TEST_IS_DIR))
            g_ptr_array_add(paths, g_steal_pointer(&path));
        else if (kind_of_name(name) == NULL && is_foreign_table_file(name))
            tv_context_note(context, "%s was left out: unpack it, or save it as CSV", path);
    }
    g_ptr_array_sort(paths, compare_paths);
    return paths->len > 0 ||
           tv_fail(error, TV_ERROR_INPUT, "the folder %s has no .csv, .tsv, .json or .jsonl file",
                   place);
}

static bool add_tables(Opening *opening, GError **error)
{
    g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < opening->paths->len; i++) {
        char *path = opening->paths->pdata[i];
        g_autofree char *base = g_path_get_basename(path);
        g_autofree char *name = g_utf8_make_valid(base, strrchr(base, '.') - base);
        const char *owner = g_hash_table_lookup(owners, name);
        if (owner != NULL) {
            tv_fail(error, TV_ERROR_INPUT, "%s and %s would both be the table \"%s\"", owner, path,
                    name);
            return tv_error_hint(error, "rename one of them, or move it out of the folder");
        }
        g_hash_table_insert(owners, tv_source_add_table(&opening->source->source, name)->name,
                            path);
    }
    return true;
}

static bool guess_nothing(G_GNUC_UNUSED TvFileTable *file, G_GNUC_UNUSED GError **error)
{
    return true;
}

/* The table stays, with no columns, so that only a run that needs it fails. */
static void keep_unreadable(TvTable *table, GError *fault)
{
    static const TvFileKind unreadable = {.guess = guess_nothing};
    table->reader.free_state(table->reader.state);
    TvFileTable file = {&unreadable, table, .settled = true};
    table->reader = (TvReader){NULL, g_memdup2(&file, sizeof file), g_free};
    table->fault = fault;
    while (table->column_count > 0)
        g_free(table->columns[--table->column_count].name);
}

static TvManifestRecord *find_manifest(const char *any_file)
{
    g_autofree char *folder = g_path_get_dirname(any_file);
    g_autofree char *path = g_build_filename(folder, TV_TARGET_RESERVED ".json", NULL);
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? tv_manifest_record_parse(text, NULL)
                                                        : NULL;
}

/* In a file that a migration wrote, every line is a row. */
static TvCsvOptions options_for(const Opening *opening, const char *path)
{
    TvCsvOptions options = opening->options;
    g_autofree char *name = g_path_get_basename(path);
    if (options.blank_rows == TV_BLANKS_UNKNOWN && opening->manifest != NULL &&
        g_ptr_array_find_with_equal_func(opening->manifest->entries, name, g_str_equal, NULL))
        options.blank_rows = TV_BLANKS_KEEP;
    return options;
}

static bool open_file(const Opening *opening, size_t index, bool on_all_threads, GError **error)
{
    const char *path = opening->paths->pdata[index];
    const TvFileKind *kind = kind_of_name(path);
    TvTable *table = opening->source->source.tables->pdata[index];
    GError *fault = NULL;
    if (kind->opens_on_all_threads != on_all_threads)
        return true;
    TvCsvOptions options = options_for(opening, path);
    if (kind->open(table, path, &options, &fault))
        return true;
    if (opening->paths->len > 1 && g_error_matches(fault, TV_ERROR, TV_ERROR_INPUT)) {
        keep_unreadable(table, fault);
        return true;
    }
    g_propagate_error(error, fault);
    return false;
}

static bool open_beside_others(void *data, size_t index, G_GNUC_UNUSED unsigned worker,
                               GError **error)
{
    return open_file(data, index, false, error);
}

static bool open_files(Opening *opening, GError **error)
{
    g_autoptr(TvManifestRecord) manifest = find_manifest(opening->paths->pdata[0]);
    opening->manifest = manifest;
    for (size_t i = 0; i < opening->paths->len; i++)
        if (!open_file(opening, i, true, error))
            return false;
    return tv_workers_run(opening->source->source.context, opening->paths->len, open_beside_others,
                          opening, error);
}

static bool guess_file(void *data, size_t index, G_GNUC_UNUSED unsigned worker, GError **error)
{
    TvFileTable *file = ((const Opening *)data)->source->files->pdata[index];
    return file->kind->guess(file, error);
}

/* A file with no columns cannot be a table. */
static bool keep_tables(Opening *opening, GError **error)
{
    TvSource *source = &opening->source->source;
    for (unsigned i = 0, kept = 0; i < opening->paths->len; i++) {
        const char *path = opening->paths->pdata[i];
        TvTable *table = source->tables->pdata[kept];
        TvFileTable *file = table->reader.state;
        if (table->fault != NULL)
            tv_context_note(source->context,
                            "%s cannot be read; \"--skip %s\" leaves it out of a migration", path,
                            table->name);
        if (table->column_count > 0 || table->fault != NULL) {
            g_ptr_array_add(opening->source->files, file);
            kept++;
            if (file->header_line > 0)
                tv_context_note(source->context,
                                "%s: the header is on line %u, and the text above it was left out",
                                path, file->header_line);
        } else if (source->tables->len == 1) {
            return tv_fail(error, TV_ERROR_INPUT, "%s is empty: it has no columns", path);
        } else {
            tv_context_note(source->context, "%s is empty, so it gives no table", path);
            g_ptr_array_remove_index(source->tables, kept);
        }
    }
    return true;
}

/* Both the table's name and the column's may hold dots. */
static TvColumn *find_typed_column(TvSource *source, const char *path, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    TvColumn *found = NULL;
    g_autofree char *wanted = g_utf8_casefold(path, -1);
    for (unsigned i = 0; i < source->tables->len; i++) {
        TvTable *table = source->tables->pdata[i];
        for (unsigned j = 0; j < table->column_count; j++) {
            char *name = g_strconcat(table->name, ".", table->columns[j].name, NULL);
            g_autofree char *folded = g_utf8_casefold(name, -1);
            g_ptr_array_add(names, name);
            if (g_str_equal(name, path) || (found == NULL && g_str_equal(folded, wanted)))
                found = &table->columns[j];
        }
    }
    for (unsigned i = 0; found == NULL && i < source->tables->len; i++) {
        const TvTable *table = source->tables->pdata[i];
        if (g_str_has_prefix(path, table->name) && !tv_table_check_readable(table, error))
            return NULL;
    }
    if (found == NULL) {
        tv_fail(error, TV_ERROR_INPUT, "a type is given for \"%s\", but there is no such column",
                path);
        tv_error_suggest(error, path, (const char *const *)names->pdata, names->len);
    }
    return found;
}

static bool apply_types(TvSource *source, GHashTable *types, GError **error)
{
    g_autoptr(GList) paths = types ? g_hash_table_get_keys(types) : NULL;
    for (const GList *path = paths; path != NULL; path = path->next) {
        const char *type = g_hash_table_lookup(types, path->data);
        TvColumn *column = find_typed_column(source, path->data, error);
        if (column == NULL)
            return false;
        if (!tv_type_parse(type, &column->type)) {
            tv_fail(error, TV_ERROR_INPUT, "\"%s\" is not a type, so \"%s\" cannot have it", type,
                    (const char *)path->data);
            return tv_error_hint(error, "use text, integer, decimal, float, boolean, date, "
                                        "timestamp, timestamptz, time, uuid, json or binary");
        }
        g_free(column->declared_type);
        column->declared_type = g_strdup(type);
    }
    return true;
}

static void match_link_types(TvSource *source)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&((TvFilesSource *)source)->types_lock);
    tv_csv_match_link_types((TvFilesSource *)source);
}

static bool describe(Opening *opening, const TvSourceSpec *spec, GError **error)
{
    TvSource *source = &opening->source->source;
    g_autofree char *schema = g_build_filename(spec->place, "schema.sql", NULL);
    return tv_csv_options_parse(spec->csv, &opening->options, error) &&
           list_files(spec->place, opening->paths, source->context, error) &&
           add_tables(opening, error) && open_files(opening, error) &&
           (!g_file_test(schema, G_FILE_TEST_EXISTS) ||
            tv_schema_file_apply(schema, source, opening->options.header_line == 0, error)) &&
           keep_tables(opening, error) && apply_types(source, spec->types, error) &&
           tv_workers_run(source->context, source->tables->len, guess_file, opening, error);
}

static TvSource *files_open(const TvSourceSpec *spec, TvContext *context, GError **error)
{
    TvFilesSource *files = g_new0(TvFilesSource, 1);
    tv_source_init(&files->source, &tv_files_driver, spec, context);
    g_autoptr(TvSource) source = &files->source;
    g_mutex_init(&files->types_lock);
    files->files = g_ptr_array_new();
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (!describe(&(Opening){.source = files, .paths = paths}, spec, error))
        return NULL;
    match_link_types(source);
    return g_steal_pointer(&source);
}

TvFileTable *tv_file_table_find(const TvFilesSource *source, const TvTable *table)
{
    guint index = 0;
    return g_ptr_array_find(source->source.tables, table, &index) ? source->files->pdata[index]
                                                                  : NULL;
}

static bool settle_file(TvFileTable *file, GError **error)
{
    g_autoptr(GMutexLocker) locker = tv_file_table_lock(file);
    if (file->settled)
        return true;
    if (!file->kind->settle(file, error))
        return false;
    tv_csv_match_link_types((TvFilesSource *)file->table->source);
    return true;
}

bool tv_file_table_restart(TvFileTable *file, GError **error)
{
    return settle_file(file, error) &&
           tv_fail(error, TV_ERROR_RESTART, "the first rows of \"%s\" did not show its types",
                   file->table->name);
}

static bool has_guessed_end(const TvLink *link)
{
    bool guessed = false;
    for (unsigned i = 0; i < link->columns.count; i++)
        guessed |= link->table->columns[link->columns.at[i]].declared_type == NULL ||
                   link->target->columns[link->target_columns.at[i]].declared_type == NULL;
    return guessed;
}

static void reach_linked(const GPtrArray *links, GPtrArray *tables)
{
    for (unsigned i = 0; i < links->len; i++) {
        const TvLink *link = links->pdata[i];
        TvTable *ends[] = {link->table, link->target};
        for (size_t end = 0; end < G_N_ELEMENTS(ends) && has_guessed_end(link); end++)
            if (!g_ptr_array_find(tables, ends[end], NULL))
                g_ptr_array_add(tables, ends[end]);
    }
}

/* A guessed type is not final until those at the far ends of its links are. */
static bool settle_types(TvSource *source, TvTable *table, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_ptr_array_add(tables, table);
    for (unsigned i = 0; i < tables->len; i++) {
        TvFileTable *file = tv_file_table_find((TvFilesSource *)source, tables->pdata[i]);
        if (file == NULL)
            continue;
        if (!settle_file(file, error))
            return false;
        reach_linked(file->table->links, tables);
        reach_linked(file->table->referrers, tables);
    }
    return true;
}

static void files_close(TvSource *source)
{
    TvFilesSource *files = (TvFilesSource *)source;
    g_ptr_array_unref(files->files);
    g_mutex_clear(&files->types_lock);
    g_free(files);
}

const TvDriver tv_files_driver = {
    .scheme = "files",
    .abilities = TV_CAN_SPLIT_SCANS,
    .open = files_open,
    .settle_types = settle_types,
    .match_link_types = match_link_types,
    .close = files_close,
};
