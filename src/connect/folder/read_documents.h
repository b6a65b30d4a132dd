/* Reads a file of documents back, in chunks that end where a document does. */
#pragma once

#include "base/context.h"
#include "model/sink.h"

/* Visits all of `file` on the run's threads. `name` is only for messages. */
bool tv_read_documents(int file, const char *name, TvFormat format, TvContext *context,
                       TvChunkVisitor visit, void *data, GError **error);
