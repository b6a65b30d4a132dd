#include "format/schema_text.h"
#include "run/migrate_report.h"

static char *join_text(const TvNode *node)
{
    const TvTable *parent = node->parent->table;
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < node->own_side.columns.count; i++)
        g_string_append_printf(text, "%s%s.%s = %s.%s", i > 0 ? " and " : "", node->table->name,
                               node->table->columns[node->own_side.columns.at[i]].name,
                               parent->name, parent->columns[node->parent_side.columns.at[i]].name);
    return g_string_free(text, FALSE);
}

/* A column's name, or a computed field's expression. */
static const char *origin_of(const TvNode *node, const TvField *field)
{
    unsigned width = node->table->column_count;
    return field->column < width
               ? node->table->columns[field->column].name
               : g_array_index(node->tree->fields, TvPair, field->column - width).value.text;
}

static void add_mapping(json_t *mappings, const char *from, const char *to)
{
    json_array_append_new(mappings,
                          json_pack("{soso}", "from", tv_json_text(from), "to", tv_json_text(to)));
}

static json_t *mappings_of(const TvLayout *layout, const TvNode *node)
{
    json_t *mappings = json_array();
    if (node->parent == NULL) {
        g_autofree char *key = tv_table_column_names(node->table, node->table->key);
        g_autofree char *from = g_strdup_printf("(%s)", node->key_count ? key : "the row's hash");
        add_mapping(mappings, from, layout->format == TV_FORMAT_COLUMNS ? "rowkey" : "_id");
    }
    for (unsigned i = 0; i < node->field_count; i++)
        add_mapping(mappings, origin_of(node, &node->fields[i]), node->fields[i].name);
    return mappings;
}

static const char *result_of(const TvNode *node)
{
    if (node->parent == NULL)
        return "collection";
    if (node->is_array)
        return "array";
    if (node->parent->shape == TV_SHAPE_JUNCTION)
        return "element of";
    return node->shape == TV_SHAPE_VALUE ? "value" : "sub-document";
}

static void draw_mappings(TvBranch *branch, const json_t *mappings)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(mappings); i++) {
        const char *from = json_string_value(json_object_get(json_array_get(mappings, i), "from"));
        const char *to = json_string_value(json_object_get(json_array_get(mappings, i), "to"));
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", from);
        if (strcmp(from, to) != 0)
            g_string_append_printf(list, " -> %s", to);
    }
    if (list->len > 0)
        tv_branch_add(branch, "fields: %s", list->str);
}

static void add_steps(const TvLayout *layout, const TvNode *node, TvBranch *drawing, json_t *steps)
{
    for (unsigned i = 0; i < node->children->len; i++)
        add_steps(layout, node->children->pdata[i], drawing, steps);
    const char *operation = node->is_array ? "map-reduce" : "map";
    const char *where = node->tree ? node->tree->where.text : NULL;
    g_autofree char *join = node->parent ? join_text(node) : NULL;
    json_t *mappings = mappings_of(layout, node);
    json_array_append_new(
        steps, json_pack("{so so ss so so so so}", "table", tv_json_text(node->table->name), "into",
                         tv_json_text(node->parent ? node->parent->table->name : NULL), "operation",
                         operation, "as", tv_json_text(node->name), "join", tv_json_text(join),
                         "where", tv_json_text(where), "fields", mappings));

    TvBranch *branch = tv_branch_add(drawing, "%zu. %s %s -> %s \"%s\"", json_array_size(steps),
                                     operation, node->table->name, result_of(node), node->name);
    if (join != NULL)
        tv_branch_add(branch, "join: %s", join);
    if (where != NULL)
        tv_branch_add(branch, "where: %s", where);
    draw_mappings(branch, mappings);
    if (node->unattached != NULL)
        tv_branch_add(branch, "rows that no document holds: \"%s\"", node->unattached->name);
}

void tv_report_plan(TvReport *report, const TvLayout *layout)
{
    json_t *plan = json_object();
    for (unsigned i = 0; i < layout->collections->len; i++) {
        const TvCollection *collection = layout->collections->pdata[i];
        if (collection->completes != NULL)
            continue;
        json_t *steps = json_array();
        add_steps(layout, collection->root, tv_report_tree(report, "%s", collection->name), steps);
        json_object_set_new(plan, collection->name, steps);
    }
    tv_report_set(report, "collections", json_object());
    tv_report_set(report, "tables", json_object());
    tv_report_set(report, "trees", tv_schema_to_json(layout->schema));
    tv_report_set(report, "plan", plan);
    tv_report_text(report, "This was a dry run: nothing was written.");
}
