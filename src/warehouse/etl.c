#include "warehouse/etl.h"

#include "model/source.h"
#include "warehouse/bind.h"

static void free_feed(void *data)
{
    TvFeed *feed = data;
    for (unsigned i = 0; feed->fields != NULL && i < feed->star->field_count; i++) {
        g_clear_pointer(&feed->fields[i].parts, g_ptr_array_unref);
        g_clear_pointer(&feed->fields[i].clean, tv_formula_free);
    }
    g_clear_pointer(&feed->row, tv_table_free);
    g_clear_pointer(&feed->mapped, tv_table_free);
    tv_columns_clear(&feed->reads);
    g_free(feed->fields);
    g_free(feed->name);
    g_free(feed);
}

static void free_star(void *data)
{
    TvStar *star = data;
    for (unsigned i = 0; i < star->field_count; i++) {
        g_clear_pointer(&star->fields[i].fallback, tv_formula_free);
        tv_columns_clear(&star->fields[i].preferred);
    }
    for (unsigned i = 0; i < star->rule_count; i++)
        tv_formula_free(star->rules[i].test);
    tv_columns_clear(&star->all_values);
    tv_columns_clear(&star->overwritten);
    tv_columns_clear(&star->ending);
    tv_columns_clear(&star->reason);
    tv_table_free(star->shape);
    g_ptr_array_unref(star->feeds);
    g_free(star->fields);
    g_free(star->rules);
    g_free(star);
}

static void free_store(void *data)
{
    tv_table_free(((TvEtlStore *)data)->shape);
    g_free(data);
}

static void free_task(void *data)
{
    TvEtlTask *task = data;
    tv_columns_clear(&task->inputs);
    tv_columns_clear(&task->reads);
    tv_columns_clear(&task->writes);
    tv_columns_clear(&task->after);
    g_free(task->name);
    g_free(task);
}

void tv_etl_free(TvEtl *etl)
{
    g_ptr_array_unref(etl->tasks);
    g_ptr_array_unref(etl->stores);
    g_ptr_array_unref(etl->feeds);
    g_ptr_array_unref(etl->stars);
    g_free(etl);
}

static char *name_feed(const TvFeed *feed)
{
    if (feed->spec->name.text != NULL)
        return g_strdup(feed->spec->name.text);
    if (feed->source == NULL)
        return g_strdup(feed->table->name);
    return g_strconcat(feed->source, ".", feed->spec->query.text ? "query" : feed->table->name,
                       NULL);
}

static bool add_feed(TvEtl *etl, TvStar *star, const TvFeedSpec *spec, const TvTable *table,
                     GError **error)
{
    TvFeed *feed = g_new(TvFeed, 1);
    *feed = (TvFeed){.spec = spec,
                     .star = star,
                     .number = etl->feeds->len,
                     .position = star->feeds->len,
                     .table = table,
                     .source = table->source != NULL ? table->source->name : spec->source.text};
    feed->name = name_feed(feed);
    g_ptr_array_add(etl->feeds, feed);
    for (unsigned i = 0; i < star->feeds->len; i++) {
        if (!tv_names_alike(((TvFeed *)star->feeds->pdata[i])->name, feed->name))
            continue;
        tv_fail_at(error, spec->at, "two feeds of \"%s\" are called \"%s\"", star->name,
                   feed->name);
        return tv_error_hint(error, "give each a \"name\"");
    }
    g_ptr_array_add(star->feeds, feed);
    return true;
}

static bool add_star(TvEtl *etl, const TvStarSpec *spec, const TvTable *const *tables,
                     GError **error)
{
    TvStar *star = g_new(TvStar, 1);
    *star = (TvStar){.spec = spec,
                     .name = spec->name.text,
                     .number = etl->stars->len,
                     .is_fact = spec->is_fact,
                     .feeds = g_ptr_array_new(),
                     .time_field = -1,
                     .shape = tv_table_new(spec->name.text)};
    g_ptr_array_add(etl->stars, star);
    for (unsigned i = 0; i < spec->feeds->len; i++)
        if (!add_feed(etl, star, spec->feeds->pdata[i], tables[etl->feeds->len], error))
            return false;
    if (!tv_star_list_fields(star, etl, error))
        return false;
    for (unsigned i = 0; i < star->feeds->len; i++)
        if (!tv_feed_bind(star->feeds->pdata[i], error))
            return false;
    return tv_star_bind_rules(star, error) && tv_star_add_stores(star, etl, error);
}

TvEtl *tv_etl_new(const TvWarehouseSpec *spec, const TvTable *const *tables, GError **error)
{
    g_autoptr(TvEtl) etl = g_new(TvEtl, 1);
    *etl = (TvEtl){.spec = spec,
                   .stars = g_ptr_array_new_with_free_func(free_star),
                   .feeds = g_ptr_array_new_with_free_func(free_feed),
                   .stores = g_ptr_array_new_with_free_func(free_store),
                   .tasks = g_ptr_array_new_with_free_func(free_task)};
    for (unsigned i = 0; i < spec->stars->len; i++) {
        const TvStarSpec *star = spec->stars->pdata[i];
        if (add_star(etl, star, tables, error))
            continue;
        tv_error_prefix(error, "in %s \"%s\"", star->is_fact ? "fact" : "dimension",
                        star->name.text);
        return NULL;
    }
    tv_etl_add_tasks(etl);
    return g_steal_pointer(&etl);
}
