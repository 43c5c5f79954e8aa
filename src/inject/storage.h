/* This process's files, as profile/process_file.h describes them. No descriptor stays open, since a program may close
   those that it does not know. */
#pragma once

#include "profile/process_file.h"

extern process_facts *storage_facts;

/* Makes the file in that folder, fills in the facts and attaches the tree. Without room, it leaves a short file. */
bool storage_open(const char *folder);
/* Maps a part of the file of events, and makes room for it on the disk. Returns NULL if there is none. */
void *storage_map_events(size_t offset, size_t size);
