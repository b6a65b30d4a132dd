#include "run/migrate_csv.h"

#include "model/value_text.h"
#include "transform/row_text.h"

/* One collection's rows on their way to its file. */
typedef struct {
    const TvNode *root;
    TvMisfits misfits;
    _Atomic uint64_t read;
} Export;

bool tv_migrate_csv_check(const TvLayout *layout, GError **error)
{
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

static bool write_chunk(void *sink, const TvChunk *chunk, unsigned worker, GError **error)
{
    return ((TvSink *)sink)->write(sink, chunk, worker, error);
}

static bool write_rows(Export *export, TvRowText *text, TvContext *context, GError **error)
{
    const TvNode *root = export->root;
    if (root->field_count == 0)
        return tv_fail(error, TV_ERROR_INPUT, "\"%s\" has no fields", root->name);
    g_autoptr(TvTable) shape = tv_table_new(root->name);
    g_autofree TvScanColumn *columns = g_new0(TvScanColumn, root->field_count + 1);
    for (unsigned i = 0; i < root->field_count; i++) {
        tv_table_add_column(shape, root->fields[i].name, root->fields[i].type);
        columns[i].column = root->fields[i].column;
    }
    columns[root->field_count].column = root->rows->column_count - 1;
    tv_row_text_init(text, shape);
    TvScanRequest request = {columns, root->field_count + (root->where_slot >= 0)};
    TvScan *rows = tv_table_scan(root->rows, &request, error);
    g_autoptr(TvScan) scan = rows ? tv_scan_sieve(rows, sift, export, NULL) : NULL;
    tv_progress_begin(context, root->rows->estimated_rows, "writing %s", root->name);
    return scan != NULL && tv_row_text_add_header(text, error) &&
           tv_row_text_add_rows(text, scan, context, error);
}

bool tv_migrate_csv(const TvLayout *layout, TvSink *sink, TvContext *context, TvNestCounts *counts,
                    GError **error)
{
    *counts = (TvNestCounts){g_array_new(FALSE, FALSE, sizeof(TvCollectionCount)),
                             g_array_new(FALSE, FALSE, sizeof(TvTableCount)),
                             g_hash_table_new(NULL, NULL)};
    for (unsigned i = 0; i < layout->collections->len; i++) {
        const TvCollection *collection = layout->collections->pdata[i];
        Export export = {collection->root, layout->misfits};
        g_auto(TvRowText)
            text = {TV_FILE_CSV, layout->spreadsheet, .write = write_chunk, .data = sink};
        if (!sink->begin(sink, collection, error) || !write_rows(&export, &text, context, error) ||
            !sink->end(sink, error))
            return false;
        TvCollectionCount written = {text.rows, text.size};
        TvTableCount read = {export.root->table, export.read, .filtered = export.read - text.rows};
        g_array_append_val(counts->collections, written);
        if (export.root->is_home)
            g_array_append_val(counts->tables, read);
    }
    return true;
}
