#include "curate/excerpt.h"

/* Each costs several queries. */
#define MOST_OPERATIONS 500
#define LIMITED " LIMIT " G_STRINGIFY(MOST_OPERATIONS)

enum { SOURCE, NAME, KEY_NAMES, CHANGED };

/* A table as some of the operations spell it. */
typedef struct {
    TvValue names[CHANGED];
    uint32_t table;
} Listing;

static void add_listing(TvLogExcerpt *excerpt, const TvValue *row)
{
    TvJournal *journal = excerpt->journal;
    Listing listing = {.table = tv_journal_table(journal, row[SOURCE], row[NAME], row[KEY_NAMES])};
    if (row[CHANGED].kind == TV_TEXT) {
        uint32_t column = tv_journal_column(journal, listing.table, row[CHANGED]);
        excerpt->changes_keys |=
            tv_columns_contain(tv_logged_table(journal, listing.table)->key,
                               (unsigned)tv_logged_column(journal, column)->position);
    }
    const Listing *last = (const Listing *)(void *)excerpt->listings->data + excerpt->listings->len;
    bool is_new = excerpt->listings->len == 0;
    for (unsigned i = 0; i < CHANGED; i++) {
        listing.names[i] = tv_value_copy(row[i], &journal->arena);
        is_new = is_new || !tv_value_is_identical(last[-1].names[i], row[i]);
    }
    if (is_new)
        g_array_append_val(excerpt->listings, listing);
}

static bool read_listings(TvLogExcerpt *excerpt, GError **error)
{
    g_auto(TvResult) result = {0};
    if (!tv_database_query(excerpt->log, "SELECT * FROM " TV_LOG_TABLES " ORDER BY 1, 2, 3", NULL,
                           0, NULL, &result, error))
        return false;
    for (TvBatch batch = {.rows = 1}; batch.rows > 0;) {
        if (!tv_stream_next(result.rows, &batch, error))
            return false;
        for (size_t i = 0; i < batch.rows; i++) {
            const TvValue *row = tv_batch_row(&batch, i);
            if (batch.width <= CHANGED || row[SOURCE].kind != TV_TEXT ||
                row[NAME].kind != TV_TEXT || row[KEY_NAMES].kind != TV_TEXT)
                return tv_fail(error, TV_ERROR_INPUT, "its list of tables is damaged");
            add_listing(excerpt, row);
        }
    }
    return true;
}

TvLogExcerpt *tv_log_excerpt_new(TvDatabase *log, TvJournal *journal, GError **error)
{
    g_autoptr(TvLogExcerpt) excerpt = g_new(TvLogExcerpt, 1);
    *excerpt = (TvLogExcerpt){log,
                              journal,
                              .listings = g_array_sized_new(FALSE, FALSE, sizeof(Listing), 1),
                              .transactions = g_hash_table_new(NULL, NULL),
                              .next_row = 1,
                              .next_written = 1};
    if (!read_listings(excerpt, error) ||
        !tv_database_query_integer(
            log, "SELECT max(sequence) FROM " TV_LOG_OPERATIONS " WHERE sequence IS NOT NULL", NULL,
            0, &journal->last_sequence, error)) {
        tv_error_prefix(error, "could not read the log %s", log->shown);
        return NULL;
    }
    /* The whole log tells which entry is damaged. */
    excerpt->is_too_long = journal->last_sequence > G_MAXINT64 / 2;
    if (!tv_log_read_some(log, TV_LOG_IS_MARK, NULL, 0, journal, error))
        return NULL;
    excerpt->first = excerpt->next_operation = journal->operations->len;
    return g_steal_pointer(&excerpt);
}

void tv_log_excerpt_free(TvLogExcerpt *excerpt)
{
    g_array_unref(excerpt->listings);
    g_hash_table_unref(excerpt->transactions);
    g_free(excerpt);
}

static bool read_some(TvLogExcerpt *excerpt, const char *condition, const TvValue *parameters,
                      size_t count, GError **error)
{
    bool done =
        tv_log_read_some(excerpt->log, condition, parameters, count, excerpt->journal, error);
    excerpt->is_too_long |= excerpt->journal->operations->len - excerpt->first >= MOST_OPERATIONS;
    return done;
}

