/* The result of `warehouse check`, for people. */
#pragma once

#include "base/report.h"

/* Adds blocks that tell `report->result`, and gives each step in it a "text". `is_search` is for
 * --find. */
void tv_check_report(TvReport *report, bool is_search);
