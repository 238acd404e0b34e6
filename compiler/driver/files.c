/* An output is written under a hidden name in its own folder, and then renamed. */
#include "driver/files.h"

#include "driver/scratch.h"
#include "support/diagnostic.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void file_fail(Context *cx, const char *verb, const char *path)
{
    diag_fail(cx, "io", NULL, NULL, "cannot %s %s: %s", verb, path, strerror(errno));
}

Text file_read(Context *cx, const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        file_fail(cx, "read", path);
    Text contents = {0};
    char block[1 << 16];
    for (ssize_t bytes; (bytes = read(file, block, sizeof block)) != 0;) {
        if (bytes < 0)
            file_fail(cx, "read", path);
        text_append(cx, &contents, block, (size_t)bytes);
    }
    close(file);
    return contents;
}

void file_write_and_close(Context *cx, int file, Text contents, const char *path)
{
    FILE *stream = file < 0 ? NULL : fdopen(file, "w");
    if (!stream || fwrite(text_string(&contents), 1, contents.length, stream) < contents.length ||
        fclose(stream) != 0)
        file_fail(cx, "write", path);
}

bool file_is_stream(const char *path)
{
    struct stat status;
    return !path ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static const char *resolved(Context *cx, const char *path)
{
    const char *real = realpath(path, context_alloc(cx, PATH_MAX));
    return real ? real : path;
}

static const char *folder_of(Context *cx, const char *path)
{
    return dirname(context_copy(cx, path, strlen(path) + 1));
}

void file_make_folder(Context *cx, const char *path)
{
    if (access(path, F_OK) == 0)
        return;
    if (errno == ENOENT && !string_equal(folder_of(cx, path), path))
        file_make_folder(cx, folder_of(cx, path));
    if (mkdir(path, ACCESSPERMS) != 0 && errno != EEXIST)
        file_fail(cx, "make the folder", path);
}

const char *file_of_runtime(Context *cx, const char *name)
{
    const char *folder = folder_of(cx, resolved(cx, "/proc/self/exe"));
    const char *path = string_printf(cx, "%s/runtime/%s", folder, name);
    if (access(path, R_OK) != 0)
        diag_fail(
            cx, "installation", NULL,
            "dslc needs the folder `runtime` that was built beside it; `make install` moves both",
            "cannot read %s: %s", path, strerror(errno));
    return path;
}

static void check_replaceable(Context *cx, const char *path, const Program *program)
{
    struct stat output, input;
    if (stat(path, &output) != 0)
        return;
    if (S_ISDIR(output.st_mode))
        diag_fail(cx, "io", NULL, "name a file with -o", "cannot write %s: it is a folder", path);
    FOR_EACH (source, program->sources)
        if (stat(source->path, &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            diag_fail(cx, "io", NULL, "name another file with -o",
                      "the output %s would replace the program's source", path);
}

/* Returns the hidden file's path. */
static const char *write_hidden(Context *cx, const Output *output)
{
    mode_t mask = umask(0);
    umask(mask);
    const char *hidden;
    int file = scratch_create_in(cx, folder_of(cx, resolved(cx, output->path)), &hidden);
    if (file >= 0)
        fchmod(file, (output->is_executable ? 0777 : 0666) & ~mask);
    file_write_and_close(cx, file, output->contents, output->path);
    return hidden;
}

void files_replace(Context *cx, Outputs outputs, const Program *program)
{
    /* A closed pipe ends the process, so streams are written while there is nothing to remove. */
    scratch_clear();
    Outputs files = {0};
    FOR_EACH (output, outputs) {
        if (!output.path) {
            file_write_and_close(cx, dup(STDOUT_FILENO), output.contents, "the standard output");
        } else if (file_is_stream(output.path)) {
            file_write_and_close(cx, open(output.path, O_WRONLY), output.contents, output.path);
        } else {
            check_replaceable(cx, output.path, program);
            vec_push(cx, &files, output);
        }
    }
    Strings hidden = {0};
    FOR_EACH (file, files)
        vec_push(cx, &hidden, write_hidden(cx, &file));
    for (int i = 0; i < files.count; i++)
        if (rename(hidden.at[i], resolved(cx, files.at[i].path)) != 0)
            file_fail(cx, "write", files.at[i].path);
}
