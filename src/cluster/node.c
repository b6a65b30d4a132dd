#include "cluster/node.h"

#define RECORDS "_transvase_layout"
#define STAGED_PREFIX "_transvase_new_"
#define LOCK "transvase cluster"
#define DISTRIBUTE_HINT "run \"transvase cluster distribute -n %u\" first"

enum { RECORD_VERSION = 1 };

static TvDatabase *connect_to(const TvPlace *place, TvAccess access, TvContext *context,
                              GError **error)
{
    g_autoptr(TvDatabase) database = tv_database_check_place(place, error)
                                         ? tv_database_open(place, access, context, error)
                                         : NULL;
    if (database == NULL)
        return NULL;
    /* MariaDB would join unindexed tables by nested loops; MySQL lacks the setting, and does not.
     */
    if (database->dialect == TV_DIALECT_MYSQL)
        tv_database_run(database, NULL, "SET join_cache_level = 4, join_buffer_size = 67108864");
    database->is_verbatim = database->dialect == TV_DIALECT_SQLITE;
    if (database->is_verbatim &&
        !tv_database_run(database, error,
                         "PRAGMA mmap_size = 2000000000; PRAGMA temp.cache_size = -%zu",
                         MIN(context->memory / 4096, (size_t)1 << 20)))
        return NULL;
    return g_steal_pointer(&database);
}

void tv_cluster_node_free(TvClusterNode *node)
{
    g_clear_pointer(&node->database, tv_database_free);
    json_decref(node->record);
    g_free(node);
}

char *tv_node_staged_name(const char *id, unsigned position)
{
    return g_strdup_printf(STAGED_PREFIX "%s_%u", id, position);
}

static const char *text_of(const json_t *record, const char *member)
{
    const char *text = json_string_value(json_object_get(record, member));
    return text != NULL ? text : "";
}

static unsigned count_of(const json_t *record, const char *member)
{
    return (unsigned)json_integer_value(json_object_get(record, member));
}

static const json_t *tables_of(const json_t *record)
{
    return json_object_get(json_object_get(record, "census"), "tables");
}

/* Leaves `text` NULL where no record is in one of `states`. A committed one comes first. */
static bool read_member(TvDatabase *database, const char *member, const char *states, char **text,
                        GError **error)
{
    g_autoptr(TvTable) shape = NULL;
    if (!tv_database_describe(database, RECORDS, &shape, error))
        return false;
    if (shape == NULL)
        return true;
    g_autofree char *sql = g_strdup_printf(
        "SELECT %s FROM " RECORDS " WHERE state IN (%s) ORDER BY state", member, states);
    g_auto(TvResult) result = {0};
    TvBatch batch = {0};
    if (!tv_database_query(database, sql, NULL, 0, NULL, &result, error) ||
        !tv_stream_next(result.rows, &batch, error))
        return false;
    if (batch.rows > 0 && tv_kind_has_bytes(batch.values->kind))
        *text = g_strndup(batch.values->bytes, batch.values->length);
    return true;
}

static bool read_record(TvDatabase *database, const char *states, json_t **record, GError **error)
{
    g_autofree char *text = NULL;
    if (!read_member(database, "record", states, &text, error))
        return false;
    json_decref(*record);
    *record = text != NULL ? json_loads(text, 0, NULL) : NULL;
    if (text == NULL || count_of(*record, "version") == RECORD_VERSION)
        return true;
    tv_fail(error, TV_ERROR_INPUT, "the layout in %s %s", database->shown,
            count_of(*record, "version") > RECORD_VERSION ? "was made by a newer Transvase"
                                                          : "has a damaged record");
    return tv_error_hint(error, "to start afresh, remove the nodes and distribute again");
}

static bool holds_table(const json_t *record, const char *name)
{
    for (size_t i = 0; i < json_array_size(tables_of(record)); i++)
        if (strcmp(text_of(json_array_get(tables_of(record), i), "name"), name) == 0)
            return true;
    return false;
}

