/* Whatever is made is recorded under the same hold of the lock, so an interrupt finds all of it. */
#include "driver/scratch.h"

#include "driver/files.h"
#include "support/diagnostic.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *private_folder;
static Strings hidden_files;
static pid_t child; /* leads a process group, which has the tools that it starts */

static const char *folder_path(Context *cx)
{
    if (private_folder)
        return private_folder;
    const char *parent = getenv("TMPDIR");
    if (!parent || *parent != '/')
        parent = P_tmpdir;
    char *pattern = (char *)string_printf(cx, "%s/dslc-XXXXXX", parent);
    pthread_mutex_lock(&lock);
    private_folder = mkdtemp(pattern);
    pthread_mutex_unlock(&lock);
    if (!private_folder)
        diag_fail(cx, "io", NULL, "set TMPDIR to a folder that can be written",
                  "cannot make a temporary folder in %s: %s", parent, strerror(errno));
    return private_folder;
}

const char *scratch_path(Context *cx, const char *name)
{
    return string_printf(cx, "%s/%s", folder_path(cx), name);
}

static int create(Context *cx, const char *path)
{
    pthread_mutex_lock(&lock);
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    pthread_mutex_unlock(&lock);
    if (file < 0)
        file_fail(cx, "write", path);
    return file;
}

const char *scratch_file(Context *cx, const char *name, Text contents)
{
    const char *path = scratch_path(cx, name);
    file_write_and_close(cx, create(cx, path), contents, path);
    return path;
}

int scratch_create_in(Context *cx, const char *folder, const char **path)
{
    char *pattern = (char *)string_printf(cx, "%s/.dslc-XXXXXX", folder);
    pthread_mutex_lock(&lock);
    int file = mkostemp(pattern, O_CLOEXEC);
    if (file >= 0)
        vec_push(cx, &hidden_files, pattern);
    pthread_mutex_unlock(&lock);
    *path = pattern;
    return file;
}

/* The child's own temporary files go in the private folder too. */
static char **child_environment(Context *cx)
{
    Strings variables = {0};
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "TMPDIR=", strlen("TMPDIR=")) != 0)
            vec_push(cx, &variables, *variable);
    vec_push(cx, &variables, string_printf(cx, "TMPDIR=%s", folder_path(cx)));
    vec_push(cx, &variables, NULL);
    return (char **)variables.at;
}

/* Returns 0 or an error number. */
static int start_child(Context *cx, Strings command, int output, int errors)
{
    vec_push(cx, &command, NULL);
    char **environment = child_environment(cx);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

    pthread_mutex_lock(&lock);
    int error = posix_spawnp(&child, command.at[0], &actions, &attributes, (char **)command.at,
                             environment);
    pthread_mutex_unlock(&lock);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* The child is reaped under the lock, so that its number is never signalled after its reuse. */
static bool child_succeeds(void)
{
    siginfo_t ending;
    waitid(P_PID, (id_t)child, &ending, WEXITED | WNOWAIT);
    int status = 0;
    pthread_mutex_lock(&lock);
    bool reaped = waitpid(child, &status, 0) == child;
    child = 0;
    pthread_mutex_unlock(&lock);
    return reaped && status == 0;
}

Text scratch_run(Context *cx, Strings command, const char *hint)
{
    const char *output_path = scratch_path(cx, "output"), *errors_path = scratch_path(cx, "errors");
    int output = create(cx, output_path), errors = create(cx, errors_path);
    int error = start_child(cx, command, output, errors);
    close(output);
    close(errors);
    if (error)
        diag_fail(cx, "tool", NULL, hint, "cannot run %s: %s", command.at[0], strerror(error));
    if (!child_succeeds()) {
        Text said = file_read(cx, errors_path);
        while (said.length && said.chars[said.length - 1] == '\n')
            said.length--;
        diag_fail(cx, "tool", NULL, hint, "%s failed%s%.*s", command.at[0],
                  said.length ? ":\n" : "", (int)said.length, text_string(&said));
    }
    return file_read(cx, output_path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

static void remove_files(void)
{
    FOR_EACH (path, hidden_files)
        unlink(path);
    hidden_files.count = 0;
    if (private_folder)
        nftw(private_folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    private_folder = NULL;
}

void scratch_clear(void)
{
    pthread_mutex_lock(&lock);
    remove_files();
    pthread_mutex_unlock(&lock);
}

void scratch_abandon(void)
{
    pthread_mutex_lock(&lock);
    if (child) {
        kill(-child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    remove_files();
}
