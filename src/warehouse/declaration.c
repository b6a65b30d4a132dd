#include "warehouse/declaration.h"

#include "base/hash.h"
#include "model/source.h"
#include "warehouse/fit.h"

#include <inttypes.h>

static const json_t *recall_star(const json_t *memory, const TvStar *star)
{
    return json_object_get(json_object_get(memory, "tables"), star->table->shape->name);
}

static json_t *member(json_t *object, const char *name)
{
    if (!json_is_object(json_object_get(object, name)))
        json_object_set_new(object, name, json_object());
    return json_object_get(object, name);
}

static char *name_origin(const TvFeedSpec *feed, const TvTable *table)
{
    if (feed->query.text != NULL)
        return g_strdup_printf("query %016" PRIx64,
                               tv_hash_bytes(feed->query.text, strlen(feed->query.text), 0));
    return g_strconcat(table->source != NULL ? table->source->name : "", ".", table->name, NULL);
}

/* TV_NULL where no load has read the column. */
static TvType recall_type(const json_t *memory, const char *origin, const char *column)
{
    const char *name = json_string_value(
        json_object_get(json_object_get(json_object_get(memory, "types"), origin), column));
    TvType type = {TV_NULL};
    return name != NULL && tv_type_parse(name, &type) ? (TvType){type.kind} : (TvType){TV_NULL};
}

/* One stray word in a file must not turn a column of numbers into text for good. */
static TvType choose_type(TvType known, const TvTable *table, const TvColumn *column,
                          TvContext *context)
{
    TvKind kind = column->type.kind;
    if (known.kind == TV_NULL || known.kind == kind)
        return column->type;
    kind = kind == TV_FLOAT ? TV_DECIMAL : kind;
    if (!tv_kind_widens(known.kind, kind))
        return known;
    if (kind != TV_TEXT || column->is_declared ||
        (table->source != NULL && table->source->driver->settle_types == NULL))
        return (TvType){kind};
    tv_context_note(
        context,
        "column \"%s\" of \"%s\" was loaded as integers, so rows with other values wait "
        "in quarantine; if they are right, declare the column as text under \"types\"",
        column->name, table->name);
    return known;
}

TvTable *tv_declaration_fix_types(const json_t *memory, const TvFeedSpec *feed,
                                  const TvTable *table, TvContext *context)
{
    g_autofree char *origin = name_origin(feed, table);
    TvTable *shape = tv_table_new(table->name);
    shape->source = table->source;
    shape->is_view = table->is_view;
    shape->key = tv_columns_copy(table->key.at, table->key.count);
    for (unsigned i = 0; i < table->column_count; i++) {
        const TvColumn *column = &table->columns[i];
        TvType known = recall_type(memory, origin, column->name);
        tv_table_add_column(shape, column->name, choose_type(known, table, column, context));
    }
    return shape;
}

static void append_pairs(GString *text, const GArray *pairs)
{
    for (unsigned i = 0; i < pairs->len; i++)
        g_string_append_printf(text, "%s\t%s\t", g_array_index(pairs, TvPair, i).name.text,
                               g_array_index(pairs, TvPair, i).value.text);
    g_string_append_c(text, '\n');
}

static json_t *hash_declaration(const TvFeed *feed)
{
    const TvStarSpec *star = feed->star->spec;
    g_autoptr(GString) text = g_string_new(feed->spec->changed_at.text);
    g_string_append(text, star->as_of.text != NULL ? star->as_of.text : "");
    for (unsigned i = 0; i < feed->star->field_count; i++) {
        const TvEtlField *field = &feed->star->fields[i];
        g_string_append_printf(text, "\t%s %d %u", field->name, field->required,
                               field->change_type);
    }
    const GArray *lists[] = {star->clean, star->rules, star->defaults, star->prefer,
                             feed->spec->fields};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        append_pairs(text, lists[i]);
    return json_sprintf("%016" PRIx64, tv_hash_bytes(text->str, text->len, feed->links));
}

static json_t *list_columns(const TvTable *table)
{
    json_t *names = json_array();
    for (unsigned i = 0; i < table->column_count; i++)
        json_array_append_new(names, tv_json_text(table->columns[i].name));
    return names;
}

static json_t *describe_feed(const TvFeed *feed)
{
    g_autofree char *names = tv_table_column_names(feed->row, feed->row->key);
    g_autofree char *key = g_ascii_strdown(names, -1);
    return json_pack("{so so so so}", "declared", hash_declaration(feed), "key", tv_json_text(key),
                     "columns", list_columns(feed->table), "reads", list_columns(feed->row));
}

