/* Preloaded into a test process, this logs every change to the files under $RECORDER_ROOT, every flush of
 * them, and standard output, to $RECORDER_LOG. It changes no call's effect, and is idle until both are set.
 * recording.py reads the log. Linux, 64-bit. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ALSO(alias_name, name) extern __typeof(name) alias_name __attribute__((alias(#name)))

/* Fills in the whole path of `name` in the folder `at`, or of the open file `at` if there is no name. */
static int watched(int at, const char *name, char *path) {
    const char *root = getenv("RECORDER_ROOT");
    int was = errno;
    path[0] = 0;
    if (!root) return 0;
    if (!name || name[0] != '/') {
        char link[32] = "/proc/self/cwd";
        if (at != AT_FDCWD) snprintf(link, sizeof link, "/proc/self/fd/%d", at);
        ssize_t length = readlink(link, path, PATH_MAX - 2);
        strcpy(path + (length < 0 ? 0 : length), name ? "/" : "");
    }
    if (name) strncat(path, name, PATH_MAX - 1 - strlen(path));
    errno = was;
    size_t length = strlen(root);
    return !strncmp(path, root, length) && (!path[length] || path[length] == '/');
}

/* The lock spans the call and its entry, so the log has the true order among threads and processes. */
static int begin(void) {
    int log = syscall(SYS_openat, AT_FDCWD, getenv("RECORDER_LOG"), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log < 0) abort();
    while (flock(log, LOCK_EX)) {}
    return log;
}

static long end(int log, long result) {
    int was = errno;
    flock(log, LOCK_UN);
    close(log);
    errno = was;
    return result;
}

static void entry(int log, char kind, uint64_t inode, uint64_t offset, const void *data, uint64_t size) {
    uint64_t head[] = {kind, inode, offset, size};
    if (syscall(SYS_write, log, head, sizeof head) < 0 || syscall(SYS_write, log, data, size) != (long)size) abort();
}

static uint64_t inode_of(int at, const char *name) {
    struct stat about;
    return fstatat(at, name, &about, AT_EMPTY_PATH) ? 0 : about.st_ino;
}

int openat(int at, const char *name, int flags, ...) {
    char path[PATH_MAX];
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (!(flags & (O_CREAT | O_TRUNC)) || !watched(at, name, path)) return syscall(SYS_openat, at, name, flags, mode);
    int log = begin(), existed = inode_of(at, name) != 0, file = syscall(SYS_openat, at, name, flags, mode);
    if (file >= 0 && !existed) entry(log, 'C', inode_of(file, ""), 0, path, strlen(path));
    if (file >= 0 && existed && flags & O_TRUNC) entry(log, 'T', inode_of(file, ""), 0, "", 0);
    return end(log, file);
}
ALSO(openat64, openat);

int open(const char *name, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return openat(AT_FDCWD, name, flags, mode);
}
ALSO(open64, open);

ssize_t write(int file, const void *data, size_t size) {
    char path[PATH_MAX];
    if (file == STDOUT_FILENO && getenv("RECORDER_ROOT")) {
        int log = begin();
        ssize_t done = syscall(SYS_write, file, data, size);
        if (done > 0) entry(log, 'S', 0, 0, data, done);
        return end(log, done);
    }
    if (!watched(file, NULL, path)) return syscall(SYS_write, file, data, size);
    int log = begin();
    ssize_t done = syscall(SYS_write, file, data, size);
    if (done > 0) entry(log, 'W', inode_of(file, ""), lseek(file, 0, SEEK_CUR) - done, data, done);
    return end(log, done);
}

ssize_t pwrite(int file, const void *data, size_t size, off_t offset) {
    char path[PATH_MAX];
    if (!watched(file, NULL, path)) return syscall(SYS_pwrite64, file, data, size, offset);
    int log = begin();
    ssize_t done = syscall(SYS_pwrite64, file, data, size, offset);
    if (done > 0) entry(log, 'W', inode_of(file, ""), offset, data, done);
    return end(log, done);
}
ALSO(pwrite64, pwrite);

static int on_file(char kind, long call, int file, off_t size) {
    char path[PATH_MAX];
    if (!watched(file, NULL, path)) return syscall(call, file, size);
    int log = begin(), failed = syscall(call, file, size);
    if (!failed) entry(log, kind, inode_of(file, ""), size, "", 0);
    return end(log, failed);
}
int ftruncate(int file, off_t size) { return on_file('T', SYS_ftruncate, file, size); }
ALSO(ftruncate64, ftruncate);
int fsync(int file) { return on_file('F', SYS_fsync, file, 0); }
int syncfs(int file) { return on_file('A', SYS_syncfs, file, 0); }
int fdatasync(int file) { return on_file('F', SYS_fdatasync, file, 0); }

static int on_name(char kind, long call, int at, const char *name, int option) {
    char path[PATH_MAX];
    if (!watched(at, name, path)) return syscall(call, at, name, option);
    int log = begin(), failed = syscall(call, at, name, option);
    if (!failed) entry(log, kind, inode_of(at, name), 0, path, strlen(path));
    return end(log, failed);
}
int mkdirat(int at, const char *name, mode_t mode) { return on_name('D', SYS_mkdirat, at, name, mode); }
int mkdir(const char *name, mode_t mode) { return mkdirat(AT_FDCWD, name, mode); }
int unlinkat(int at, const char *name, int flags) { return on_name('U', SYS_unlinkat, at, name, flags); }
int unlink(const char *name) { return unlinkat(AT_FDCWD, name, 0); }
int rmdir(const char *name) { return unlinkat(AT_FDCWD, name, AT_REMOVEDIR); }

static int on_names(char kind, long call, int at, const char *name, int new_at, const char *new_name, int flags) {
    char paths[2 * PATH_MAX];
    int inside = watched(at, name, paths);
    char *target = paths + strlen(paths) + 1;
    if (!watched(new_at, new_name, target) && !inside) return syscall(call, at, name, new_at, new_name, flags);
    int log = begin(), failed = syscall(call, at, name, new_at, new_name, flags);
    if (!failed) entry(log, kind, 0, 0, paths, target - paths + strlen(target));
    return end(log, failed);
}
int renameat(int at, const char *name, int new_at, const char *new_name) {
    return on_names('R', SYS_renameat2, at, name, new_at, new_name, 0);
}
int rename(const char *name, const char *new_name) { return renameat(AT_FDCWD, name, AT_FDCWD, new_name); }
int linkat(int at, const char *name, int new_at, const char *new_name, int flags) {
    return on_names('L', SYS_linkat, at, name, new_at, new_name, flags);
}
int link(const char *name, const char *new_name) { return linkat(AT_FDCWD, name, AT_FDCWD, new_name, 0); }
