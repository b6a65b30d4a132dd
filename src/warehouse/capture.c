/* Capture: compares a feed with its snapshot. New keys go on at once. An edit waits for the end of
 * the feed, because the row that was loaded may yet come, and then it holds the key. */
#include "warehouse/tasks.h"

typedef struct {
    TvEtlRun *run;
    const TvFeed *feed;
    TvFeedCounts *counts;
} Capture;

static void fill(const TvFeed *feed, TvValue *change, TvValue key, TvValue digest,
                 TvSnapshotEntry entry, const TvValue *row)
{
    change[TV_CHANGE_KEY] = key;
    change[TV_CHANGE_DIGEST] = digest;
    change[TV_CHANGE_STANDING] = tv_integer(entry.standing);
    change[TV_CHANGE_LINKS] = tv_integer((int64_t)entry.links);
    if (row != NULL)
        memcpy(change + TV_CHANGE_ROW, row, feed->reads.count * sizeof *row);
    memset(tv_change_fields(feed, change), 0, feed->star->field_count * sizeof *row);
}

static TvValue digest_of(const Capture *capture, const TvValue *row)
{
    return tv_integer((int64_t)tv_row_digest(capture->run, row, capture->feed->reads.count));
}

static bool refuse_key(const Capture *capture, TvValue key, const TvValue *row, TvReason reason)
{
    TvValue *change = tv_etl_values(capture->run, capture->feed->captured->shape->column_count);
    fill(capture->feed, change, key, digest_of(capture, row), (TvSnapshotEntry){0}, row);
    g_autofree char *names = tv_table_column_names(capture->feed->row, capture->feed->row->key);
    return tv_quarantine(capture->run, capture->feed, change, (TvRefusal){reason, NULL, -1},
                         reason == TV_REASON_NULL_KEY
                             ? "the key (%s) has a NULL"
                             : "duplicate key: another row has the same %s",
                         names);
}

static bool has_null_key(const TvFeed *feed, const TvValue *row)
{
    for (unsigned i = 0; i < feed->row->key.count; i++)
        if (row[feed->row->key.at[i]].kind == TV_NULL)
            return true;
    return false;
}

/* Whether the row that was loaded takes its key back from an edit that came before it. */
static bool displaces_edit(const Capture *capture, TvValue key)
{
    TvEtlState *state = capture->run->state;
    TvValue *edit = tv_etl_values(capture->run, capture->feed->reads.count);
    if (state->get(state, capture->feed->edited, key, edit) == TV_ROW_ABSENT)
        return false;
    refuse_key(capture, key, edit, TV_REASON_SAME_KEY);
    state->remove(state, capture->feed->edited, key);
    return true;
}

/* Reads the key's entry and notes that the key is still in the feed. */
static TvPresence visit_key(const Capture *capture, TvValue key, TvValue digest,
                            TvSnapshotEntry *entry)
{
    const TvFeed *feed = capture->feed;
    TvValue known[2] = {0};
    TvPresence presence =
        capture->run->state->visit(capture->run->state, feed->snapshot, key, known);
    if (presence == TV_ROW_ABSENT) {
        tv_snapshot_put(capture->run, feed, key, *entry, tv_null());
        return presence;
    }
    *entry = tv_snapshot_entry(known);
    if (presence == TV_ROW_MARKED || !(entry->standing & TV_STANDING_LOADED))
        return presence;
    capture->counts->stayed += (entry->standing & TV_STANDING_LIVE) != 0;
    if (feed->redeclared) {
        entry->standing |= TV_STANDING_STALE;
        entry->digest = feed->reads_changed ? (uint64_t)digest.integer : entry->digest;
        tv_snapshot_put(capture->run, feed, key, *entry, known[1]);
    }
    return presence;
}

static bool is_discarded(const Capture *capture, TvValue digest)
{
    bool discarded = tv_quarantine_is_discarded(capture->run, capture->feed, digest);
    capture->counts->discarded += discarded;
    return discarded;
}

/* Whether the row goes on now, as `change`. */
static bool compare(const Capture *capture, TvValue key, const TvValue *row, TvValue *change)
{
    const TvFeed *feed = capture->feed;
    if (has_null_key(feed, row))
        return refuse_key(capture, key, row, TV_REASON_NULL_KEY);
    TvValue digest = digest_of(capture, row);
    TvSnapshotEntry entry = {0};
    TvPresence presence = visit_key(capture, key, digest, &entry);
    bool was_loaded = entry.standing & TV_STANDING_LOADED;
    bool is_holder = was_loaded && entry.digest == (uint64_t)digest.integer;
    if (presence == TV_ROW_MARKED && !(is_holder && displaces_edit(capture, key)))
        return refuse_key(capture, key, row, TV_REASON_SAME_KEY);
    if (is_holder && entry.standing == (TV_STANDING_LOADED | TV_STANDING_LIVE)) {
        capture->counts->unchanged++;
        return false;
    }
    if (was_loaded && !is_holder) {
        capture->run->state->put(capture->run->state, feed->edited, key, row);
        return false;
    }
    fill(feed, change, key, digest, entry, row);
    return !is_discarded(capture, digest);
}

