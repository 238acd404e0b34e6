/* NumPy's .npz format: a zip archive with one .npy file for each array. */
#include "runner/files.h"

#include <errno.h>
#include <minizip/unzip.h>
#include <minizip/zip.h>
#include <string.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 1 << 30, /* minizip counts in ints */
    CASE_SENSITIVE = 1,
    MADE_ON_UNIX = 3 << 8,
    NAME_IS_UTF8 = 1 << 11,
};

struct Npz {
    unzFile archive;
};

static unsigned piece_of(size_t bytes)
{
    return bytes < PIECE_BYTES ? (unsigned)bytes : PIECE_BYTES;
}

static void close_archive(void *archive)
{
    unzClose(archive);
}

Npz *runner_open_npz(Session *session, const char *path)
{
    if (access(path, R_OK) != 0)
        runner_fail(session, STATUS_FAULT, "cannot read the file: %s", strerror(errno));
    Npz *npz = RUNNER_NEW(session, Npz, 1);
    npz->archive = unzOpen64(path);
    if (!npz->archive)
        runner_fail(session, STATUS_FAULT, "the file is truncated, empty or not a .npz archive");
    runner_defer(session, close_archive, npz->archive);
    return npz;
}

/* Also makes it the archive's current file. */
bool runner_npz_has(Session *session, Npz *npz, const char *name)
{
    const char *file = runner_string(session, "%s.npy", name);
    return unzLocateFile(npz->archive, file, CASE_SENSITIVE) == UNZ_OK;
}

dsl_array runner_read_npz(Session *session, Npz *npz, const char *name)
{
    unzFile archive = npz->archive;
    unz_file_info64 member;
    if (!runner_npz_has(session, npz, name) ||
        unzGetCurrentFileInfo64(archive, &member, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK ||
        unzOpenCurrentFile(archive) != UNZ_OK)
        runner_fail(session, STATUS_FAULT,
                    "the archive is damaged, or compressed in a way that NumPy does not use");
    Bytes file = {runner_buffer(session, (int64_t)member.uncompressed_size), 0};
    int got = 1;
    while (got > 0 && file.size < member.uncompressed_size) {
        got = unzReadCurrentFile(archive, file.data + file.size,
                                 piece_of(member.uncompressed_size - file.size));
        file.size += got > 0 ? (size_t)got : 0;
    }
    if (unzCloseCurrentFile(archive) != UNZ_OK || got <= 0)
        runner_fail(session, STATUS_FAULT, "the archive is damaged: the array fails its checksum");
    return runner_parse_npy(session, file);
}

const char *runner_npz_names(Session *session, Npz *npz, const char **only)
{
    const char *names = NULL;
    *only = NULL;
    for (int status = unzGoToFirstFile(npz->archive); status == UNZ_OK;
         status = unzGoToNextFile(npz->archive)) {
        char name[256] = "";
        unzGetCurrentFileInfo64(npz->archive, NULL, name, sizeof name - 1, NULL, 0, NULL, 0);
        if (runner_format_of(name) != FORMAT_NPY)
            continue;
        *strrchr(name, '.') = '\0';
        *only = names ? NULL : runner_string(session, "%s", name);
        names = runner_list(session, names, runner_quote(session, name, strlen(name)));
    }
    return names ? names : "nothing";
}

/* minizip writes through its usual stdio functions to a file that the caller opens and closes. */
static voidpf borrow_file(voidpf file, const void *name, int mode)
{
    (void)name, (void)mode;
    return file;
}

static int return_file(voidpf file, voidpf stream)
{
    (void)stream;
    return fflush(file);
}

static bool write_bytes(zipFile archive, const char *data, size_t size)
{
    for (size_t done = 0; done < size; done += PIECE_BYTES)
        if (zipWriteInFileInZip(archive, data + done, piece_of(size - done)) != ZIP_OK)
            return false;
    return true;
}

/* Stored, and dated 1980, as numpy.savez does: equal results make equal files. */
static bool write_member(Session *session, zipFile archive, const NamedArray *member)
{
    const char *name = runner_string(session, "%s.npy", member->name);
    Bytes header = runner_npy_header(session, &member->array);
    size_t size = (size_t)dsl_array_bytes(&member->array);
    zip_fileinfo info = {.tmz_date = {.tm_mday = 1, .tm_year = 1980},
                         .external_fa = 0100644UL << 16};
    bool needs_zip64 = header.size + size >= UINT32_MAX;
    return zipOpenNewFileInZip4_64(archive, name, &info, NULL, 0, NULL, 0, NULL, 0, 0, 0, 0, 0, 0,
                                   NULL, 0, MADE_ON_UNIX, NAME_IS_UTF8, needs_zip64) == ZIP_OK &&
           write_bytes(archive, header.data, header.size) &&
           write_bytes(archive, member->array.data, size) && zipCloseFileInZip(archive) == ZIP_OK;
}

bool runner_write_npz(Session *session, FILE *file, const NamedArrays *arrays)
{
    zlib_filefunc64_def functions;
    fill_fopen64_filefunc(&functions);
    functions.zopen64_file = borrow_file;
    functions.zclose_file = return_file;
    functions.opaque = file;
    zipFile archive = zipOpen2_64("", APPEND_STATUS_CREATE, NULL, &functions);
    bool is_whole = archive != NULL;
    for (int i = 0; is_whole && i < arrays->count; i++)
        is_whole = write_member(session, archive, &arrays->items[i]);
    return zipClose(archive, NULL) == ZIP_OK && is_whole;
}
