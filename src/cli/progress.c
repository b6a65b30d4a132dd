#include "cli/progress.h"

#include "base/text.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"
enum { MICROS_BETWEEN_DRAWINGS = 100000, USUAL_COLUMNS = 80 };

struct TvProgressLine {
    TransvaseRun *run;
    GThread *thread;
    GAsyncQueue *stop;
};

static void append_pace(GString *text, const TransvaseProgress *progress)
{
    double rate = (double)progress->rows / MAX(progress->seconds, 0.001);
    g_autofree char *rows = tv_text_count(progress->rows);
    g_autofree char *each_second = tv_text_count((uint64_t)rate);
    g_string_append_printf(text, ": %s rows, %s/s", rows, each_second);
    if (progress->total_rows <= progress->rows)
        return;
    unsigned long left =
        (unsigned long)((double)(progress->total_rows - progress->rows) / rate) + 1;
    g_string_append_printf(text, ", %lu:%02lu left", left / 60, left % 60);
}

/* A line that wrapped could not be erased. */
static void cut_to_terminal(char *text)
{
    struct winsize size = {0};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0)
        size.ws_col = USUAL_COLUMNS;
    while (tv_text_width(text) >= size.ws_col)
        *g_utf8_prev_char(text + strlen(text)) = '\0';
}

static void *follow(void *data)
{
    TvProgressLine *line = data;
    bool drawn = false;
    while (g_async_queue_timeout_pop(line->stop, MICROS_BETWEEN_DRAWINGS) == NULL) {
        TransvaseProgress progress = transvase_run_progress(line->run);
        if (progress.step[0] == '\0')
            continue;
        g_autoptr(GString) text = g_string_new(progress.step);
        if (progress.rows > 0)
            append_pace(text, &progress);
        g_autofree char *printable = tv_text_printable(text->str, false);
        cut_to_terminal(printable);
        (void)fprintf(stderr, ERASE_LINE "%s", printable);
        drawn = true;
    }
    if (drawn)
        (void)fputs(ERASE_LINE, stderr);
    return NULL;
}

TvProgressLine *tv_progress_line_start(TransvaseRun *run)
{
    TvProgressLine *line = g_new(TvProgressLine, 1);
    *line = (TvProgressLine){.run = run, .stop = g_async_queue_new()};
    line->thread = g_thread_new("progress", follow, line);
    return line;
}

void tv_progress_line_stop(TvProgressLine *line)
{
    g_async_queue_push(line->stop, line);
    g_thread_join(line->thread);
    g_async_queue_unref(line->stop);
    g_free(line);
}