bool tv_capture(TvEtlRun *run, const TvEtlStore *queue, TvBatch *rows, GError **error)
{
    const TvFeed *feed = queue->feed;
    Capture capture = {run, feed, &run->feeds[feed->number]};
    TvColumns key = feed->row->key;
    TvValue *keys = tv_arena_alloc(&run->arena, rows->rows * sizeof *keys);
    for (size_t i = 0; i < rows->rows; i++)
        keys[i] = tv_source_key(run, tv_batch_row(rows, i), key.at, key.count);
    run->state->expect(run->state, feed->snapshot, keys, 1, rows->rows);
    TvBatch changes = {.width = feed->captured->shape->column_count};
    changes.values = tv_arena_alloc(&run->arena, rows->rows * changes.width * sizeof *keys);
    capture.counts->read += rows->rows;
    for (size_t i = 0; i < rows->rows; i++)
        changes.rows +=
            compare(&capture, keys[i], tv_batch_row(rows, i), tv_batch_row(&changes, changes.rows));
    return changes.rows == 0 || run->state->emit(run->state, feed->captured, &changes, error);
}

/* What is emitted is copied first, since a task that takes it at once may replace its store's row.
 */
static bool emit_one(const Capture *capture, TvValue key, TvValue digest, TvSnapshotEntry entry,
                     const TvValue *row, GError **error)
{
    TvEtlRun *run = capture->run;
    TvBatch batch = {.rows = 1, .width = capture->feed->captured->shape->column_count};
    tv_arena_reset(&run->arena);
    batch.values = tv_etl_values(run, batch.width);
    fill(capture->feed, batch.values, key, digest, entry, row);
    for (size_t i = 0; i < batch.width; i++)
        batch.values[i] = tv_value_copy(batch.values[i], &run->arena);
    return run->state->emit(run->state, capture->feed->captured, &batch, error);
}

static bool emit_edit(void *data, TvValue key, const TvValue *row, GError **error)
{
    const Capture *capture = data;
    TvValue known[2];
    capture->run->state->get(capture->run->state, capture->feed->snapshot, key, known);
    TvSnapshotEntry entry = tv_snapshot_entry(known);
    entry.standing |= TV_STANDING_EDITED;
    TvValue digest = digest_of(capture, row);
    return is_discarded(capture, digest) || emit_one(capture, key, digest, entry, row, error);
}

/* A new fact that only waits for its dimension's row outlives its source. */
static bool emit_waiting(void *data, TvValue hash, const TvValue *held, GError **error)
{
    const Capture *capture = data;
    TvEtlState *state = capture->run->state;
    TvValue key = held[TV_HELD_KEY];
    TvValue known[1];
    if (held[TV_HELD_REASON].integer != TV_REASON_UNRESOLVED ||
        tv_quarantine_is_discarded(capture->run, capture->feed, hash) ||
        state->get(state, capture->feed->snapshot, key, known) != TV_ROW_UNMARKED ||
        tv_snapshot_entry(known).standing != 0)
        return true;
    state->visit(state, capture->feed->snapshot, key, known);
    capture->counts->retried++;
    TvSnapshotEntry entry = {.standing = TV_STANDING_VANISHED};
    return emit_one(capture, key, hash, entry, held + TV_HELD_ROW, error);
}

static bool emit_delete(void *data, TvValue key, const TvValue *known, GError **error)
{
    const Capture *capture = data;
    TvSnapshotEntry entry = tv_snapshot_entry(known);
    if (entry.standing == 0)
        capture->run->state->remove(capture->run->state, capture->feed->snapshot, key);
    if (!(entry.standing & TV_STANDING_LIVE))
        return true;
    capture->counts->gone++;
    return emit_one(capture, key, tv_null(), entry, NULL, error);
}

bool tv_capture_finish(TvEtlRun *run, const TvEtlTask *task, GError **error)
{
    const TvFeed *feed = task->feed;
    TvEtlState *state = run->state;
    Capture capture = {run, feed, &run->feeds[feed->number]};
    bool keeps_waiting = feed->star->is_fact && !feed->star->spec->removes_deleted;
    return state->walk(state, feed->edited, false, emit_edit, &capture, error) &&
           (!keeps_waiting ||
            state->walk(state, feed->held, true, emit_waiting, &capture, error)) &&
           state->walk(state, feed->snapshot, true, emit_delete, &capture, error);
}
