#include "base/file.h"

#include <errno.h>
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
