/* A line on standard error that follows a run: rows, rate and time left. */
#pragma once

#include "transvase.h"

typedef struct TvProgressLine TvProgressLine;

TvProgressLine *tv_progress_line_start(TransvaseRun *run);
/* Erases the line, and frees it. */
void tv_progress_line_stop(TvProgressLine *line);
