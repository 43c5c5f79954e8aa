/* A buffer seen as texels, and the limits that a GPU sets on those. The driver gives one error code for all of them, so
   they are checked here, where each can be named. */
#pragma once

#include "core/memory/buffer.h"

/* `channels` is the buffer's last dimension, or 0 if that is not one of channels. */
status image_of(const buffer *of, unsigned channels, bool layered, backend_image *made);
/* Fails with STATUS_UNAVAILABLE if a texture cannot read the image where it lies. `fetches` means by tex1Dfetch. */
status image_check_readable(device *on, const backend_image *image, bool fetches);
/* Fails if the image is too large for a texture or a surface over an array. */
status image_check_array(device *on, const backend_image *image, bool surface);
