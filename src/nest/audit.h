/* Reads a node's table for the engine, counting its rows and its misfits on the way. */
#pragma once

#include "nest/job.h"

/* Counts start again with each scan. A misfit is an error here if the layout says so. */
TvScan *tv_audit_scan(TvScan *scan, const TvJob *job, TvStep *step);
void tv_audit_note_misfits(const TvJob *job);
/* See TvNestCounts. */
void tv_audit_add_odd_kinds(const TvJob *job, GHashTable *odd_kinds);
