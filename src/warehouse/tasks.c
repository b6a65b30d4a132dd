/* The table of tasks: what each reads and writes, and the order that follows. */
#include "warehouse/tasks.h"

#include "warehouse/bind.h"

static bool finish_nothing(TvEtlRun *run G_GNUC_UNUSED, const TvEtlTask *task G_GNUC_UNUSED,
                           GError **error G_GNUC_UNUSED)
{
    return true;
}

static bool finish_facts(TvEtlRun *run, const TvEtlTask *task, GError **error)
{
    return tv_quarantine_release(run, task->feed, error);
}

static const struct {
    const char *verb;
    bool (*take)(TvEtlRun *, const TvEtlStore *, TvBatch *, GError **);
    bool (*finish)(TvEtlRun *, const TvEtlTask *, GError **);
} kinds[] = {
    [TV_TASK_CAPTURE] = {"capture", tv_capture, tv_capture_finish},
    [TV_TASK_SCREEN] = {"screen", tv_screen, finish_nothing},
    [TV_TASK_CONCILIATE] = {"conciliate", tv_conciliate, tv_conciliate_finish},
    [TV_TASK_LOAD_DIMENSION] = {"load dimension", tv_load_dimension, finish_nothing},
    [TV_TASK_RESOLVE_KEYS] = {"resolve keys of", tv_resolve_keys, finish_nothing},
    [TV_TASK_LOAD_FACTS] = {"load facts", tv_load_facts, finish_facts},
};

static TvEtlTask *add_task(TvEtl *etl, TvEtlTaskKind kind, const TvStar *star, const TvFeed *feed)
{
    TvEtlTask *task = g_new(TvEtlTask, 1);
    *task = (TvEtlTask){.kind = kind,
                        .number = etl->tasks->len,
                        .name = g_strconcat(kinds[kind].verb, " ", star->name,
                                            feed ? " from " : NULL, feed ? feed->name : NULL, NULL),
                        .star = star,
                        .feed = feed,
                        .take = kinds[kind].take,
                        .finish = kinds[kind].finish};
    g_ptr_array_add(etl->tasks, task);
    return task;
}

static void list(TvColumns *stores, const TvEtlStore *store)
{
    if (store != NULL && !tv_columns_contain(*stores, store->number))
        tv_columns_add(stores, store->number);
}

static void takes(TvEtlTask *task, const TvEtlStore *queue)
{
    list(&task->inputs, queue);
    list(&task->reads, queue);
}

static void changes(TvEtlTask *task, const TvEtlStore *store)
{
    list(&task->reads, store);
    list(&task->writes, store);
}

static void quarantines(TvEtlTask *task, const TvFeed *feed)
{
    changes(task, feed->held);
    list(&task->reads, feed->discarded);
    list(&task->writes, feed->star->quarantine);
}

static TvEtlTask *add_feed_task(TvEtl *etl, TvEtlTaskKind kind, const TvFeed *feed,
                                const TvEtlStore *input, const TvEtlStore *output)
{
    TvEtlTask *task = add_task(etl, kind, feed->star, feed);
    takes(task, input);
    list(&task->writes, output);
    quarantines(task, feed);
    return task;
}

static void add_extraction(TvEtl *etl, const TvFeed *feed)
{
    TvEtlTask *capture = add_feed_task(etl, TV_TASK_CAPTURE, feed, feed->rows, feed->captured);
    changes(capture, feed->snapshot);
    changes(capture, feed->edited);
    add_feed_task(etl, TV_TASK_SCREEN, feed, feed->captured, feed->screened);
}

static void add_dimension_tasks(TvEtl *etl, const TvStar *star)
{
    for (unsigned i = 0; i < star->feeds->len; i++)
        add_extraction(etl, star->feeds->pdata[i]);
    TvEtlTask *conciliate = add_task(etl, TV_TASK_CONCILIATE, star, NULL);
    for (unsigned i = 0; i < star->feeds->len; i++) {
        const TvFeed *feed = star->feeds->pdata[i];
        takes(conciliate, feed->screened);
        changes(conciliate, feed->snapshot);
        changes(conciliate, feed->claims);
        quarantines(conciliate, feed);
    }
    changes(conciliate, star->entities);
    changes(conciliate, star->touched);
    list(&conciliate->writes, star->changed);

    TvEtlTask *load = add_task(etl, TV_TASK_LOAD_DIMENSION, star, NULL);
    takes(load, star->changed);
    changes(load, star->entities);
    changes(load, star->versions);
    changes(load, star->counter);
    list(&load->writes, star->table);
    list(&load->writes, star->history);
}

static void add_fact_tasks(TvEtl *etl, const TvFeed *feed)
{
    const TvStar *star = feed->star;
    add_extraction(etl, feed);
    TvEtlTask *resolve =
        add_feed_task(etl, TV_TASK_RESOLVE_KEYS, feed, feed->screened, feed->resolved);
    TvEtlTask *load = add_feed_task(etl, TV_TASK_LOAD_FACTS, feed, feed->resolved, star->table);
    changes(load, feed->snapshot);
    list(&load->writes, star->history);
    for (unsigned i = 0; i < star->lead_count; i++) {
        if (star->fields[i].dimension == NULL) {
            changes(load, etl->days);
            list(&load->writes, etl->calendar);
            continue;
        }
        list(&resolve->reads, star->fields[i].dimension->versions);
        if (feed->fields[i].keys_of != NULL)
            list(&resolve->reads, feed->fields[i].keys_of->snapshot);
    }
}

static bool disturbs(const TvEtl *etl, const TvEtlTask *writer, const TvEtlTask *other)
{
    for (unsigned i = 0; i < writer->writes.count; i++) {
        const TvEtlStore *store = etl->stores->pdata[writer->writes.at[i]];
        if (store->kind != TV_STORE_TABLE && (tv_columns_contain(other->reads, store->number) ||
                                              tv_columns_contain(other->writes, store->number)))
            return true;
    }
    return false;
}

void tv_etl_add_tasks(TvEtl *etl)
{
    for (unsigned i = 0; i < etl->stars->len; i++) {
        const TvStar *star = etl->stars->pdata[i];
        if (!star->is_fact)
            add_dimension_tasks(etl, star);
        for (unsigned j = 0; star->is_fact && j < star->feeds->len; j++)
            add_fact_tasks(etl, star->feeds->pdata[j]);
    }
    for (unsigned i = 0; i < etl->tasks->len; i++) {
        TvEtlTask *task = etl->tasks->pdata[i];
        for (unsigned j = 0; j < i; j++)
            if (disturbs(etl, etl->tasks->pdata[j], task) ||
                disturbs(etl, task, etl->tasks->pdata[j]))
                tv_columns_add(&task->after, j);
    }
}
