/* Large files in zstd's format, as frames that are packed and unpacked on all CPUs. `zstd -d` reads them too. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

/* Every frame but the last holds this much. */
enum { ZSTD_FILE_FRAME_BYTES = 4 << 20, ZSTD_FILE_BATCH = 16 };

typedef struct {
    uint64_t bytes;    /* in the file */
    uint32_t checksum; /* zstd's own, of the contents */
} zstd_file_frame;

/* Packs a file into a new one that only its owner can read. The caller frees `*frames`, after a failure too. */
status zstd_file_pack(const char *from, const char *to, zstd_file_frame **frames, size_t *count);

/* The caller sets the first three. The rest starts as zeros. */
typedef struct {
    const char *path;
    const zstd_file_frame *frames;
    size_t count;
    size_t next_frame, unread;
    uint64_t offset;
    char *batch, *at;
} zstd_file_reader;

/* Gives the next bytes: at least one, and at most `wanted`. They are valid until the next call. */
status zstd_file_read(zstd_file_reader *self, size_t wanted, const char **bytes, size_t *size);
void zstd_file_close(zstd_file_reader *self);
