/* Descriptions of arrays for the tensor memory accelerator. */
#include "backend/cuda/cuda.h"

_Static_assert(sizeof(CUtensorMap) == BACKEND_TENSOR_MAP_BYTES, "a tensor map is passed to kernels as these bytes");

/* Where the accelerator has no such type, it moves integers of that size. */
static const CUtensorMapDataType types[SCALAR_COUNT] = {
    [SCALAR_I8] = CU_TENSOR_MAP_DATA_TYPE_UINT8,    [SCALAR_U8] = CU_TENSOR_MAP_DATA_TYPE_UINT8,
    [SCALAR_E4M3] = CU_TENSOR_MAP_DATA_TYPE_UINT8,  [SCALAR_E5M2] = CU_TENSOR_MAP_DATA_TYPE_UINT8,
    [SCALAR_I16] = CU_TENSOR_MAP_DATA_TYPE_UINT16,  [SCALAR_U16] = CU_TENSOR_MAP_DATA_TYPE_UINT16,
    [SCALAR_I32] = CU_TENSOR_MAP_DATA_TYPE_INT32,   [SCALAR_U32] = CU_TENSOR_MAP_DATA_TYPE_UINT32,
    [SCALAR_I64] = CU_TENSOR_MAP_DATA_TYPE_INT64,   [SCALAR_U64] = CU_TENSOR_MAP_DATA_TYPE_UINT64,
    [SCALAR_F16] = CU_TENSOR_MAP_DATA_TYPE_FLOAT16, [SCALAR_BF16] = CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
    [SCALAR_F32] = CU_TENSOR_MAP_DATA_TYPE_FLOAT32, [SCALAR_F64] = CU_TENSOR_MAP_DATA_TYPE_FLOAT64,
};

/* The driver numbers these choices from 0 for none, and each is twice the one before. */
static int choice_of(unsigned bytes, unsigned least)
{
    return bytes ? 1 + __builtin_ctz(bytes / least) : 0;
}

status cuda_tensor_map(void *context, const backend_tensor *tensor, unsigned char *encoded)
{
    int able;
    TRY(DRIVER(cuDeviceGetAttribute, &able, CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED,
               ((cuda_context *)context)->ordinal));
    if (!able)
        return FAIL_AS(STATUS_UNAVAILABLE, "tensor_map needs a GPU of compute capability 9.0 or later");
    cuuint64_t strides[BACKEND_TENSOR_RANK], stride = elements_size(tensor->type);
    for (unsigned i = 0; i < tensor->rank; i++)
        strides[i] = stride *= tensor->extents[i];
    CUtensorMap map;
    TRY(DRIVER(cuTensorMapEncodeTiled, &map, types[tensor->type], tensor->rank, tensor->address, tensor->extents,
               strides, tensor->box, ((cuuint32_t[BACKEND_TENSOR_RANK]){1, 1, 1, 1, 1}), CU_TENSOR_MAP_INTERLEAVE_NONE,
               choice_of(tensor->swizzle, 32), choice_of(tensor->l2_promotion, 64),
               tensor->fill_nan ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
                                : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    memcpy(encoded, &map, sizeof map);
    return STATUS_OK;
}
