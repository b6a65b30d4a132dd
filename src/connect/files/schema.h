/* The types, keys and links that a folder's schema.sql gives to its files. */
#pragma once

#include "model/source.h"

/* Reads CREATE TABLE, ALTER TABLE and CREATE UNIQUE INDEX, as SQLite, mysqldump and pg_dump write
 * them, and passes over all else. A table whose file is empty gets the declared columns; so does
 * one whose file has no header, if `by_position`. */
bool tv_schema_file_apply(const char *path, TvSource *source, bool by_position, GError **error);
