/* Help, from the table of commands. */
#pragma once

#include "run/command.h"

/* `path` is "" for the program itself, and then `command` is NULL. */
TvReport *tv_help_report(const TvCommand *command, const char *path);
