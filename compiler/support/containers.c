#include "support/containers.h"

#include <stdio.h>
#include <string.h>

void *vec_make_room(Context *cx, const void *at, int count, int *capacity, size_t element_bytes)
{
    *capacity = count < 2 ? 4 : 2 * count;
    void *grown = context_alloc(cx, (size_t)*capacity * element_bytes);
    return count ? memcpy(grown, at, (size_t)count * element_bytes) : grown;
}

uint64_t hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

uint64_t hash_bytes(uint64_t hash, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        hash = hash_word(hash, ((const unsigned char *)data)[i]);
    return hash;
}

typedef struct MapSlot {
    const void *key, *value;
    uint64_t hash;
} MapSlot;

/* The slot that holds the key, or the empty one where it belongs. */
static MapSlot *probe(const Map *map, const void *key, uint64_t hash, KeyEqual equal)
{
    for (uint64_t i = hash;; i++) {
        MapSlot *slot = &map->slots[i & (uint64_t)(map->capacity - 1)];
        if (!slot->key || slot->key == key ||
            (equal && slot->hash == hash && equal(slot->key, key)))
            return slot;
    }
}

void *map_find(const Map *map, const void *key, uint64_t hash, KeyEqual equal)
{
    return map->count ? (void *)probe(map, key, hash, equal)->value : NULL;
}

void map_insert(Context *cx, Map *map, const void *key, uint64_t hash, KeyEqual equal,
                const void *value)
{
    ASSERT(key);
    if (2 * map->count >= map->capacity) {
        Map old = *map;
        map->capacity = old.capacity ? 2 * old.capacity : 8;
        map->slots = NEW_ARRAY(cx, MapSlot, map->capacity);
        for (int i = 0; i < old.capacity; i++)
            if (old.slots[i].key)
                *probe(map, old.slots[i].key, old.slots[i].hash, NULL) = old.slots[i];
    }
    MapSlot *slot = probe(map, key, hash, equal);
    map->count += !slot->key;
    *slot = (MapSlot){key, value, hash};
}

void *map_get(const Map *map, const void *key)
{
    return map_find(map, key, hash_word(0, (uintptr_t)key), NULL);
}

void map_put(Context *cx, Map *map, const void *key, const void *value)
{
    map_insert(cx, map, key, hash_word(0, (uintptr_t)key), NULL, value);
}

static bool same_string(const void *a, const void *b)
{
    return string_equal(a, b);
}

void *map_get_string(const Map *map, const char *key)
{
    return map_find(map, key, hash_bytes(0, key, strlen(key)), same_string);
}

void map_put_string(Context *cx, Map *map, const char *key, const void *value)
{
    map_insert(cx, map, key, hash_bytes(0, key, strlen(key)), same_string, value);
}

/* Returns the end of the text, with room after it for `extra` characters and a terminator. */
static char *text_room(Context *cx, Text *text, size_t extra)
{
    if (!text->chars || text->length + extra >= text->capacity) {
        text->capacity = 2 * text->length + extra + 1;
        char *grown = context_alloc(cx, text->capacity);
        text->chars = text->chars ? memcpy(grown, text->chars, text->length) : grown;
    }
    return text->chars + text->length;
}

void text_append(Context *cx, Text *text, const char *chars, size_t length)
{
    char *end = text_room(cx, text, length);
    if (length)
        memcpy(end, chars, length);
    end[length] = '\0';
    text->length += length;
}

void text_vprintf(Context *cx, Text *text, const char *format, va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    size_t length = (size_t)vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    vsnprintf(text_room(cx, text, length), length + 1, format, arguments);
    text->length += length;
}

void text_printf(Context *cx, Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(cx, text, format, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text)
{
    return text->chars ? text->chars : "";
}

const char *string_vprintf(Context *cx, const char *format, va_list arguments)
{
    Text text = {0};
    text_vprintf(cx, &text, format, arguments);
    return text.chars;
}

const char *string_printf(Context *cx, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *string = string_vprintf(cx, format, arguments);
    va_end(arguments);
    return string;
}

const char *string_copy(Context *cx, const char *chars, size_t length)
{
    Text text = {0};
    text_append(cx, &text, chars, length);
    return text.chars;
}

bool string_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}
