#include "core/memory/texture.h"

#include "core/memory/image.h"

static void let_go(texture_object *self)
{
    if (self->array)
        object_unuse(&self->array->base);
    object_unuse(&self->of->base);
}

static void release(object *base)
{
    texture_object *self = (texture_object *)base;
    DISPATCH(context_dispatcher(base), texture_close, &self->native, self->handle);
    let_go(self);
}

static void dispose(object *base)
{
    object_unref(&((texture_object *)base)->of->base);
}

const object_class texture_class = {.name = "texture", .release = release, .dispose = dispose};
const object_class texture_surface_class = {.name = "surface", .release = release, .dispose = dispose};

/* Fills in how the texture is read. The driver would accept these mistakes, and ignore the option. */
static status choose_sampling(const texture_request *request, backend_texture *made)
{
    scalar code = made->image.type;
    bool floats = code == SCALAR_F16 || code == SCALAR_F32;
    made->surface = request->surface;
    made->addressing = request->addressing;
    made->interpolates = request->interpolates;
    made->normalized = request->normalized;
    made->as_float = floats || request->as_float;
    if (!floats && request->as_float && elements_size(code) > 2)
        return FAIL("%s needs floats, or integers of 8 or 16 bits, and the buffer has %s",
                    request->interpolates ? "filter = \"linear\"" : "as_float", type_of_scalar(code)->name);
    if (made->interpolates && !made->as_float)
        return FAIL("filter = \"linear\" gives floats, so it cannot go with as_float = false");
    if (!made->normalized && (made->addressing == BACKEND_WRAP || made->addressing == BACKEND_MIRROR))
        return FAIL("a GPU wraps and mirrors only normalized coordinates, so leave out normalized = false");
    return STATUS_OK;
}

/* Decides whether the texture reads an array. Beside a surface it does, so that neither waits for a copy. */
static status choose_memory(buffer *of, const texture_request *request, const backend_image *image, bool *in_array)
{
    bool fetches = image->rank == 1 && !image->layered && !request->sampled;
    *in_array = request->surface || request->memory == TEXTURE_ARRAY;
    if (*in_array)
        return STATUS_OK;
    status outcome = image_check_readable(context_of(&of->base)->device, image, fetches);
    if (fetches || request->memory == TEXTURE_OWN_MEMORY)
        return outcome;
    *in_array = outcome != STATUS_OK || array_exists(of, image);
    return outcome == STATUS_UNAVAILABLE ? STATUS_OK : outcome;
}

static status open_native(texture_object *self, bool in_array)
{
    if (in_array) {
        TRY(image_check_array(context_of(&self->base)->device, &self->native.image, self->native.surface));
        TRY(array_find(self->of, &self->native.image, &self->array));
        self->native.array = self->array->native;
    }
    return DISPATCH(context_dispatcher(&self->base), texture_open, &self->native, &self->handle);
}

status texture_new(context *owner, buffer *of, const texture_request *request, texture_object **made)
{
    const object_class *class = request->surface ? &texture_surface_class : &texture_class;
    backend_texture native = {0};
    bool in_array;
    TRY(image_of(of, request->channels, request->layered, &native.image));
    TRY(choose_sampling(request, &native));
    if (context_of(&of->base) != owner)
        return FAIL("the buffer belongs to another context; use buffer.context:%s", class->name);
    if (!owner->dispatcher.backend->is_gpu)
        return FAIL_AS(STATUS_UNAVAILABLE, "a %s needs a CUDA device: the host device has no texture units",
                       class->name);
    if (!buffer_reachable(of, owner))
        return FAIL("a %s needs memory that the device can reach (device, pinned or managed)", class->name);
    TRY(choose_memory(of, request, &native.image, &in_array));
    texture_object *self;
    TRY(context_new_child(owner, sizeof *self, class, &self));
    object_ref(&of->base);
    self->of = of;
    self->native = native;
    self->base.release_waits = true;
    status outcome = object_acquire(&of->base);
    if (outcome == STATUS_OK && (outcome = open_native(self, in_array)) != STATUS_OK)
        let_go(self);
    return object_built(&self->base, outcome, made);
}

texture_access texture_access_of(const texture_object *self)
{
    const backend_texture *native = &self->native;
    texture_geometry first = native->image.layered ? TEXTURE_1D_LAYERED : TEXTURE_1D;
    return (texture_access){native->image.rank == 1 && !native->array ? TEXTURE_FETCH : first + native->image.rank - 1,
                            native->surface    ? TEXTURE_SURFACE
                            : native->as_float ? TEXTURE_FLOATS
                                               : TEXTURE_INTEGERS};
}
