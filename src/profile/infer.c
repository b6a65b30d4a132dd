#include "profile/infer_steps.h"

bool tv_source_lacks_links(const TvSource *source)
{
    for (unsigned i = 0; i < source->tables->len; i++) {
        const GPtrArray *links = ((const TvTable *)source->tables->pdata[i])->links;
        for (unsigned j = 0; j < links->len; j++)
            if (((const TvLink *)links->pdata[j])->declared_by_source)
                return false;
    }
    return true;
}

static void clear_key(void *key)
{
    tv_columns_clear(&((TvInferredKey *)key)->columns);
}

static void clear_link(void *data)
{
    TvLink *link = &((TvInferredLink *)data)->link;
    tv_columns_clear(&link->columns);
    tv_columns_clear(&link->target_columns);
}

static TvInference *new_inference(void)
{
    TvInference *inference = g_new(TvInference, 1);
    inference->keys = g_array_new(FALSE, FALSE, sizeof(TvInferredKey));
    g_array_set_clear_func(inference->keys, clear_key);
    inference->links = g_array_new(FALSE, FALSE, sizeof(TvInferredLink));
    g_array_set_clear_func(inference->links, clear_link);
    return inference;
}

void tv_inference_free(TvInference *inference)
{
    g_array_unref(inference->keys);
    g_array_unref(inference->links);
    g_free(inference);
}

static bool infer_all(const TvInferring *inferring, GError **error)
{
    for (unsigned i = 0; i < inferring->namings->len; i++) {
        const TvNaming *naming = inferring->namings->pdata[i];
        TvInferredKey key = {naming->table};
        if (key.table->key.count == 0 && !tv_infer_key(inferring, i, &key.columns, error))
            return false;
        if (key.columns.count > 0)
            g_array_append_val(inferring->found->keys, key);
        g_array_append_vals(inferring->keys, key.columns.count ? &key.columns : &key.table->key, 1);
    }
    for (unsigned i = 0; i < inferring->namings->len; i++)
        tv_name_index_add_key(inferring->index, i, g_array_index(inferring->keys, TvColumns, i));
    for (unsigned i = 0; i < inferring->namings->len; i++)
        if (!tv_infer_links(inferring, i, error))
            return false;
    return true;
}

static TvInference *infer_once(const TvSource *source, TvContext *context, GError **error)
{
    g_autoptr(GPtrArray) namings = g_ptr_array_new_with_free_func((GDestroyNotify)tv_naming_free);
    for (unsigned i = 0; i < source->tables->len; i++) {
        TvTable *table = source->tables->pdata[i];
        if (!table->is_view && !table->is_system)
            g_ptr_array_add(namings, tv_naming_new(table));
    }
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(TvColumns));
    g_autoptr(TvNameIndex) index = tv_name_index_new(namings);
    g_autoptr(TvInference) found = new_inference();
    return infer_all(&(TvInferring){context, namings, keys, index, found}, error)
               ? g_steal_pointer(&found)
               : NULL;
}

TvInference *tv_infer(const TvSource *source, TvContext *context, GError **error)
{
    for (;;) {
        g_autoptr(GError) cause = NULL;
        TvInference *found = infer_once(source, context, &cause);
        if (g_error_matches(cause, TV_ERROR, TV_ERROR_RESTART))
            continue;
        if (found == NULL)
            g_propagate_error(error, g_steal_pointer(&cause));
        return found;
    }
}

void tv_inference_apply(const TvInference *inference)
{
    for (unsigned i = 0; i < inference->keys->len; i++) {
        const TvInferredKey *key = &g_array_index(inference->keys, TvInferredKey, i);
        key->table->key = tv_columns_copy(key->columns.at, key->columns.count);
        key->table->key_enforced = false;
    }
    for (unsigned i = 0; i < inference->links->len; i++) {
        const TvLink *link = &g_array_index(inference->links, TvInferredLink, i).link;
        tv_table_add_link(link->table, link->columns, link->target, link->target_columns);
    }
}

void tv_link_append_name(GString *out, const char *name)
{
    if (!g_regex_match_simple("[(),\"]|->|^\\s|\\s$", name, G_REGEX_RAW, 0)) {
        g_string_append(out, name);
        return;
    }
    g_autoptr(GString) doubled = g_string_new(name);
    g_string_replace(doubled, "\"", "\"\"", 0);
    g_string_append_printf(out, "\"%s\"", doubled->str);
}

static void append_end(GString *out, const TvTable *table, TvColumns columns, bool with_source)
{
    if (with_source && table->source != NULL)
        g_string_append_printf(out, "%s.", table->source->name);
    tv_link_append_name(out, table->name);
    for (unsigned i = 0; i < columns.count; i++)
        tv_link_append_name(g_string_append(out, i == 0 ? "(" : ", "),
                            table->columns[columns.at[i]].name);
    g_string_append_c(out, ')');
}

char *tv_link_text(const TvLink *link)
{
    GString *text = g_string_new(NULL);
    bool crosses = link->table->source != link->target->source;
    append_end(text, link->table, link->columns, crosses);
    append_end(g_string_append(text, " -> "), link->target, link->target_columns, crosses);
    return g_string_free(text, FALSE);
}
