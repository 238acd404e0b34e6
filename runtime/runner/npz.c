/* NumPy's .npz format: a zip archive with one .npy file for each array.
 *
 * minizip writes archives and searches their directories. Members are taken from the mapped file
 * here, so that stored ones are not copied, and because minizip 1.1, which Debian 12 has, ignores
 * the 64-bit sizes and offsets of large archives. */
#include "runner/files.h"

#include <minizip/unzip.h>
#include <minizip/zip.h>
#include <string.h>

enum {
    PIECE_BYTES = 1 << 30, /* minizip and zlib count in ints */
    STORED = 0,
    IS_ENCRYPTED = 1 << 0,
    CASE_SENSITIVE = 1,
    MADE_ON_UNIX = 3 << 8,
    NAME_IS_UTF8 = 1 << 11,
};

struct Npz {
    unzFile archive;
    Bytes file;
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
    Npz *npz = RUNNER_NEW(session, Npz, 1);
    npz->file = runner_read_file(session, path);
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

static _Noreturn void damaged(Session *session)
{
    runner_fail(session, STATUS_FAULT, "the archive is damaged");
}

static Bytes part_of(Session *session, Bytes whole, uint64_t start, uint64_t size)
{
    if (start > whole.size || size > whole.size - start)
        damaged(session);
    return (Bytes){whole.data + start, size};
}

/* A little-endian number. */
static uint64_t number_at(Session *session, Bytes whole, uint64_t start, size_t size)
{
    Bytes part = part_of(session, whole, start, size);
    uint64_t number = 0;
    while (size--)
        number = number << 8 | (unsigned char)part.data[size];
    return number;
}

/* The bytes of the current member as they lie in the archive. Corrects the sizes in `member`. */
static Bytes find_contents(Session *session, const Npz *npz, unz_file_info64 *member)
{
    enum {
        ENTRY_OFFSET = 42,
        ENTRY_NAME = 46,
        ZIP64_FIELD = 1,
        LOCAL_LENGTHS = 26,
        LOCAL_NAME = 30
    };
    uint64_t entry = unzGetOffset64(npz->archive);
    ZPOS64_T local = number_at(session, npz->file, entry + ENTRY_OFFSET, 4);
    Bytes extra = part_of(session, npz->file, entry + ENTRY_NAME + member->size_filename,
                          member->size_file_extra);
    for (size_t at = 0; at + 4 <= extra.size; at += 4 + number_at(session, extra, at + 2, 2)) {
        if (number_at(session, extra, at, 2) != ZIP64_FIELD)
            continue;
        ZPOS64_T *numbers[] = {&member->uncompressed_size, &member->compressed_size, &local};
        for (size_t i = 0, next = at + 4; i < 3; i++) {
            if (*numbers[i] == UINT32_MAX) {
                *numbers[i] = number_at(session, extra, next, 8);
                next += 8;
            }
        }
    }
    uint64_t start = local + LOCAL_NAME + number_at(session, npz->file, local + LOCAL_LENGTHS, 2) +
                     number_at(session, npz->file, local + LOCAL_LENGTHS + 2, 2);
    return part_of(session, npz->file, start, member->compressed_size);
}

static Bytes inflated(Session *session, Bytes packed, uint64_t size)
{
    Bytes plain = {runner_buffer(session, (int64_t)size), size};
    z_stream stream = {.next_in = (Bytef *)packed.data, .next_out = (Bytef *)plain.data};
    int status = inflateInit2(&stream, -MAX_WBITS);
    while (status == Z_OK) {
        stream.avail_in = piece_of(packed.size - stream.total_in);
        stream.avail_out = piece_of(plain.size - stream.total_out);
        status = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    if (status != Z_STREAM_END || stream.total_out != size)
        damaged(session);
    return plain;
}

dsl_array runner_read_npz(Session *session, Npz *npz, const char *name)
{
    unz_file_info64 member;
    if (!runner_npz_has(session, npz, name) ||
        unzGetCurrentFileInfo64(npz->archive, &member, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK)
        damaged(session);
    if (member.flag & IS_ENCRYPTED ||
        (member.compression_method != STORED && member.compression_method != Z_DEFLATED))
        runner_fail(session, STATUS_FAULT,
                    "the archive is encrypted, or compressed in a way that NumPy does not use");
    Bytes contents = find_contents(session, npz, &member);
    if (member.compression_method == Z_DEFLATED)
        contents = inflated(session, contents, member.uncompressed_size);
    if (crc32_z(0, (const Bytef *)contents.data, contents.size) != member.crc)
        runner_fail(session, STATUS_FAULT, "the archive is damaged: the array fails its checksum");
    return runner_parse_npy(session, contents);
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
    return zipOpenNewFileInZip4_64(archive, name, &info, NULL, 0, NULL, 0, NULL, STORED, 0, 0, 0, 0,
                                   0, NULL, 0, MADE_ON_UNIX, NAME_IS_UTF8, needs_zip64) == ZIP_OK &&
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
