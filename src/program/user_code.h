/* Finds the innermost frame of the user's own code among those that led to a call. */
#pragma once

#include "program/debug_info.h"

typedef struct {
    tree_site site;            /* its texts belong to the arguments. `file` is NULL if it has only a function */
    const tree_binary *binary; /* if it has no line: the one that lacks debug information */
    bool is_outdated;          /* whether that has been changed or removed since */
} user_place;

/* Takes the key of a call, whose site is a Python line, or one that OpenACC gave, or NULL. `site.function` is NULL if
   no frame is the user's. */
user_place user_code_find(debug_info *debug, const tree_key *key);
