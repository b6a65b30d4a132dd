#include "check/graph.h"

static void inherit(TvGraph *graph, unsigned earlier, unsigned task)
{
    for (unsigned first = 0; first <= earlier; first++)
        if (first == earlier || tv_graph_precedes(graph, first, earlier))
            graph->precedes[(size_t)first * graph->count + task] = true;
    graph->stage[task] = MAX(graph->stage[task], graph->stage[earlier] + 1);
}

static bool is_direct(const TvGraph *graph, unsigned earlier, TvColumns after)
{
    for (unsigned i = 0; i < after.count; i++)
        if (tv_graph_precedes(graph, earlier, after.at[i]))
            return false;
    return true;
}

TvGraph *tv_graph_new(const TvEtl *etl)
{
    TvGraph *graph = g_new(TvGraph, 1);
    unsigned count = etl->tasks->len;
    *graph = (TvGraph){etl, count, g_new0(bool, (size_t)count *count), g_new0(TvColumns, count),
                       g_new0(unsigned, count)};
    for (unsigned task = 0; task < count; task++) {
        TvColumns after = tv_graph_task(graph, task)->after;
        for (unsigned i = 0; i < after.count; i++) {
            inherit(graph, after.at[i], task);
            if (is_direct(graph, after.at[i], after))
                tv_columns_add(&graph->needs[task], after.at[i]);
        }
    }
    return graph;
}

void tv_graph_free(TvGraph *graph)
{
    for (unsigned task = 0; task < graph->count; task++)
        tv_columns_clear(&graph->needs[task]);
    g_free(graph->precedes);
    g_free(graph->needs);
    g_free(graph->stage);
    g_free(graph);
}

const char *tv_task_kind_name(TvEtlTaskKind kind)
{
    static const char *const names[] = {
        [TV_TASK_CAPTURE] = "capture",           [TV_TASK_SCREEN] = "screen",
        [TV_TASK_CONCILIATE] = "conciliate",     [TV_TASK_LOAD_DIMENSION] = "load dimension",
        [TV_TASK_RESOLVE_KEYS] = "resolve keys", [TV_TASK_LOAD_FACTS] = "load facts",
    };
    return names[kind];
}

static json_t *store_names(const TvEtl *etl, TvColumns stores)
{
    json_t *names = json_array();
    for (unsigned i = 0; i < stores.count; i++) {
        const TvEtlStore *store = etl->stores->pdata[stores.at[i]];
        json_array_append_new(names, tv_json_text(store->shape->name));
    }
    return names;
}

json_t *tv_graph_to_json(const TvGraph *graph)
{
    json_t *tasks = json_array();
    for (unsigned number = 0; number < graph->count; number++) {
        const TvEtlTask *task = tv_graph_task(graph, number);
        json_t *needs = json_array();
        for (unsigned i = 0; i < graph->needs[number].count; i++)
            json_array_append_new(needs, json_integer(graph->needs[number].at[i]));
        json_array_append_new(
            tasks, json_pack("{si so ss so so si so so so}", "id", number, "name",
                             tv_json_text(task->name), "kind", tv_task_kind_name(task->kind),
                             "table", tv_json_text(task->star->table->shape->name), "feed",
                             tv_json_text(task->feed != NULL ? task->feed->name : NULL), "stage",
                             graph->stage[number], "needs", needs, "reads",
                             store_names(graph->etl, task->reads), "writes",
                             store_names(graph->etl, task->writes)));
    }
    return tasks;
}
