/* A libcuda.so.1 from before CUDA 12, which has no cuGetProcAddress_v2. */
int cuInit(unsigned flags)
{
    return 0;
}
