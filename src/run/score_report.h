/* Scored schemas for programs and for people. `candidates` are TvCandidate *. */
#pragma once

#include "base/report.h"
#include "run/study.h"

json_t *tv_candidate_json(const TvCandidate *candidate);
/* An object with a member for each. */
json_t *tv_candidates_json(const GPtrArray *candidates);
/* The statements that were left out, each with its name, place and error. */
json_t *tv_left_out_json(const TvWorkload *workload);

/* Each tree with its sizes and indexes, and a line of reason for each table if asked. */
void tv_report_trees(TvReport *report, const TvCandidate *candidate, bool with_reasons);
/* A line for each tree, "orders(lines(products))", then one for all the plain collections. */
GStrv tv_candidate_outline(const TvCandidate *candidate);
/* A row for each statement. */
void tv_report_queries(TvReport *report, const TvCandidate *candidate);
/* A table with a row for each schema; `tv_report_schema_row` adds one. */
TvGrid *tv_report_schema_table(TvReport *report);
void tv_report_schema_row(TvGrid *grid, const TvCandidate *candidate, const char *remark);
/* Notes the queries that the schema cannot answer, and documents that may be too large. */
void tv_note_shortcomings(TvContext *context, const TvCandidate *candidate);
