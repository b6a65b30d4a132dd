#include "base/workers.h"

#include <pthread.h>

typedef struct {
    TvContext *context;
    TvTask task;
    void *data;
    size_t count;
    atomic_size_t next;
    atomic_bool failed;
} Crew;

typedef struct {
    Crew *crew;
    unsigned number;
    pthread_t thread;
    size_t failed_task;
    GError *error;
} Worker;

static void *work(void *data)
{
    Worker *worker = data;
    Crew *crew = worker->crew;
    /* A task that was taken always runs, since later ones may be waiting for its turn. */
    while (!crew->failed && !crew->context->cancelled) {
        size_t task = atomic_fetch_add(&crew->next, 1);
        if (task >= crew->count)
            break;
        if (!crew->task(crew->data, task, worker->number, &worker->error)) {
            worker->failed_task = task;
            crew->failed = true;
        }
    }
    return NULL;
}

bool tv_workers_run(TvContext *context, size_t count, TvTask task, void *data, GError **error)
{
    Crew crew = {.context = context, .task = task, .data = data, .count = count};
    unsigned wanted = (unsigned)MAX(1, MIN(count, context->threads));
    g_autofree Worker *workers = g_new0(Worker, wanted);
    for (unsigned i = 0; i < wanted; i++)
        workers[i] = (Worker){.crew = &crew, .number = i};
    unsigned started = 1;
    while (started < wanted &&
           pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0)
        started++;
    work(&workers[0]);

    Worker *first = &workers[0];
    for (unsigned i = 1; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        if (workers[i].error && (!first->error || workers[i].failed_task < first->failed_task))
            first = &workers[i];
    }
    if (first->error != NULL)
        g_propagate_error(error, g_steal_pointer(&first->error));
    for (unsigned i = 0; i < started; i++)
        g_clear_error(&workers[i].error);
    return !crew.failed && tv_context_check(context, error);
}

bool tv_turns_wait(TvTurns *turns, size_t task)
{
    g_mutex_lock(&turns->lock);
    while (turns->current != task && !turns->abandoned)
        g_cond_wait(&turns->changed, &turns->lock);
    bool reached = !turns->abandoned;
    g_mutex_unlock(&turns->lock);
    return reached;
}

void tv_turns_pass(TvTurns *turns)
{
    g_mutex_lock(&turns->lock);
    turns->current++;
    g_cond_broadcast(&turns->changed);
    g_mutex_unlock(&turns->lock);
}

void tv_turns_abandon(TvTurns *turns)
{
    g_mutex_lock(&turns->lock);
    turns->abandoned = true;
    g_cond_broadcast(&turns->changed);
    g_mutex_unlock(&turns->lock);
}