static json_t *list_identity(const TvStar *star)
{
    json_t *names = json_array();
    for (unsigned i = 0; !star->is_fact && i < star->lead_count; i++)
        json_array_append_new(names, tv_json_text(star->fields[i].name));
    return names;
}

static bool lists(const json_t *names, const char *name)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (json_is_string(json_array_get(names, i)) &&
            tv_names_alike(json_string_value(json_array_get(names, i)), name))
            return true;
    return false;
}

/* A field that was mapped by its name must not turn to NULL in silence. */
static bool check_columns(const TvFeed *feed, const json_t *before, TvContext *context,
                          GError **error)
{
    for (unsigned i = 0; i < feed->star->field_count; i++) {
        const char *name = feed->star->fields[i].name;
        if (feed->fields[i].parts->len > 0 || !lists(json_object_get(before, "reads"), name))
            continue;
        tv_fail_at(error, feed->spec->at, "the column \"%s\" has disappeared from feed \"%s\"",
                   name, feed->name);
        return tv_error_hint(error, "map it under \"fields\", to another column or to null");
    }
    for (unsigned i = 0; i < feed->table->column_count; i++)
        if (!tv_columns_contain(feed->reads, i) &&
            !lists(json_object_get(before, "columns"), feed->table->columns[i].name))
            tv_context_note(context,
                            "feed \"%s\" has a new column \"%s\", which \"%s\" does not use",
                            feed->name, feed->table->columns[i].name, feed->star->name);
    return true;
}

static bool compare_feed(TvFeed *feed, const json_t *before, TvContext *context, GError **error)
{
    g_autoptr(json_t) now = describe_feed(feed);
    feed->reads_changed =
        !json_equal(json_object_get(before, "reads"), json_object_get(now, "reads"));
    feed->redeclared = feed->reads_changed || !json_equal(json_object_get(before, "declared"),
                                                          json_object_get(now, "declared"));
    const json_t *key = json_object_get(before, "key");
    if (feed->star->is_fact && json_is_string(key) &&
        !json_equal(key, json_object_get(now, "key"))) {
        tv_fail_at(
            error, feed->spec->at,
            "feed \"%s\" was loaded with the key (%s), and another would load its facts again",
            feed->name, json_string_value(key));
        return tv_error_hint(error, "put that key back, or give the fact a new name");
    }
    return before == NULL || check_columns(feed, before, context, error);
}

static bool has_feed(const TvStar *star, const char *name)
{
    for (unsigned i = 0; i < star->feeds->len; i++)
        if (strcmp(((TvFeed *)star->feeds->pdata[i])->name, name) == 0)
            return true;
    return false;
}

static bool compare_feeds(const TvStar *star, json_t *feeds, TvContext *context, GError **error)
{
    const TvFeed *added = NULL;
    for (unsigned i = 0; i < star->feeds->len; i++) {
        TvFeed *feed = star->feeds->pdata[i];
        added = json_object_get(feeds, feed->name) == NULL ? feed : added;
        if (!compare_feed(feed, json_object_get(feeds, feed->name), context, error))
            return false;
    }
    for (void *at = json_object_iter(feeds); at != NULL; at = json_object_iter_next(feeds, at)) {
        const char *name = json_object_iter_key(at);
        if (has_feed(star, name))
            continue;
        if (added != NULL) {
            tv_fail_at(error, added->spec->at,
                       "\"%s\" was loaded from feed \"%s\", and \"%s\" would load its rows again",
                       star->name, name, added->name);
            return tv_error_hint(error,
                                 "if it is the same feed, give it \"name: %s\"; if not, keep the "
                                 "old one for one more load",
                                 name);
        }
        tv_context_note(context, "\"%s\" no longer has the feed \"%s\"; what it loaded stays",
                        star->name, name);
    }
    return true;
}

static const char *dimension_of(const TvEtlField *reference)
{
    return reference->dimension != NULL ? reference->dimension->name : "date";
}

