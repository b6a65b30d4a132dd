/* Places: where data is read or written, and how to speak of one without its password. */
#pragma once

#include "base/error.h"

typedef enum {
    TV_PLACE_FILES, /* any other path: a data file, or a folder to read or write */
    TV_PLACE_SQLITE,
    TV_PLACE_POSTGRESQL,
    TV_PLACE_MYSQL,
    TV_PLACE_ODBC,
    TV_PLACE_MONGODB,
    TV_PLACE_HBASE,
} TvPlaceKind;

typedef struct {
    TvPlaceKind kind;
    /* A path, "odbc:..." or a URL in which the user and the password are properly escaped.
     * It may hold a password: never in a message or a file. */
    char *text;
    char *shown; /* with *** for each password */
} TvPlace;

/* Expands each ${NAME}. A relative path starts at `folder`, or at the working one if that is NULL.
 * The passwords that it holds become known to `tv_scrub_passwords`. */
TvPlace *tv_place_new(const char *written, const char *folder, GError **error);
void tv_place_free(TvPlace *place);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvPlace, tv_place_free)

bool tv_place_is_path(const TvPlace *place);
/* Fails where a folder that is yet to be made has the ending of a data file, such as "out.xlsx". */
bool tv_check_folder_name(const char *path, const char *shown, GError **error);
/* "SQLite", "PostgreSQL", ... */
const char *tv_place_kind_name(TvPlaceKind kind);
/* A name for a source at this place: its database, file or folder, in letters, digits and "_".
 * The caller frees it, as it does the next two. */
char *tv_place_short_name(const TvPlace *place);

/* `written` for a file that we make: ${`variable`} stands for a password that it spells out (and
 * ${`variable`_2} for a second). The result equals `written` where there is none. */
char *tv_place_for_file(const char *written, const char *variable);
/* A message with *** for every password of a place that this process has met. */
char *tv_scrub_passwords(const char *message);
