/* Requests to an HBase REST server, in JSON. One thread at a time for each client. */
#pragma once

#include "base/buffer.h"
#include "base/context.h"

#include <curl/curl.h>

enum {
    TV_HTTP_OK = 200,
    TV_HTTP_NO_CONTENT = 204,
    TV_HTTP_NOT_MODIFIED = 304,
    TV_HTTP_NOT_FOUND = 404,
    TV_HTTP_ANY = -1,
};

typedef struct {
    char *space; /* the namespace */
    char *shown;
    char *base; /* the URL that paths follow; it may hold a password */
    CURL *curl;
    struct curl_slist *headers;
    long status; /* of the last answer */
    TvBuffer answer;
} TvRest;

/* `place` is hbase+http(s)://[USER:PASSWORD@]HOST:PORT[/GATEWAY]/NAMESPACE[?cacert=FILE].
 * Nothing is sent yet. */
TvRest *tv_rest_new(const char *place, const char *shown, GError **error);
void tv_rest_free(TvRest *rest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvRest, tv_rest_free)

/* Sends `body`, which may be NULL, to a path that is already escaped. Fails unless the status is
 * a success or is `tolerated`. */
bool tv_rest_call(TvRest *rest, const char *method, const char *path, const char *body,
                  long tolerated, GError **error);
/* The last segment of the last answer's Location, or NULL. The rest of it is not used, so that the
 * password goes only where the user said. */
const char *tv_rest_created_id(const TvRest *rest);
