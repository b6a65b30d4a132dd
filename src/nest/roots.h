/* Writes the roots' documents, on all threads and in scan order, once the children are loaded. */
#pragma once

#include "nest/job.h"

bool tv_write_roots(TvJob *job, TvInputs *inputs, GError **error);
