#include "base/hash.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const hash prime = (hash)1 << 88 | 0x13b;

hash hash_bytes(hash state, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        state = (state ^ ((const unsigned char *)bytes)[i]) * prime;
    return state;
}

hash hash_string(hash state, const char *string)
{
    return hash_bytes(state, string, strlen(string) + 1);
}

hash hash_words(hash state, const void *bytes, size_t size)
{
    const char *at = bytes;
    for (uint64_t word; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        state = (state ^ word) * prime;
    }
    return hash_bytes(state, at, size);
}

hash hash_of_host(void)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    return hash_string(HASH_START, name);
}

hash_text hash_format(hash state)
{
    hash_text text;
    snprintf(text.digits, sizeof text.digits, "%016llx%016llx", (unsigned long long)(state >> 64),
             (unsigned long long)state);
    return text;
}
