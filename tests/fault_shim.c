/* Preloaded into the program, it makes the Nth change to a file or message to a server go wrong.
 * faults.py sets its variables and describes the faults. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_long operations;

static bool fault_is(const char *kind)
{
    const char *asked = getenv("FAULT_KIND");
    return asked != NULL && strcmp(asked, kind) == 0;
}

static bool matches(const void *bytes, size_t size)
{
    const char *wanted = getenv("FAULT_MATCH");
    return wanted == NULL || memmem(bytes, size, wanted, strlen(wanted)) != NULL;
}

/* Counts an operation, and says whether it is to fail. */
static bool strikes(const char *call, bool is_match)
{
    const char *at = getenv("FAULT_AT");
    const char *mark = getenv("FAULT_MARK");
    if (at == NULL || mark == NULL)
        return false;
    long nth = strtol(at, NULL, 10);
    if (fault_is("outage") && operations >= nth)
        return true;
    if (!(is_match || matches(call, strlen(call))) || ++operations != nth)
        return false;
    if (symlink(call, mark) != 0)
        abort();
    int signal = fault_is("kill")        ? SIGKILL
                 : fault_is("interrupt") ? SIGINT
                 : fault_is("pause")     ? SIGSTOP
                                         : 0;
    return signal == 0 || raise(signal) != 0;
}

static bool path_fails(const char *call, const char *path)
{
    if (!strikes(call, matches(path, strlen(path))))
        return false;
    errno = ENOSPC;
    return true;
}

/* Only files and folders count: not the terminal, and not a pipe. */
static bool file_fails(const char *call, int file)
{
    char link[32];
    char path[PATH_MAX] = "";
    struct stat status;
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return file > STDERR_FILENO && fstat(file, &status) == 0 &&
           (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) &&
           readlink(link, path, sizeof path - 1) > 0 && path_fails(call, path);
}

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))
/* Under a name of its own, since the C library's headers may turn `pwrite` into `pwrite64`. */
#define REPLACE(type, name, parameters, body)                                                      \
    type shim_##name parameters __asm__(#name);                                                    \
    type shim_##name parameters                                                                    \
    {                                                                                              \
        return body;                                                                               \
    }
#define ON_FILE(type, name, parameters, ...)                                                       \
    REPLACE(type, name, parameters, file_fails(#name, file) ? -1 : REAL(name)(__VA_ARGS__))
#define ON_PATH(name, parameters, ...)                                                             \
    REPLACE(int, name, parameters, path_fails(#name, path) ? -1 : REAL(name)(__VA_ARGS__))

ON_FILE(ssize_t, write, (int file, const void *bytes, size_t size), file, bytes, size)
ON_FILE(ssize_t, pwrite64, (int file, const void *bytes, size_t size, off64_t at), file, bytes,
        size, at)
ON_FILE(int, ftruncate64, (int file, off64_t size), file, size)
ON_FILE(int, fsync, (int file), file)
ON_FILE(int, fdatasync, (int file), file)
ON_FILE(int, syncfs, (int file), file)
ON_PATH(mkdir, (const char *path, mode_t mode), path, mode)
ON_PATH(mkdirat, (int folder, const char *path, mode_t mode), folder, path, mode)
ON_PATH(rename, (const char *from, const char *path), from, path)
ON_PATH(renameat, (int old, const char *from, int folder, const char *path), old, from, folder,
        path)
ON_PATH(unlink, (const char *path), path)
ON_PATH(rmdir, (const char *path), path)

static ssize_t send_or_drop(int socket, const struct msghdr *message, int flags)
{
    bool is_match = false;
    for (size_t i = 0; i < message->msg_iovlen; i++)
        is_match |= matches(message->msg_iov[i].iov_base, message->msg_iov[i].iov_len);
    if (!strikes("send", is_match))
        return REAL(sendmsg)(socket, message, flags);
    if (fault_is("unanswered")) {
        REAL(sendmsg)(socket, message, flags);
        /* Long enough for the server to act before it sees the connection close. */
        usleep(50000);
    }
    shutdown(socket, SHUT_RDWR);
    errno = ECONNRESET;
    return -1;
}

REPLACE(ssize_t, sendmsg, (int socket, const struct msghdr *message, int flags),
        send_or_drop(socket, message, flags))
REPLACE(ssize_t, send, (int socket, const void *bytes, size_t size, int flags),
        send_or_drop(socket,
                     &(struct msghdr){.msg_iov = &(struct iovec){(void *)bytes, size},
                                      .msg_iovlen = 1},
                     flags))
