/* transvase curate export: a source's corrected tables, as files or in a database. */
#include "base/file.h"
#include "model/names.h"
#include "run/curate.h"
#include "transform/file_writer.h"

typedef struct {
    TvSession *session;
    GPtrArray *tables; /* TvTable *; borrowed */
    TvPlace *place;
    TvFileFormat format;
    bool is_one_file;
    TvWriteMode mode;
    TvGrid *grid;
    json_t *counts;
} Export;

static void add_source(const TvSource *source, GPtrArray *tables)
{
    for (unsigned i = 0; i < source->tables->len; i++) {
        TvTable *table = source->tables->pdata[i];
        if (!table->is_view && !table->is_system)
            g_ptr_array_add(tables, table);
    }
}

/* `name` is a source or a table, and may be NULL where the project has one source. */
static bool choose_tables(const Export *export, const char *name, GError **error)
{
    const TvCatalog *catalog = export->session->catalog;
    if (name == NULL && catalog->sources->len > 1)
        return tv_fail(error, TV_ERROR_INPUT,
                       "the project has several sources: name the one to export");
    for (unsigned i = 0; i < catalog->sources->len; i++) {
        const TvSource *source = catalog->sources->pdata[i];
        if (name == NULL || tv_names_alike(source->name, name)) {
            add_source(source, export->tables);
            return true;
        }
    }
    TvTable *table = tv_catalog_find_table(catalog, name, strchr(name, '.') ? error : NULL);
    if (table != NULL)
        g_ptr_array_add(export->tables, table);
    else if (strchr(name, '.') == NULL)
        tv_project_find_source(export->session->project, name, error);
    return table != NULL;
}

/* Written over its source, a correction could no longer be told from the data, nor undone. */
static bool check_apart(const Export *export, const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    const TvPlace *log = export->session->curation->log;
    const char *source = NULL;
    if (!tv_session_find_source_at(export->session,
                                   &(TvPlace){.text = (char *)path, .shown = export->place->shown},
                                   &source, error) ||
        (source == NULL && export->place->kind == TV_PLACE_FILES &&
         !tv_session_find_source_at(export->session, &(TvPlace){.text = folder, .shown = folder},
                                    &source, error)))
        return false;
    if (source == NULL && !tv_file_is_same(path, log->text))
        return true;
    tv_fail(error, TV_ERROR_INPUT, "%s holds %s%s, which an export never writes",
            export->place->shown, source ? "the source " : "the log", source ? source : "");
    return tv_error_hint(error, "export to another place");
}

static void count(const Export *export, const TvTable *table, uint64_t rows)
{
    tv_grid_add(export->grid, "%s", table->name);
    tv_grid_add_count(export->grid, rows);
    json_object_set_new(export->counts, table->name,
                        json_pack("{so}", "rows", tv_json_count(rows)));
}

/* No file is in place until all are whole. */
static bool write_files(const Export *export, GError **error)
{
    g_autoptr(GPtrArray) writers =
        g_ptr_array_new_with_free_func((GDestroyNotify)tv_file_writer_free);
    g_auto(TvNames) names = tv_names_new(TV_NAME_COLLECTION);
    for (unsigned i = 0; i < export->tables->len; i++) {
        const TvTable *table = export->tables->pdata[i];
        g_autofree char *name = tv_names_claim(&names, table->name);
        g_autofree char *file = g_strconcat(name, ".", tv_file_formats[export->format], NULL);
        g_autofree char *path =
            g_build_filename(export->place->text, export->is_one_file ? NULL : file, NULL);
        TvFileTarget target = {path, export->format, export->mode,
                               tv_call_flag(export->session->call, "spreadsheet")};
        TvFileWriter *writer =
            check_apart(export, path, error)
                ? tv_file_writer_open(&target, table, export->session->context, error)
                : NULL;
        if (writer == NULL)
            return false;
        g_ptr_array_add(writers, writer);
        tv_progress_begin(export->session->context, table->estimated_rows, "writing %s",
                          table->name);
        g_autoptr(TvScan) scan = tv_table_scan(table, NULL, error);
        uint64_t rows = 0;
        if (scan == NULL || !tv_file_writer_write(writer, scan, &rows, error))
            return false;
        count(export, table, rows);
    }
    for (unsigned i = 0; i < writers->len; i++)
        if (!tv_file_writer_commit(writers->pdata[i], error))
            return false;
    return true;
}

