/* Every load tries a quarantined row again. One that fails again is marked, and the rest leave. */
#include "format/json_write.h"
#include "model/key.h"
#include "model/value_text.h"
#include "warehouse/tasks.h"

static TvValue take_text(TvEtlRun *run)
{
    return tv_value_copy(tv_bytes(TV_TEXT, run->buffer.data, run->buffer.length), &run->arena);
}

static TvValue row_as_json(TvEtlRun *run, const TvTable *shape, const TvValue *row)
{
    run->buffer.length = 0;
    tv_json_append_object(&run->buffer, shape->columns, row, shape->column_count);
    return take_text(run);
}

static TvValue table_to_fix(TvEtlRun *run, const TvFeed *feed)
{
    if (feed->table->source == NULL || feed->table->is_view)
        return tv_null();
    run->buffer.length = 0;
    tv_buffer_append_text(&run->buffer, feed->source);
    tv_buffer_append_byte(&run->buffer, '.');
    tv_buffer_append_text(&run->buffer, feed->table->name);
    return take_text(run);
}

/* COLUMN=VALUE,COLUMN=VALUE */
static TvValue key_to_fix(TvEtlRun *run, const TvTable *shape, const TvValue *row)
{
    run->buffer.length = 0;
    for (unsigned i = 0; i < shape->key.count; i++) {
        if (row[shape->key.at[i]].kind == TV_NULL)
            return tv_null();
        tv_buffer_append_text(&run->buffer, i > 0 ? "," : "");
        tv_buffer_append_text(&run->buffer, shape->columns[shape->key.at[i]].name);
        tv_buffer_append_byte(&run->buffer, '=');
        tv_value_append_text(&run->buffer, &row[shape->key.at[i]]);
    }
    return take_text(run);
}

static TvValue column_to_fix(const TvFeed *feed, int field)
{
    const GPtrArray *parts = field >= 0 ? feed->fields[field].parts : NULL;
    if (parts == NULL || parts->len == 0)
        return tv_null();
    TvColumns slots = tv_formula_slots(parts->pdata[0]);
    return slots.count > 0 ? tv_text(feed->row->columns[slots.at[0]].name) : tv_null();
}

bool tv_quarantine_is_discarded(TvEtlRun *run, const TvFeed *feed, TvValue hash)
{
    TvValue unused;
    return run->state->get(run->state, feed->discarded, hash, &unused) != TV_ROW_ABSENT;
}

/* PostgreSQL's text cannot hold one. `source_row` still has the whole key. */
static void cut_at_zero_byte(TvValue *text)
{
    if (text->length > 0)
        text->length = (uint32_t)strnlen(text->bytes, text->length);
}

static void show(TvEtlRun *run, const TvFeed *feed, TvValue hash, const TvValue *held, int field,
                 bool is_new)
{
    TvValue shown[TV_QUARANTINE_WIDTH] = {
        [TV_COLUMN_FEED] = tv_text(feed->name),
        [TV_COLUMN_SOURCE_KEY] = tv_source_key_text(run, held[TV_HELD_KEY]),
        [TV_COLUMN_REASON] = held[TV_HELD_TEXT],
        [TV_COLUMN_SINCE] = tv_scalar(TV_TIMESTAMP, run->at),
        [TV_COLUMN_FIX_COLUMN] = column_to_fix(feed, field),
        [TV_COLUMN_ROW_HASH] = hash,
    };
    if (!is_new) {
        run->state->amend(run->state, feed->star->quarantine, shown, &feed->star->reason);
        return;
    }
    shown[TV_COLUMN_SOURCE_ROW] = row_as_json(run, feed->row, held + TV_HELD_ROW);
    shown[TV_COLUMN_FIX_TABLE] = table_to_fix(run, feed);
    shown[TV_COLUMN_FIX_KEY] = key_to_fix(run, feed->row, held + TV_HELD_ROW);
    cut_at_zero_byte(&shown[TV_COLUMN_SOURCE_KEY]);
    cut_at_zero_byte(&shown[TV_COLUMN_FIX_KEY]);
    run->state->insert(run->state, feed->star->quarantine, shown);
    run->feeds[feed->number].newly_quarantined++;
}

static bool is_held_again(TvEtlRun *run, const TvFeed *feed, uint64_t hash, TvValue *held)
{
    return run->state->get(run->state, feed->held, tv_integer((int64_t)hash), held) ==
           TV_ROW_MARKED;
}

/* Rows that are alike in every value take the next free hashes. There may be millions, so the end
 * of those that are taken is found by halves. */
static TvValue find_free_hash(TvEtlRun *run, const TvFeed *feed, uint64_t first, TvValue *held)
{
    uint64_t taken = 0;
    uint64_t vacant = 0;
    for (; is_held_again(run, feed, first + vacant, held); vacant = 2 * vacant + 1)
        taken = vacant;
    while (vacant - taken > 1) {
        uint64_t middle = taken + (vacant - taken) / 2;
        *(is_held_again(run, feed, first + middle, held) ? &taken : &vacant) = middle;
    }
    return tv_integer((int64_t)(first + vacant));
}

static void hold(TvEtlRun *run, const TvFeed *feed, const TvValue *change, TvRefusal refusal,
                 TvValue text)
{

    uint64_t digest =
        (uint64_t)change[TV_CHANGE_DIGEST].integer + (refusal.reason == TV_REASON_SAME_KEY);
    TvValue *held = tv_etl_values(run, feed->held->shape->column_count);
    TvValue hash = find_free_hash(run, feed, digest, held);
    TvPresence presence = run->state->visit(run->state, feed->held, hash, held);
    if (tv_quarantine_is_discarded(run, feed, hash)) {
        run->feeds[feed->number].discarded++;
        return;
    }
    run->feeds[feed->number].quarantined++;
    if (run->on_quarantine != NULL)
        run->on_quarantine(run, feed, change[TV_CHANGE_KEY], refusal.reason, refusal.subject);
    if (presence != TV_ROW_ABSENT && tv_value_compare(&held[TV_HELD_TEXT], &text) == 0)
        return;
    held[TV_HELD_KEY] = change[TV_CHANGE_KEY];
    held[TV_HELD_REASON] = tv_integer(refusal.reason);
    held[TV_HELD_TEXT] = text;
    memcpy(held + TV_HELD_ROW, change + TV_CHANGE_ROW, feed->reads.count * sizeof *held);
    show(run, feed, hash, held, refusal.field, presence == TV_ROW_ABSENT);
    run->state->put(run->state, feed->held, hash, held);
}

bool tv_quarantine(TvEtlRun *run, const TvFeed *feed, const TvValue *change, TvRefusal refusal,
                   const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    hold(run, feed, change, refusal, tv_text(text));
    return false;
}

typedef struct {
    TvEtlRun *run;
    const TvFeed *feed;
} Release;

static bool release(void *data, TvValue hash, const TvValue *held G_GNUC_UNUSED,
                    GError **error G_GNUC_UNUSED)
{
    const Release *release = data;
    TvEtlState *state = release->run->state;
    TvValue shown[TV_QUARANTINE_WIDTH] = {
        [TV_COLUMN_FEED] = tv_text(release->feed->name), [TV_COLUMN_ROW_HASH] = hash};
    state->erase(state, release->feed->star->quarantine, shown);
    state->remove(state, release->feed->held, hash);
    return true;
}

bool tv_quarantine_release(TvEtlRun *run, const TvFeed *feed, GError **error)
{
    return run->state->walk(run->state, feed->held, true, release, &(Release){run, feed}, error);
}
