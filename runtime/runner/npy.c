/* NumPy's .npy format, versions 1 to 3.
 *
 * A file is a magic string, a version, the length of a header, the header and the elements. The
 * header is a Python dict: {'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }. */
#include "runner/files.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"

enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    VERSION_BYTES = 2,
    HEADER_ALIGNMENT = 64,
    MAX_HEADER_BYTES = 1 << 20,
    NATIVE_ORDER = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>',
};

typedef struct {
    Session *session;
    const char *next;
    const char *descr;
    int fortran_order; /* -1 until it is read, like the rank */
    int rank;
    int64_t shape[MAX_ARRAY_RANK];
} Header;

static _Noreturn void damaged(Header *h)
{
    runner_fail(h->session, STATUS_FAULT, "the .npy header is damaged near %s",
                runner_quote(h->session, h->next, strlen(h->next)));
}

static bool accept(Header *h, const char *token)
{
    while (isspace((unsigned char)*h->next))
        h->next++;
    if (strncmp(h->next, token, strlen(token)) != 0)
        return false;
    h->next += strlen(token);
    return true;
}

static void expect(Header *h, const char *token)
{
    if (!accept(h, token))
        damaged(h);
}

/* Takes the comma after an item, which the last one may lack. */
static void end_item(Header *h, char closer)
{
    if (!accept(h, ",") && *h->next != closer)
        damaged(h);
}

static const char *parse_string(Header *h)
{
    if (!accept(h, "'"))
        expect(h, "\"");
    const char *start = h->next, *end = strchr(start, start[-1]);
    if (!end)
        damaged(h);
    h->next = end + 1;
    return runner_string(h->session, "%.*s", (int)(end - start), start);
}

static void parse_shape(Header *h)
{
    expect(h, "(");
    for (h->rank = 0; !accept(h, ")"); end_item(h, ')')) {
        if (!isdigit((unsigned char)*h->next) || h->rank == MAX_ARRAY_RANK)
            damaged(h);
        char *end;
        h->shape[h->rank++] = strtoll(h->next, &end, 10);
        h->next = end + (*end == 'L'); /* Python 2's long integers */
    }
}

static void parse_header(Header *h)
{
    expect(h, "{");
    for (; !accept(h, "}"); end_item(h, '}')) {
        const char *key = parse_string(h);
        expect(h, ":");
        if (strcmp(key, "descr") == 0) {
            if (accept(h, "["))
                runner_fail(h->session, STATUS_FAULT,
                            "the array holds records, not plain numbers\n"
                            "hint: save each field as an array of its own");
            h->descr = parse_string(h);
        } else if (strcmp(key, "fortran_order") == 0) {
            h->fortran_order = accept(h, "True");
            if (!h->fortran_order)
                expect(h, "False");
        } else if (strcmp(key, "shape") == 0) {
            parse_shape(h);
        } else {
            damaged(h);
        }
    }
    if (!h->descr || h->fortran_order < 0 || h->rank < 0)
        runner_fail(h->session, STATUS_FAULT,
                    "the .npy header lacks the array's type, order or shape");
}

static void require_bytes(Session *session, size_t present, size_t needed, const char *what)
{
    if (present < needed)
        runner_fail(session, STATUS_FAULT, "the file is truncated: %s needs %zu bytes, but has %zu",
                    what, needed, present);
}

/* Returns where the elements start. */
static size_t read_header(Header *h, Bytes file)
{
    const unsigned char *bytes = (const unsigned char *)file.data;
    if (file.size == 0)
        runner_fail(h->session, STATUS_FAULT, "the file is empty");
    if (memcmp(bytes, MAGIC, file.size < MAGIC_BYTES ? file.size : MAGIC_BYTES) != 0)
        runner_fail(h->session, STATUS_FAULT, "this is not in NumPy's .npy format");
    size_t start = MAGIC_BYTES + VERSION_BYTES, length = 0;
    require_bytes(h->session, file.size, start + sizeof(uint32_t), "its header");
    int version = bytes[MAGIC_BYTES];
    if (version < 1 || version > 3)
        runner_fail(h->session, STATUS_FAULT, "version %d of the .npy format is unknown", version);
    for (int i = 0; i < (version == 1 ? 2 : 4); i++)
        length |= (size_t)bytes[start++] << 8 * i;
    require_bytes(h->session, file.size, start + length, "its header");
    if (length > MAX_HEADER_BYTES)
        runner_fail(h->session, STATUS_FAULT, "the .npy header is too long: %zu bytes", length);
    h->next = runner_string(h->session, "%.*s", (int)length, file.data + start);
    parse_header(h);
    return start + length;
}

static char kind_of(dsl_dtype dtype)
{
    return dtype == DSL_BOOL ? 'b' : dsl_is_float(dtype) ? 'f' : dsl_is_signed(dtype) ? 'i' : 'u';
}

typedef struct {
    dsl_dtype dtype; /* half and extended floats become f32 and f64 */
    size_t bytes;    /* in the file */
    bool is_swapped;
    bool is_native; /* any bytes are a valid element as they are */
} ElementFormat;

