#include "cupti/profiler.h"

#include <pthread.h>
#include <stdbool.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/toolkit.h"
#include "cupti/cupti.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_initialised;

void profiler_preload(void)
{
    cupti_load();
}

static void ignore_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
}

/* Subscribes for a moment, which fails if CUPTI has another client. */
static CUptiResult try_subscribing(void)
{
    CUpti_SubscriberHandle subscriber;
    CUptiResult code = cupti.cuptiSubscribe(&subscriber, ignore_callback, NULL);
    if (code == CUPTI_SUCCESS)
        cupti.cuptiUnsubscribe(subscriber);
    return code;
}

/* With CUPTI 13.0, a process that counts before it has ever subscribed can make no green context afterwards. */
static status initialise(void)
{
    TRY(cupti_load());
    try_subscribing();
    TRY(CUPTI(cuptiProfilerInitialize, &CUPTI_PARAMS(Profiler_Initialize)));
    is_initialised = true;
    return STATUS_OK;
}

status profiler_initialise(void)
{
    pthread_mutex_lock(&lock);
    status outcome = is_initialised ? STATUS_OK : initialise();
    pthread_mutex_unlock(&lock);
    return outcome;
}

status profiler_chip(int gpu, const char **chip)
{
    TRY(profiler_initialise());
    CUpti_Device_GetChipName_Params named = CUPTI_PARAMS(Device_GetChipName, .deviceIndex = (size_t)gpu);
    TRY(CUPTI(cuptiDeviceGetChipName, &named));
    *chip = named.pChipName;
    return STATUS_OK;
}

char *profiler_identify(void)
{
    MEMORY_AUTO char *path = toolkit_find_library(CUPTI_LIBRARY);
    return files_identify((const char *[]){path ? path : "", NULL}, (const char *[]){NULL});
}

static status restart(void)
{
    TRY(cupti_load());
    TRY(cupti_check(try_subscribing(), "cuptiSubscribe"));
    if (is_initialised)
        cupti.cuptiProfilerDeInitialize(&CUPTI_PARAMS(Profiler_DeInitialize));
    is_initialised = false;
    return cupti_check(cupti.cuptiFinalize(), "cuptiFinalize");
}

status profiler_restart(void)
{
    pthread_mutex_lock(&lock);
    status outcome = restart();
    pthread_mutex_unlock(&lock);
    return outcome;
}
