/* A counterexample as files that `warehouse load` can run. */
#pragma once

#include "check/search.h"
#include "run/session.h"

/* Fails unless `folder` is missing or empty. */
bool tv_reproduction_check_folder(const char *folder, GError **error);
/* Makes a folder inside `folder`, with the sources as SQLite files, a project file for each load,
 * and a script that runs them in turn. Returns the script's path, which the caller frees. */
char *tv_reproduction_save(const TvSession *session, const TvSearchOutcome *outcome,
                           unsigned property, const char *folder, GError **error);
