/* Only the program can serve the page, because it must print the address and then wait. */
#pragma once

#include "run/command.h"

/* Serves until the call is cancelled; port 0 is any free one. NULL unless the program sets it. */
extern bool (*tv_ui_serve)(const TvCall *call, unsigned port, GError **error);