/* Every step may be repeated, since MySQL commits each by itself. */
static bool swap_in(TvClusterNode *node, const json_t *next, GError **error)
{
    TvDatabase *database = node->database;
    bool at_once = tv_database_can(database, TV_DATABASE_UNDOES_DDL);
    if (at_once && !tv_database_begin(database, error))
        return false;
    for (size_t i = 0; i < json_array_size(tables_of(node->record)); i++) {
        const char *name = text_of(json_array_get(tables_of(node->record), i), "name");
        if (!holds_table(next, name) && !tv_database_drop_table(database, name, 0, error))
            return false;
    }
    for (unsigned i = 0; i < json_array_size(tables_of(next)); i++) {
        g_autofree char *staged = tv_node_staged_name(text_of(next, "id"), i);
        const char *name = text_of(json_array_get(tables_of(next), i), "name");
        g_autoptr(TvTable) shape = NULL;
        if (!tv_database_describe(database, staged, &shape, error) ||
            (shape != NULL && !tv_database_swap_table(database, staged, name, error)))
            return false;
    }
    return (at_once || tv_database_begin(database, error)) &&
           tv_database_run(database, error, "DELETE FROM " RECORDS " WHERE state = 'live'") &&
           tv_database_run(database, error, "UPDATE " RECORDS " SET state = 'live'") &&
           tv_database_commit(database, error);
}

/* Gives `node->record`, after swapping in the layout `id` if that is still to be done. */
static bool catch_up(TvClusterNode *node, const char *id, bool is_locked, GError **error)
{
    TvDatabase *database = node->database;
    g_autoptr(json_t) next = NULL;
    if (!read_record(database, "'live'", &node->record, error) ||
        !read_record(database, "'committed', 'staged'", &next, error))
        return false;
    if (next == NULL || g_strcmp0(text_of(next, "id"), id) != 0)
        return true;
    if (is_locked)
        return swap_in(node, next, error) && read_record(database, "'live'", &node->record, error);
    bool done =
        tv_database_lock(database, LOCK, TV_LOCK_REFUSE, error) && catch_up(node, id, true, error);
    if (done)
        tv_database_unlock(database, LOCK);
    return done;
}

/* NULL in `id` where no layout was ever committed. */
static bool share_committed(const TvClusterNode *node, char **id, GError **error)
{
    return (node->ranks->rank > 0 ||
            read_member(node->database, "id", "'committed', 'live'", id, error)) &&
           tv_ranks_share(node->ranks, id, error);
}

static TvClusterNode *new_node(TvRanks *ranks)
{
    return g_memdup2(&(TvClusterNode){ranks}, sizeof(TvClusterNode));
}

TvClusterNode *tv_node_create(TvRanks *ranks, const TvPlace *place, GError **error)
{
    g_autoptr(TvClusterNode) node = new_node(ranks);
    g_autofree char *id = NULL;
    node->database = connect_to(place, TV_ACCESS_CREATE, ranks->context, error);
    bool opened = node->database != NULL &&
                  tv_database_lock(node->database, LOCK, TV_LOCK_REFUSE, error) &&
                  share_committed(node, &id, error) && catch_up(node, id, true, error) &&
                  tv_node_discard(node, error);
    return opened ? g_steal_pointer(&node) : NULL;
}

static bool connect_to_layout(TvClusterNode *node, const TvPlace *place, GError **error)
{
    node->database = connect_to(place, TV_ACCESS_WRITE, node->ranks->context, error);
    if (node->database == NULL && g_error_matches(*error, TV_ERROR, TV_ERROR_INPUT))
        tv_error_hint(error, DISTRIBUTE_HINT, node->ranks->count);
    return node->database != NULL;
}

static bool check_first(TvClusterNode *node, GError **error)
{
    g_autoptr(json_t) record = NULL;
    unsigned count = node->ranks->count;
    if (!read_record(node->database, "'committed', 'live'", &record, error))
        return false;
    if (record != NULL && count_of(record, "ranks") == count)
        return true;
    if (record == NULL) {
        tv_fail(error, TV_ERROR_INPUT, "%s holds no layout", node->database->shown);
        return tv_error_hint(error, DISTRIBUTE_HINT, count);
    }
    tv_fail(error, TV_ERROR_INPUT, "the tables are laid out for %u ranks, not %u",
            count_of(record, "ranks"), count);
    return tv_error_hint(error, "give -n %u, or " DISTRIBUTE_HINT, count_of(record, "ranks"),
                         count);
}

static bool check_own(const TvClusterNode *node, const char *id, GError **error)
{
    if (g_strcmp0(text_of(node->record, "id"), id) == 0 &&
        count_of(node->record, "rank") == node->ranks->rank)
        return true;
    tv_fail(error, TV_ERROR_INPUT, "%s does not hold this rank's part of the layout",
            node->database->shown);
    return tv_error_hint(error, DISTRIBUTE_HINT, node->ranks->count);
}

