/* The stores of each star, and the columns of the tables that users see. */
#include "warehouse/bind.h"
#include "warehouse/entity.h"

/* Takes over `name`. */
static TvEtlStore *add_store(TvEtl *etl, TvStoreKind kind, const TvFeed *feed, char *name)
{
    TvEtlStore *store = g_new(TvEtlStore, 1);
    *store = (TvEtlStore){etl->stores->len, kind, tv_table_new(name), feed};
    g_ptr_array_add(etl->stores, store);
    g_free(name);
    return store;
}

static unsigned add_column(const TvEtlStore *store, const char *prefix, const char *name,
                           const char *suffix, TvKind kind)
{
    g_autofree char *whole = g_strconcat(prefix, name, suffix, NULL);
    tv_table_add_column(store->shape, whole, (TvType){kind});
    return store->shape->column_count - 1;
}

static unsigned add_plain(const TvEtlStore *store, const char *name, TvKind kind)
{
    return add_column(store, "", name, "", kind);
}

static void add_key(const TvEtlStore *store, unsigned column)
{
    tv_columns_add(&store->shape->key, column);
}

static void add_columns_of(const TvEtlStore *store, const char *prefix, const TvTable *shape)
{
    for (unsigned i = 0; i < shape->column_count; i++)
        add_column(store, prefix, shape->columns[i].name, "", shape->columns[i].type.kind);
}

/* `columns` are names with spaces between them. */
static TvEtlStore *add_hidden(TvEtl *etl, TvStoreKind kind, const TvStar *star, const TvFeed *feed,
                              const char *role, const char *columns)
{
    char *name = g_strjoin(" ", role, star->name, feed != NULL ? feed->name : NULL, NULL);
    TvEtlStore *store = add_store(etl, kind, feed, name);
    g_auto(GStrv) names = g_strsplit(columns, " ", -1);
    for (GStrv column = names; *column != NULL; column++)
        add_plain(store, *column, TV_NULL);
    return store;
}

static const TvEtlStore *add_changes(TvEtl *etl, TvStoreKind kind, const TvFeed *feed,
                                     const char *role)
{
    TvEtlStore *store = add_hidden(etl, kind, feed->star, feed, role, "key digest standing links");
    add_columns_of(store, "row.", feed->row);
    add_columns_of(store, "field.", feed->star->shape);
    return store;
}

static void add_feed_stores(TvEtl *etl, TvFeed *feed)
{
    const TvStar *star = feed->star;
    feed->rows = add_hidden(etl, TV_STORE_QUEUE, star, feed, "rows", "");
    add_columns_of(feed->rows, "", feed->row);
    feed->captured = add_changes(etl, TV_STORE_QUEUE, feed, "captured");
    feed->screened = add_changes(etl, TV_STORE_QUEUE, feed, "screened");
    if (star->is_fact)
        feed->resolved = add_changes(etl, TV_STORE_QUEUE, feed, "resolved");
    else
        feed->claims = add_changes(etl, TV_STORE_SCRATCH, feed, "claims");
    feed->snapshot = add_hidden(etl, TV_STORE_KEPT, star, feed, "snapshot",
                                star->is_fact ? "entry" : "entry identity");
    feed->held = add_hidden(etl, TV_STORE_KEPT, star, feed, "held", "key reason text");
    add_columns_of(feed->held, "row.", feed->row);
    feed->edited = add_hidden(etl, TV_STORE_SCRATCH, star, feed, "edited", "");
    add_columns_of(feed->edited, "", feed->row);
    feed->discarded = add_hidden(etl, TV_STORE_SCRATCH, star, feed, "discarded", "discarded");
}

static void add_quarantine(TvEtl *etl, TvStar *star)
{
    TvEtlStore *table = add_store(etl, TV_STORE_TABLE, NULL, tv_star_quarantine_name(star->spec));
    add_key(table, add_plain(table, "feed", TV_TEXT));
    add_plain(table, "source_key", TV_TEXT);
    tv_columns_add(&star->reason, add_plain(table, "reason", TV_TEXT));
    add_plain(table, "since", TV_TIMESTAMP);
    add_plain(table, "source_row", TV_TEXT);
    add_plain(table, "fix_table", TV_TEXT);
    add_plain(table, "fix_key", TV_TEXT);
    tv_columns_add(&star->reason, add_plain(table, "fix_column", TV_TEXT));
    add_key(table, add_plain(table, "row_hash", TV_INTEGER));
    star->quarantine = table;
}

static TvEtlStore *add_history(TvEtl *etl, const TvStar *star)
{
    return add_store(etl, TV_STORE_TABLE, NULL,
                     g_strconcat(star->table->shape->name, "_history", NULL));
}

static void add_dimension_history(TvEtl *etl, TvStar *star)
{
    TvEtlStore *history = add_history(etl, star);
    add_column(history, "", star->name, "_key", TV_INTEGER);
    for (unsigned i = 0; i < star->field_count; i++)
        if (i < star->lead_count || star->fields[i].change_type == 4)
            add_plain(history, star->fields[i].name, star->fields[i].type.kind);
    add_plain(history, "valid_from", TV_TIMESTAMP);
    add_plain(history, "valid_to", TV_TIMESTAMP);
    star->history = history;
}

static void add_written(TvStar *star, unsigned column, bool is_overwritten)
{
    tv_columns_add(&star->all_values, column);
    if (is_overwritten)
        tv_columns_add(&star->overwritten, column);
}

