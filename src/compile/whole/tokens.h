/* Splits preprocessed C++ into tokens, each with the place that a compiler's messages give it. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

/* A word, a number, a literal, a whole directive, "::", "->", or one other character. Line markers are not tokens. */
typedef struct {
    char *text; /* points into the text that was split */
    unsigned length, line;
    const char *file; /* equal names have equal addresses */
} token;

typedef struct {
    token *items; /* followed by an empty token */
    size_t count;
    memory_strings files;
} tokens;

tokens tokens_split(char *text);
void tokens_free(tokens *list);
/* Returns the address that the tokens have for a file's name, or NULL if none is from that file. */
const char *tokens_file(const tokens *list, const char *name, size_t length);

/* Whether the token is one of `words`, which have a blank between them. */
bool tokens_is(const token *self, const char *words);
/* Returns the length of the identifier at `text`, or 0. */
size_t tokens_word_length(const char *text);
/* Overwrites the token with blanks, and keeps its line ends. */
void tokens_erase(const token *self);
