#include "model/source.h"

void tv_source_init(TvSource *source, const TvDriver *driver, const TvSourceSpec *spec,
                    TvContext *context)
{
    *source = (TvSource){
        .driver = driver,
        .context = context,
        .name = g_strdup(spec->name),
        .shown = g_strdup(spec->shown),
        .tables = g_ptr_array_new_with_free_func((GDestroyNotify)tv_table_free),
        .no_link = g_ptr_array_new_with_free_func(g_free),
    };
}

static void close_bare(TvSource *source)
{
    g_free(source);
}

TvSource *tv_source_new_bare(const char *name, const char *shown, TvDialect dialect,
                             TvContext *context)
{
    static const TvDriver none = {.scheme = "", .close = close_bare};
    TvSource *source = g_new0(TvSource, 1);
    tv_source_init(source, &none, &(TvSourceSpec){name, shown, shown}, context);
    source->dialect = dialect;
    return source;
}

TvTable *tv_source_add_table(TvSource *source, const char *name)
{
    TvTable *table = tv_table_new(name);
    table->source = source;
    g_ptr_array_add(source->tables, table);
    return table;
}

void tv_source_free(TvSource *source)
{
    g_ptr_array_unref(source->tables);
    g_ptr_array_unref(source->no_link);
    g_free(source->name);
    g_free(source->shown);
    g_free(source->snapshot);
    source->driver->close(source);
}

/* What is left of a source that was closed: enough to describe its tables. */
typedef struct {
    TvSource source;
    TvDriver driver;
} Husk;

static void close_husk(TvSource *source)
{
    g_free(source);
}

static TvSource *husk_of(TvSource *source)
{
    Husk *husk = g_new(Husk, 1);
    husk->driver =
        (TvDriver){source->driver->scheme, source->driver->abilities, .close = close_husk};
    TvSourceSpec spec = {source->name, .shown = source->shown};
    tv_source_init(&husk->source, &husk->driver, &spec, NULL);
    husk->source.dialect = source->dialect;
    while (source->no_link->len > 0)
        g_ptr_array_add(husk->source.no_link, g_ptr_array_steal_index(source->no_link, 0));
    while (source->tables->len > 0) {
        TvTable *table = g_ptr_array_steal_index(source->tables, 0);
        table->source = &husk->source;
        g_ptr_array_add(husk->source.tables, table);
    }
    tv_source_free(source);
    return &husk->source;
}

void tv_catalog_hang_up(TvCatalog *catalog)
{
    for (unsigned i = catalog->tables->len; i-- > 0;) {
        TvTable *table = catalog->tables->pdata[i];
        if (table->reader.free_state != NULL)
            table->reader.free_state(table->reader.state);
        table->reader = (TvReader){0};
        if (table->column_count == 0 && table->fault == NULL)
            tv_fail(&table->fault, TV_ERROR_INPUT, "\"%s\" was not read with the other tables",
                    table->name);
    }
    for (unsigned i = 0; i < catalog->sources->len; i++)
        catalog->sources->pdata[i] = husk_of(catalog->sources->pdata[i]);
}

bool tv_table_settle_types(TvTable *table, GError **error)
{
    TvSource *source = table->source;
    return source == NULL || source->driver->settle_types == NULL ||
           source->driver->settle_types(source, table, error);
}

void tv_result_clear(TvResult *result)
{
    g_clear_pointer(&result->rows, tv_stream_free);
    g_clear_pointer(&result->shape, tv_table_free);
}

bool tv_result_first_value(TvResult *result, TvArena *arena, TvValue *value, GError **error)
{
    *value = tv_null();
    TvBatch batch = {0};
    for (bool is_first = true; tv_stream_next(result->rows, &batch, error); is_first = false) {
        if (batch.rows == 0)
            return true;
        if (is_first)
            *value = tv_value_copy(batch.values[0], arena);
    }
    return false;
}
