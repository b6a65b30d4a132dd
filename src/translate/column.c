/* Where a layout's documents hold a column. */
#include "translate/flow.h"

static const TvNode *only_child(const TvNode *junction)
{
    return junction->children->pdata[0];
}

const TvNode *tv_node_shown(const TvNode *node)
{
    return node->shape == TV_SHAPE_JUNCTION ? only_child(node) : node;
}

static int position_in(TvColumns columns, unsigned column)
{
    for (unsigned i = 0; i < columns.count; i++)
        if (columns.at[i] == column)
            return (int)i;
    return -1;
}

bool tv_are_stored_alike(TvTranslator *t, const TvTable *table, unsigned column,
                         const TvTable *other, unsigned other_column)
{
    TvTerm left = tv_term_column(t, table, column, "left", "us");
    TvTerm right = tv_term_column(t, other, other_column, "right", "us");
    if (left.form != right.form || left.form == TV_FORM_ANY || left.form == TV_FORM_OPAQUE)
        return false;
    if (left.spelling != NULL)
        return tv_comparison(t, TV_FN_EQUAL, left, right).left.form == left.form;
    return (left.collation == NULL && right.collation == NULL) || tv_assume_folded(t, left, right);
}

/* Only a key that is sure to have become `_id`, which is always indexed. */
static const char *key_path(TvTranslator *t, const TvNode *node, unsigned column, bool has_field)
{
    const TvTable *table = node->table;
    int position = position_in(table->key, column);
    if (node->parent != NULL || node->key_count == 0 || position < 0 ||
        node->key[position].micros_name != NULL || !tv_assume_key(t, table))
        return NULL;
    TvKind kind = table->columns[column].type.kind;
    unsigned kinds = tv_column_facts(t, table, column)->kinds;
    if (table->key_enforced && (kinds & ~(1U << kind)) != 0)
        return NULL;
    if (node->key_count == 1 &&
        (table->source->dialect != TV_DIALECT_SQLITE || kind == TV_INTEGER || kind == TV_TEXT))
        return "_id";
    return has_field || node->key_count == 1 ? NULL
                                             : tv_path_join(t, "_id", node->key[position].name);
}

/* A column of a link is known from the row at the link's other end. */
static TvTerm linked_column(TvTranslator *t, const TvBinding *binding, unsigned column)
{
    const TvNode *node = binding->node;
    TvBinding other = {0};
    unsigned source = 0;
    int position = node->parent ? position_in(node->own_side.columns, column) : -1;
    if (position >= 0 && binding->above != NULL) {
        other = *binding->above;
        source = node->parent_side.columns.at[position];
    } else if (node->shape == TV_SHAPE_JUNCTION &&
               (position = position_in(only_child(node)->parent_side.columns, column)) >= 0) {
        other = tv_binding_child(t, binding, only_child(node));
        other.above = NULL;
        source = only_child(node)->own_side.columns.at[position];
    }
    if (other.node == NULL ||
        !tv_are_stored_alike(t, node->table, column, other.node->table, source))
        return (TvTerm){0};
    TvTerm term = tv_binding_column(t, &other, source);
    if (term.mql == NULL || !binding->nullable)
        return term;
    term.nullable = true;
    return tv_term_as(term, tv_mql(t, "{$cond: [{$gt: [%1, null]}, %2, null]}",
                                   tv_mql_path(t, binding->path), term.mql));
}

/* An integer that points to the document around it is that one's `_id`, which is indexed. */
static TvTerm prefer_root_key(TvTranslator *t, const TvBinding *binding, unsigned column,
                              TvTerm term)
{
    const TvNode *node = binding->node;
    if (binding->above == NULL || binding->nullable || node->parent->parent != NULL ||
        term.form != TV_FORM_INTEGER)
        return term;
    TvTerm key = linked_column(t, binding, column);
    if (g_strcmp0(key.path, "_id") != 0 || key.node != node->parent)
        return term;
    term = tv_term_at(t, term, key.path);
    term.node = key.node;
    term.stored = key.stored;
    return term;
}

TvTerm tv_binding_column(TvTranslator *t, const TvBinding *binding, unsigned column)
{
    if (binding->columns != NULL)
        return binding->columns[column];
    const TvNode *node = binding->node;
    const TvField *field = tv_node_field_of(node, column);
    const char *key = key_path(t, node, column, field != NULL);
    if (field == NULL && key == NULL)
        return linked_column(t, binding, column);
    const char *name = key ? key : node->shape == TV_SHAPE_VALUE ? "" : field->name;
    const char *micros = key == NULL ? field->micros_name : NULL;
    TvTerm term = tv_term_column(t, node->table, column, tv_path_join(t, binding->path, name),
                                 micros ? tv_path_join(t, binding->path, micros) : NULL);
    term.nullable |= binding->nullable;
    term.missing = binding->nullable;
    if (binding->own && term.path != NULL) {
        g_autofree char *stored = key ? g_strdup(key) : tv_field_path(node, field);
        term.node = node;
        term.stored = tv_format(t, "%s", stored);
        return prefer_root_key(t, binding, column, term);
    }
    return term;
}

TvBinding tv_binding_child(TvTranslator *t, const TvBinding *parent, const TvNode *child)
{
    bool shares_place = parent->node->shape == TV_SHAPE_JUNCTION;
    return (TvBinding){
        .node = child,
        .path = shares_place ? parent->path : tv_path_join(t, parent->path, child->name),
        .above = tv_keep(t, parent, sizeof *parent),
        .own = parent->own,
    };
}

/* Columns that only serve to join an embedded table may not be needed. */
static bool joins_a_child(const TvNode *node, unsigned column)
{
    for (unsigned i = 0; i < node->children->len; i++)
        if (tv_columns_contain(((const TvNode *)node->children->pdata[i])->parent_side.columns,
                               column))
            return true;
    return false;
}

bool tv_node_holds(TvTranslator *t, const TvNode *node, const TvRelation *relation, bool surely)
{
    for (unsigned i = 0; i < relation->column_count; i++) {
        if (!t->used[relation->number][i] || tv_node_field_of(node, i) != NULL ||
            key_path(t, node, i, false) != NULL)
            continue;
        bool linked = node->parent != NULL && tv_columns_contain(node->own_side.columns, i);
        if (!linked && !((!surely || node->shape == TV_SHAPE_JUNCTION) && joins_a_child(node, i)))
            return false;
    }
    return true;
}

/* A bare value that is null may be no row at all, and $unwind takes an array within for more. */
bool tv_node_has_plain_values(TvTranslator *t, const TvNode *node)
{
    const TvNode *shown = tv_node_shown(node);
    if (shown->shape != TV_SHAPE_VALUE)
        return true;
    TvTerm value = tv_term_column(
        t, shown->table, MIN(shown->fields->column, shown->table->column_count - 1), "v", "us");
    return shown->fields->column < shown->table->column_count && value.form != TV_FORM_OPAQUE &&
           (node->is_array || !value.nullable);
}