/* One column must not hold the keys of two dimensions. */
static bool compare_references(const TvStar *star, const json_t *before, GError **error)
{
    for (unsigned i = 0; star->is_fact && i < star->lead_count; i++) {
        const TvEtlField *field = &star->fields[i];
        g_autofree char *name = g_utf8_casefold(field->name, -1);
        const char *old = json_string_value(json_object_get(before, name));
        if (old == NULL || tv_names_alike(old, dimension_of(field)))
            continue;
        tv_fail_at(error, ((TvReferenceSpec *)star->spec->references->pdata[i])->name.at,
                   "\"%s\" of \"%s\" holds keys of \"%s\", and not of \"%s\"", field->name,
                   star->name, old, dimension_of(field));
        return tv_error_hint(error, "give the reference a new name, and so a column of its own");
    }
    return true;
}

static bool compare_star(const TvStar *star, const json_t *before, TvContext *context,
                         GError **error)
{
    g_autoptr(json_t) identity = list_identity(star);
    bool loses_versions = json_is_true(json_object_get(before, "versioned")) && !star->is_versioned;
    if (loses_versions || !json_equal(json_object_get(before, "identity"), identity)) {
        tv_fail_at(error, star->spec->name.at, "\"%s\" was loaded with %s", star->name,
                   loses_versions ? "versions, and now has no type 2 attribute"
                                  : "another identity");
        return tv_error_hint(error, "put that back, or give the dimension a new name");
    }
    return compare_references(star, json_object_get(before, "references"), error) &&
           compare_feeds(star, json_object_get(before, "feeds"), context, error);
}

/* A number and its text have different digests. */
static void compare_types(const json_t *memory, TvFeed *feed)
{
    g_autofree char *origin = name_origin(feed->spec, feed->table);
    for (unsigned i = 0; i < feed->row->column_count; i++) {
        const TvColumn *column = &feed->row->columns[i];
        if (!tv_kind_widens(recall_type(memory, origin, column->name).kind, column->type.kind))
            continue;
        feed->widened = true;
        if (column->type.kind == TV_TEXT)
            feed->redeclared = feed->reads_changed = true;
    }
}

bool tv_declaration_compare(const json_t *memory, TvEtl *etl, TvContext *context, GError **error)
{
    for (unsigned i = 0; i < etl->stars->len; i++) {
        const json_t *before = recall_star(memory, etl->stars->pdata[i]);
        if (before != NULL && !compare_star(etl->stars->pdata[i], before, context, error))
            return false;
    }
    for (unsigned i = 0; i < etl->feeds->len; i++)
        compare_types(memory, etl->feeds->pdata[i]);
    return true;
}

bool tv_declaration_gains_versions(const json_t *memory, const TvStar *star)
{
    return star->is_versioned &&
           json_is_false(json_object_get(recall_star(memory, star), "versioned"));
}

static void remember_types(json_t *memory, const TvFeed *feed)
{
    g_autofree char *origin = name_origin(feed->spec, feed->table);
    json_t *types = member(member(memory, "types"), origin);
    for (unsigned i = 0; i < feed->row->column_count; i++)
        json_object_set_new(types, feed->row->columns[i].name,
                            json_string(tv_kind_name(feed->row->columns[i].type.kind)));
}

/* A reference that is taken out leaves its column, so it is not forgotten. */
static void remember_references(json_t *references, const TvStar *star)
{
    for (unsigned i = 0; star->is_fact && i < star->lead_count; i++) {
        g_autofree char *name = g_utf8_casefold(star->fields[i].name, -1);
        json_object_set_new(references, name, tv_json_text(dimension_of(&star->fields[i])));
    }
}

json_t *tv_declaration_remember(const json_t *memory, const TvEtl *etl, const TvFeedCounts *counts)
{
    json_t *next = json_deep_copy(memory);
    json_t *tables = member(next, "tables");
    for (unsigned i = 0; i < etl->stores->len; i++) {
        const TvEtlStore *store = etl->stores->pdata[i];
        if (store->kind == TV_STORE_TABLE)
            json_object_del(member(tables, store->shape->name), "feeds");
    }
    for (unsigned i = 0; i < etl->feeds->len; i++) {
        const TvFeed *feed = etl->feeds->pdata[i];
        json_t *star = member(tables, feed->star->table->shape->name);
        json_object_set_new(star, "identity", list_identity(feed->star));
        json_object_set_new(star, "versioned", json_boolean(feed->star->is_versioned));
        json_object_set_new(member(star, "feeds"), feed->name, describe_feed(feed));
        remember_references(member(star, "references"), feed->star);
        if (counts[i].read > 0)
            remember_types(next, feed);
    }
    return next;
}
