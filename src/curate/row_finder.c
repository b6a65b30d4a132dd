#include "curate/row_finder.h"

#include "connect/files/files.h"
#include "connect/retype.h"
#include "curate/spelling.h"
#include "format/csv_spelling.h"
#include "model/value_text.h"

enum { ROWS_A_WORD = 2 };

/* An integer stands for itself, so that a table with integer keys is never spelled. */
static uint64_t digest_part(const char *part, size_t length)
{
    int64_t integer = 0;
    return tv_read_integer(part, length, &integer) ? (uint64_t)integer
                                                   : tv_hash_bytes(part, length, 0);
}

static inline uint64_t mix(uint64_t digest, uint64_t part)
{
    return (digest + part) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline uint64_t *filter_word(const TvRowFinder *finder, uint64_t digest)
{
    return &finder->filter[(digest >> 28) & finder->mask];
}

static inline uint64_t filter_bits(uint64_t digest)
{
    return UINT64_C(1) << (digest >> 58) | UINT64_C(1) << (digest >> 52 & 63);
}

TvRowFinder tv_row_finder_new(const TvJournal *journal, uint32_t table, const GArray *rows)
{
    size_t words = (size_t)1 << g_bit_storage(rows->len / ROWS_A_WORD);
    TvRowFinder finder = {journal, table, g_new0(uint64_t, words), words - 1};
    for (guint i = 0; i < rows->len; i++) {
        TvValue key = tv_logged_row(journal, g_array_index(rows, uint32_t, i))->key;
        const char *end = key.bytes + key.length;
        uint64_t digest = 0;
        for (const char *part = key.bytes, *stop; part <= end; part = stop + 1) {
            stop = tv_spelled_part_end(part, end);
            digest = mix(digest, digest_part(part, (size_t)(stop - part)));
        }
        *filter_word(&finder, digest) |= filter_bits(digest);
    }
    return finder;
}

void tv_row_finder_clear(TvRowFinder *finder)
{
    g_clear_pointer(&finder->filter, g_free);
}

bool tv_column_spoils(const TvColumn *column, TvValue value)
{
    TvCsvNumber number;
    return column->declared_type == NULL && tv_kind_is_number(column->type.kind) &&
           value.kind == TV_TEXT &&
           tv_csv_read_number((TvCsvField){.bytes = value.bytes, .length = value.length}, '.',
                              &number) &&
           number.like_code;
}

TvValue tv_column_adopt(const TvColumn *column, TvValue value, TvArena *arena)
{
    if (!tv_column_spoils(column, value))
        tv_value_retype(&value, column->type.kind, arena);
    return value;
}

/* One other row can give a file's column another type, which must not change this row's name: 1.10
 * is not 1.1, though 2.0 is how programs write 2. */
static TvValue steady_part(TvValue part)
{
    int64_t micros = 0;
    bool zoned = false;
    if (part.kind == TV_DECIMAL &&
        (part.length < 2 || memcmp(part.bytes + part.length - 2, ".0", 2) != 0))
        part.kind = TV_TEXT;
    else if (part.kind == TV_TEXT && tv_read_timestamp(part.bytes, part.length, &micros, &zoned))
        part = tv_scalar(zoned ? TV_TIMESTAMPTZ : TV_TIMESTAMP, micros);
    if (part.kind == TV_TIMESTAMP && part.integer % TV_MICROS_A_DAY == 0)
        part = tv_scalar(TV_DATE, part.integer / TV_MICROS_A_DAY);
    return part;
}

static void spell_part(const TvTable *table, TvValue part, TvBuffer *out)
{
    if (table->source->driver == &tv_files_driver)
        part = steady_part(part);
    tv_spell_key(out, &part, 1);
}

TvValue tv_spell_row_key(const TvTable *table, const TvValue *row, TvColumns key, TvBuffer *scratch)
{
    scratch->length = 0;
    for (unsigned i = 0; i < key.count; i++) {
        if (i > 0)
            tv_buffer_append_byte(scratch, ',');
        spell_part(table, row[key.at != NULL ? key.at[i] : i], scratch);
    }
    return tv_bytes(TV_BINARY, scratch->data, scratch->length);
}

static uint64_t digest_value(const TvTable *table, const TvValue *value, TvBuffer *scratch)
{
    scratch->length = 0;
    spell_part(table, *value, scratch);
    return digest_part(scratch->data, scratch->length);
}

size_t tv_row_finder_match(const TvRowFinder *finder, const TvBatch *batch, TvColumns key,
                           TvBuffer *scratch, TvFoundRow found[TV_BATCH_ROWS])
{
    uint64_t digests[TV_BATCH_ROWS] = {0};
    const TvTable *table = tv_logged_table(finder->journal, finder->table)->table;
    const size_t rows = batch->rows;
    const size_t width = batch->width;
    for (unsigned part = 0; part < key.count; part++) {
        const TvValue *value = batch->values + key.at[part];
        for (size_t i = 0; i < rows; i++, value += width)
            digests[i] = mix(digests[i], G_LIKELY(value->kind == TV_INTEGER)
                                             ? (uint64_t)value->integer
                                             : digest_value(table, value, scratch));
    }
    size_t count = 0;
    for (size_t i = 0; i < rows; i++) {
        uint64_t bits = filter_bits(digests[i]);
        if (G_LIKELY((*filter_word(finder, digests[i]) & bits) != bits))
            continue;
        TvValue spelled = tv_spell_row_key(table, tv_batch_row(batch, i), key, scratch);
        found[count] =
            (TvFoundRow){(uint32_t)i, tv_journal_find_row(finder->journal, finder->table, spelled)};
        count += found[count].row != 0;
    }
    return count;
}

uint32_t tv_journal_row_of(TvJournal *journal, uint32_t table, const TvValue *key)
{
    const TvLoggedTable *logged = tv_logged_table(journal, table);
    TvColumns slots = {.count = logged->key.count};
    return tv_journal_row(journal, table,
                          tv_spell_row_key(logged->table, key, slots, &journal->scratch));
}

unsigned tv_reads_slot(GArray *reads, unsigned column)
{
    for (unsigned slot = 0; slot < reads->len; slot++) {
        TvScanColumn read = g_array_index(reads, TvScanColumn, slot);
        if (read.column == column && read.compare_as == NULL)
            return slot;
    }
    return g_array_append_vals(reads, &(TvScanColumn){column}, 1)->len - 1;
}
