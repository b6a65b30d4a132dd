/* What a command works on: the project, and its sources opened into a catalog. */
#pragma once

#include "model/layout.h"
#include "model/source.h"
#include "project/project.h"
#include "run/command.h"

typedef struct {
    const TvCall *call;
    TvContext *context;
    TvProject *project;
    TvCatalog *catalog;
    struct TvCurationSpec *curation;
    struct TvCorrections *corrections; /* NULL where the project has no log */
    bool is_curating;        /* the log is read when it opens, but the tables stay as imported */
    const json_t *snapshots; /* by a source's name, another process's to open it in; may be NULL */
} TvSession;

const char *tv_call_project_path(const TvCall *call);
/* "transvase `command` `word`", on the call's project, as a shell needs it. `word` may be NULL.
 * The caller frees it. */
char *tv_call_next_line(const TvCall *call, const char *command, const char *word);

/* Reads the project file that the call names, or, given a `source` from the command line, makes a
 * project of that one source and reads no file. The call's `tv_source_options` are added to every
 * source. The catalog is still empty. */
TvSession *tv_session_new(const TvCall *call, const char *source, GError **error);
void tv_session_free(TvSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvSession, tv_session_free)

/* Fills the catalog, once, with the user's keys, links and types, and inferred ones where asked.
 * `tables` ends with NULL and names what the command will read: if each is "source.table" or
 * "source.*", other sources stay closed unless a link needs them. NULL opens every source. */
bool tv_session_open(TvSession *session, const char *const *tables, GError **error);
/* `tv_session_new`, then `tv_session_open` for every source. */
TvSession *tv_session_start(const TvCall *call, const char *source, GError **error);

/* Sets `name` to that of the source at `place`, if there is one. */
bool tv_session_find_source_at(const TvSession *session, const TvPlace *place, const char **name,
                               GError **error);

/* The place that the call's second argument or --to names, or else the project's `migrate.to`. */
TvPlace *tv_session_target(const TvSession *session, GError **error);
bool tv_session_has_target(const TvSession *session);

/* As the project's `migrate` section would lay it out for MongoDB. */
TvLayout *tv_session_lay_out(const TvSession *session, const TvSchema *schema, GError **error);

typedef bool (*TvWork)(TvSession *session, void *data, GError **error);

/* Calls `work` again for as long as it fails with TV_ERROR_RESTART. Notes of an abandoned attempt
 * are dropped. */
bool tv_session_run(TvSession *session, TvWork work, void *data, GError **error);
