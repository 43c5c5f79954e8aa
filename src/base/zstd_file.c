#include "base/zstd_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <zstd.h>

#include "base/memory.h"
#include "base/threads.h"

/* Level 1 also shrinks random floats a little, and those then unpack several times more slowly than they copy. So a
   frame that keeps more than this share of its size is packed again, at a level that only stores it. */
static const double MAX_KEPT_SHARE = 0.75;
enum { LEVEL = 1, STORING_LEVEL = -1000, MAX_PACKED_BYTES = ZSTD_COMPRESSBOUND(ZSTD_FILE_FRAME_BYTES) };

/* A batch of frames, each with room for its largest size. */
typedef struct {
    char *plain, *packed;
    size_t plain_sizes[ZSTD_FILE_BATCH], packed_sizes[ZSTD_FILE_BATCH];
    const zstd_file_frame *frames; /* when reading: those of the batch, and where each begins in the file */
    uint64_t offsets[ZSTD_FILE_BATCH];
    int file;
} batch;

static uint32_t checksum_of(const char *frame, size_t size)
{
    const unsigned char *last = (const unsigned char *)frame + size - 4;
    return last[0] | last[1] << 8 | last[2] << 16 | (uint32_t)last[3] << 24;
}

static void pack_frames(uint64_t begin, uint64_t end, const void *data)
{
    batch *self = (batch *)data;
    ZSTD_CCtx *packer = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1);
    for (uint64_t i = begin; i < end; i++) {
        const size_t size = self->plain_sizes[i];
        for (int level = LEVEL;; level = STORING_LEVEL) {
            ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel, level);
            self->packed_sizes[i] = ZSTD_compress2(packer, self->packed + i * MAX_PACKED_BYTES, MAX_PACKED_BYTES,
                                                   self->plain + i * ZSTD_FILE_FRAME_BYTES, size);
            if (level != LEVEL || (double)self->packed_sizes[i] <= MAX_KEPT_SHARE * (double)size)
                break;
        }
    }
    ZSTD_freeCCtx(packer);
}

static bool pack_all(FILE *in, FILE *out, zstd_file_frame **frames, size_t *count)
{
    MEMORY_AUTO char *plain = memory_new(ZSTD_FILE_BATCH, ZSTD_FILE_FRAME_BYTES);
    MEMORY_AUTO char *packed = memory_new(ZSTD_FILE_BATCH, MAX_PACKED_BYTES);
    batch self = {plain, packed};
    for (size_t size; (size = fread(plain, 1, (size_t)ZSTD_FILE_BATCH * ZSTD_FILE_FRAME_BYTES, in));) {
        size_t filled = howmany(size, ZSTD_FILE_FRAME_BYTES);
        for (size_t i = 0; i < filled; i++)
            self.plain_sizes[i] = MIN(ZSTD_FILE_FRAME_BYTES, size - i * ZSTD_FILE_FRAME_BYTES);
        threads_for(filled, 1, pack_frames, &self);
        *frames = memory_resize(*frames, *count + filled, sizeof **frames);
        for (size_t i = 0; i < filled; i++) {
            const char *frame = packed + i * MAX_PACKED_BYTES;
            size_t bytes = self.packed_sizes[i];
            errno = ENOMEM;
            if (ZSTD_isError(bytes) || fwrite(frame, 1, bytes, out) != bytes)
                return false;
            (*frames)[(*count)++] = (zstd_file_frame){bytes, checksum_of(frame, bytes)};
        }
    }
    return !ferror(in);
}

status zstd_file_pack(const char *from, const char *to, zstd_file_frame **frames, size_t *count)
{
    *frames = NULL;
    *count = 0;
    FILE *in = fopen(from, "rbe");
    if (!in)
        return FAIL("cannot read %s: %s", from, strerror(errno));
    FILE *out = fdopen(open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), "wb");
    bool written = out && pack_all(in, out, frames, count) && fflush(out) == 0;
    status outcome = written ? STATUS_OK : FAIL("cannot write %s: %s", to, strerror(errno));
    fclose(in);
    if (out && fclose(out) != 0 && written)
        return FAIL("cannot write %s: %s", to, strerror(errno));
    return outcome;
}

/* A frame that is not the expected one gets the size 0. */
static void unpack_frames(uint64_t begin, uint64_t end, const void *data)
{
    batch *self = (batch *)data;
    for (uint64_t i = begin; i < end; i++) {
        size_t bytes = MIN(self->frames[i].bytes, (size_t)MAX_PACKED_BYTES), size = 0;
        MEMORY_AUTO char *frame = memory_resize(NULL, bytes + 1, 1);
        if (bytes > 4 && pread(self->file, frame, bytes, (off_t)self->offsets[i]) == (ssize_t)bytes &&
            checksum_of(frame, bytes) == self->frames[i].checksum)
            size = ZSTD_decompress(self->plain + i * ZSTD_FILE_FRAME_BYTES, ZSTD_FILE_FRAME_BYTES, frame, bytes);
        self->plain_sizes[i] = ZSTD_isError(size) ? 0 : size;
    }
}

static status read_batch(zstd_file_reader *self)
{
    size_t count = MIN(self->count - self->next_frame, (size_t)ZSTD_FILE_BATCH);
    if (count == 0)
        return FAIL("%s is damaged: it holds less than the manifest says", self->path);
    self->at = self->batch = self->batch ? self->batch : memory_new(count, ZSTD_FILE_FRAME_BYTES);
    batch frames = {self->batch, .frames = self->frames + self->next_frame,
                    .file = open(self->path, O_RDONLY | O_CLOEXEC)};
    if (frames.file < 0)
        return FAIL("cannot read %s: %s", self->path, strerror(errno));
    for (size_t i = 0; i < count; self->offset += frames.frames[i++].bytes)
        frames.offsets[i] = self->offset;
    threads_for(count, 1, unpack_frames, &frames);
    close(frames.file);
    for (size_t i = 0; i < count; self->unread += frames.plain_sizes[i++])
        if (frames.plain_sizes[i] < (++self->next_frame < self->count ? ZSTD_FILE_FRAME_BYTES : 1))
            return FAIL("%s is damaged: its part at byte %llu does not have its checksum", self->path,
                        (unsigned long long)frames.offsets[i]);
    return STATUS_OK;
}

status zstd_file_read(zstd_file_reader *self, size_t wanted, const char **bytes, size_t *size)
{
    if (self->unread == 0)
        TRY(read_batch(self));
    *bytes = self->at;
    *size = MIN(wanted, self->unread);
    self->at += *size;
    self->unread -= *size;
    return STATUS_OK;
}

void zstd_file_close(zstd_file_reader *self)
{
    free(self->batch);
    self->batch = NULL;
    self->unread = self->count = self->next_frame = 0;
}
