#include "translate/survey.h"

#include "base/hash.h"
#include "format/bson_write.h"
#include "model/key.h"
#include "sql/walk.h"

#include <math.h>

enum { UNICODE_SIZE = 0x110000 };

typedef enum { UNWANTED, WANTED, READ, SPELT } Progress;

typedef struct {
    TvTableFacts facts;
    bool is_counted;
    TvColumnFacts *columns;
    Progress *progress; /* of each column */
    unsigned column_count;
} Entry;

struct TvSurvey {
    TvContext *context;
    TvLinkTest test_link;
    GHashTable *entries; /* from a table's description to its Entry; owned */
    GHashTable *tables;  /* from a table of the present catalog to its Entry */
    GHashTable *links;   /* from a link's description to whether it holds */
    GHashTable *answers;
    TvArena arena;
};

static void entry_free(void *data)
{
    Entry *entry = data;
    for (unsigned i = 0; i < entry->column_count; i++)
        g_free(entry->columns[i].letters);
    g_free(entry->columns);
    g_free(entry->progress);
    g_free(entry);
}

TvSurvey *tv_survey_new(TvLinkTest test_link)
{
    TvSurvey *survey = g_new0(TvSurvey, 1);
    survey->test_link = test_link;
    survey->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free);
    survey->tables = g_hash_table_new(NULL, NULL);
    survey->links = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    survey->answers =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    return survey;
}

void tv_survey_free(TvSurvey *survey)
{
    g_hash_table_unref(survey->entries);
    g_hash_table_unref(survey->tables);
    g_hash_table_unref(survey->links);
    g_hash_table_unref(survey->answers);
    tv_arena_clear(&survey->arena);
    g_free(survey);
}

void tv_survey_begin(TvSurvey *survey, TvContext *context)
{
    survey->context = context;
    g_hash_table_remove_all(survey->tables);
}

/* All that decides what a table's rows are read as, and some chosen columns. */
static GString *describe(GString *text, const TvTable *table, TvColumns chosen)
{
    if (table->source != NULL)
        g_string_append_printf(text, "%s\n%s\n", table->source->name, table->source->shown);
    g_string_append_printf(text, "%s\n%d%d%d", table->name, table->key_enforced, table->key_refuted,
                           table->is_overlaid);
    for (unsigned i = 0; i < table->column_count; i++)
        g_string_append_printf(text, "\n%s %d", table->columns[i].name,
                               (int)table->columns[i].type.kind);
    for (unsigned i = 0; i < chosen.count; i++)
        g_string_append_printf(text, "\n%u", chosen.at[i]);
    return g_string_append_c(text, '\n');
}

bool tv_survey_link(TvSurvey *survey, const TvLink *link, bool *holds, GError **error)
{
    g_autoptr(GString) key = describe(g_string_new(NULL), link->table, link->columns);
    describe(key, link->target, link->target_columns);
    void *known = NULL;
    if (g_hash_table_lookup_extended(survey->links, key->str, NULL, &known)) {
        *holds = known != NULL;
        return true;
    }
    if (!survey->test_link(link, survey->context, holds, error))
        return false;
    g_hash_table_insert(survey->links, g_strdup(key->str), *holds ? survey : NULL);
    return true;
}

const GArray *tv_survey_ask(TvSurvey *survey, TvSource *source, const char *sql, GError **error)
{
    g_autofree char *key = g_strconcat(source->name, "\n", source->shown, "\n", sql, NULL);
    const GArray *known = g_hash_table_lookup(survey->answers, key);
    if (known != NULL)
        return known;
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(TvValue));
    if (!tv_query_values(source, sql, values, &survey->arena, error))
        return NULL;
    g_hash_table_insert(survey->answers, g_steal_pointer(&key), g_array_ref(values));
    return values;
}

static void want_columns(Entry *entry, TvColumns columns)
{
    for (unsigned i = 0; i < columns.count; i++)
        entry->progress[columns.at[i]] = MAX(entry->progress[columns.at[i]], WANTED);
}

static Entry *find_entry(TvSurvey *survey, const TvTable *table)
{
    g_autoptr(GString) key = describe(g_string_new(NULL), table, table->key);
    Entry *entry = g_hash_table_lookup(survey->entries, key->str);
    if (entry != NULL)
        return entry;
    entry = g_new(Entry, 1);
    *entry = (Entry){.columns = g_new0(TvColumnFacts, table->column_count),
                     .progress = g_new0(Progress, table->column_count),
                     .column_count = table->column_count};
    g_hash_table_insert(survey->entries, g_strdup(key->str), entry);
    return entry;
}

