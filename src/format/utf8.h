/* UTF-8 validation for whole blocks of a file. */
#pragma once

#include <stddef.h>

/* The length of the valid start of `text`. Zero bytes are valid. */
size_t tv_utf8_valid_length(const char *text, size_t length);
