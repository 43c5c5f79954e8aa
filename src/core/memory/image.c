#include "core/memory/image.h"

#include <inttypes.h>
#include <stdio.h>

static status read_texel(const type *of, unsigned channels, backend_image *made)
{
    const type *lane = of->is_vector ? of->fields->type : of;
    size_t lanes = of->is_vector ? of->field_count : channels ? channels : 1;
    if (lane->kind != TYPE_SCALAR || lane->size > 4 || lane->code > SCALAR_F32 || lane->code == SCALAR_BF16)
        return FAIL("texels are f32, f16, integers of up to 32 bits, or vectors of those, and the buffer has %s",
                    of->name);
    if (of->is_vector && channels)
        return FAIL("channels is for a buffer of numbers: a %s has its own", of->name);
    if (lanes == 3)
        return FAIL("a texel has 1, 2 or 4 channels, and not 3");
    made->type = (scalar)lane->code;
    made->channels = (unsigned)lanes;
    return STATUS_OK;
}

status image_of(const buffer *of, unsigned channels, bool layered, backend_image *made)
{
    const size_t *extents = of->shape.extents;
    int rank = of->shape.rank - (channels > 1) - layered;
    *made = (backend_image){of->address, {1, 1, layered ? extents[0] : 1}, .rank = (unsigned)rank, .layered = layered};
    TRY(read_texel(of->type, channels, made));
    if (channels > 1 && extents[of->shape.rank - 1] != channels)
        return FAIL("with channels = %u the buffer's last dimension must be that, and it is %zu", channels,
                    extents[of->shape.rank - 1]);
    if (rank < 1 || rank > 3 - layered)
        return FAIL("the buffer must have %s dimensions besides any channels, and it has %d",
                    layered ? "2 or 3" : "1 to 3", rank + layered);
    if (of->count == 0)
        return FAIL("the buffer is empty");
    for (int i = 0; i < rank; i++)
        made->extents[i] = extents[layered + rank - 1 - i];
    return STATUS_OK;
}

static status check_multiple(device *on, const char *attribute, uint64_t value, const char *what)
{
    int64_t unit;
    TRY(DISPATCH(&on->dispatcher, device_attribute, on->ordinal, attribute, &unit));
    if (value % (uint64_t)unit)
        return FAIL_AS(STATUS_UNAVAILABLE, "a texture with no array needs %s a multiple of %" PRId64 " bytes", what,
                       unit);
    return STATUS_OK;
}

/* Checks each extent against an attribute such as maximum_texture2d_layered_height. */
static status check_extents(device *on, const backend_image *image, const char *kind, const char *variant)
{
    const char *const names[] = {"width", "height", image->layered ? "layers" : "depth"};
    for (int i = 0; i < 3; i++) {
        char attribute[64];
        int64_t limit = 1;
        snprintf(attribute, sizeof attribute, "maximum_%s%ud_%s%s", kind, image->rank, variant, names[i]);
        if (image->extents[i] > 1)
            TRY(DISPATCH(&on->dispatcher, device_attribute, on->ordinal, attribute, &limit));
        if (image->extents[i] > (uint64_t)limit)
            return FAIL_AS(STATUS_UNAVAILABLE, "the %s's %s would be %zu, above the device's %s of %" PRId64, kind,
                           names[i], image->extents[i], attribute, limit);
    }
    return STATUS_OK;
}

status image_check_readable(device *on, const backend_image *image, bool fetches)
{
    if (image->layered || (image->rank != 2 && !fetches))
        return FAIL_AS(STATUS_UNAVAILABLE, "only tex1Dfetch and tex2D can read a texture with no array");
    TRY(check_multiple(on, "texture_alignment", (uintptr_t)image->address, "a buffer that begins at"));
    if (image->rank == 2)
        TRY(check_multiple(on, "texture_pitch_alignment", backend_row_bytes(image), "rows of"));
    return check_extents(on, image, "texture", "linear_");
}

status image_check_array(device *on, const backend_image *image, bool surface)
{
    return check_extents(on, image, surface ? "surface" : "texture", image->layered ? "layered_" : "");
}
