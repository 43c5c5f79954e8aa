/* 128-bit FNV-1a: tells contents apart in the compile cache and in results files. It is no defence against forgery. */
#pragma once

#include <stddef.h>

__extension__ typedef unsigned __int128 hash;

#define HASH_START ((hash)0x6c62272e07bb0142U << 64 | 0x62b821756295c58dU)

typedef struct {
    char digits[33];
} hash_text;

hash hash_bytes(hash state, const void *bytes, size_t size);
/* Includes the terminator, so that "ab", "c" differs from "a", "bc". */
hash hash_string(hash state, const char *string);
/* As hash_bytes, but it takes 8 bytes at each step, for large files. Only the last call's size may be no multiple of 8.
 */
hash hash_words(hash state, const void *bytes, size_t size);
hash hash_of_host(void);
hash_text hash_format(hash state);
