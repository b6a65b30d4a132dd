#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool tv_file_write_at(int file, const void *bytes, size_t size, uint64_t offset, const char *name,
                      GError **error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pwrite(file, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return tv_fail_errno(error, "could not write %s", name);
        done += (size_t)MAX(count, 0);
    }
    return true;
}

bool tv_file_read_at(int file, void *bytes, size_t size, uint64_t offset, const char *name,
                     GError **error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(file, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return tv_fail_errno(error, "could not read %s", name);
        if (count == 0)
            return tv_fail(error, TV_ERROR_SYSTEM, "%s became shorter while it was read", name);
        done += (size_t)MAX(count, 0);
    }
    return true;
}

int tv_file_temporary(GError **error)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "transvase-XXXXXX", NULL);
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        tv_fail_errno(error, "could not create a temporary file in \"%s\"", g_get_tmp_dir());
    else
        unlink(path);
    return file;
}

bool tv_file_is_same(const char *left, const char *right)
{
    struct stat one;
    struct stat other;
    return stat(left, &one) == 0 && stat(right, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}
