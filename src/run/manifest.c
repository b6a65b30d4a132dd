/* Writing a manifest. Names stand as values, never as keys, since a target may restrict those. */
#include "run/manifest.h"

#include "config.h"
#include "format/schema_text.h"
#include "run/catalog_json.h"
#include "run/corrected.h"

static json_t *pairs_json(const GArray *pairs)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < pairs->len; i++) {
        const TvPair *pair = &g_array_index(pairs, TvPair, i);
        json_array_append_new(
            list, json_pack("[oo]", tv_json_text(pair->name.text), tv_json_text(pair->value.text)));
    }
    return list;
}

static json_t *named_columns_json(const TvNamedColumns *named)
{
    return json_pack("{soso}", "table", tv_json_text(named->table.text), "columns",
                     tv_words_to_json(named->columns));
}

static json_t *source_json(const TvProjectSource *source)
{
    json_t *keys = json_array();
    for (unsigned i = 0; i < source->keys->len; i++)
        json_array_append_new(keys,
                              named_columns_json(&g_array_index(source->keys, TvNamedColumns, i)));
    json_t *links = json_array();
    for (unsigned i = 0; i < source->links->len; i++) {
        const TvNamedLink *link = &g_array_index(source->links, TvNamedLink, i);
        json_array_append_new(links, json_pack("{soso}", "from", named_columns_json(&link->from),
                                               "to", named_columns_json(&link->to)));
    }
    return json_pack("{so so so so so so}", "name", tv_json_text(source->name), "keys", keys,
                     "links", links, "types", pairs_json(source->types), "no_link",
                     tv_words_to_json(source->no_link), "csv", pairs_json(source->csv));
}

static json_t *table_name_json(const TvTable *table)
{
    return json_pack("{soso}", "source", tv_json_text(table->source ? table->source->name : NULL),
                     "name", tv_json_text(table->name));
}

static json_t *links_json(const TvLayout *layout, const TvTable *table)
{
    json_t *links = json_array();
    for (unsigned i = 0; i < table->links->len; i++) {
        const TvLink *link = table->links->pdata[i];
        if (tv_layout_home(layout, link->target) != NULL)
            json_array_append_new(
                links,
                json_pack("{so so so}", "columns", tv_column_names_json(table, link->columns),
                          "target", table_name_json(link->target), "target_columns",
                          tv_column_names_json(link->target, link->target_columns)));
    }
    return links;
}

static json_t *table_json(const TvLayout *layout, const TvTableCount *count)
{
    const TvTable *table = count->table;
    json_t *unique = json_array();
    for (unsigned i = 0; i < table->unique_keys->len; i++)
        json_array_append_new(
            unique, tv_column_names_json(table, g_array_index(table->unique_keys, TvColumns, i)));
    json_t *json = table_name_json(table);
    json_object_update_new(
        json, json_pack("{so so sb so so so so so}", "columns", tv_columns_json(table), "key",
                        tv_column_names_json(table, table->key), "key_refuted", table->key_refuted,
                        "unique", unique, "links", links_json(layout, table), "read",
                        tv_json_count(count->read), "unattached", tv_json_count(count->unattached),
                        "filtered", tv_json_count(count->filtered)));
    return json;
}

/* A column under its own name is just that name, which keeps a wide source's manifest small. */
static json_t *field_json(const TvNode *node, const TvField *field)
{
    const char *column = node->rows->columns[field->column].name;
    if (field->column < node->table->column_count && field->micros_name == NULL &&
        strcmp(column, field->name) == 0)
        return tv_json_text(column);
    json_t *json = tv_typed_name_json(field->name, field->type);
    json_object_set_new(json, "column", tv_json_text(column));
    if (field->micros_name != NULL)
        json_object_set_new(json, "microseconds", tv_json_text(field->micros_name));
    return json;
}

static json_t *fields_json(const TvNode *node, const TvField *fields, unsigned count)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < count; i++)
        json_array_append_new(list, field_json(node, &fields[i]));
    return list;
}

json_t *tv_manifest_nodes(const TvCollection *collection)
{
    json_t *nodes = json_array();
    for (unsigned i = 0; i < collection->nodes->len; i++) {
        const TvNode *node = collection->nodes->pdata[i];
        json_array_append_new(
            nodes, json_pack("{so so so sb sb so so}", "name", tv_json_text(node->name), "table",
                             table_name_json(node->table), "parent",
                             node->parent ? json_integer(node->parent->number) : json_null(),
                             "array", node->is_array, "home", node->is_home, "key",
                             fields_json(node, node->key, node->key_count), "fields",
                             fields_json(node, node->fields, node->field_count)));
    }
    return nodes;
}

static json_t *collections_json(const TvLayout *layout, const TvNestCounts *counts)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < layout->collections->len; i++) {
        const TvCollection *collection = layout->collections->pdata[i];
        TvCollectionCount count = g_array_index(counts->collections, TvCollectionCount, i);
        json_array_append_new(
            list, json_pack("{so so so so}", "name", tv_json_text(collection->name), "documents",
                            tv_json_count(count.documents), "bytes", tv_json_count(count.bytes),
                            "nodes", tv_manifest_nodes(collection)));
    }
    return list;
}

static json_t *options_json(const TvLayoutOptions *options)
{
    json_t *skip = json_array();
    for (const char *const *pattern = options->skip; pattern && *pattern; pattern++)
        json_array_append_new(skip, tv_json_text(*pattern));
    return json_pack("{ss ss ss so so*}", "misfits", tv_misfits_name(options->misfits), "rest",
                     options->drop_rest ? "drop" : "keep", "unattached",
                     options->drop_unattached ? "drop" : "keep", "skip", skip, "spreadsheet",
                     options->spreadsheet ? json_true() : NULL);
}

json_t *tv_manifest_new(const TvSession *session, const TvLayout *layout,
                        const TvLayoutOptions *options, const TvNestCounts *counts)
{
    json_t *sources = json_array();
    for (unsigned i = 0; i < session->project->sources->len; i++)
        json_array_append_new(sources, source_json(session->project->sources->pdata[i]));
    json_t *tables = json_array();
    for (unsigned i = 0; i < counts->tables->len; i++)
        json_array_append_new(tables,
                              table_json(layout, &g_array_index(counts->tables, TvTableCount, i)));
    return json_pack(
        "{si ss ss so so so so so so so*}", "version", TV_MANIFEST_VERSION, "written_by",
        "transvase " TV_VERSION, "format", tv_format_name(layout->format), "schema",
        tv_json_text(layout->schema->name), "trees", tv_schema_to_json(layout->schema), "options",
        options_json(options), "sources", sources, "tables", tables, "collections",
        collections_json(layout, counts), "corrections", tv_session_record_corrections(session));
}
