/* Choosing the link along which a tree is embedded. */
#include "model/layout_build.h"

#define PARENT_MARK "parent."

/* One way from a parent to a child. */
typedef struct {
    const TvLink *link;
    bool child_points;     /* the link's columns are the child's, or the junction's */
    const TvLink *onwards; /* from the junction to the child, or NULL */
} Route;

static GArray *direct_routes(const TvTable *parent, const TvTable *child)
{
    GArray *routes = g_array_new(FALSE, FALSE, sizeof(Route));
    for (unsigned side = 0; side < 2; side++) {
        const TvTable *from = side == 0 ? child : parent;
        for (unsigned i = 0; i < from->links->len; i++) {
            Route route = {from->links->pdata[i], side == 0};
            if (route.link->target == (side == 0 ? parent : child))
                g_array_append_val(routes, route);
        }
    }
    return routes;
}

static GArray *junction_routes(const TvTable *parent, const TvTable *junction, const TvTable *child)
{
    GArray *routes = g_array_new(FALSE, FALSE, sizeof(Route));
    for (unsigned i = 0; i < junction->links->len; i++)
        for (unsigned j = 0; j < junction->links->len; j++) {
            Route route = {junction->links->pdata[i], true, junction->links->pdata[j]};
            if (i != j && route.link->target == parent && route.onwards->target == child)
                g_array_append_val(routes, route);
        }
    return routes;
}

static const char *after_prefix(const char *name, const char *prefix)
{
    size_t length = strlen(prefix);
    return g_ascii_strncasecmp(name, prefix, length) == 0 ? name + length : name;
}

/* A column may stand after its table's name, and after "parent." if the table is the parent. */
static int find_via_column(const TvTable *table, const char *name, bool is_parent)
{
    int column = tv_table_find_column(table, name, NULL);
    if (column < 0 && is_parent)
        column = tv_table_find_column(table, after_prefix(name, PARENT_MARK), NULL);
    if (column >= 0)
        return column;
    g_autofree char *prefix = g_strconcat(table->name, ".", NULL);
    return tv_table_find_column(table, after_prefix(name, prefix), NULL);
}

/* Whether the words from `first` on are `columns`, in any order. */
static bool names_at(const GArray *via, unsigned first, const TvTable *table, TvColumns columns,
                     bool is_parent)
{
    g_auto(TvColumns) seen = {0};
    for (unsigned i = first; i < first + columns.count; i++) {
        int column = find_via_column(table, g_array_index(via, TvWord, i).text, is_parent);
        if (column < 0 || !tv_columns_contain(columns, (unsigned)column) ||
            tv_columns_contain(seen, (unsigned)column))
            return false;
        tv_columns_add(&seen, (unsigned)column);
    }
    return true;
}

static bool names(const GArray *via, const TvTable *table, TvColumns columns, bool is_parent)
{
    return via->len == columns.count && names_at(via, 0, table, columns, is_parent);
}

static bool names_both_links(const GArray *via, const Route *route)
{
    TvColumns near = route->link->columns;
    return via->len == near.count + route->onwards->columns.count &&
           names_at(via, 0, route->link->table, near, false) &&
           names_at(via, near.count, route->link->table, route->onwards->columns, false);
}

/* How well `via` describes a route: the highest wins, and 0 is not at all. A self-reference is
 * followed downwards unless `via` says otherwise. */
static unsigned fit(const GArray *via, const Route *route)
{
    const TvLink *link = route->link;
    if (via->len == 0)
        return route->child_points || link->table != link->target;
    if (names(via, link->table, link->columns, !route->child_points))
        return route->child_points ? 4 : 3;
    if (route->onwards != NULL)
        return names_both_links(via, route)
                   ? 4
                   : names(via, link->table, route->onwards->columns, false);
    if (names(via, link->target, link->target_columns, route->child_points))
        return route->child_points ? 1 : 2;
    return 0;
}

static void add_via_words(GArray *via, const TvLink *link, const char *prefix)
{
    for (unsigned i = 0; i < link->columns.count; i++) {
        g_autofree char *word =
            g_strconcat(prefix, link->table->columns[link->columns.at[i]].name, NULL);
        tv_words_add(via, word, (TvPosition){0});
    }
}

static unsigned count_best(const GArray *routes, const GArray *via, Route *best)
{
    unsigned best_fit = 1;
    unsigned count = 0;
    for (unsigned i = 0; i < routes->len; i++) {
        unsigned route_fit = fit(via, &g_array_index(routes, Route, i));
        if (route_fit < best_fit)
            continue;
        count = route_fit > best_fit ? 1 : count + 1;
        best_fit = route_fit;
        *best = g_array_index(routes, Route, i);
    }
    return count;
}

static bool selects(const GArray *routes, const GArray *via, const Route *route)
{
    Route best = {0};
    return count_best(routes, via, &best) == 1 && best.link == route->link &&
           best.child_points == route->child_points && best.onwards == route->onwards;
}

