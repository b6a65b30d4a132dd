/* The page's HTTP server, on loopback only. */
#pragma once

#include "run/ui.h"

/* Gives `announce` the output, which holds the page's address, and serves until `call` is
 * cancelled. It stops at once if `announce` fails. */
bool tv_server_run(const TvCall *call, unsigned port, bool (*announce)(const char *output),
                   GError **error);
