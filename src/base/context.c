#include "base/context.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

static uint64_t limit_in_file(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename("/sys/fs/cgroup", folder, name, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL) || !g_ascii_isdigit(text[0]))
        return UINT64_MAX;
    return g_ascii_strtoull(text, NULL, 10);
}

/* A limit on any enclosing cgroup binds this process too. */
static uint64_t cgroup_memory(void)
{
    uint64_t limit = limit_in_file("memory", "memory.limit_in_bytes");
    g_autofree char *groups = NULL;
    char *group = g_file_get_contents("/proc/self/cgroup", &groups, NULL, NULL)
                      ? strstr(groups, "0::/")
                      : NULL;
    if (group == NULL)
        return limit;
    group += strlen("0::");
    for (char *end = strchrnul(group, '\n'); end != NULL; end = strrchr(group, '/')) {
        *end = '\0';
        uint64_t enclosing = limit_in_file(group, "memory.max");
        limit = MIN(limit, enclosing);
    }
    return limit;
}

static size_t default_memory(void)
{
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t group = cgroup_memory();
    return MIN(machine, group) / 2;
}

static unsigned default_threads(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return g_get_num_processors();
    return (unsigned)CPU_COUNT(&allowed);
}

TvContext *tv_context_new(unsigned threads, size_t memory)
{
    TvContext *context = g_new0(TvContext, 1);
    context->threads = threads > 0 ? threads : default_threads();
    context->memory = memory > 0 ? memory : default_memory();
    context->notes = g_ptr_array_new_with_free_func(g_free);
    g_mutex_init(&context->lock);
    return context;
}

void tv_context_free(TvContext *context)
{
    g_mutex_clear(&context->lock);
    g_ptr_array_unref(context->notes);
    g_free(context->step);
    g_free(context);
}

bool tv_context_check(TvContext *context, GError **error)
{
    return !atomic_load_explicit(&context->cancelled, memory_order_relaxed) ||
           tv_fail(error, TV_ERROR_CANCELLED, "the run was interrupted");
}

void tv_context_note(TvContext *context, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_mutex_lock(&context->lock);
    if (!g_ptr_array_find_with_equal_func(context->notes, note, g_str_equal, NULL))
        g_ptr_array_add(context->notes, g_steal_pointer(&note));
    g_mutex_unlock(&context->lock);
}

void tv_progress_begin(TvContext *context, uint64_t total_rows, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *step = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_mutex_lock(&context->lock);
    g_free(context->step);
    context->step = step;
    context->step_total = total_rows;
    context->step_started = g_get_monotonic_time();
    context->step_done = 0;
    g_mutex_unlock(&context->lock);
}

void tv_progress_add(TvContext *context, uint64_t rows)
{
    atomic_fetch_add_explicit(&context->step_done, rows, memory_order_relaxed);
}

TvProgress tv_progress_read(TvContext *context)
{
    g_mutex_lock(&context->lock);
    TvProgress progress = {
        .done = context->step_done,
        .total = context->step_total,
        .seconds = (double)(g_get_monotonic_time() - context->step_started) / G_USEC_PER_SEC,
    };
    g_strlcpy(progress.step, context->step ? context->step : "", sizeof progress.step);
    g_mutex_unlock(&context->lock);
    /* The copy may have cut a character in two. */
    const char *end = NULL;
    g_utf8_validate(progress.step, -1, &end);
    progress.step[end - progress.step] = '\0';
    return progress;
}
