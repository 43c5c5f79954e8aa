/* A libcuda.so.1 that lists the GPUs in the environment's GPUS, such as "AAB", a letter for each one's model, and can
   do nothing with them. It is for the tests of what goes on around several GPUs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NOT_SUPPORTED = 801 };

static const char *models(void)
{
    const char *listed = getenv("GPUS");
    return listed ? listed : "";
}

static int refuse(void)
{
    return NOT_SUPPORTED;
}

static int count(int *found)
{
    *found = (int)strlen(models());
    return 0;
}

static int name(char *text, int size, int ordinal)
{
    snprintf(text, (size_t)size, "Stand-in %c", models()[ordinal]);
    return 0;
}

static int uuid(char *bytes, int ordinal)
{
    memset(bytes, 0x11 * (ordinal + 1), 16);
    return 0;
}

/* For a version, a size and every attribute. The first word of each is enough. */
static int small_number(int *value)
{
    *value = 9;
    return 0;
}

int cuInit(unsigned flags)
{
    return 0;
}

int cuGetProcAddress_v2(const char *wanted, void **function, int version, unsigned long long flags, void *found)
{
    const struct {
        const char *name;
        void *function;
    } known[] = {{"cuDeviceGetCount", count},        {"cuDeviceGetName", name},
                 {"cuDeviceGetUuid", uuid},          {"cuDriverGetVersion", small_number},
                 {"cuDeviceTotalMem", small_number}, {"cuDeviceGetAttribute", small_number}};
    *function = refuse;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strcmp(wanted, known[i].name) == 0)
            *function = known[i].function;
    return 0;
}
