#include "check/player.h"

#include "base/hash.h"

/* Past this many, what is remembered of an assertion is forgotten. */
enum { MOST_PASSED = 1 << 18 };
/* On so few rows, a query that takes more steps is a recursion without end. */
enum { MOST_MILLION_STEPS = 3 };

void tv_firings_add(GArray *firings, TvFiring firing)
{
    for (unsigned i = 0; i < firings->len; i++) {
        TvFiring *known = &g_array_index(firings, TvFiring, i);
        if (known->star == firing.star && known->reason == firing.reason &&
            known->subject == firing.subject) {
            known->count += firing.count;
            return;
        }
    }
    g_array_append_val(firings, firing);
}

static void note_firing(TvEtlRun *run, const TvFeed *feed, TvValue key G_GNUC_UNUSED,
                        TvReason reason, const char *subject)
{
    tv_firings_add(((TvPlayer *)run)->firings, (TvFiring){feed->star, reason, subject, 1});
}

TvPlayer *tv_player_new(const TvModel *model, TvContext *context, GError **error)
{
    const TvEtl *etl = model->etl;
    g_autoptr(TvPlayer) player = g_new(TvPlayer, 1);
    *player = (TvPlayer){.run = {.etl = etl,
                                 .feeds = g_new0(TvFeedCounts, etl->feeds->len),
                                 .stars = g_new0(TvStarCounts, etl->stars->len)},
                         .model = model,
                         .firings = g_array_new(FALSE, FALSE, sizeof(TvFiring)),
                         .feeds = g_new0(TvFeedRows, etl->feeds->len),
                         .footprints = g_new0(TvFootprint, etl->tasks->len),
                         .readings = g_new(GHashTable *, etl->feeds->len),
                         .queries = g_new0(TvEmbedded *, model->assertions->len),
                         .passed = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
                         .held = g_array_new(FALSE, FALSE, sizeof(TvValue))};
    tv_world_init(&player->world, etl);
    tv_world_init(&player->other, etl);
    for (unsigned i = 0; i < etl->feeds->len; i++) {
        player->feeds[i].rows = g_new(const TvReading *, model->scope.keys);
        player->readings[i] = g_hash_table_new(g_int64_hash, g_int64_equal);
    }
    for (unsigned i = 0; i < model->assertions->len; i++) {
        const TvAssertion *assertion = model->assertions->pdata[i];
        player->queries[i] = tv_embedded_new(assertion->plan, context, error);
        if (player->queries[i] == NULL) {
            tv_error_prefix(error, "in \"%s\"", assertion->name);
            return NULL;
        }
        tv_embedded_limit(player->queries[i], MOST_MILLION_STEPS);
    }
    return g_steal_pointer(&player);
}

void tv_player_free(TvPlayer *player)
{
    for (unsigned i = 0; i < player->model->etl->feeds->len; i++) {
        g_free(player->feeds[i].rows);
        g_hash_table_unref(player->readings[i]);
    }
    for (unsigned i = 0; i < player->model->assertions->len; i++)
        g_clear_pointer(&player->queries[i], tv_embedded_free);
    tv_world_clear(&player->world);
    tv_world_clear(&player->other);
    tv_arena_clear(&player->run.arena);
    tv_buffer_clear(&player->run.buffer);
    tv_arena_clear(&player->reader.arena);
    tv_buffer_clear(&player->reader.buffer);
    g_array_unref(player->firings);
    g_array_unref(player->held);
    g_hash_table_unref(player->passed);
    g_free(player->run.feeds);
    g_free(player->run.stars);
    g_free(player->feeds);
    g_free(player->footprints);
    g_free(player->readings);
    g_free(player->queries);
    g_free(player);
}

static const TvReading *read_row(TvPlayer *player, const TvFeed *feed, const TvInput *input,
                                 const uint8_t *cells)
{
    uint64_t hash = tv_hash_bytes(cells, tv_input_row_size(input), 0);
    TvReading *reading = g_hash_table_lookup(player->readings[feed->number], &hash);
    if (reading != NULL)
        return reading;
    g_autofree TvValue *row = g_new(TvValue, input->table->column_count);
    tv_input_values(input, cells, row);
    reading = tv_reading_new(&player->reader, feed, row);
    g_hash_table_insert(player->readings[feed->number],
                        tv_arena_copy(&player->reader.arena, &hash, sizeof hash), reading);
    return reading;
}

