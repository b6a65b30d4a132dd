/* The `curation` section. */
#pragma once

#include "curate/spec.h"
#include "project/project.h"

/* What the command line says, which outranks the section. Any member may be NULL. */
typedef struct {
    const char *log;
    const char *user;
    const char *policy;
} TvCurationOptions;

/* `section` is the project's own, or one from `tv_curation_settings`, or NULL. */
TvCurationSpec *tv_project_curation(const TvProject *project, const TvYaml *section,
                                    const TvCurationOptions *options, GError **error);
/* All that decides the outcome of a log, as a section with no `log`. */
json_t *tv_curation_settings(const TvCurationSpec *spec);
/* A log's place: any path is a SQLite file. Takes over `place`, which may be NULL. */
TvPlace *tv_log_place(TvPlace *place, GError **error);