static ElementFormat parse_descr(Session *session, const char *descr)
{
    bool has_order = *descr && strchr("<>|=", *descr);
    const char *kind = descr + has_order;
    char *end = NULL;
    ElementFormat format = {.bytes = *kind ? strtoul(kind + 1, &end, 10) : 0};
    format.is_swapped = (*descr == '<' || *descr == '>') && *descr != NATIVE_ORDER;
    size_t bytes = format.bytes;
    if (*kind == 'f')
        bytes = bytes == 2 ? sizeof(float) : bytes == sizeof(long double) ? sizeof(double) : bytes;
    format.is_native = !format.is_swapped && bytes == format.bytes && *kind != 'b';
    for (; end && !*end && format.dtype <= DSL_F64; format.dtype++)
        if (kind_of(format.dtype) == *kind && (size_t)dsl_dtype_bytes(format.dtype) == bytes)
            return format;
    const char *what = *kind == 'c'                   ? "complex numbers"
                       : *kind == 'O'                 ? "Python objects"
                       : *kind == 'U' || *kind == 'S' ? "text"
                       : *kind == 'M' || *kind == 'm' ? "dates or times"
                                                      : "elements of an unknown type";
    runner_fail(session, STATUS_FAULT, "the array holds %s (%s), not real numbers", what,
                runner_quote(session, descr, strlen(descr)));
}

static float half_to_float(uint16_t half)
{
    int exponent = half >> 10 & 0x1f, fraction = half & 0x3ff;
    float magnitude = exponent == 0x1f ? (fraction ? NAN : INFINITY)
                      : exponent       ? ldexpf((float)(fraction | 0x400), exponent - 25)
                                       : ldexpf((float)fraction, -24);
    return half >> 15 ? -magnitude : magnitude;
}

/* Copies elements that cannot be used where they lie. */
static void decode(Session *session, const char *from, ElementFormat format, const dsl_array *to)
{
    int64_t count = dsl_element_count(to);
    if (format.is_native) {
        memcpy(to->data, from, (size_t)count * format.bytes);
        return;
    }
    for (int64_t i = 0; i < count; i++, from += format.bytes) {
        union {
            char bytes[sizeof(long double)];
            uint16_t half;
            long double extended;
        } element = {0};
        for (size_t j = 0; j < format.bytes; j++)
            element.bytes[j] = from[format.is_swapped ? format.bytes - 1 - j : j];
        if (format.dtype == DSL_BOOL) {
            ((bool *)to->data)[i] = element.bytes[0];
        } else if (format.bytes == (size_t)dsl_dtype_bytes(format.dtype)) {
            memcpy((char *)to->data + (size_t)i * format.bytes, element.bytes, format.bytes);
        } else if (format.dtype == DSL_F32) {
            ((float *)to->data)[i] = half_to_float(element.half);
        } else if (!dsl_store_number(element.extended, DSL_F64, (double *)to->data + i)) {
            runner_fail(session, STATUS_FAULT, "the value %Lg %s", element.extended,
                        runner_misfit(session, DSL_F64));
        }
    }
}

dsl_array runner_parse_npy(Session *session, Bytes file)
{
    Header *h = RUNNER_NEW(session, Header, 1);
    *h = (Header){session, .fortran_order = -1, .rank = -1};
    size_t start = read_header(h, file), bytes;
    ElementFormat format = parse_descr(session, h->descr);
    dsl_array array = {file.data + start, h->shape, h->rank, format.dtype};
    char text[DSL_SHAPE_TEXT];
    const char *data =
        runner_string(session, "the data of shape %s", dsl_shape_text(h->shape, h->rank, text));
    if (dsl_array_bytes(&array) < 0 ||
        __builtin_mul_overflow(dsl_element_count(&array), format.bytes, &bytes))
        runner_fail(session, STATUS_FAULT, "%s is impossibly large", data);
    require_bytes(session, file.size - start, bytes, data);

    int64_t stride = dsl_dtype_bytes(format.dtype), strides[MAX_ARRAY_RANK];
    if (!format.is_native || (uintptr_t)array.data % format.bytes) {
        array = runner_new_array(session, format.dtype, h->rank, h->shape);
        decode(session, file.data + start, format, &array);
    }
    if (!h->fortran_order || h->rank < 2)
        return array;
    for (int axis = 0; axis < h->rank; stride *= h->shape[axis++])
        strides[axis] = stride;
    return runner_gather(session, &array, strides);
}

Bytes runner_npy_header(Session *session, const dsl_array *array)
{
    const char *shape = "";
    for (int axis = 0; axis < array->rank; axis++)
        shape = runner_string(session, "%s%s%" PRId64, shape, axis ? ", " : "", array->shape[axis]);
    int bytes = dsl_dtype_bytes(array->dtype);
    const char *dict =
        runner_string(session, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (%s%s), }",
                      bytes == 1 ? '|' : NATIVE_ORDER, kind_of(array->dtype), bytes, shape,
                      array->rank == 1 ? "," : "");
    size_t start = MAGIC_BYTES + VERSION_BYTES + sizeof(uint16_t);
    size_t size = ((start + strlen(dict)) / HEADER_ALIGNMENT + 1) * HEADER_ALIGNMENT;
    int length = (int)(size - start);
    return (Bytes){runner_string(session, "%s%c%c%c%c%-*s\n", MAGIC, 1, 0, length & 0xff,
                                 length >> 8, length - 1, dict),
                   size};
}
