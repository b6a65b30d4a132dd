#include "connect/hbase/rest.h"

#include "base/text.h"

enum {
    CONNECT_SECONDS = 10,
    SILENT_SECONDS = 300,
    MOST_QUOTED_BYTES = 200,
    HTTP_REDIRECT = 300,
    HTTP_UNAUTHORIZED = 401,
};

static size_t keep_answer(char *bytes, size_t size, size_t count, void *answer)
{
    tv_buffer_append(answer, bytes, size * count);
    return size * count;
}

static bool take_options(TvRest *rest, const char *query, GError **error)
{
    if (query == NULL)
        return true;
    g_autoptr(GHashTable) options = g_uri_parse_params(query, -1, "&", G_URI_PARAMS_NONE, NULL);
    const char *authority = options != NULL ? g_hash_table_lookup(options, "cacert") : NULL;
    if (authority == NULL || g_hash_table_size(options) > 1)
        return tv_fail(error, TV_ERROR_INPUT, "cannot use %s: its one option is ?cacert=FILE",
                       rest->shown);
    curl_easy_setopt(rest->curl, CURLOPT_CAINFO, authority);
    return true;
}

static bool take_place(TvRest *rest, const char *url, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    const char *host = uri != NULL ? g_uri_get_host(uri) : NULL;
    g_autofree char *path = host != NULL ? g_strdup(g_uri_get_path(uri)) : NULL;
    if (path != NULL && g_str_has_suffix(path, "/"))
        path[strlen(path) - 1] = '\0';
    char *last = path != NULL ? strrchr(path, '/') : NULL;
    if (last == NULL || host[0] == '\0' || !g_regex_match_simple("^/\\w+$", last, 0, 0)) {
        tv_fail(error, TV_ERROR_INPUT,
                "cannot use %s: it needs a host, and a namespace of "
                "letters, digits and \"_\"",
                rest->shown);
        return tv_error_hint(error, "write it as hbase+http://HOST:8080/default");
    }
    rest->space = g_strdup(last + 1);
    *last = '\0';
    rest->base = g_uri_join(G_URI_FLAGS_ENCODED, g_uri_get_scheme(uri), g_uri_get_userinfo(uri),
                            host, g_uri_get_port(uri), path, NULL, NULL);
    /* To a proxy, these would mean the proxy's own machine. */
    if (g_strv_contains((const char *[]){"localhost", "127.0.0.1", "::1", NULL}, host))
        curl_easy_setopt(rest->curl, CURLOPT_NOPROXY, "*");
    return take_options(rest, g_uri_get_query(uri), error);
}

TvRest *tv_rest_new(const char *place, const char *shown, GError **error)
{
    g_autoptr(TvRest) rest = g_new0(TvRest, 1);
    rest->shown = g_strdup(shown);
    rest->curl = curl_easy_init();
    /* The last is for servers that guard against forged requests from browsers. */
    const char *headers[] = {"Accept: application/json", "Content-Type: application/json",
                             "Expect:", "X-XSRF-HEADER: transvase"};
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        rest->headers = curl_slist_append(rest->headers, headers[i]);
    curl_easy_setopt(rest->curl, CURLOPT_HTTPHEADER, rest->headers);
    curl_easy_setopt(rest->curl, CURLOPT_WRITEFUNCTION, keep_answer);
    curl_easy_setopt(rest->curl, CURLOPT_WRITEDATA, &rest->answer);
    curl_easy_setopt(rest->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(rest->curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(rest->curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(rest->curl, CURLOPT_LOW_SPEED_TIME, (long)SILENT_SECONDS);
    return take_place(rest, place + strlen("hbase+"), error) ? g_steal_pointer(&rest) : NULL;
}

void tv_rest_free(TvRest *rest)
{
    curl_easy_cleanup(rest->curl);
    curl_slist_free_all(rest->headers);
    tv_buffer_clear(&rest->answer);
    g_free(rest->space);
    g_free(rest->shown);
    g_free(rest->base);
    g_free(rest);
}

static bool fail_status(TvRest *rest, const char *method, const char *path, GError **error)
{
    g_autofree char *start = g_strndup(tv_buffer_text(&rest->answer), MOST_QUOTED_BYTES);
    g_autofree char *quoted =
        tv_text_printable(g_strdelimit(g_strstrip(start), "\r\n", ' '), false);
    tv_fail(error, TV_ERROR_SYSTEM, "%s answered %s %s with status %ld%s%s", rest->shown, method,
            path, rest->status, quoted[0] != '\0' ? ": " : "", quoted);
    if (rest->status == HTTP_UNAUTHORIZED)
        tv_error_hint(error, "check the user and the password, as in "
                             "hbase+https://USER:${PASSWORD}@HOST:PORT/NAMESPACE");
    return false;
}

bool tv_rest_call(TvRest *rest, const char *method, const char *path, const char *body,
                  long tolerated, GError **error)
{
    g_autofree char *url = g_strconcat(rest->base, path, NULL);
    curl_easy_setopt(rest->curl, CURLOPT_URL, url);
    if (body != NULL)
        curl_easy_setopt(rest->curl, CURLOPT_POSTFIELDS, body);
    else
        curl_easy_setopt(rest->curl, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(rest->curl, CURLOPT_CUSTOMREQUEST, method);
    rest->answer.length = 0;
    CURLcode result = curl_easy_perform(rest->curl);
    if (result != CURLE_OK) {
        tv_fail(error, TV_ERROR_SYSTEM, "could not reach %s: %s", rest->shown,
                curl_easy_strerror(result));
        if (result == CURLE_PEER_FAILED_VERIFICATION)
            tv_error_hint(error, "name the authority that signed its certificate: ?cacert=FILE");
        return false;
    }
    curl_easy_getinfo(rest->curl, CURLINFO_RESPONSE_CODE, &rest->status);
    return rest->status < HTTP_REDIRECT || rest->status == tolerated || tolerated == TV_HTTP_ANY ||
           fail_status(rest, method, path, error);
}

const char *tv_rest_created_id(const TvRest *rest)
{
    struct curl_header *location = NULL;
    if (curl_easy_header(rest->curl, "Location", 0, CURLH_HEADER, -1, &location) != CURLHE_OK)
        return NULL;
    const char *last = strrchr(location->value, '/');
    return last != NULL ? last + 1 : NULL;
}
