/* Every path starts with the token, so the page's relative addresses carry it, and no cookie (which
 * other ports of this machine would see) is needed. */
#include "web/server.h"

#include "web/assets.h"
#include "web/jobs.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <sys/random.h>
#include <unistd.h>

enum { TOKEN_BYTES = 16, MOST_BODY_BYTES = 8 << 20, MOST_CONNECTIONS = 64 };
enum { STACK_BYTES = 8 << 20, POLL_MICROSECONDS = 50000 };

#define PLAIN_TEXT "text/plain; charset=utf-8"

typedef struct {
    TvJobs *jobs;
    char root[2 * TOKEN_BYTES + 3]; /* "/TOKEN/" */
} Server;

typedef struct MHD_Connection Connection;
typedef enum MHD_Result Result;

static const char *const guard_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'; trusted-types 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

static const char *const content_types[][2] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

static Result reply(Connection *connection, unsigned status, const char *type, const void *bytes,
                    size_t size)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, (void *)bytes, MHD_RESPMEM_MUST_COPY);
    if (response == NULL)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", type);
    for (size_t i = 0; i < G_N_ELEMENTS(guard_headers); i++)
        MHD_add_response_header(response, guard_headers[i][0], guard_headers[i][1]);
    Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static Result refuse(Connection *connection, unsigned status, const char *why)
{
    return reply(connection, status, PLAIN_TEXT, why, strlen(why));
}

static const char *header(Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* It takes as long wherever the first wrong character is. */
static bool has_token(const Server *server, const char *path)
{
    size_t length = strlen(server->root);
    if (strlen(path) < length)
        return false;
    volatile unsigned differences = 0;
    for (size_t i = 0; i < length; i++)
        differences |= (unsigned)(path[i] ^ server->root[i]);
    return differences == 0;
}

/* The port may be any, so that a tunnel can bring the page from another machine. */
static bool is_from_here(Connection *connection)
{
    const char *host = header(connection, "Host");
    const char *origin = header(connection, "Origin");
    if (host == NULL ||
        !g_regex_match_simple("^(127\\.0\\.0\\.1|localhost)(:[0-9]+)?$", host, 0, 0))
        return false;
    g_autofree char *own = g_strconcat("http://", host, NULL);
    return origin == NULL || g_str_equal(origin, own);
}

static Result send_asset(Connection *connection, const char *path)
{
    for (const TvAsset *asset = tv_assets; asset->path != NULL; asset++)
        for (size_t i = 0; i < G_N_ELEMENTS(content_types); i++)
            if (g_str_equal(asset->path, path) && g_str_has_suffix(path, content_types[i][0]))
                return reply(connection, MHD_HTTP_OK, content_types[i][1], asset->bytes,
                             asset->size);
    return refuse(connection, MHD_HTTP_NOT_FOUND, "There is no such page.\n");
}

static Result send_answer(const Server *server, Connection *connection, const char *name,
                          const GString *text)
{
    if (text->len > MOST_BODY_BYTES)
        return refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE, "The request is larger than 8 MB.\n");
    g_autoptr(json_t) body = json_loadb(text->str, text->len, 0, NULL);
    g_autofree char *answer =
        json_is_object(body) ? tv_jobs_answer(server->jobs, name, body) : NULL;
    if (answer == NULL)
        return refuse(connection, MHD_HTTP_BAD_REQUEST, "The workbench has no such request.\n");
    return reply(connection, MHD_HTTP_OK, "application/json", answer, strlen(answer));
}

/* It is called for the headers, for each piece of the body, and once more at the end. */
static Result handle(void *data, Connection *connection, const char *path, const char *method,
                     G_GNUC_UNUSED const char *version, const char *piece, size_t *piece_size,
                     void **state)
{
    const Server *server = data;
    GString *body = *state;
    if (body == NULL && (!has_token(server, path) || !is_from_here(connection)))
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "Open the whole address that \"transvase ui\" printed.\n");
    if (body == NULL) {
        *state = g_string_new(NULL);
        return MHD_YES;
    }
    if (*piece_size > 0) {
        if (body->len <= MOST_BODY_BYTES)
            g_string_append_len(body, piece, (gssize)*piece_size);
        *piece_size = 0;
        return MHD_YES;
    }
    path += strlen(server->root);
    if (g_str_equal(method, "POST") && g_str_has_prefix(path, "api/"))
        return send_answer(server, connection, path + strlen("api/"), body);
    if (g_str_equal(method, "GET") || g_str_equal(method, "HEAD"))
        return send_asset(connection, *path != '\0' ? path : "index.html");
    return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "That method is not allowed here.\n");
}

static void finish(G_GNUC_UNUSED void *data, G_GNUC_UNUSED Connection *connection, void **state,
                   G_GNUC_UNUSED enum MHD_RequestTerminationCode why)
{
    if (*state != NULL)
        g_string_free(g_steal_pointer(state), TRUE);
}

static bool make_root(Server *server, GError **error)
{
    uint64_t token[TOKEN_BYTES / sizeof(uint64_t)];
    if (getentropy(token, sizeof token) != 0)
        return tv_fail_errno(error, "cannot make a random token");
    g_snprintf(server->root, sizeof server->root,
               "/%016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x/", token[0], token[1]);
    return true;
}

/* A listening socket, or -1. A `port` of 0 is replaced with the one that it got. */
static int listen_on_loopback(unsigned *port, GError **error)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)*port), {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener >= 0 &&
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(listener, (struct sockaddr *)&address, size) == 0 &&
        listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, (struct sockaddr *)&address, &size) == 0) {
        *port = ntohs(address.sin_port);
        return listener;
    }
    tv_fail_errno(error, "cannot listen on 127.0.0.1:%u", *port);
    tv_error_hint(error, "name another with --port, or leave it out to get a free one");
    if (listener >= 0)
        close(listener);
    return -1;
}

static char *output_for(const TvCall *call, const Server *server, unsigned port)
{
    g_autofree char *url = g_strdup_printf("http://127.0.0.1:%u%s", port, server->root);
    if (tv_call_flag(call, "json"))
        return g_strdup_printf("{\"url\":\"%s\"}\n", url);
    if (tv_call_flag(call, "quiet"))
        return g_strconcat(url, "\n", NULL);
    return g_strdup_printf("The workbench is at %s\nPress Ctrl-C to stop it.\n", url);
}

bool tv_server_run(const TvCall *call, unsigned port, bool (*announce)(const char *output),
                   GError **error)
{
    g_autoptr(TvJobs) jobs = tv_jobs_new(call);
    Server server = {jobs};
    int listener = make_root(&server, error) ? listen_on_loopback(&port, error) : -1;
    if (listener < 0)
        return false;
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        handle, &server, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_COMPLETED, finish,
        NULL, MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS, MHD_OPTION_THREAD_STACK_SIZE,
        (size_t)STACK_BYTES, MHD_OPTION_END);
    if (daemon == NULL)
        return tv_fail(error, TV_ERROR_SYSTEM, "cannot start the page's server");
    g_autofree char *output = output_for(call, &server, port);
    bool is_announced = announce(output);
    while (is_announced && tv_context_check(call->context, NULL))
        g_usleep(POLL_MICROSECONDS);
    tv_jobs_stop(jobs);
    MHD_stop_daemon(daemon);
    return is_announced || tv_fail(error, TV_ERROR_SYSTEM, "cannot print the page's address");
}