/* Keys and links are always wanted, since a layout's joins go by them. */
static Entry *entry_of(TvSurvey *survey, const TvTable *table)
{
    Entry *entry = g_hash_table_lookup(survey->tables, table);
    if (entry != NULL)
        return entry;
    entry = find_entry(survey, table);
    g_hash_table_insert(survey->tables, (void *)table, entry);
    want_columns(entry, table->key.count > 0 ? table->key : (TvColumns){&(unsigned){0}, 1});
    for (unsigned i = 0; i < table->links->len; i++)
        want_columns(entry, ((const TvLink *)table->links->pdata[i])->columns);
    for (unsigned i = 0; i < table->referrers->len; i++)
        want_columns(entry, ((const TvLink *)table->referrers->pdata[i])->target_columns);
    return entry;
}

static bool expect_column(const TvExpr *expr, void *survey)
{
    unsigned column = expr->column;
    if (expr->kind == TV_EXPR_COLUMN && expr->relation->table != NULL)
        want_columns(entry_of(survey, expr->relation->table), (TvColumns){&column, 1});
    return true;
}

static void expect_select(const TvSelect *select, void *survey)
{
    tv_select_walk_exprs(select, expect_column, survey);
}

void tv_survey_expect(TvSurvey *survey, const TvSelect *select)
{
    tv_select_walk(select, expect_select, survey);
}

/* What one worker has seen of one column. */
typedef struct {
    TvColumnFacts facts;
    uint8_t *letters; /* a bit for each code point, made when the first is met */
} Tally;

typedef struct {
    Tally *tallies;
    uint64_t rows;
    TvBuffer key;
    TvBuffer hashes; /* uint64_t, for each row's key */
} Worker;

typedef struct {
    TvScanRequest request;
    TvColumns key; /* its slots, where it has to be checked */
    Worker *workers;
} Reading;

static void see_text(Tally *tally, const TvValue *text)
{
    TvColumnFacts *facts = &tally->facts;
    const char *end = text->bytes + text->length;
    facts->has_unfolded |= text->length > 0 && end[-1] == ' ';
    for (const char *at = text->bytes; at < end; at = g_utf8_next_char(at)) {
        facts->has_unfolded |= (uint8_t)*at >= 'a';
        if ((uint8_t)*at < 0x80)
            continue;
        gunichar letter = g_utf8_get_char(at);
        if (tally->letters == NULL)
            tally->letters = g_malloc0(UNICODE_SIZE / 8);
        tally->letters[letter / 8] |= (uint8_t)(1U << letter % 8);
    }
}

static void see_value(Tally *tally, const TvValue *value)
{
    TvColumnFacts *facts = &tally->facts;
    char decimal[16];
    facts->kinds |= 1U << value->kind;
    if (value->kind == TV_TEXT) {
        see_text(tally, value);
    } else if (value->kind == TV_DECIMAL) {
        facts->has_whole |= memchr(value->bytes, '.', value->length) == NULL;
        facts->has_unfit |= value->length > TV_DECIMAL128_DIGITS &&
                            !tv_decimal128_encode(value->bytes, value->length, decimal);
    } else if (value->kind == TV_FLOAT) {
        facts->has_unfit |= isnan(value->real);
    } else if (value->kind == TV_TIMESTAMP || value->kind == TV_TIMESTAMPTZ) {
        facts->has_millis |= value->integer % G_USEC_PER_SEC != 0;
        facts->has_micros |= value->integer % 1000 != 0;
    }
}

static bool see_batch(void *data, TvBatch *batch, size_t part G_GNUC_UNUSED, unsigned number,
                      GError **error G_GNUC_UNUSED)
{
    const Reading *reading = data;
    Worker worker = reading->workers[number];
    if (worker.tallies == NULL)
        worker.tallies = g_new0(Tally, batch->width);
    for (size_t i = 0; i < batch->rows; i++) {
        const TvValue *row = tv_batch_row(batch, i);
        for (size_t j = 0; j < batch->width; j++)
            see_value(&worker.tallies[j], &row[j]);
        if (reading->key.count == 0)
            continue;
        worker.key.length = 0;
        for (unsigned j = 0; j < reading->key.count; j++)
            tv_key_append(&worker.key, &row[reading->key.at[j]]);
        uint64_t hash = tv_hash_bytes(worker.key.data, worker.key.length, 0);
        tv_buffer_append(&worker.hashes, &hash, sizeof hash);
    }
    worker.rows += batch->rows;
    reading->workers[number] = worker;
    return true;
}

static char *list_letters(const uint8_t *seen)
{
    GString *letters = g_string_new(NULL);
    for (gunichar first = 0; first < UNICODE_SIZE; first += 8)
        for (gunichar i = 0; seen[first / 8] >> i != 0; i++)
            if (seen[first / 8] >> i & 1)
                g_string_append_unichar(letters, first + i);
    return g_string_free(letters, FALSE);
}

