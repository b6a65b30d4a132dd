/* An index serves equalities on its first columns, and then one order or one range. */
#include "design/indexes.h"

#include "model/names.h"

#include <math.h>

enum { MOST_INDEXES = 56 }; /* MongoDB allows 64, and the source's unique keys need some */

bool tv_spot_is_id(const TvSpot *spot, unsigned column)
{
    TvColumns key = spot->table->table->key;
    return spot->parent == NULL && key.count == 1 && key.at[0] == column;
}

bool tv_spot_has_index(const TvSketch *sketch, const TvSpot *spot, unsigned column)
{
    for (unsigned i = 0; i < spot->index_count; i++)
        if (spot->indexes[i].columns[0] == column)
            return true;
    return sketch->has_any_index || tv_spot_is_id(spot, column);
}

static bool is_in_key(TvIndexKey key, unsigned column)
{
    return tv_columns_contain((TvColumns){key.columns, key.count}, column);
}

/* The share of rows that the filters on a column leave. `is_fixed` tells of an equality. */
static double column_share(const GPtrArray *filters, unsigned column, bool *is_fixed)
{
    double share = 1;
    *is_fixed = false;
    for (unsigned i = 0; i < filters->len; i++) {
        const TvFilter *filter = filters->pdata[i];
        if (filter->kind == TV_FILTER_OTHER || filter->column != (int)column)
            continue;
        share *= filter->share;
        *is_fixed = *is_fixed || filter->kind == TV_FILTER_EQUAL;
    }
    return share;
}

/* In an array each condition may hold for another element, so only the first column narrows. */
static void consider(TvSeek *best, const TvSpot *spot, TvIndexKey key, const GPtrArray *filters,
                     int order)
{
    double documents = tv_spot_copies(spot);
    bool is_ordered = order < 0;
    bool is_fixed = true;
    unsigned used = 0;
    for (; is_fixed && used < (spot->in_array ? 1 : key.count); used++) {
        double left = documents * column_share(filters, key.columns[used], &is_fixed);
        documents = used == 0 ? left : MAX(left, MIN(documents, 1));
        is_ordered = is_ordered || (int)key.columns[used] == order;
    }
    if (is_ordered && documents < best->documents)
        *best = (TvSeek){key, documents};
}

/* The narrowest filter of a kind on a column that can join `key`, or NULL. */
static const TvFilter *next_filter(const TvSpot *spot, TvIndexKey key, const GPtrArray *filters,
                                   TvFilterKind kind)
{
    const TvFilter *best = NULL;
    for (unsigned i = 0; i < filters->len; i++) {
        const TvFilter *filter = filters->pdata[i];
        if (filter->kind == kind && !is_in_key(key, (unsigned)filter->column) &&
            !tv_spot_is_id(spot, (unsigned)filter->column) &&
            (best == NULL || filter->share < best->share))
            best = filter;
    }
    return best;
}

/* Tries ever longer keys, so that a column is added only where it helps. */
static void consider_compounds(TvSeek *best, const TvSpot *spot, const GPtrArray *filters,
                               int order)
{
    for (TvIndexKey key = {0}; key.count + 1 < TV_MOST_KEY_COLUMNS;) {
        const TvFilter *equality = next_filter(spot, key, filters, TV_FILTER_EQUAL);
        if (equality == NULL)
            return;
        key.columns[key.count++] = (unsigned)equality->column;
        consider(best, spot, key, filters, order);
        const TvFilter *range = next_filter(spot, key, filters, TV_FILTER_RANGE);
        int last = order >= 0 || range == NULL ? order : range->column;
        if (last < 0 || is_in_key(key, (unsigned)last) || tv_spot_is_id(spot, (unsigned)last))
            continue;
        TvIndexKey longer = key;
        longer.columns[longer.count++] = (unsigned)last;
        consider(best, spot, longer, filters, order);
    }
}

TvSeek tv_spot_seek(const TvSketch *sketch, const TvSpot *spot, const GPtrArray *filters, int order)
{
    TvSeek best = {.documents = INFINITY};
    for (unsigned i = 0; i <= filters->len; i++) {
        const TvFilter *filter = i < filters->len ? filters->pdata[i] : NULL;
        int column = filter == NULL ? order : filter->kind != TV_FILTER_OTHER ? filter->column : -1;
        if (column >= 0 && tv_spot_has_index(sketch, spot, (unsigned)column))
            consider(&best, spot, tv_index_key((unsigned)column), filters, order);
    }
    if (sketch->has_any_index)
        consider_compounds(&best, spot, filters, order);
    for (unsigned i = 0; i < spot->index_count; i++) {
        bool is_fixed = false;
        column_share(filters, spot->indexes[i].columns[0], &is_fixed);
        if (is_fixed)
            consider(&best, spot, spot->indexes[i], filters, order);
    }
    return best;
}

TvIndexKey tv_spot_join_key(const TvSketch *sketch, const TvSpot *spot, const TvWay *way)
{
    TvColumns columns = way != NULL ? tv_way_to_columns(way) : (TvColumns){0};
    TvIndexKey key = {0};
    for (unsigned i = 0; i < columns.count && key.count < TV_MOST_KEY_COLUMNS; i++) {
        if (tv_spot_is_id(spot, columns.at[i]))
            return tv_index_key(columns.at[i]);
        if (tv_spot_has_index(sketch, spot, columns.at[i]))
            key.columns[key.count++] = columns.at[i];
    }
    return key;
}

void tv_spot_add_index(TvSpot *spot, TvIndexKey key)
{
    for (TvIndexKey *known = spot->indexes;
         known != NULL && known < spot->indexes + spot->index_count; known++) {
        if (memcmp(known->columns, key.columns, MIN(known->count, key.count) * sizeof(unsigned)) !=
            0)
            continue;
        *known = key.count > known->count ? key : *known;
        return;
    }
    unsigned count = 0;
    for (unsigned i = 0; i < spot->outline->spots->len; i++)
        count += ((const TvSpot *)spot->outline->spots->pdata[i])->index_count;
    if (spot->node == NULL && (count >= MOST_INDEXES || tv_spot_is_id(spot, key.columns[0])))
        return;
    spot->indexes = g_renew(TvIndexKey, spot->indexes, spot->index_count + 1);
    spot->indexes[spot->index_count++] = key;
}

/* As the layout will call it, should the column's own name be unfit for a field. */
static char *field_name(const TvTable *table, unsigned column)
{
    g_auto(TvNames) names = tv_names_new(TV_NAME_FIELD);
    for (unsigned i = 0; i < table->column_count; i++)
        if (i != column)
            g_free(tv_names_keep(&names, table->columns[i].name));
    return tv_names_claim(&names, table->columns[column].name);
}

static char *column_path(const TvSpot *spot, unsigned column)
{
    if (spot->node != NULL)
        return tv_field_path(spot->node, tv_node_field_of(spot->node, column));
    g_autofree char *name = field_name(spot->table->table, column);
    GString *path = g_string_new(name);
    for (; spot->parent != NULL; spot = spot->parent)
        g_string_prepend(g_string_prepend_c(path, '.'), tv_spot_name(spot));
    return g_string_free(path, FALSE);
}

char *tv_spot_describe_index(const TvSpot *spot, unsigned index)
{
    TvIndexKey key = spot->indexes[index];
    GString *text = g_string_new(key.count > 1 ? "(" : "");
    for (unsigned i = 0; i < key.count; i++) {
        g_autofree char *path = column_path(spot, key.columns[i]);
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", path);
    }
    return g_string_free(g_string_append(text, key.count > 1 ? ")" : ""), FALSE);
}
