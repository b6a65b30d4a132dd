/* The keys by which the two sides of a link join. */
#include "model/layout_build.h"
#include "model/source.h"
#include "model/value_text.h"

static void clear_no_link_value(void *data)
{
    TvValue *value = data;
    if (tv_kind_has_bytes(value->kind))
        g_free((void *)value->bytes);
}

static void add_no_link_value(GArray *values, const char *text, TvKind kind)
{
    g_auto(TvArena) arena = {0};
    TvValue written = tv_text(text);
    TvValue value = written;
    if (!tv_value_convert(&written, kind, &arena, &value))
        value = written;
    if (tv_kind_has_bytes(value.kind))
        value.bytes = memcpy(g_malloc0(value.length + TV_BUFFER_SLACK), value.bytes, value.length);
    g_array_append_val(values, value);
}

/* The user's words, as values of each of the link's columns. */
static GArray *no_link_values(const TvLink *link)
{
    const TvSource *source = link->table->source;
    if (source == NULL || source->no_link->len == 0)
        return NULL;
    GArray *values = g_array_new(FALSE, FALSE, sizeof(TvValue));
    g_array_set_clear_func(values, clear_no_link_value);
    for (unsigned i = 0; i < source->no_link->len; i++)
        for (unsigned j = 0; j < link->columns.count; j++) {
            TvKind kind = link->table->columns[link->columns.at[j]].type.kind;
            add_no_link_value(values, source->no_link->pdata[i], kind);
            if (kind == TV_NULL)
                add_no_link_value(values, source->no_link->pdata[i], TV_DECIMAL);
        }
    return values;
}

/* As in a foreign key, the value that points is read as the type that it points to. */
static TvKind conversion(TvKind from, TvKind to)
{
    bool keys_agree = from == to || (tv_kind_is_number(from) && tv_kind_is_number(to)) ||
                      (tv_kind_is_moment(from) && tv_kind_is_moment(to));
    return keys_agree ? TV_NULL : to;
}

const TvColumn *tv_link_compare_as(const TvLink *link, unsigned position)
{
    const TvColumn *target = &link->target->columns[link->target_columns.at[position]];
    bool one_source = link->table->source != NULL && link->table->source == link->target->source;
    /* PostgreSQL drops the padding of a char(n) that points to any other text. */
    bool padded =
        g_strcmp0(link->table->columns[link->columns.at[position]].collation, "bpchar") == 0 &&
        target->type.kind == TV_TEXT;
    return one_source && (target->collation != NULL || padded) ? target : NULL;
}

TvJoinSide tv_link_side(const TvLink *link, bool points)
{
    TvColumns columns = points ? link->columns : link->target_columns;
    TvJoinSide side = {
        .columns = tv_columns_copy(columns.at, columns.count),
        .convert_to = g_new0(TvKind, columns.count),
        .no_link = points ? no_link_values(link) : NULL,
    };
    /* The target converts too, so that its misfits still meet the values that point to them. */
    for (unsigned i = 0; i < columns.count; i++)
        if (tv_link_compare_as(link, i) == NULL)
            side.convert_to[i] =
                conversion(link->table->columns[link->columns.at[i]].type.kind,
                           link->target->columns[link->target_columns.at[i]].type.kind);
    return side;
}

static TvJoinSide make_side(TvNode *node, const TvLink *link, bool points)
{
    TvJoinSide side = tv_link_side(link, points);
    for (unsigned i = 0; i < side.columns.count; i++)
        tv_columns_add(&side.slots,
                       tv_node_read(node, side.columns.at[i], tv_link_compare_as(link, i)));
    for (unsigned i = 0; side.no_link != NULL && i < side.columns.count; i++)
        tv_columns_add(&side.value_slots, tv_node_read(node, side.columns.at[i], NULL));
    return side;
}

void tv_join_side_clear(TvJoinSide *side)
{
    tv_columns_clear(&side->columns);
    tv_columns_clear(&side->slots);
    tv_columns_clear(&side->value_slots);
    g_free(side->convert_to);
    if (side->no_link != NULL)
        g_array_unref(side->no_link);
}

void tv_node_bind_sides(TvNode *node)
{
    node->own_side = make_side(node, node->link, node->points_to_parent);
    node->parent_side = make_side(node->parent, node->link, !node->points_to_parent);
}
