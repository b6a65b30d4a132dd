/* Brings the rows of every node but the root into memory, leaves first. */
#pragma once

#include "nest/job.h"

/* Stops, with `fits` false and no error, once the rows take more than `budget` bytes. */
bool tv_load_children(TvJob *job, TvInputs *inputs, size_t budget, bool *fits, GError **error);
