#include "curate/spec.h"

static void clear_trust(void *trust)
{
    g_free(((TvTrust *)trust)->name);
}

static void clear_match(void *data)
{
    TvMatchSpec *match = data;
    g_free(match->name.text);
    g_array_unref(match->tables);
    g_array_unref(match->by);
}

static void clear_side(void *side)
{
    tv_columns_clear(&((TvMatchSide *)side)->by);
}

static GArray *array_new(size_t element_size, GDestroyNotify clear)
{
    GArray *array = g_array_new(FALSE, TRUE, (guint)element_size);
    g_array_set_clear_func(array, clear);
    return array;
}

TvCurationSpec *tv_curation_spec_new(void)
{
    TvCurationSpec spec = {.user_trust = array_new(sizeof(TvTrust), clear_trust),
                           .source_trust = array_new(sizeof(TvTrust), clear_trust),
                           .matches = array_new(sizeof(TvMatchSpec), clear_match),
                           .rules = tv_pairs_new()};
    return g_memdup2(&spec, sizeof spec);
}

void tv_curation_spec_free(TvCurationSpec *spec)
{
    g_clear_pointer(&spec->log, tv_place_free);
    g_free(spec->user);
    g_array_unref(spec->user_trust);
    g_array_unref(spec->source_trust);
    g_array_unref(spec->matches);
    g_array_unref(spec->rules);
    g_free(spec);
}

bool tv_curation_spec_looks_wide(const TvCurationSpec *spec)
{
    return spec->policy == TV_POLICY_VOTE || spec->policy == TV_POLICY_REPUTATION ||
           spec->policy == TV_POLICY_VALID;
}

static bool bind_side(const TvMatchSpec *match, TvWord name, const TvCatalog *catalog,
                      TvMatchSide *side, GError **error)
{
    side->table = tv_catalog_find_table(catalog, name.text, error);
    if (side->table == NULL)
        return tv_error_locate(error, name.at);
    if (side->table->source == NULL)
        return tv_fail_at(error, name.at, "\"%s\" is a dataset, and not a source's table",
                          name.text);
    for (unsigned i = 0; i < match->by->len; i++) {
        TvWord by = g_array_index(match->by, TvWord, i);
        int column = tv_table_find_column(side->table, by.text, error);
        if (column < 0)
            return tv_error_locate(error, by.at);
        tv_columns_add(&side->by, (unsigned)column);
    }
    return true;
}

GArray *tv_match_bind(const TvMatchSpec *match, const TvCatalog *catalog, GError **error)
{
    g_autoptr(GArray) sides =
        g_array_set_size(array_new(sizeof(TvMatchSide), clear_side), match->tables->len);
    for (unsigned i = 0; i < sides->len; i++)
        if (!bind_side(match, g_array_index(match->tables, TvWord, i), catalog,
                       &g_array_index(sides, TvMatchSide, i), error))
            return NULL;
    return g_steal_pointer(&sides);
}
