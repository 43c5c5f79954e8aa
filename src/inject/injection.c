/* The entry point of the library that the driver loads into a profiled program, through CUDA_INJECTION64_PATH. It
   prints nothing and handles no signal. What goes wrong is noted in the process's file, for gpulua to say. */
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cupti/activity.h"
#include "cupti/driver_calls.h"
#include "inject/calls.h"
#include "inject/event_log.h"
#include "inject/flushing.h"
#include "inject/gpus.h"
#include "inject/openacc.h"
#include "inject/python_lines.h"
#include "inject/ranges.h"
#include "inject/storage.h"

#define USES_CUPTI "the program uses CUPTI itself, and CUPTI serves one profiler at a time"

static void note_problem(const char *problem)
{
    tree_summary *summary = tree_get_summary();
    snprintf(summary->problem, sizeof summary->problem, "%s", problem);
}

static void leave(tree_node *entered, status outcome, bool waited)
{
    recorder_leave(entered, outcome);
    if (outcome == STATUS_LOST)
        storage_facts->faulted = true;
    else if (waited)
        flushing_after_wait();
    if (outcome == STATUS_OK && (entered->queued || entered->key.operation == OP_CONTEXT_OPEN))
        gpus_identify();
}

/* A forced flush hands back a record of every launch. If it does not, the program has registered
   buffers of its own with CUPTI, or has turned the records off. */
static void finish(void)
{
    if (!recorder_on)
        return;
    int64_t launches = driver_calls_count_launches();
    if (!flushing_finish()) {
        recorder_on = false;
        return;
    }
    activity_counts counts = activity_get_counts();
    const tree_summary *summary = tree_get_summary();
    if (counts.kernels + summary->dropped < launches && !storage_facts->faulted && !*summary->problem)
        note_problem(USES_CUPTI);
    storage_facts->exited = true;
}

/* A forked child cannot use CUDA, and must leave its parent's file alone. */
static void stop_in_child(void)
{
    recorder_on = false;
}

/* Sets `*found` if the executable, which comes first, imports a function that takes CUPTI for itself. */
static int look_for_cupti(struct dl_phdr_info *info, size_t size, void *found)
{
    ElfW(Addr) names = 0, length = 0;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++) {
        const ElfW(Dyn) *entry = (const void *)(info->dlpi_addr + part->p_vaddr); // NOLINT(performance-no-int-to-ptr)
        for (; part->p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++) {
            names = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : names;
            length = entry->d_tag == DT_STRSZ ? entry->d_un.d_val : length;
        }
    }
    const char *first = (const char *)names; // NOLINT(performance-no-int-to-ptr)
    for (const char *name = first; names >= info->dlpi_addr && name < first + length; name += strlen(name) + 1)
        *(bool *)found |= strstr(name, "cuptiSubscribe") == name || strcmp(name, "cuptiActivityRegisterCallbacks") == 0;
    return 1;
}

static status start_tracing(void)
{
    static const driver_calls_listener listener = {calls_enter, leave};
    bool uses_cupti = false;
    dl_iterate_phdr(look_for_cupti, &uses_cupti);
    if (uses_cupti)
        return FAIL(USES_CUPTI);
    TRY(driver_calls_subscribe(&listener));
    TRY(activity_start_program(gpus_add_work));
    return flushing_start();
}

static void start(void)
{
    bool wants_lines = getenv(PROCESS_FILE_WANTS_LINES) != NULL;
    calls_start(wants_lines);
    if (getenv(PROCESS_FILE_WANTS_EVENTS))
        event_log_start();
    if (start_tracing() != STATUS_OK) {
        note_problem(status_message());
        return;
    }
    ranges_start();
    recorder_start_program();
    pthread_atfork(NULL, NULL, stop_in_child);
    atexit(finish);
    openacc_start();
    if (wants_lines)
        python_lines_start();
}

/* The driver calls this during cuInit. It returns 1 even if it cannot profile, so that the program runs on. */
__attribute__((visibility("default"))) int InitializeInjection(void)
{
    const char *folder = getenv(PROCESS_FILE_FOLDER);
    int saved = errno;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before); /* new threads inherit this, and so take none of the program's signals */
    if (folder && !storage_facts && storage_open(folder))
        start();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = saved;
    return 1;
}