static void read_feed(TvPlayer *player, const TvFeed *feed, const uint8_t *sources)
{
    const TvModel *model = player->model;
    const TvInput *input = model->inputs->pdata[model->input_of[feed->number]];
    TvFeedRows *read = &player->feeds[feed->number];
    read->count = 0;
    player->run.feeds[feed->number] = (TvFeedCounts){0};
    for (unsigned row = 0; row < model->scope.keys; row++) {
        const uint8_t *cells = sources + tv_input_row(input, row);
        if (*cells)
            read->rows[read->count++] = read_row(player, feed, input, cells);
    }
}

/* Only for the stars whose tasks run. */
static void read_sources(TvPlayer *player, TvColumns order, const uint8_t *sources)
{
    const TvStar *last = NULL;
    for (unsigned i = 0; i < order.count; i++) {
        const TvStar *star = tv_graph_task(player->model->graph, order.at[i])->star;
        for (unsigned j = 0; star != last && j < star->feeds->len; j++)
            read_feed(player, star->feeds->pdata[j], sources);
        last = star;
    }
}

static bool run_task(TvPlayer *player, TvWorld *world, const TvEtlTask *task, size_t *taken,
                     GError **error)
{
    TvEtlRun *run = &player->run;
    if (task->kind == TV_TASK_CAPTURE)
        for (unsigned i = 0; i < player->feeds[task->feed->number].count; i++)
            tv_world_give(world, task->feed->rows, player->feeds[task->feed->number].rows[i]->row);
    for (unsigned i = 0; i < task->inputs.count; i++) {
        const TvEtlStore *queue = run->etl->stores->pdata[task->inputs.at[i]];
        tv_arena_reset(&run->arena);
        TvBatch rows = tv_world_take(world, queue, &run->arena);
        *taken += rows.rows;
        if (rows.rows > 0 && !task->take(run, queue, &rows, error))
            return false;
    }
    tv_arena_reset(&run->arena);
    return task->finish(run, task, error);
}

static bool run_tasks(TvPlayer *player, TvWorld *world, TvEntries before, TvColumns order,
                      TvViolation *violation)
{
    bool is_real = world == &player->world;
    player->run.state = &world->state;
    player->run.on_quarantine = is_real ? note_firing : NULL;
    tv_world_begin(world, before);
    for (unsigned i = 0; i < order.count; i++) {
        const TvEtlTask *task = tv_graph_task(player->model->graph, order.at[i]);
        g_autoptr(GError) error = NULL;
        size_t taken = 0;
        world->footprint = (TvFootprint){0};
        if (!run_task(player, world, task, &taken, &error)) {
            g_auto(GStrv) message = tv_error_split(error);
            return tv_violate(violation, TV_PROPERTY_FINISHES, "\"%s\" stops the load: %s",
                              task->name, message[0]);
        }
        if (is_real)
            player->footprints[task->number] = world->footprint;
        if (is_real && player->on_task != NULL)
            player->on_task(player, task, taken);
    }
    return tv_world_end(world) ||
           tv_violate(violation, TV_PROPERTY_FINISHES, "rows were left waiting for a task");
}

/* Two tasks commute for sure unless one wrote to a store that the other used. */
static bool may_interfere(const TvPlayer *player, const unsigned *pair)
{
    TvFootprint first = player->footprints[pair[0]];
    TvFootprint second = player->footprints[pair[1]];
    return ((first.written & (second.read | second.written)) | (second.written & first.read)) != 0;
}

/* The order in which the pair's second task runs as early, and so its first as late, as may be. */
static TvColumns swap(const TvGraph *graph, TvColumns order, const unsigned *pair, unsigned *room)
{
    TvColumns swapped = {room, 0};
    for (int late = 0; late < 2; late++) {
        for (unsigned i = 0; i < order.count; i++) {
            unsigned task = order.at[i];
            if (late !=
                (task < pair[0] || task == pair[1] || tv_graph_precedes(graph, task, pair[1])))
                swapped.at[swapped.count++] = task;
        }
    }
    return swapped;
}

