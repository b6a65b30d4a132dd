#include "run/warehouse_feeds.h"

#include "transform/query.h"

static TvSource *find_source(const TvSession *session, TvWord name, GError **error)
{
    const TvProjectSource *declared = tv_project_find_source(session->project, name.text, error);
    for (unsigned i = 0; declared != NULL && i < session->catalog->sources->len; i++) {
        TvSource *source = session->catalog->sources->pdata[i];
        if (strcmp(source->name, declared->name) == 0)
            return source;
    }
    tv_error_locate(error, name.at);
    return NULL;
}

static const TvTable *find_table(TvFeedTables *feeds, const TvFeedSpec *feed, TvSession *session,
                                 GError **error)
{
    if (feed->table.text != NULL) {
        const TvTable *table = tv_catalog_find_table(session->catalog, feed->table.text, error);
        if (table != NULL && tv_table_check_readable(table, error))
            return table;
        tv_error_locate(error, feed->table.at);
        return NULL;
    }
    TvSqlQuery query = {feed->query.text, feed->query.at, session->catalog,
                        find_source(session, feed->source, error), session->context};
    TvTable *result = query.source != NULL ? tv_sql_query_table(&query, "query", error) : NULL;
    if (result != NULL)
        g_ptr_array_add(feeds->results, result);
    return result;
}

bool tv_feed_tables_find(TvFeedTables *feeds, const TvWarehouseSpec *spec, TvSession *session,
                         GError **error)
{
    *feeds = (TvFeedTables){g_new0(const TvTable *, spec->feeds->len),
                            g_ptr_array_new_with_free_func((GDestroyNotify)tv_table_free)};
    for (unsigned i = 0; i < spec->feeds->len; i++) {
        feeds->tables[i] = find_table(feeds, spec->feeds->pdata[i], session, error);
        if (feeds->tables[i] == NULL)
            return false;
    }
    return true;
}

void tv_feed_tables_clear(TvFeedTables *feeds)
{
    g_clear_pointer(&feeds->tables, g_free);
    g_clear_pointer(&feeds->results, g_ptr_array_unref);
}