TvClusterNode *tv_node_open(TvRanks *ranks, const TvPlace *place, GError **error)
{
    g_autoptr(TvClusterNode) node = new_node(ranks);
    g_autofree char *id = NULL;
    bool is_first = ranks->rank == 0;
    bool opened =
        (!is_first || (connect_to_layout(node, place, error) && check_first(node, error))) &&
        share_committed(node, &id, error) && (is_first || connect_to_layout(node, place, error)) &&
        catch_up(node, id, false, error) && check_own(node, id, error);
    return opened ? g_steal_pointer(&node) : NULL;
}

bool tv_node_check_unchanged(const TvClusterNode *node, GError **error)
{
    g_autofree char *id = NULL;
    return tv_ranks_agree(node->ranks, true, error) && share_committed(node, &id, error) &&
           (g_strcmp0(id, text_of(node->record, "id")) == 0 ||
            tv_fail(error, TV_ERROR_SYSTEM, "the tables were laid out anew while the query ran"));
}

bool tv_node_check_names(const TvClusterNode *node, const TvCensus *census, GError **error)
{
    g_autoptr(GPtrArray) present = tv_database_list_tables(node->database, error);
    for (unsigned i = 0; present != NULL && i < present->len; i++) {
        const char *name = present->pdata[i];
        for (unsigned j = 0; j < census->count && !holds_table(node->record, name); j++) {
            if (!tv_names_alike(name, census->tables[j].table->name))
                continue;
            tv_fail(error, TV_ERROR_INPUT, "%s already has a table \"%s\", which no layout made",
                    node->database->shown, name);
            return tv_error_hint(error, "give the nodes databases of their own");
        }
    }
    return present != NULL;
}

bool tv_node_discard(TvClusterNode *node, GError **error)
{
    TvDatabase *database = node->database;
    tv_database_rollback(database);
    g_autoptr(GPtrArray) present = tv_database_list_tables(database, error);
    if (present == NULL ||
        (g_ptr_array_find_with_equal_func(present, RECORDS, g_str_equal, NULL) &&
         !tv_database_run(database, error, "DELETE FROM " RECORDS " WHERE state = 'staged'")))
        return false;
    for (unsigned i = 0; i < present->len; i++)
        if (g_str_has_prefix(present->pdata[i], STAGED_PREFIX) &&
            !tv_database_drop_table(database, present->pdata[i], 0, error))
            return false;
    return true;
}

static bool stage_record(const TvClusterNode *node, const char *id, const TvSpread *spread,
                         GError **error)
{
    g_autoptr(TvTable) shape = tv_table_new(RECORDS);
    tv_table_add_column(shape, "state", (TvType){TV_TEXT});
    tv_table_add_column(shape, "id", (TvType){TV_TEXT});
    tv_table_add_column(shape, "record", (TvType){TV_TEXT});
    g_autoptr(json_t) record =
        json_pack("{s:i, s:s, s:i, s:i, s:o, s:o, s:O}", "version", RECORD_VERSION, "id", id,
                  "rank", (int)node->ranks->rank, "ranks", (int)node->ranks->count, "name",
                  tv_json_text(spread->name), "layout", tv_spread_to_json(spread), "census",
                  spread->census->json);
    g_autofree char *text = tv_json_dump(record, false);
    return tv_database_create_table(node->database, shape, TV_TABLE_IF_MISSING, error) &&
           tv_database_execute(node->database, "INSERT INTO " RECORDS " VALUES ('staged', ?, ?)",
                               (TvValue[]){tv_text(id), tv_text(text)}, 2, error);
}

bool tv_node_commit(TvClusterNode *node, const char *id, const TvSpread *spread, GError **error)
{
    TvRanks *ranks = node->ranks;
    return stage_record(node, id, spread, error) && tv_ranks_agree(ranks, true, error) &&
           (ranks->rank > 0 ||
            tv_database_run(node->database, error,
                            "UPDATE " RECORDS " SET state = 'committed' WHERE state = 'staged'")) &&
           tv_ranks_agree(ranks, true, error) && catch_up(node, id, true, error) &&
           tv_ranks_agree(ranks, true, error);
}

TvCensus *tv_node_census(const TvClusterNode *node, GError **error)
{
    return tv_census_new(json_object_get(node->record, "census"), error);
}

TvSpread *tv_node_spread(const TvClusterNode *node, const TvCensus *census, GError **error)
{
    const json_t *layout = json_object_get(node->record, "layout");
    if (!json_is_object(layout)) {
        tv_fail(error, TV_ERROR_INPUT, "the layout in %s has a damaged record",
                node->database->shown);
        return NULL;
    }
    g_autoptr(TvYaml) written = tv_yaml_from_json(layout, (TvPosition){0});
    return tv_spread_read(text_of(node->record, "name"), written, census, error);
}
