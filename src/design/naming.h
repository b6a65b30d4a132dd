/* A generated sketch as a schema that can be saved and migrated. */
#pragma once

#include "design/sketch.h"

/* Sets each spot's `name`, and appends to `new_links` each TvLink that must first be declared. */
TvSchema *tv_sketch_to_schema(TvSketch *sketch, const char *name, GPtrArray *new_links);
