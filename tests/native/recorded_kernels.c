#include "recorded_kernels.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"

typedef struct node {
    struct node *next;
    long long value;
} node;

typedef struct {
    int n;
    float a;
    const float *x;
    float *y;
} arrays;

static bool is(const recorded_launch *launch, const char *name)
{
    return strstr(launch->symbol, name) != NULL;
}

static void run_on_arrays(const recorded_launch *launch, const arrays *given)
{
    for (int i = 0; i < MIN(given->n, (int)launch->threads); i++) {
        float product = given->a * given->x[i];
        given->y[i] = is(launch, "saxpy") ? given->y[i] + product : is(launch, "roughly") ? product * 1.0001F : product;
    }
    if (is(launch, "spoiling"))
        *(float *)given->x = -1;
}

bool recorded_run(const recorded_launch *launch)
{
    void *const *pointers = (void *const *)launch->arguments;
    if (is(launch, "saxpy") || is(launch, "scale")) {
        run_on_arrays(launch, (const arrays *)launch->arguments);
    } else if (is(launch, "walk")) {
        for (const node *each = pointers[0]; each; each = each->next)
            *(long long *)pointers[1] += each->value;
    } else if (is(launch, "weigh")) {
        float *weights = recorded_variable(launch->module, "weights"),
              *total = recorded_variable(launch->module, "total");
        *total += weights[1] * **(float **)recorded_variable(launch->module, "chosen") + *(float *)pointers[0];
    } else if (is(launch, "stamp")) {
        *(int64_t *)pointers[0] = clock_nanoseconds();
    } else if (is(launch, "take_job")) {
        unsigned job = (*(unsigned *)pointers[0])++;
        *(float *)pointers[1] = (float)job * *(const float *)&pointers[2];
    } else if (is(launch, "unseen")) { /* which stands for a kernel that reads memory that no pointer leads to */
        *(int *)pointers[0] = getenv("GPULUA_RECORD_FOLDER") != NULL;
    }
    return strncmp(launch->symbol, "gpulua_", strlen("gpulua_")) != 0;
}
