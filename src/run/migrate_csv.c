#include "run/migrate_csv.h"

#include <sys/stat.h>

#include "model/value_text.h"
#include "transform/file_writer.h"

/* One collection's rows on their way to its file. */
typedef struct {
    const TvNode *root;
    TvMisfits misfits;
    _Atomic uint64_t read;
    uint64_t written;
    char *path;
    TvFileWriter *writer;
} Export;

bool tv_migrate_csv_check(const TvLayout *layout, const TvPlace *place, const TvCall *call,
                          GError **error)
{
    if (place != NULL && place->kind != TV_PLACE_FILES)
        return tv_fail(error, TV_ERROR_INPUT, "the format csv needs a folder, not %s",
                       place->shown);
    if (tv_call_flag(call, "verify")) {
        tv_fail(error, TV_ERROR_INPUT, "CSV files hold no types, so they cannot be verified");
        return tv_error_hint(error, "leave out --verify, or use --format jsonl");
    }
    for (unsigned i = 0; i < layout->collections->len; i++) {
        const TvCollection *collection = layout->collections->pdata[i];
        if (collection->root->children->len == 0)
            continue;
        tv_fail(error, TV_ERROR_INPUT, "CSV files are flat, but \"%s\" embeds \"%s\"",
                collection->name, ((const TvNode *)collection->root->children->pdata[0])->name);
        return tv_error_hint(error, "use a schema with no \"embed\", or --format jsonl");
    }
    return true;
}

static bool settle_misfit(const Export *export, const TvField *field, TvValue *value,
                          GError **error)
{
    if (export->misfits == TV_MISFITS_NULL) {
        *value = tv_null();
        return true;
    }
    g_autofree char *shown = tv_values_describe(value, 1);
    return tv_fail(error, TV_ERROR_INPUT, "column \"%s\" of \"%s\" holds %s, which is not %s",
                   field->name, export->root->table->name, shown, tv_kind_name(field->type.kind));
}

/* The rows that are read have the fields, then the verdict of any "where". */
static bool sift(void *data, TvBatch *batch, size_t part G_GNUC_UNUSED,
                 unsigned worker G_GNUC_UNUSED, GError **error)
{
    Export *export = data;
    const TvNode *root = export->root;
    TvBatch kept = {batch->values, 0, root->field_count};
    export->read += batch->rows;
    for (size_t i = 0; i < batch->rows; i++) {
        TvValue *row = tv_batch_row(batch, i);
        if (root->where_slot >= 0 && (row[kept.width].kind == TV_NULL || !row[kept.width].integer))
            continue;
        for (size_t j = 0; export->misfits != TV_MISFITS_KEEP && j < kept.width; j++) {
            TvKind kind = root->fields[j].type.kind;
            if (kind != TV_NULL && row[j].kind != TV_NULL && row[j].kind != kind &&
                !settle_misfit(export, &root->fields[j], &row[j], error))
                return false;
        }
        memmove(tv_batch_row(&kept, kept.rows++), row, kept.width * sizeof *row);
    }
    *batch = kept;
    return true;
}

static bool stage(Export *export, const TvCall *call, GError **error)
{
    const TvNode *root = export->root;
    bool replace = tv_call_flag(call, "replace");
    if (!replace && g_file_test(export->path, G_FILE_TEST_EXISTS)) {
        tv_fail(error, TV_ERROR_INPUT, "\"%s\" already exists", export->path);
        return tv_error_hint(error, "add --replace to write over it");
    }
    if (root->field_count == 0)
        return tv_fail(error, TV_ERROR_INPUT, "\"%s\" has no fields", root->name);
    g_autoptr(TvTable) shape = tv_table_new(root->name);
    g_autofree TvScanColumn *columns = g_new0(TvScanColumn, root->field_count + 1);
    for (unsigned i = 0; i < root->field_count; i++) {
        tv_table_add_column(shape, root->fields[i].name, root->fields[i].type);
        columns[i].column = root->fields[i].column;
    }
    columns[root->field_count].column = root->rows->column_count - 1;
    TvFileTarget target = {export->path, TV_FILE_CSV, replace ? TV_WRITE_REPLACE : TV_WRITE_CREATE,
                           tv_call_flag(call, "spreadsheet")};
    export->writer = tv_file_writer_open(&target, shape, call->context, error);
    TvScanRequest request = {columns, root->field_count + (root->where_slot >= 0)};
    TvScan *rows = export->writer ? tv_table_scan(root->rows, &request, error) : NULL;
    g_autoptr(TvScan) scan = rows ? tv_scan_sieve(rows, sift, export, NULL) : NULL;
    tv_progress_begin(call->context, root->rows->estimated_rows, "writing %s", root->name);
    return scan != NULL && tv_file_writer_write(export->writer, scan, &export->written, error);
}

static void report_exports(const GPtrArray *exports, const TvCatalog *catalog, TvReport *report)
{
    json_t *collections = json_object();
    json_t *tables = json_object();
    TvGrid *grid = tv_report_table(report, "file", ">rows", ">size", NULL);
    for (unsigned i = 0; i < exports->len; i++) {
        const Export *export = exports->pdata[i];
        struct stat file = {0};
        stat(export->path, &file);
        g_autofree char *table = tv_catalog_table_name(catalog, export->root->table);
        json_object_set_new(collections, export->root->name,
                            json_pack("{so so}", "documents", tv_json_count(export->written),
                                      "bytes", tv_json_count((uint64_t)file.st_size)));
        json_object_set_new(tables, table,
                            json_pack("{so si so}", "read", tv_json_count(export->read),
                                      "unattached", 0, "filtered",
                                      tv_json_count(export->read - export->written)));
        tv_grid_add(grid, "%s", export->path);
        tv_grid_add_count(grid, export->written);
        tv_grid_add_size(grid, (uint64_t)file.st_size);
    }
    tv_report_set(report, "collections", collections);
    tv_report_set(report, "tables", tables);
    report->is_summary = true;
}

static void free_export(void *data)
{
    Export *export = data;
    g_clear_pointer(&export->writer, tv_file_writer_free);
    g_free(export->path);
    g_free(export);
}

bool tv_migrate_csv(const TvLayout *layout, const TvPlace *place, const TvCall *call,
                    TvReport *report, GError **error)
{
    g_autoptr(GPtrArray) exports = g_ptr_array_new_with_free_func(free_export);
    for (unsigned i = 0; i < layout->collections->len; i++) {
        const TvCollection *collection = layout->collections->pdata[i];
        g_autofree char *name = g_strconcat(collection->name, ".csv", NULL);
        Export *export = g_new(Export, 1);
        *export = (Export){collection->root, layout->misfits,
                           .path = g_build_filename(place->text, name, NULL)};
        g_ptr_array_add(exports, export);
        if (!stage(export, call, error))
            return false;
    }
    for (unsigned i = 0; i < exports->len; i++)
        if (!tv_file_writer_commit(((Export *)exports->pdata[i])->writer, error))
            return tv_error_prefix(error, "%u of the %u files are in place", i, exports->len);
    report_exports(exports, layout->catalog, report);
    return true;
}
