#include "base/text.h"
#include "run/migrate_report.h"

/* "orders(orderlines(products))" */
static void append_outline(GString *outline, const TvNode *node)
{
    g_string_append(outline, node->table->name);
    for (unsigned i = 0; i < node->children->len; i++) {
        g_string_append(outline, i == 0 ? "(" : ", ");
        append_outline(outline, node->children->pdata[i]);
    }
    g_string_append(outline, node->children->len > 0 ? ")" : "");
}

static json_t *report_collections(TvReport *report, const TvLayout *layout, const GArray *counts)
{
    json_t *collections = json_object();
    TvGrid *grid = tv_report_table(report, "collection", ">documents", ">size", "tables", NULL);
    for (unsigned i = 0; i < layout->collections->len; i++) {
        const TvCollection *collection = layout->collections->pdata[i];
        TvCollectionCount count = g_array_index(counts, TvCollectionCount, i);
        if (collection->completes != NULL && count.documents == 0)
            continue;
        json_object_set_new(collections, collection->name,
                            json_pack("{soso}", "documents", tv_json_count(count.documents),
                                      "bytes", tv_json_count(count.bytes)));
        g_autoptr(GString) outline = g_string_new(NULL);
        append_outline(outline, collection->root);
        tv_grid_add(grid, "%s", collection->name);
        tv_grid_add_count(grid, count.documents);
        tv_grid_add_size(grid, count.bytes);
        tv_grid_add(grid, "%s", outline->str);
    }
    return collections;
}

static void note_rows(TvContext *context, const char *table, uint64_t rows, const char *fate)
{
    g_autofree char *count = tv_text_count(rows);
    if (rows > 0)
        tv_context_note(context, "%s row%s of \"%s\" %s", count, rows == 1 ? "" : "s", table, fate);
}

static json_t *report_tables(const TvLayout *layout, const GArray *counts, TvContext *context)
{
    json_t *tables = json_object();
    for (unsigned i = 0; i < counts->len; i++) {
        TvTableCount count = g_array_index(counts, TvTableCount, i);
        g_autofree char *name = tv_catalog_table_name(layout->catalog, count.table);
        json_object_set_new(tables, name,
                            json_pack("{sososo}", "read", tv_json_count(count.read), "unattached",
                                      tv_json_count(count.unattached), "filtered",
                                      tv_json_count(count.filtered)));
        const TvCollection *unattached = tv_layout_home(layout, count.table)->unattached;
        g_autofree char *fate =
            unattached ? g_strdup_printf("that no document holds went to \"%s\"", unattached->name)
                       : g_strdup("that no document holds: left out by \"unattached: drop\"");
        note_rows(context, name, count.unattached, fate);
        note_rows(context, name, count.filtered, "filtered out by \"where\"");
    }
    return tables;
}

void tv_report_counts(TvReport *report, const TvLayout *layout, const TvNestCounts *counts,
                      TvContext *context)
{
    tv_report_set(report, "collections", report_collections(report, layout, counts->collections));
    tv_report_set(report, "tables", report_tables(layout, counts->tables, context));
}
