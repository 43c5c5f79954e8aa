/* CUDA arrays, and texture and surface objects. */
#include "backend/cuda/cuda.h"

static const CUarray_format formats[SCALAR_COUNT] = {
    [SCALAR_I8] = CU_AD_FORMAT_SIGNED_INT8,   [SCALAR_U8] = CU_AD_FORMAT_UNSIGNED_INT8,
    [SCALAR_I16] = CU_AD_FORMAT_SIGNED_INT16, [SCALAR_U16] = CU_AD_FORMAT_UNSIGNED_INT16,
    [SCALAR_I32] = CU_AD_FORMAT_SIGNED_INT32, [SCALAR_U32] = CU_AD_FORMAT_UNSIGNED_INT32,
    [SCALAR_F16] = CU_AD_FORMAT_HALF,         [SCALAR_F32] = CU_AD_FORMAT_FLOAT,
};

static const CUaddress_mode address_modes[] = {
    [BACKEND_CLAMP] = CU_TR_ADDRESS_MODE_CLAMP,
    [BACKEND_WRAP] = CU_TR_ADDRESS_MODE_WRAP,
    [BACKEND_MIRROR] = CU_TR_ADDRESS_MODE_MIRROR,
    [BACKEND_BORDER] = CU_TR_ADDRESS_MODE_BORDER,
};

/* Allows surfaces too, unless the array is of one dimension and wider than a surface can be. */
status cuda_array_open(void *context, const backend_image *image, void **array)
{
    int widest;
    TRY(DRIVER(cuDeviceGetAttribute, &widest, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH,
               ((cuda_context *)context)->ordinal));
    const CUDA_ARRAY3D_DESCRIPTOR description = {
        .Width = image->extents[0],
        .Height = image->rank > 1 ? image->extents[1] : 0,
        .Depth = image->rank > 2 || image->layered ? image->extents[2] : 0,
        .Format = formats[image->type],
        .NumChannels = image->channels,
        .Flags = (image->layered ? CUDA_ARRAY3D_LAYERED : 0) |
                 (image->rank > 1 || image->extents[0] <= (size_t)widest ? CUDA_ARRAY3D_SURFACE_LDST : 0)};
    return DRIVER(cuArray3DCreate, (CUarray *)array, &description);
}

status cuda_array_copy(void *context, void *stream, const backend_image *image, void *array, bool to_array)
{
    size_t row = backend_row_bytes(image), height = image->extents[1];
    CUDA_MEMCPY3D copy = {.WidthInBytes = row, .Height = height, .Depth = image->extents[2]};
    copy.srcMemoryType = to_array ? CU_MEMORYTYPE_UNIFIED : CU_MEMORYTYPE_ARRAY;
    copy.dstMemoryType = to_array ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_UNIFIED;
    *(to_array ? &copy.dstArray : &copy.srcArray) = array;
    *(to_array ? &copy.srcDevice : &copy.dstDevice) = (CUdeviceptr)image->address;
    *(to_array ? &copy.srcPitch : &copy.dstPitch) = row;
    *(to_array ? &copy.srcHeight : &copy.dstHeight) = height;
    return DRIVER(cuMemcpy3DAsync, &copy, stream);
}

status cuda_array_close(void *context, const backend_image *image, void *array, bool writes_back)
{
    CUstream stream = ((cuda_context *)context)->own_stream;
    if (writes_back && cuda_array_copy(context, stream, image, array, false) == STATUS_OK)
        driver.cuStreamSynchronize(stream);
    driver.cuArrayDestroy(array);
    return STATUS_OK;
}

static CUDA_RESOURCE_DESC resource_of(const backend_texture *texture)
{
    const backend_image *image = &texture->image;
    CUdeviceptr address = (CUdeviceptr)image->address;
    size_t row = backend_row_bytes(image);
    if (texture->array)
        return (CUDA_RESOURCE_DESC){CU_RESOURCE_TYPE_ARRAY, .res.array = {texture->array}};
    if (image->rank == 1)
        return (CUDA_RESOURCE_DESC){CU_RESOURCE_TYPE_LINEAR,
                                    .res.linear = {address, formats[image->type], image->channels, row}};
    return (CUDA_RESOURCE_DESC){
        CU_RESOURCE_TYPE_PITCH2D,
        .res.pitch2D = {address, formats[image->type], image->channels, image->extents[0], image->extents[1], row}};
}

status cuda_texture_open(void *context, const backend_texture *texture, uint64_t *handle)
{
    const CUDA_RESOURCE_DESC resource = resource_of(texture);
    CUaddress_mode mode = address_modes[texture->addressing];
    const CUDA_TEXTURE_DESC sampling = {.addressMode = {mode, mode, mode},
                                        .filterMode =
                                            texture->interpolates ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT,
                                        .flags = (texture->normalized ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
                                                 (texture->as_float ? 0 : CU_TRSF_READ_AS_INTEGER)};
    unsigned long long made = 0;
    TRY(texture->surface ? DRIVER(cuSurfObjectCreate, &made, &resource)
                         : DRIVER(cuTexObjectCreate, &made, &resource, &sampling, NULL));
    *handle = made;
    return STATUS_OK;
}

status cuda_texture_close(void *context, const backend_texture *texture, uint64_t handle)
{
    (texture->surface ? driver.cuSurfObjectDestroy : driver.cuTexObjectDestroy)(handle);
    return STATUS_OK;
}