/* Takes the workers' letters. */
static TvColumnFacts add_up(const Reading *reading, unsigned workers, size_t slot)
{
    TvColumnFacts all = {0};
    g_autofree uint8_t *letters = NULL;
    for (unsigned i = 0; i < workers; i++) {
        Tally tally = reading->workers[i].tallies ? reading->workers[i].tallies[slot] : (Tally){0};
        all.kinds |= tally.facts.kinds;
        all.has_whole |= tally.facts.has_whole;
        all.has_millis |= tally.facts.has_millis;
        all.has_micros |= tally.facts.has_micros;
        all.has_unfit |= tally.facts.has_unfit;
        all.has_unfolded |= tally.facts.has_unfolded;
        if (letters == NULL)
            letters = g_steal_pointer(&tally.letters);
        for (size_t j = 0; tally.letters != NULL && j < UNICODE_SIZE / 8; j++)
            letters[j] |= tally.letters[j];
        g_free(tally.letters);
    }
    all.letters = letters ? list_letters(letters) : NULL;
    return all;
}

static bool keys_repeat(const Reading *reading, unsigned workers, uint64_t rows)
{
    size_t mask = ((size_t)1 << g_bit_storage(rows + rows / 4)) - 1;
    g_autofree uint64_t *seen = reading->key.count > 0 ? g_new0(uint64_t, mask + 1) : NULL;
    for (unsigned i = 0; seen != NULL && i < workers; i++) {
        const TvBuffer *hashes = &reading->workers[i].hashes;
        for (size_t j = 0; j < hashes->length / sizeof *seen; j++) {
            uint64_t hash = MAX(1, ((const uint64_t *)(const void *)hashes->data)[j]);
            size_t slot = hash & mask;
            while (seen[slot] != 0 && seen[slot] != hash)
                slot = (slot + 1) & mask;
            if (seen[slot] == hash)
                return true;
            seen[slot] = hash;
        }
    }
    return false;
}

static void count_rows(const Reading *reading, unsigned workers, const TvTable *table, Entry *entry)
{
    TvTableFacts *facts = &entry->facts;
    for (unsigned i = 0; i < workers; i++)
        facts->rows += reading->workers[i].rows;
    facts->key_holds =
        table->key.count > 0 && !table->key_refuted && !keys_repeat(reading, workers, facts->rows);
    for (unsigned i = 0; i < table->key.count; i++)
        if (entry->columns[table->key.at[i]].kinds & (1U << TV_NULL | 1U << TV_JSON))
            facts->key_holds = false;
    entry->is_counted = true;
}

/* Reads the columns that are wanted. After a failure they still are. */
static bool read_wanted(TvSurvey *survey, const TvTable *table, Entry *entry, GError **error)
{
    unsigned threads = survey->context->threads;
    g_autofree TvScanColumn *columns = g_new0(TvScanColumn, table->column_count);
    g_autofree Worker *workers = g_new0(Worker, threads);
    Reading reading = {{columns}, .workers = workers};
    for (unsigned i = 0; i < table->column_count; i++) {
        if (entry->progress[i] != WANTED)
            continue;
        if (!table->key_enforced && tv_columns_contain(table->key, i))
            tv_columns_add(&reading.key, (unsigned)reading.request.count);
        columns[reading.request.count++].column = i;
    }
    g_autoptr(TvScan) scan = tv_table_scan(table, &reading.request, error);
    bool done = scan != NULL && tv_scan_visit(scan, survey->context, see_batch, &reading, error);
    for (size_t i = 0; i < reading.request.count; i++) {
        g_free(entry->columns[columns[i].column].letters);
        entry->columns[columns[i].column] = add_up(&reading, threads, i);
        entry->progress[columns[i].column] = done ? READ : WANTED;
    }
    if (done && !entry->is_counted)
        count_rows(&reading, threads, table, entry);
    for (unsigned i = 0; i < threads; i++) {
        g_free(workers[i].tallies);
        tv_buffer_clear(&workers[i].key);
        tv_buffer_clear(&workers[i].hashes);
    }
    tv_columns_clear(&reading.key);
    return done;
}

const TvTableFacts *tv_survey_table(TvSurvey *survey, const TvTable *table, GError **error)
{
    Entry *entry = entry_of(survey, table);
    return entry->is_counted || read_wanted(survey, table, entry, error) ? &entry->facts : NULL;
}

const TvColumnFacts *tv_survey_column(TvSurvey *survey, const TvTable *table, unsigned column,
                                      GError **error)
{
    Entry *entry = entry_of(survey, table);
    TvColumnFacts *facts = &entry->columns[column];
    if (entry->progress[column] == SPELT)
        return facts;
    bool is_surprise = entry->progress[column] == UNWANTED;
    for (unsigned i = 0; is_surprise && i < table->column_count; i++)
        entry->progress[i] = MAX(entry->progress[i], WANTED);
    if ((entry->progress[column] == WANTED && !read_wanted(survey, table, entry, error)) ||
        !tv_spelling_read(table, column, &facts->spelling, error))
        return NULL;
    entry->progress[column] = SPELT;
    return facts;
}
