/* One entry of the project's "sources". */
#pragma once

#include "project/project.h"

TvProjectSource *tv_project_source_new(const char *name);
void tv_project_source_free(TvProjectSource *source);
bool tv_project_source_read(TvProjectSource *source, const TvYaml *node, GError **error);

/* Each reads one piece as a command line gives it: "table(a, b)", "table(a) -> table(b)" and
 * "table.column" with a type's name. */
bool tv_project_source_add_key(TvProjectSource *source, TvWord text, GError **error);
bool tv_project_source_add_link(TvProjectSource *source, TvWord text, GError **error);
bool tv_project_source_add_type(TvProjectSource *source, TvWord column, TvWord type,
                                GError **error);