static bool judge_orders(TvPlayer *player, const TvPart *part, TvEntries before, uint64_t hash,
                         TvViolation *violation)
{
    const TvGraph *graph = player->model->graph;
    unsigned *room = g_newa(unsigned, graph->count);
    for (unsigned i = 0; i < part->pairs.count; i += 2) {
        const unsigned *pair = &part->pairs.at[i];
        if (!may_interfere(player, pair))
            continue;
        if (!run_tasks(player, &player->other, before, swap(graph, part->tasks, pair, room),
                       violation))
            return false;
        if (tv_entries_hash(player->other.entries) != hash)
            return tv_violate(
                violation, TV_PROPERTY_COMMUTE, "the result differs if \"%s\" runs before \"%s\"",
                tv_graph_task(graph, pair[1])->name, tv_graph_task(graph, pair[0])->name);
    }
    return true;
}

static bool judge_tables(TvPlayer *player, TvColumns order, TvEntries before,
                         TvViolation *violation)
{
    TvJudge judge = {&player->world, before, player->feeds, &player->run, violation, player->held};
    const TvStar *last = NULL;
    for (unsigned i = 0; i < order.count; i++) {
        const TvStar *star = tv_graph_task(player->model->graph, order.at[i])->star;
        if (star != last && !(star->is_fact ? tv_judge_fact : tv_judge_dimension)(&judge, star))
            return false;
        last = star;
    }
    for (unsigned i = 0; i < player->world.entries.count; i++)
        player->world.entries.at[i].marked = false;
    return true;
}

static bool judge_rerun(TvPlayer *player, TvColumns order, TvViolation *violation)
{
    uint64_t hash = tv_entries_hash(player->world.entries);
    player->run.at += TV_MICROS_A_DAY / 2;
    return run_tasks(player, &player->other, player->world.entries, order, violation) &&
           (tv_entries_hash(player->other.entries) == hash ||
            tv_violate(violation, TV_PROPERTY_RERUN,
                       "a second load of the same sources changes the warehouse"));
}

TvStream *tv_player_query(TvPlayer *player, unsigned assertion, GError **error)
{
    const TvModel *model = player->model;
    const bool *reads = ((const TvAssertion *)model->assertions->pdata[assertion])->tables;
    TvEmbedded *query = player->queries[assertion];
    if (!tv_embedded_empty(query, error))
        return NULL;
    for (unsigned i = 0; i < model->etl->stores->len; i++) {
        if (!reads[i])
            continue;
        TvBatch rows = tv_entries_batch(player->world.entries, model->etl->stores->pdata[i],
                                        &player->run.arena);
        if (!tv_embedded_insert(query, model->tables[i], &rows, error))
            return NULL;
    }
    return tv_embedded_run(query);
}

static bool judge_assertion(TvPlayer *player, unsigned number, TvViolation *violation)
{
    const TvAssertion *assertion = player->model->assertions->pdata[number];
    uint64_t hash = number;
    for (unsigned i = 0; i < player->world.entries.count; i++) {
        TvEntry *entry = &player->world.entries.at[i];
        if (entry->store < player->model->etl->stores->len && assertion->tables[entry->store])
            hash += tv_entry_hash(entry);
    }
    player->filled += hash != number;
    if (g_hash_table_contains(player->passed, &hash))
        return true;
    g_autoptr(GError) error = NULL;
    g_autoptr(TvStream) rows = tv_player_query(player, number, &error);
    TvBatch batch;
    if (rows == NULL || !tv_stream_next(rows, &batch, &error)) {
        g_auto(GStrv) message = tv_error_split(error);
        return tv_violate(violation, TV_PROPERTY_COUNT + number, "the query fails: %s", message[0]);
    }
    if (batch.rows > 0)
        return tv_violate(violation, TV_PROPERTY_COUNT + number, "the query returns rows");
    if (g_hash_table_size(player->passed) == MOST_PASSED)
        g_hash_table_remove_all(player->passed);
    g_hash_table_add(player->passed, g_memdup2(&hash, sizeof hash));
    return true;
}

bool tv_player_load(TvPlayer *player, const TvPart *part, TvEntries before, const uint8_t *sources,
                    unsigned load, TvViolation *violation)
{
    TvColumns order = load == 0 ? part->opening : part->tasks;
    read_sources(player, order, sources);
    player->run.at = tv_load_time((int)load);

    if (!run_tasks(player, &player->world, before, order, violation))
        return false;
    if (part->assertion >= 0)
        return judge_assertion(player, (unsigned)part->assertion, violation);
    uint64_t hash = tv_entries_hash(player->world.entries);
    return judge_tables(player, order, before, violation) &&
           (load == 0 || judge_orders(player, part, before, hash, violation)) &&
           judge_rerun(player, order, violation);
}
