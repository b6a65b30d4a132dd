/* Whole reads and writes at an offset. `name` is only for the message. */
#pragma once

#include "base/error.h"

#include <stdint.h>

bool tv_file_write_at(int file, const void *bytes, size_t size, uint64_t offset, const char *name,
                      GError **error);
/* It is an error if the file ends first. */
bool tv_file_read_at(int file, void *bytes, size_t size, uint64_t offset, const char *name,
                     GError **error);
/* A descriptor of a nameless file in $TMPDIR, which a crash cannot leave behind; or -1. */
int tv_file_temporary(GError **error);
/* Whether two paths lead to one file or folder, which exists. */
bool tv_file_is_same(const char *left, const char *right);
