#include "check/judge.h"

#include "model/value_text.h"
#include "warehouse/change.h"

const TvPropertyText tv_properties[] = {
    [TV_PROPERTY_FINISHES] = {"tasks_finish", "every task finishes"},
    [TV_PROPERTY_ACCOUNTED] = {"nothing_lost",
                               "every change is loaded or rightly quarantined, once"},
    [TV_PROPERTY_UNIQUE] = {"keys_unique", "keys and identities are unique, and map one to one"},
    [TV_PROPERTY_WINNERS] = {"right_values", "each attribute shows the value that should win"},
    [TV_PROPERTY_REFERENCES] = {"references_resolve", "facts point to the right rows and versions"},
    [TV_PROPERTY_MEASURES] = {"measures_add_up", "facts carry their sources' measures"},
    [TV_PROPERTY_STAY] = {"rows_stay", "loaded rows and their history stay"},
    [TV_PROPERTY_INTERVALS] = {"intervals_apart", "versions do not overlap"},
    [TV_PROPERTY_RERUN] = {"rerun_changes_nothing", "a rerun changes nothing"},
    [TV_PROPERTY_COMMUTE] = {"tasks_commute", "independent tasks may run in either order"},
};

bool tv_violate(TvViolation *violation, unsigned property, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *violation = (TvViolation){property, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    return false;
}

const char *tv_judge_show(const TvJudge *judge, const TvValue *values, size_t count)
{
    g_autofree char *shown = tv_values_describe(values, count);
    return tv_arena_copy(&judge->run->arena, shown, strlen(shown));
}

bool tv_judge_is_entity(const TvJudge *judge, const TvStar *star, const TvValue *row,
                        TvValue identity)
{
    return tv_value_is_identical(tv_reading_key(judge->run, row + 1, NULL, star->lead_count),
                                 identity);
}

const TvEntry *tv_judge_record(const TvJudge *judge, const TvFeed *feed, TvValue key)
{
    return tv_entries_find(judge->world->entries, tv_ledger(judge, feed), key);
}

static unsigned record_width(const TvStar *star)
{
    return TV_RECORD_FIELDS + star->field_count * (star->is_fact ? 1 : 2);
}

TvValue *tv_judge_new_record(const TvJudge *judge, const TvFeed *feed, const TvReading *row,
                             TvRecordStanding standing)
{
    size_t size = record_width(feed->star) * sizeof(TvValue);
    TvValue *record = memset(tv_arena_alloc(&judge->run->arena, size), 0, size);
    record[TV_RECORD_STANDING] = tv_integer(standing);
    record[TV_RECORD_DIGEST] = row->digest;
    record[TV_RECORD_IDENTITY] = row->identity;
    memcpy(record + TV_RECORD_FIELDS, row->fields, feed->star->field_count * sizeof *record);
    return record;
}

void tv_judge_write(const TvJudge *judge, const TvFeed *feed, TvValue key, const TvValue *record)
{
    tv_world_put(judge->world, tv_ledger(judge, feed), key, record, record_width(feed->star));
}

void tv_judge_amend(const TvJudge *judge, const TvEntry *record, unsigned column, TvValue value)
{
    size_t size = record->width * sizeof(TvValue);
    TvValue *row = memcpy(tv_arena_alloc(&judge->run->arena, size), record->row, size);
    row[column] = value;
    tv_world_put(judge->world, record->store, record->key, row, record->width);
}

/* Of the rows that share a key: the one that was loaded, or else the first. */
static unsigned find_holder(const TvJudge *judge, const TvFeed *feed, TvValue key)
{
    TvFeedRows read = judge->feeds[feed->number];
    const TvEntry *record = tv_judge_record(judge, feed, key);
    unsigned first = read.count;
    for (unsigned i = 0; i < read.count; i++) {
        if (!tv_value_is_identical(read.rows[i]->key, key))
            continue;
        if (tv_record_standing(record) >= TV_RECORD_LIVE &&
            record->row[TV_RECORD_DIGEST].integer == read.rows[i]->digest.integer)
            return i;
        first = MIN(first, i);
    }
    return first;
}

TvFeedRows tv_judge_screen(TvJudge *judge, const TvFeed *feed)
{
    TvFeedRows read = judge->feeds[feed->number];
    TvFeedRows passed = {tv_arena_alloc(&judge->run->arena, read.count * sizeof(TvReading *)), 0};
    judge->held->len = 0;
    for (unsigned i = 0; i < read.count; i++) {
        const TvReading *row = read.rows[i];
        if (row->faults == 0 && find_holder(judge, feed, row->key) == i)
            passed.rows[passed.count++] = row;
        else
            g_array_append_val(judge->held, row->key);
    }
    return passed;
}

bool tv_judge_has_key(const TvJudge *judge, const TvFeed *feed, TvValue key)
{
    return find_holder(judge, feed, key) < judge->feeds[feed->number].count;
}

static bool is_from(const TvEntry *row, const TvFeed *feed)
{
    return tv_value_is_identical(row->row[TV_COLUMN_FEED], tv_text(feed->name));
}

int tv_judge_surplus(const TvJudge *judge, const TvFeed *feed, TvValue key)
{
    int surplus = 0;
    TV_EACH_ENTRY(row, judge->world->entries, feed->star->quarantine->number)
    {
        surplus += is_from(row, feed) && tv_value_is_identical(row->row[TV_COLUMN_SOURCE_KEY], key);
    }
    for (unsigned i = 0; i < judge->held->len; i++)
        surplus -= tv_value_is_identical(g_array_index(judge->held, TvValue, i), key);
    return surplus;
}

bool tv_judge_quarantine(const TvJudge *judge, const TvFeed *feed)
{
    TV_EACH_ENTRY(row, judge->world->entries, feed->star->quarantine->number)
    {
        const TvValue *key = &row->row[TV_COLUMN_SOURCE_KEY];
        if (is_from(row, feed) && tv_judge_surplus(judge, feed, *key) > 0)
            return tv_violate(judge->violation, TV_PROPERTY_ACCOUNTED,
                              "row %s of %s should not be in quarantine, but is: %s",
                              tv_judge_show(judge, key, 1), feed->name,
                              tv_judge_show(judge, &row->row[TV_COLUMN_REASON], 1));
    }
    for (unsigned i = 0; i < judge->held->len; i++) {
        const TvValue *key = &g_array_index(judge->held, TvValue, i);
        if (tv_judge_surplus(judge, feed, *key) < 0)
            return tv_violate(judge->violation, TV_PROPERTY_ACCOUNTED,
                              "row %s of %s cannot be loaded, but is not in quarantine",
                              tv_judge_show(judge, key, 1), feed->name);
    }
    const TvFeedCounts *counts = &judge->run->feeds[feed->number];
    uint64_t came = judge->feeds[feed->number].count + counts->retried;
    uint64_t went = counts->unchanged + counts->loaded + counts->quarantined + counts->discarded;
    return came == went ||
           tv_violate(judge->violation, TV_PROPERTY_ACCOUNTED,
                      "%s gave %u row(s), but %u were counted as unchanged, loaded or quarantined",
                      feed->name, (unsigned)came, (unsigned)went);
}
