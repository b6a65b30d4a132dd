/* Text for people to read. The caller frees each result. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Control characters and malformed UTF-8 as escapes, so that data cannot steer a terminal. */
char *tv_text_printable(const char *text, bool keep_line_ends);
/* The terminal columns that printable text takes. */
size_t tv_text_width(const char *text);

/* "1,234,567" */
char *tv_text_count(uint64_t count);
/* "512 B", "1.5 MiB" */
char *tv_text_size(uint64_t bytes);
/* Reads "256M", "1.5GiB", "64 kB" or a number of bytes. Each unit is 1,024 of the one before. */
bool tv_text_read_size(const char *text, uint64_t *bytes);
