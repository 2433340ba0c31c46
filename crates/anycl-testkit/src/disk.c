/* A library to preload, under which the folder DISK_FOLDER is read-only or, with DISK_ROOM, has
 * room for that many more bytes from each process. Unlike permissions, it binds root too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static int is_inside(const char *path) {
    const char *folder = getenv("DISK_FOLDER");
    return folder && !strncmp(path, folder, strlen(folder));
}

static int is_read_only(const char *path) {
    if (getenv("DISK_ROOM") || !is_inside(path)) return 0;
    errno = EROFS;
    return 1;
}

int open64(const char *path, int flags, ...) {
    va_list args;
    va_start(args, flags);
    int mode = va_arg(args, int);
    va_end(args);
    if (flags & (O_WRONLY | O_RDWR | O_CREAT) && is_read_only(path)) return -1;
    return NEXT(open64)(path, flags, mode);
}

int mkdir(const char *path, mode_t mode) {
    return access(path, F_OK) && is_read_only(path) ? -1 : NEXT(mkdir)(path, mode);
}

int unlink(const char *path) { return is_read_only(path) ? -1 : NEXT(unlink)(path); }

int rename(const char *from, const char *to) {
    return is_read_only(to) ? -1 : NEXT(rename)(from, to);
}

ssize_t write(int file, const void *bytes, size_t count) {
    static _Atomic size_t used;
    char link[32], path[PATH_MAX] = "";
    const char *room = getenv("DISK_ROOM");
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (room && count && readlink(link, path, sizeof path - 1) > 0 && is_inside(path)) {
        size_t all = strtoull(room, NULL, 10), before = (used += count) - count;
        if (before >= all) return errno = ENOSPC, -1;
        if (count > all - before) count = all - before;
    }
    return NEXT(write)(file, bytes, count);
}