static bool read_by_id(TvLogExcerpt *excerpt, const char *condition, uint64_t id, GError **error)
{
    return read_some(excerpt, condition, (TvValue[]){tv_integer((int64_t)id)}, 1, error);
}

bool tv_log_excerpt_add_ids(TvLogExcerpt *excerpt, uint64_t least, uint64_t greatest,
                            GError **error)
{
    return read_some(excerpt, "id BETWEEN ? AND ?" LIMITED,
                     (TvValue[]){tv_integer((int64_t)least), tv_integer((int64_t)greatest)}, 2,
                     error);
}

#define NAMING(end, spelling)                                                                      \
    end "_source = ? AND " end "_table = ? AND " end "_by = ? AND " end "_" spelling " = "         \
        "?" LIMITED

/* An operation may have been logged under either spelling of a file's key. */
static bool follow_key(TvLogExcerpt *excerpt, uint32_t table, TvValue key, GError **error)
{
    static const char *const conditions[] = {NAMING("target", "key"), NAMING("target", "written"),
                                             NAMING("origin", "key"), NAMING("origin", "written")};
    for (guint i = 0; key.kind != TV_NULL && i < excerpt->listings->len; i++) {
        const Listing *listing = &g_array_index(excerpt->listings, Listing, i);
        TvValue parameters[] = {listing->names[SOURCE], listing->names[NAME],
                                listing->names[KEY_NAMES],
                                tv_bytes(TV_BINARY, key.bytes, key.length)};
        for (size_t j = 0; listing->table == table && j < G_N_ELEMENTS(conditions); j++)
            if (!read_some(excerpt, conditions[j], parameters, G_N_ELEMENTS(parameters), error))
                return false;
    }
    return true;
}

/* Ids have no index, which would slow every write; few operations are found by nothing else. */
static bool need(TvLogExcerpt *excerpt, uint64_t id, GError **error)
{
    return id == 0 || tv_journal_find(excerpt->journal, id) != 0 ||
           read_by_id(excerpt, "id = ? LIMIT 1", id, error);
}

static bool follow_operation(TvLogExcerpt *excerpt, TvOperation operation, GError **error)
{
    if (!read_by_id(excerpt, "subject_id = ?" LIMITED, operation.id, error) ||
        !need(excerpt, operation.subject, error) || !need(excerpt, operation.transaction, error))
        return false;
    uint32_t first = tv_journal_find(excerpt->journal, operation.transaction);
    return (first != 0 && !g_hash_table_add(excerpt->transactions, GUINT_TO_POINTER(first))) ||
           read_by_id(excerpt, TV_LOG_IS_MEMBER " AND transaction_id = ?" LIMITED,
                      operation.transaction, error);
}

/* False in `found` when only a look-up can tell more. */
static bool follow_next(TvLogExcerpt *excerpt, bool *found, GError **error)
{
    const TvJournal *journal = excerpt->journal;
    if (excerpt->next_operation < journal->operations->len)
        return follow_operation(excerpt, *tv_operation(journal, excerpt->next_operation++), error);
    bool is_new = excerpt->next_row < journal->rows->len;
    *found = is_new || (excerpt->next_written < journal->rows->len &&
                        tv_logged_row(journal, excerpt->next_written)->presence != TV_ROW_UNREAD);
    if (!*found)
        return true;
    const TvLoggedRow *row =
        tv_logged_row(journal, is_new ? excerpt->next_row++ : excerpt->next_written++);
    return follow_key(excerpt, row->table, is_new ? row->key : row->written, error);
}

bool tv_log_excerpt_extend(TvLogExcerpt *excerpt, GError **error)
{
    for (bool found = true; found && !excerpt->is_too_long;)
        if (!follow_next(excerpt, &found, error))
            return false;
    return true;
}

bool tv_log_excerpt_is_whole(const TvLogExcerpt *excerpt)
{
    return excerpt->next_written == excerpt->journal->rows->len;
}
