/* Proposes a table's key. Columns are tried only where their names suggest it, since in a small
 * table almost any column is unique by chance. */
#include "profile/infer_steps.h"

enum { MOST_KEY_COLUMNS = 3 };

static TvLikeness likeness_elsewhere(const TvInferring *inferring, unsigned own,
                                     const TvName *column)
{
    TvLikeness best = TV_NAMES_DIFFER;
    g_autoptr(GArray) others = tv_name_index_targets(inferring->index, own, column);
    for (unsigned i = 0; i < others->len; i++) {
        unsigned other = g_array_index(others, unsigned, i);
        const TvNaming *naming = inferring->namings->pdata[other];
        if (other != own)
            best = MAX(best, tv_name_likeness(column, &naming->name));
    }
    return best;
}

/* How surely a column is the table's own identifier; 0 is not at all. */
static unsigned own_rank(const TvInferring *inferring, unsigned table, unsigned column)
{
    const TvNaming *naming = inferring->namings->pdata[table];
    const TvName *name = &naming->columns[column];
    bool is_id = g_strcmp0(name->mark, "id") == 0;
    if (!tv_can_identify(&naming->table->columns[column]) || tv_name_is_parent(name))
        return 0;
    if (tv_name_is_bare(name))
        return is_id ? 4 : 2 * (name->mark != NULL);
    TvLikeness own = tv_name_likeness(name, &naming->name);
    if (own == TV_NAMES_AGREE && (name->mark != NULL || column == 0))
        return is_id ? 3 : 2;
    if (column > 0 || likeness_elsewhere(inferring, table, name) > own)
        return 0;
    return name->mark != NULL || tv_name_index_is_elsewhere(inferring->index, naming->table,
                                                            naming->table->columns[0].name);
}

static void add_candidate(GArray *candidates, const unsigned *columns, unsigned count)
{
    TvColumns candidate = tv_columns_copy(columns, count);
    g_array_append_val(candidates, candidate);
}

static bool is_marked(const TvNaming *naming, unsigned column)
{
    return column < naming->table->column_count && naming->columns[column].mark != NULL &&
           tv_can_identify(&naming->table->columns[column]);
}

/* A line's number with its order's, the two ends of a junction, or the parent's key alone. */
static void add_leading_columns(const TvInferring *inferring, unsigned table, GArray *candidates)
{
    const TvNaming *naming = inferring->namings->pdata[table];
    static const unsigned first[MOST_KEY_COLUMNS] = {0, 1, 2};
    unsigned count = 0;
    while (count < MOST_KEY_COLUMNS && is_marked(naming, count))
        if (++count > 1)
            add_candidate(candidates, first, count);
    if (count == 1 && own_rank(inferring, table, 0) == 0)
        add_candidate(candidates, first, 1);
}

bool tv_infer_key(const TvInferring *inferring, unsigned table, TvColumns *key, GError **error)
{
    const TvNaming *naming = inferring->namings->pdata[table];
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(TvColumns));
    g_array_set_clear_func(candidates, (GDestroyNotify)tv_columns_clear);
    for (unsigned rank = 4; rank > 0; rank--)
        for (unsigned column = 0; column < naming->table->column_count; column++)
            if (own_rank(inferring, table, column) == rank)
                add_candidate(candidates, &column, 1);
    add_leading_columns(inferring, table, candidates);
    for (unsigned i = 0; i < candidates->len; i++) {
        TvColumns columns = g_array_index(candidates, TvColumns, i);
        TvKeyMeasure measure;
        if (!tv_measure_key(naming->table, columns, inferring->context, &measure, error))
            return false;
        if (measure.rows > 0 && measure.null_rows == 0 && measure.repeated_rows == 0) {
            *key = tv_columns_copy(columns.at, columns.count);
            break;
        }
    }
    return true;
}
