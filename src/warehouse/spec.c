#include "warehouse/spec.h"

static void free_feed(void *data)
{
    TvFeedSpec *feed = data;
    g_free(feed->name.text);
    g_free(feed->table.text);
    g_free(feed->source.text);
    g_free(feed->query.text);
    g_free(feed->changed_at.text);
    g_array_unref(feed->key);
    g_array_unref(feed->fields);
    g_free(feed);
}

static void free_reference(void *data)
{
    TvReferenceSpec *reference = data;
    g_free(reference->name.text);
    g_free(reference->dimension.text);
    g_free(reference->keys_of.text);
    g_free(reference);
}

static void free_star(void *data)
{
    TvStarSpec *star = data;
    GArray *lists[] = {star->require,  star->clean,  star->rules, star->identity, star->attributes,
                       star->defaults, star->prefer, star->keep,  star->measures};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_array_unref(lists[i]);
    g_ptr_array_unref(star->feeds);
    g_ptr_array_unref(star->references);
    g_free(star->name.text);
    g_free(star->as_of.text);
    g_free(star);
}

TvWarehouseSpec *tv_warehouse_spec_new(void)
{
    TvWarehouseSpec *spec = g_new(TvWarehouseSpec, 1);
    *spec = (TvWarehouseSpec){.stars = g_ptr_array_new_with_free_func(free_star),
                              .feeds = g_ptr_array_new(),
                              .assertions = tv_pairs_new()};
    return spec;
}

void tv_warehouse_spec_free(TvWarehouseSpec *spec)
{
    g_free(spec->to.text);
    g_ptr_array_unref(spec->stars);
    g_ptr_array_unref(spec->feeds);
    g_array_unref(spec->assertions);
    g_free(spec);
}

TvStarSpec *tv_warehouse_spec_add_star(TvWarehouseSpec *spec, bool is_fact)
{
    TvStarSpec *star = g_new(TvStarSpec, 1);
    *star = (TvStarSpec){
        .is_fact = is_fact,
        .feeds = g_ptr_array_new_with_free_func(free_feed),
        .require = tv_words_new(),
        .clean = tv_pairs_new(),
        .rules = tv_pairs_new(),
        .identity = tv_words_new(),
        .attributes = tv_pairs_new(),
        .defaults = tv_pairs_new(),
        .prefer = tv_pairs_new(),
        .references = g_ptr_array_new_with_free_func(free_reference),
        .keep = tv_words_new(),
        .measures = tv_words_new(),
    };
    g_ptr_array_add(spec->stars, star);
    return star;
}

TvFeedSpec *tv_warehouse_spec_add_feed(TvWarehouseSpec *spec, TvStarSpec *star)
{
    TvFeedSpec *feed = g_new(TvFeedSpec, 1);
    *feed = (TvFeedSpec){.key = tv_words_new(), .fields = tv_pairs_new()};
    g_ptr_array_add(star->feeds, feed);
    g_ptr_array_add(spec->feeds, feed);
    return feed;
}

TvReferenceSpec *tv_star_spec_add_reference(TvStarSpec *star)
{
    TvReferenceSpec *reference = g_new0(TvReferenceSpec, 1);
    g_ptr_array_add(star->references, reference);
    return reference;
}

char *tv_star_table_name(const TvStarSpec *star)
{
    return g_strconcat(star->is_fact ? "fact_" : "dim_", star->name.text, NULL);
}

char *tv_star_quarantine_name(const TvStarSpec *star)
{
    return g_strconcat("quarantine_", star->name.text, NULL);
}
