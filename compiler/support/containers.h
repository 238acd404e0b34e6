/* Vectors, hash tables and strings that live in a context. A zeroed one is empty and ready. */
#pragma once

#include "support/context.h"

/* A vector whose capacity is 0 borrows its elements; the first push copies them. */
#define VEC(T)               \
    struct {                 \
        T *at;               \
        int count, capacity; \
    }

/* Returns storage for at least count + 1 elements that starts with the given ones. */
void *vec_make_room(Context *cx, const void *at, int count, int *capacity, size_t element_bytes);

/* The item is evaluated first, so it may itself push to the vector. */
#define vec_push(cx, vec, ...)                                                                     \
    do {                                                                                           \
        __typeof__(*(vec)->at) pushed_ = (__VA_ARGS__);                                            \
        __typeof__(vec) vec_ = (vec);                                                              \
        if (vec_->count >= vec_->capacity)                                                         \
            vec_->at = vec_make_room(cx, vec_->at, vec_->count, &vec_->capacity, sizeof(pushed_)); \
        vec_->at[vec_->count++] = pushed_;                                                         \
    } while (0)

#define vec_last(vec) ((vec).at[(vec).count - 1])

/* Declares `item` as a copy of each element. `vec` is evaluated once; break and continue work. */
#define FOR_EACH(item, vec)                                                   \
    for (__auto_type item##_all = (vec); item##_all.at; item##_all.at = NULL) \
        for (__typeof__(*item##_all.at) item;                                 \
             item##_all.count-- > 0 && (item = *item##_all.at++, true);)

#define FOR_EACH_REVERSED(item, vec)                                          \
    for (__auto_type item##_all = (vec); item##_all.at; item##_all.at = NULL) \
        for (__typeof__(*item##_all.at) item;                                 \
             item##_all.count > 0 && (item = item##_all.at[--item##_all.count], true);)

typedef VEC(const char *) Strings;

/* A table from keys to pointers. It cannot be iterated, since that order would vary by run. */
typedef struct {
    struct MapSlot *slots;
    int count, capacity;
} Map;

/* Keys compared by address. map_get gives NULL for a missing key. */
void *map_get(const Map *map, const void *key);
void map_put(Context *cx, Map *map, const void *key, const void *value);

/* Keys compared as strings. The map keeps the key's pointer. */
void *map_get_string(const Map *map, const char *key);
void map_put_string(Context *cx, Map *map, const char *key, const void *value);

/* Keys with the caller's hash and equality. */
typedef bool (*KeyEqual)(const void *a, const void *b);
void *map_find(const Map *map, const void *key, uint64_t hash, KeyEqual equal);
void map_insert(Context *cx, Map *map, const void *key, uint64_t hash, KeyEqual equal,
                const void *value);

uint64_t hash_word(uint64_t hash, uint64_t word);
uint64_t hash_bytes(uint64_t hash, const void *data, size_t bytes);

/* A string under construction. */
typedef struct {
    char *chars;
    size_t length, capacity;
} Text;

void text_append(Context *cx, Text *text, const char *chars, size_t length);
void text_printf(Context *cx, Text *text, const char *format, ...) PRINTF_LIKE(3, 4);
void text_vprintf(Context *cx, Text *text, const char *format, va_list arguments) PRINTF_LIKE(3, 0);
const char *text_string(const Text *text);

const char *string_printf(Context *cx, const char *format, ...) PRINTF_LIKE(2, 3);
const char *string_vprintf(Context *cx, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
const char *string_copy(Context *cx, const char *chars, size_t length);
bool string_equal(const char *a, const char *b);
