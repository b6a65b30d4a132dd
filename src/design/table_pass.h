/* Reading one table for its size, its sample and what its filters let through. */
#pragma once

#include "design/facts.h"

/* BSON's own bytes: a document's length and end, and an element's type and its name's end. */
enum { TV_AROUND_A_DOCUMENT = 5, TV_AROUND_A_NAME = 2 };

/* Leaves sums in `column_bytes` and in the filters' `matches`. Of a large table on a server it
 * reads only evenly spread parts, and asks the server for the count and the bounds. */
bool tv_table_pass(TvFactsTable *table, TvContext *context, GError **error);