/* Fills an empty `via` with the plainest words that select `route`. */
static void spell_route(const GArray *routes, const Route *route, GArray *via)
{
    add_via_words(via, route->link, "");
    if (selects(routes, via, route))
        return;
    if (route->onwards != NULL) {
        add_via_words(via, route->onwards, "");
    } else if (!route->child_points) {
        g_array_set_size(via, 0);
        add_via_words(via, route->link, PARENT_MARK);
    }
}

void tv_tree_follow(TvTree *tree, const TvLink *link, bool child_points)
{
    g_autoptr(GArray) routes = child_points ? direct_routes(link->target, link->table)
                                            : direct_routes(link->table, link->target);
    Route route = {link, child_points};
    g_array_set_size(tree->via, 0);
    if (!selects(routes, tree->via, &route))
        spell_route(routes, &route, tree->via);
}

static bool hint_routes(const GArray *routes, const char *verb, GError **error)
{
    g_autoptr(GString) choices = g_string_new(NULL);
    for (unsigned i = 0; i < routes->len; i++) {
        g_autoptr(GArray) via = tv_words_new();
        spell_route(routes, &g_array_index(routes, Route, i), via);
        g_string_append(choices, i > 0 ? " or \"via: [" : "\"via: [");
        for (unsigned j = 0; j < via->len; j++)
            g_string_append_printf(choices, "%s%s", j > 0 ? ", " : "",
                                   g_array_index(via, TvWord, j).text);
        g_string_append(choices, "]\"");
    }
    return tv_error_hint(error, "%s %s", verb, choices->str);
}

static const TvTable *find_junction(const TvTable *parent, const TvTable *child)
{
    for (unsigned i = 0; i < parent->referrers->len; i++) {
        const TvLink *link = parent->referrers->pdata[i];
        g_autoptr(GArray) routes = junction_routes(parent, link->table, child);
        if (routes->len > 0)
            return link->table;
    }
    return NULL;
}

static bool fail_unlinked(const TvTree *tree, const TvTable *parent, const TvTable *child,
                          GError **error)
{
    if (tree->through.text != NULL)
        tv_fail_at(error, tree->through.at, "\"%s\" does not link to both tables",
                   tree->through.text);
    else
        tv_fail_at(error, tree->table.at, "no link joins these tables");
    const TvTable *junction = find_junction(parent, child);
    if (junction != NULL)
        return tv_error_hint(error, "write \"through: %s\"", junction->name);
    return tv_error_hint(error, "declare the link under the source's \"links\", as "
                                "\"child(column) -> parent(column)\"");
}

static bool choose_route(const GArray *routes, const TvTree *tree, Route *route, GError **error)
{
    unsigned count = count_best(routes, tree->via, route);
    if (count == 1)
        return true;
    if (tree->via->len > 0) {
        tv_fail_at(error, g_array_index(tree->via, TvWord, 0).at, "%s the columns in \"via\"",
                   count == 0 ? "no link between them has" : "several links have");
        return hint_routes(routes, "write", error);
    }
    if (count == 2)
        tv_fail_at(error, tree->table.at, "two links join these tables");
    else
        tv_fail_at(error, tree->table.at, "%u links join these tables", count);
    return hint_routes(routes, "add", error);
}

static TvNode *add_child(TvCollection *collection, TvNode *parent, const TvLink *link, bool points)
{
    TvNode *node = tv_node_add(collection, parent, points ? link->table : link->target);
    node->link = link;
    node->points_to_parent = points;
    node->is_array = points && !tv_table_is_unique(link->table, link->columns);
    return node;
}

static TvTable *find_table(const TvCatalog *catalog, TvWord name, GError **error)
{
    TvTable *table = tv_catalog_find_table(catalog, name.text, error);
    if (table == NULL)
        tv_error_locate(error, name.at);
    return table;
}

TvNode *tv_node_link(TvCollection *collection, TvNode *parent, const TvTree *tree,
                     const TvCatalog *catalog, GError **error)
{
    TvTable *table = find_table(catalog, tree->table, error);
    if (table == NULL)
        return NULL;
    if (parent == NULL)
        return tv_node_add(collection, NULL, table);
    TvTable *junction = tree->through.text ? find_table(catalog, tree->through, error) : NULL;
    if (tree->through.text != NULL && junction == NULL)
        return NULL;

    g_autoptr(GArray) routes = junction ? junction_routes(parent->table, junction, table)
                                        : direct_routes(parent->table, table);
    Route route = {0};
    if (routes->len == 0)
        fail_unlinked(tree, parent->table, table, error);
    if (routes->len == 0 || !choose_route(routes, tree, &route, error)) {
        tv_error_prefix(error, "cannot embed \"%s\" in \"%s\"", table->name, parent->table->name);
        return NULL;
    }
    TvNode *node = add_child(collection, parent, route.link, route.child_points);
    if (route.onwards == NULL)
        return node;
    node->shape = TV_SHAPE_JUNCTION;
    node->is_array = true;
    return add_child(collection, node, route.onwards, false);
}
