#include "base/system_memory.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* Returns the number after `label` on the first line of the file that has one, times `unit`; or SIZE_MAX. */
static size_t read_number(const char *path, const char *label, size_t unit)
{
    char line[256], *end;
    size_t found = SIZE_MAX, length = strlen(label);
    FILE *file = fopen(path, "re");
    while (file && found == SIZE_MAX && fgets(line, sizeof line, file)) {
        if (strncmp(line, label, length) == 0) {
            size_t number = strtoull(line + length, &end, 10);
            found = end > line + length ? number * unit : SIZE_MAX;
        }
    }
    if (file)
        fclose(file);
    return found;
}

size_t system_memory_available(void)
{
    return read_number("/proc/meminfo", "MemAvailable:", 1024);
}

/* Lowers `limit` to that of the group and of each group above it. It cuts `group` down as it goes. */
static size_t lowest_limit(size_t limit, const char *root, char *group, const char *file)
{
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        MEMORY_AUTO char *path = memory_format("%s%s/%s", root, group, file);
        size_t own = read_number(path, "", 1);
        limit = own < limit ? own : limit;
    }
    return limit;
}

/* A line reads "0::GROUP" in version 2 of control groups, and "N:memory:GROUP" in version 1. */
size_t system_memory_limit(void)
{
    char line[4096], *group;
    size_t limit = SIZE_MAX;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    while (groups && fgets(line, sizeof line, groups)) {
        if (strncmp(line, "0::", 3) == 0)
            limit = lowest_limit(limit, "/sys/fs/cgroup", line + 3, "memory.max");
        else if ((group = strstr(line, ":memory:")))
            limit = lowest_limit(limit, "/sys/fs/cgroup/memory", group + strlen(":memory:"), "memory.limit_in_bytes");
    }
    if (groups)
        fclose(groups);
    return limit;
}
