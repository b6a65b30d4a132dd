/* For the tree editor: what may be embedded in a table, and the query that a tree stands for. */
#include "format/schema_text.h"
#include "profile/infer.h"
#include "run/workbench/answers.h"
#include "sql/quote.h"

static void offer(json_t *offers, const TvFacts *facts, const TvTree *tree, const TvWay *way,
                  bool many)
{
    g_autofree char *link = tv_link_text(way->link);
    json_array_append_new(offers, json_pack("{so so sb so?}", "tree", tv_tree_to_json(tree), "link",
                                            tv_json_text(link), "many", many, "fan_out",
                                            facts->is_assumed ? NULL : json_real(way->fan_out)));
}

static void add_via(TvTree *tree, const TvLink *link)
{
    for (unsigned i = 0; i < link->columns.count; i++)
        tv_words_add(tree->via, link->table->columns[link->columns.at[i]].name, (TvPosition){0});
}

/* A junction is a table with two links that together are its key. */
static void offer_beyond(json_t *offers, const TvFacts *facts, const TvWay *way)
{
    const TvTable *junction = way->to->table;
    if (!tv_way_is_array(way) || junction->links->len != 2)
        return;
    const TvLink *onwards = junction->links->pdata[junction->links->pdata[0] == way->link];
    g_auto(TvColumns) both = tv_columns_copy(way->link->columns.at, way->link->columns.count);
    for (unsigned i = 0; i < onwards->columns.count; i++)
        tv_columns_add(&both, onwards->columns.at[i]);
    const TvWay *further = tv_facts_way(facts, onwards, false);
    if (!further->can_embed || !tv_table_is_unique(junction, both))
        return;
    g_autoptr(TvTree) tree = tv_tree_new(further->to->name);
    tree->through.text = g_strdup(way->to->name);
    if (onwards->target == way->link->target) {
        add_via(tree, way->link);
        add_via(tree, onwards);
    }
    offer(offers, facts, tree, way, true);
}

bool tv_answer_links(const TvRequest *request, G_GNUC_UNUSED const TvCall *call, TvReport *report,
                     GError **error)
{
    const TvFacts *facts = request->bench->reading->study->facts;
    const TvTable *table =
        tv_catalog_find_table(facts->catalog, tv_member_text(request->body, "table"), error);
    if (table == NULL)
        return false;
    const TvFactsTable *known = tv_facts_table(facts, table);
    json_t *offers = json_array();
    for (unsigned i = 0; i < known->ways->len; i++) {
        const TvWay *way = known->ways->pdata[i];
        if (way->is_implied || !way->can_embed)
            continue;
        g_autoptr(TvTree) tree = tv_tree_new(way->to->name);
        tv_tree_follow(tree, way->link, way->goes_down);
        offer(offers, facts, tree, way, tv_way_is_array(way));
        offer_beyond(offers, facts, way);
    }
    tv_report_set(report, "table", tv_json_text(known->name));
    tv_report_set(report, "links", offers);
    return true;
}

static void append_table(GString *sql, const TvCatalog *catalog, TvDialect dialect,
                         const TvNode *node)
{
    g_autofree char *name = tv_catalog_table_name(catalog, node->table);
    g_auto(GStrv) parts = g_strsplit(name, ".", -1);
    for (char **part = parts; *part != NULL; part++) {
        g_string_append(sql, part != parts ? "." : "");
        tv_sql_append_name(sql, dialect, *part);
    }
    g_string_append_printf(sql, " t%u", node->number + 1);
}

static void append_column(GString *sql, TvDialect dialect, const TvNode *node, unsigned column)
{
    g_string_append_printf(sql, "t%u.", node->number + 1);
    tv_sql_append_name(sql, dialect, node->table->columns[column].name);
}

bool tv_answer_tree_sql(const TvRequest *request, G_GNUC_UNUSED const TvCall *call,
                        TvReport *report, GError **error)
{
    const TvCatalog *catalog = request->bench->reading->session->catalog;
    g_autoptr(TvSchema) schema = tv_request_schema(request, error);
    g_autoptr(TvLayout) layout = schema ? tv_lay_out_alone(schema, catalog, error) : NULL;
    if (layout == NULL)
        return false;
    TvDialect dialect = ((const TvSource *)catalog->sources->pdata[0])->dialect;
    const GPtrArray *nodes = ((const TvCollection *)layout->collections->pdata[0])->nodes;
    g_autoptr(GString) sql = g_string_new("SELECT *");
    for (unsigned i = 0; i < nodes->len; i++) {
        const TvNode *node = nodes->pdata[i];
        g_string_append(sql, i == 0 ? "\nFROM " : "\nLEFT JOIN ");
        append_table(sql, catalog, dialect, node);
        for (unsigned j = 0; j < node->own_side.columns.count; j++) {
            g_string_append(sql, j == 0 ? " ON " : " AND ");
            append_column(sql, dialect, node, node->own_side.columns.at[j]);
            g_string_append(sql, " = ");
            append_column(sql, dialect, node->parent, node->parent_side.columns.at[j]);
        }
    }
    tv_report_set(report, "shapes", tv_shapes_json(request->bench->reading->study->facts, layout));
    tv_report_set(report, "sql", tv_json_text(sql->str));
    return true;
}
