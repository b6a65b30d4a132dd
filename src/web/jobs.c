#include "web/jobs.h"

struct TvJobs {
    TvWorkbench *bench;
    GMutex lock;        /* guards the members below */
    GPtrArray *running; /* TvRequest * */
    bool is_stopping;
};

TvJobs *tv_jobs_new(const TvCall *call)
{
    TvJobs *jobs = g_new(TvJobs, 1);
    *jobs = (TvJobs){tv_workbench_new(call), .running = g_ptr_array_new()};
    g_mutex_init(&jobs->lock);
    return jobs;
}

void tv_jobs_free(TvJobs *jobs)
{
    tv_workbench_free(jobs->bench);
    g_ptr_array_unref(jobs->running);
    g_mutex_clear(&jobs->lock);
    g_free(jobs);
}

static json_t *progress_json(TransvaseRun *run)
{
    TransvaseProgress progress = transvase_run_progress(run);
    return json_pack("{sb so so so sf}", "running", true, "step", tv_json_text(progress.step),
                     "rows", tv_json_count(progress.rows), "total_rows",
                     tv_json_count(progress.total_rows), "seconds", progress.seconds);
}

static char *watch(TvJobs *jobs, const json_t *job, bool cancels)
{
    g_autoptr(json_t) answer = json_pack("{sb}", "running", false);
    g_mutex_lock(&jobs->lock);
    for (unsigned i = 0; i < jobs->running->len; i++) {
        const TvRequest *request = jobs->running->pdata[i];
        if (!json_equal(job, json_object_get(request->body, "job")))
            continue;
        if (cancels)
            transvase_run_cancel(request->run);
        json_object_update_new(answer, progress_json(request->run));
    }
    g_mutex_unlock(&jobs->lock);
    return tv_json_dump(answer, false);
}

char *tv_jobs_answer(TvJobs *jobs, const char *name, const json_t *body)
{
    if (g_str_equal(name, "progress") || g_str_equal(name, "cancel"))
        return watch(jobs, json_object_get(body, "job"), g_str_equal(name, "cancel"));
    g_autoptr(TvRequest) request = tv_request_new(jobs->bench, name, body);
    if (request == NULL)
        return NULL;
    g_mutex_lock(&jobs->lock);
    g_ptr_array_add(jobs->running, request);
    if (jobs->is_stopping)
        transvase_run_cancel(request->run);
    g_mutex_unlock(&jobs->lock);

    transvase_run_execute(request->run);

    g_mutex_lock(&jobs->lock);
    g_ptr_array_remove(jobs->running, request);
    g_mutex_unlock(&jobs->lock);
    return g_strdup(transvase_run_json(request->run));
}

void tv_jobs_stop(TvJobs *jobs)
{
    g_mutex_lock(&jobs->lock);
    jobs->is_stopping = true;
    for (unsigned i = 0; i < jobs->running->len; i++)
        transvase_run_cancel(((const TvRequest *)jobs->running->pdata[i])->run);
    g_mutex_unlock(&jobs->lock);
}