/* A database may check its links as the rows arrive, so their targets come first. */
static void add_load(const Export *export, const TvTable *table, GHashTable *seen, GArray *loads)
{
    if (!g_ptr_array_find(export->tables, table, NULL) || !g_hash_table_add(seen, (void *)table))
        return;
    for (unsigned i = 0; i < table->links->len; i++)
        add_load(export, ((const TvLink *)table->links->pdata[i])->target, seen, loads);
    g_array_append_vals(loads, &(TvTableLoad){table}, 1);
}

static bool write_tables(const Export *export, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) loads = g_array_new(FALSE, FALSE, sizeof(TvTableLoad));
    for (unsigned i = 0; i < export->tables->len; i++)
        add_load(export, export->tables->pdata[i], seen, loads);
    TvTableLoad *all = (void *)loads->data;
    if (!tv_table_write_all(export->place, export->mode, all, loads->len, export->session->context,
                            error))
        return false;
    for (unsigned i = 0; i < loads->len; i++)
        count(export, all[i].table, all[i].rows);
    return true;
}

static bool write_all(Export *export, GError **error)
{
    int format = TV_FILE_CSV;
    if (!tv_call_choice(export->session->call, "format", tv_file_formats, &format, error))
        return false;
    export->format = (TvFileFormat)format;
    export->is_one_file = tv_file_format_of(export->place->text, &export->format);
    if (tv_call_flag(export->session->call, "format") && format != (int)export->format)
        return tv_fail(error, TV_ERROR_INPUT, "\"%s\" is not a name for a %s file",
                       export->place->shown, tv_file_formats[format]);
    if (export->is_one_file && export->tables->len != 1)
        return tv_fail(error, TV_ERROR_INPUT, "%s can hold one table: name it, or a folder",
                       export->place->shown);
    for (unsigned i = 0; i < export->tables->len; i++)
        if (!tv_table_check_readable(export->tables->pdata[i], error) ||
            !tv_table_settle_types(export->tables->pdata[i], error))
            return false;
    if (export->place->kind == TV_PLACE_FILES)
        return (export->is_one_file || tv_file_check_folder(export->place, error)) &&
               write_files(export, error);
    return check_apart(export, export->place->text, error) && write_tables(export, error);
}

static TvReport *run(const TvCall *call, GError **error)
{
    const char *to = tv_call_option(call, "to");
    const char *target = tv_call_argument(call, 1);
    if ((to == NULL) == (target == NULL)) {
        tv_fail(error, TV_ERROR_INPUT, "give either TARGET or --to, such as --to corrected/");
        return NULL;
    }
    g_autoptr(TvPlace) place = tv_place_new(to != NULL ? to : target, NULL, error);
    g_autoptr(TvSession) session = place != NULL ? tv_session_start(call, NULL, error) : NULL;
    if (session == NULL)
        return NULL;
    g_autoptr(TvReport) report = tv_report_new();
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    Export export = {session,
                     tables,
                     place,
                     .mode = tv_call_flag(call, "replace") ? TV_WRITE_REPLACE : TV_WRITE_CREATE,
                     .grid = tv_report_table(report, "table", ">rows", NULL),
                     .counts = json_object()};
    tv_report_set(report, "tables", export.counts);
    if (!choose_tables(&export, tv_call_argument(call, 0), error) || !write_all(&export, error)) {
        tv_error_reword(error, "set \"mode: replace\" or \"mode: append\"", "add --replace");
        return NULL;
    }
    tv_report_text(report, "Exported to %s.", place->shown);
    report->is_summary = true;
    return g_steal_pointer(&report);
}

static const TvOption options[] = {
    {"to", "TARGET", "a folder, a file for one table, or a database"},
    {"format", "F", "for a folder: csv (default), tsv or jsonl"},
    {"replace", NULL, "replace files or tables of the same names"},
    {"spreadsheet", NULL, "CSV that a spreadsheet opens safely"},
    {0},
};

const TvCommand tv_curate_export_command = {
    .name = "export",
    .summary = "write a source's corrected tables",
    .usage = "[SOURCE [TARGET]]",
    .description = "SOURCE is the name of one of the project's sources, or of one table.",
    .example = "transvase curate export shop --to corrected/",
    .most_arguments = 2,
    .options = options,
    .run = run,
};