static void add_dimension_table(TvEtl *etl, TvStar *star)
{
    const TvEtlStore *table = star->table;
    add_key(table, add_column(table, "", star->name, "_key", TV_INTEGER));
    for (unsigned i = 0; i < star->lead_count + star->attribute_count; i++) {
        TvEtlField *field = &star->fields[i];
        field->column = (int)add_plain(table, field->name, field->type.kind);
        if (field->role == TV_ROLE_ATTRIBUTE)
            add_written(star, (unsigned)field->column, field->change_type != 2);
        if (field->change_type == 4 && star->history == NULL)
            add_dimension_history(etl, star);
    }
    if (star->is_versioned) {
        add_plain(table, "valid_from", TV_TIMESTAMP);
        tv_columns_add(&star->ending, add_plain(table, "valid_to", TV_TIMESTAMP));
        tv_columns_add(&star->ending, add_plain(table, "is_current", TV_BOOLEAN));
    }
    for (unsigned i = 0; i < star->field_count; i++) {
        TvEtlField *field = &star->fields[i];
        if (field->change_type != 3)
            continue;
        field->previous_column =
            (int)add_column(table, "previous_", field->name, "", field->type.kind);
        add_written(star, (unsigned)field->previous_column, true);
    }
}

static void add_dimension_stores(TvEtl *etl, TvStar *star)
{
    add_dimension_table(etl, star);
    star->entities = add_hidden(etl, TV_STORE_KEPT, star, NULL, "entities", "");
    tv_entity_add_columns(star, star->entities->shape);
    star->versions = add_hidden(etl, TV_STORE_KEPT, star, NULL, "versions", "versions");
    star->touched = add_hidden(etl, TV_STORE_SCRATCH, star, NULL, "touched", "time");
    star->changed = add_hidden(etl, TV_STORE_QUEUE, star, NULL, "changed", "identity time");
    star->counter = add_hidden(etl, TV_STORE_KEPT, star, NULL, "counter", "last");
}

static void add_calendar(TvEtl *etl)
{
    static const char *const parts[] = {"day", "month", "quarter", "semester", "year"};
    etl->calendar = add_store(etl, TV_STORE_TABLE, NULL, g_strdup("dim_date"));
    add_key(etl->calendar, add_plain(etl->calendar, "date_key", TV_INTEGER));
    add_plain(etl->calendar, "date", TV_DATE);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        add_plain(etl->calendar, parts[i], TV_INTEGER);
    etl->days = add_store(etl, TV_STORE_KEPT, NULL, g_strdup("days"));
    add_plain(etl->days, "known", TV_NULL);
}

static void add_fact_stores(TvEtl *etl, TvStar *star)
{
    const TvEtlStore *table = star->table;
    add_key(table, add_plain(table, "feed", TV_TEXT));
    add_key(table, add_plain(table, "source_key", TV_TEXT));
    for (unsigned i = 0; i < star->lead_count + star->attribute_count; i++) {
        TvEtlField *field = &star->fields[i];
        bool is_reference = field->role == TV_ROLE_REFERENCE;
        field->column = (int)add_column(table, "", field->name, is_reference ? "_key" : "",
                                        is_reference ? TV_INTEGER : field->type.kind);
        add_written(star, (unsigned)field->column, !is_reference);
        if (is_reference && field->dimension == NULL && etl->calendar == NULL)
            add_calendar(etl);
    }
    if (star->spec->on_change == TV_ON_CHANGE_HISTORY) {
        star->history = add_history(etl, star);
        add_columns_of(star->history, "", table->shape);
        add_plain(star->history, "replaced_at", TV_TIMESTAMP);
    }
    tv_columns_add(&star->ending, add_plain(table, "gone_at", TV_TIMESTAMP));
    add_written(star, star->ending.at[0], true);
}

static bool check_names(const TvEtl *etl, const TvEtlStore *table, GError **error)
{
    const TvTable *shape = table->shape;
    for (unsigned i = 0; i < shape->column_count; i++)
        for (unsigned j = 0; j < i; j++)
            if (tv_names_alike(shape->columns[i].name, shape->columns[j].name))
                return tv_fail(error, TV_ERROR_INPUT, "\"%s\" would have two columns \"%s\"",
                               shape->name, shape->columns[i].name);
    for (unsigned i = 0; i < table->number; i++)
        if (tv_names_alike(((TvEtlStore *)etl->stores->pdata[i])->shape->name, shape->name))
            return tv_fail(error, TV_ERROR_INPUT, "two tables would be called \"%s\"", shape->name);
    return true;
}

bool tv_star_add_stores(TvStar *star, TvEtl *etl, GError **error)
{
    star->table = add_store(etl, TV_STORE_TABLE, NULL, tv_star_table_name(star->spec));
    (star->is_fact ? add_fact_stores : add_dimension_stores)(etl, star);
    add_quarantine(etl, star);
    for (unsigned i = 0; i < star->feeds->len; i++)
        add_feed_stores(etl, star->feeds->pdata[i]);
    for (unsigned i = star->table->number; i < etl->stores->len; i++) {
        TvEtlStore *store = etl->stores->pdata[i];
        if (store != etl->calendar && store != etl->days)
            store->star = star;
        if (store->kind == TV_STORE_TABLE && !check_names(etl, store, error))
            return tv_error_locate(error, star->spec->name.at) ||
                   tv_error_hint(error, "give one of them another name");
    }
    return true;
}
