/* Reading a file whole, and replacing one whole or not at all. */
#include "runner/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

Format runner_format_of(const char *path)
{
    static const char EXTENSIONS[][5] = {
        [FORMAT_NPY] = ".npy", [FORMAT_NPZ] = ".npz", [FORMAT_CSV] = ".csv",
        [FORMAT_TSV] = ".tsv", [FORMAT_TXT] = ".txt",
    };
    const char *extension = strrchr(path, '.');
    for (Format format = FORMAT_NPY; extension && format <= FORMAT_TXT; format++)
        if (strcasecmp(extension, EXTENSIONS[format]) == 0)
            return format;
    return FORMAT_UNKNOWN;
}

static void close_file(void *file)
{
    fclose(file);
}

static void unmap(void *bytes)
{
    munmap(((Bytes *)bytes)->data, ((Bytes *)bytes)->size);
}

static _Noreturn void cannot_read(Session *session)
{
    runner_fail(session, STATUS_FAULT, "cannot read the file: %s", strerror(errno));
}

Bytes runner_read_file(Session *session, const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        cannot_read(session);
    runner_defer(session, close_file, file);
    struct stat status;
    if (fstat(fileno(file), &status) != 0)
        cannot_read(session);
    Bytes *mapping = RUNNER_NEW(session, Bytes, 1);
    mapping->size = (size_t)status.st_size;
    mapping->data = mmap(NULL, mapping->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                         fileno(file), 0);
    if (mapping->data != MAP_FAILED) {
        runner_defer(session, unmap, mapping);
        return *mapping;
    }
    Buffer contents = {0}; /* of a pipe, say */
    while (!feof(file)) {
        char *room = runner_extend(session, &contents, BUFSIZ);
        contents.bytes -= BUFSIZ - fread(room, 1, BUFSIZ, file);
        if (ferror(file))
            cannot_read(session);
    }
    return (Bytes){contents.data, contents.bytes};
}

static _Noreturn void cannot_write(Session *session, const char *path, const char *reason)
{
    runner_fail(session, STATUS_FAULT, "cannot write %s: %s", path, reason);
}

/* What a link points to, so that the link stays. */
static const char *final_path(Session *session, const char *path)
{
    char *resolved = realpath(path, NULL);
    if (resolved)
        runner_defer(session, free, resolved);
    return resolved ? resolved : path;
}

static const char *folder_of(Session *session, const char *path)
{
    return dirname(runner_string(session, "%s", path));
}

void runner_check_writable(Session *session, const char *path)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        cannot_write(session, path, "it is not a regular file");
    if ((exists && access(path, W_OK) != 0) ||
        access(folder_of(session, final_path(session, path)), W_OK | X_OK) != 0)
        cannot_write(session, path, strerror(errno));
}

static const int FATAL_SIGNALS[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
enum { FATAL_SIGNAL_COUNT = sizeof FATAL_SIGNALS / sizeof *FATAL_SIGNALS };

/* The file being written. It is global because a signal handler removes it. */
static struct {
    char *volatile path;
    FILE *file;
    sighandler_t saved_handlers[FATAL_SIGNAL_COUNT];
} draft;

static void remove_draft_and_die(int number)
{
    if (draft.path)
        unlink(draft.path);
    signal(number, SIG_DFL);
    raise(number);
}

static void discard_draft(void *unused)
{
    (void)unused;
    if (draft.file)
        fclose(draft.file);
    if (draft.path)
        unlink(draft.path);
    draft.file = NULL;
    draft.path = NULL;
    for (int i = 0; i < FATAL_SIGNAL_COUNT; i++)
        signal(FATAL_SIGNALS[i], draft.saved_handlers[i]);
}

/* Past a limit on file sizes, a write fails like any other. */
static void guard_draft(Session *session)
{
    for (int i = 0; i < FATAL_SIGNAL_COUNT; i++) {
        draft.saved_handlers[i] = signal(FATAL_SIGNALS[i], SIG_IGN);
        if (draft.saved_handlers[i] != SIG_IGN && FATAL_SIGNALS[i] != SIGXFSZ)
            signal(FATAL_SIGNALS[i], remove_draft_and_die);
    }
    runner_defer(session, discard_draft, NULL);
}

static mode_t mode_for(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return status.st_mode & ACCESSPERMS;
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

void runner_replace_file(Session *session, const char *path,
                         bool (*write)(Session *, FILE *, const void *), const void *contents)
{
    const char *target = final_path(session, path);
    char *name = runner_string(session, "%s/.dsl-XXXXXX", folder_of(session, target));
    guard_draft(session);
    draft.path = name;
    int descriptor = mkstemp(name);
    if (descriptor < 0) {
        draft.path = NULL;
        cannot_write(session, path, strerror(errno));
    }
    fchmod(descriptor, mode_for(target));
    FILE *file = draft.file = fdopen(descriptor, "w+b");
    if (!file || !write(session, file, contents) || ferror(file))
        cannot_write(session, path, strerror(errno));
    draft.file = NULL;
    if (fclose(file) != 0 || rename(name, target) != 0)
        cannot_write(session, path, strerror(errno));
    draft.path = NULL;
}
