/* From the words of a command line to a call. */
#pragma once

#include "run/command.h"

/* `words` ends with NULL. The call may lack a command that can run only if it asks for help or the
 * version. Its context is not yet set. */
TvCall *tv_call_parse(const char *const *words, GError **error);
void tv_call_free(TvCall *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvCall, tv_call_free)

/* One of `commands`, which ends with NULL. An error suggests the nearest name. */
const TvCommand *tv_command_find(const TvCommand *const *commands, const char *name,
                                 GError **error);
/* The `const TvOption *` that the command at `path` takes, besides the common ones. */
GPtrArray *tv_command_options(const char *path);
