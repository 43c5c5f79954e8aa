#include "base/hash.h"

#include <stdio.h>
#include <string.h>

hash hash_bytes(hash state, const void *bytes, size_t size)
{
    const hash prime = (hash)1 << 88 | 0x13b;
    for (size_t i = 0; i < size; i++)
        state = (state ^ ((const unsigned char *)bytes)[i]) * prime;
    return state;
}

hash hash_string(hash state, const char *string)
{
    return hash_bytes(state, string, strlen(string) + 1);
}

hash_text hash_format(hash state)
{
    hash_text text;
    snprintf(text.digits, sizeof text.digits, "%016llx%016llx", (unsigned long long)(state >> 64),
             (unsigned long long)state);
    return text;
}
