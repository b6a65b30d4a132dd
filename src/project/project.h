/* The project file, and the sections that every command shares. Each other section has its own
 * *_spec.c, which starts from `tv_project_section`. */
#pragma once

#include "connect/place.h"
#include "format/yaml.h"
#include "model/layout.h"

#define TV_PROJECT_FILE "transvase.yaml"
enum { TV_PROJECT_VERSION = 1 };

/* "table(column, ...)" */
typedef struct {
    TvWord table;
    GArray *columns; /* TvWord; empty at a link's target for the table's key */
} TvNamedColumns;

typedef struct {
    TvNamedColumns from;
    TvNamedColumns to;
} TvNamedLink;

typedef struct {
    char *name;
    TvWord place;    /* as written */
    GArray *keys;    /* TvNamedColumns */
    GArray *links;   /* TvNamedLink */
    GArray *types;   /* TvPair: "table.column" and a type's name */
    GArray *no_link; /* TvWord */
    GArray *csv;     /* TvPair */
    bool no_lock;
    bool infer_links;
} TvProjectSource;

typedef struct {
    TvWord schema;
    TvWord to;     /* as written */
    TvWord format; /* one of `tv_project_formats`, or absent */
    bool drop_rest;
    bool drop_unattached;
    GStrv skip; /* may be NULL */
    TvMisfits misfits;
    bool validator;
} TvMigrateSection;

typedef struct {
    char *path;         /* NULL for a project that has no file */
    char *folder;       /* where relative paths start; NULL for the working folder */
    TvYaml *document;   /* NULL for a project that has no file */
    GPtrArray *sources; /* TvProjectSource * */
    GPtrArray *schemas; /* TvSchema * */
    TvMigrateSection migrate;
} TvProject;

/* Both end with NULL, and start in the order of TvFormat and TvMisfits. */
extern const char *const tv_project_formats[];
extern const char *const tv_project_misfits[];

TvProject *tv_project_read(const char *path, GError **error);
/* The file's text, unchecked. */
GString *tv_project_read_text(const char *path, GError **error);
/* The same as `tv_project_read`, for text that is or will be the file at `path`. */
TvProject *tv_project_parse(const char *text, size_t length, const char *path, GError **error);
/* A project with no file, and one source that is named after its place. */
TvProject *tv_project_of_source(const char *place, GError **error);
void tv_project_free(TvProject *project);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvProject, tv_project_free)

/* "workload", "weights", "transforms", "warehouse", "curation" or "cluster"; NULL if absent. */
const TvYaml *tv_project_section(const TvProject *project, const char *name);
/* A place that the file names; an error points to it there. */
TvPlace *tv_project_place(const TvProject *project, TvWord written, GError **error);
/* A path that the file names, as one that can be opened. The caller frees it. */
char *tv_project_path(const TvProject *project, const char *written);

TvProjectSource *tv_project_find_source(const TvProject *project, const char *name, GError **error);
/* The schema called `name`; given NULL, that of `migrate.schema`, or else the only one. It is an
 * error if there are none, so look at `schemas->len` first where that is allowed. */
const TvSchema *tv_project_find_schema(const TvProject *project, const char *name, GError **error);
