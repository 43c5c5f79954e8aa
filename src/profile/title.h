/* What an entry is called, in every view of a profile. The caller frees each text. */
#pragma once

#include "profile/tree.h"

/* Returns what the call acts on, as in "host -> field", or NULL. */
char *title_subject(const tree_key *key);
/* Returns the whole title, as in "upload 2D host -> field" or "launch triad<double> <<<4096, 16x16>>>". */
char *title_of(const tree_key *key);
