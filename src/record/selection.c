#include "record/selection.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/demangle.h"
#include "base/memory.h"
#include "inject/nvtx_tool.h"

selection_request selection;

/* The file "counts", which gpulua has made. */
static struct {
    _Atomic uint64_t selected, ended;
} * counts;
static atomic_bool is_closed;

typedef struct {
    const char *symbol;
    bool matches;
    uint64_t launches;
} known_kernel;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards `known` */
static void *known;

static nvtx_tool_catch_up *catch_up;
static _Thread_local int open_ranges;

static bool fits(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

/* Returns its own address for a range that counts, and another for any other. */
static void *begin_range(const char *name, int64_t began, bool is_resumed)
{
    bool is_wanted = fits(selection.range, name);
    open_ranges += is_wanted;
    return is_wanted ? (void *)&selection.range : &selection;
}

static void end_range(void *begun)
{
    open_ranges -= begun == &selection.range;
}

static const char *text_setting(const char *name)
{
    const char *text = getenv(name);
    return text ? memory_format("%s", text) : NULL;
}

static uint64_t number_setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : 0;
}

status selection_open(void)
{
    static const nvtx_tool_listener listener = {begin_range, end_range};
    selection = (selection_request){text_setting("GPULUA_RECORD_FOLDER"),     text_setting("GPULUA_RECORD_KERNEL"),
                                    text_setting("GPULUA_RECORD_RANGE"),      number_setting("GPULUA_RECORD_SKIP"),
                                    number_setting("GPULUA_RECORD_COUNT"),    number_setting("GPULUA_RECORD_MAX_BYTES"),
                                    (int)number_setting("GPULUA_RECORD_STOP")};
    if (!selection.folder || !selection.kernel)
        return STATUS_UNAVAILABLE;
    MEMORY_AUTO char *path = memory_format("%s/counts", selection.folder);
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0) /* gpulua has ended */
        return STATUS_UNAVAILABLE;
    counts = mmap(NULL, sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    status outcome = counts == MAP_FAILED ? FAIL("cannot map %s: %s", path, strerror(errno)) : STATUS_OK;
    close(file);
    if (outcome == STATUS_OK && selection.range)
        catch_up = nvtx_tool_attach(&listener);
    return outcome;
}

void selection_close(void)
{
    is_closed = true;
}

bool selection_is_over(void)
{
    return is_closed || counts->selected >= selection.skip + selection.count;
}

/* Removes the template arguments, and whatever is in parentheses, such as "(anonymous namespace)". */
static void remove_brackets(char *name)
{
    char *to = name;
    for (int nested = 0; *name; name++) {
        nested += *name == '<' || *name == '(';
        if (nested == 0)
            *to++ = *name;
        nested -= nested > 0 && (*name == '>' || *name == ')');
    }
    *to = '\0';
}

/* Tries the symbol, and the C++ name with and without its template arguments, from each of its scopes on. */
static bool name_matches(const char *symbol)
{
    MEMORY_AUTO char *name = demangle_kernel_name(symbol);
    for (int pass = 0; pass < 2; pass++, remove_brackets(name)) {
        for (const char *at = name; *at && *at != '<'; at++)
            if ((at == name || at[-1] == ':' || at[-1] == ' ') && fits(selection.kernel, at))
                return true;
    }
    return fits(selection.kernel, symbol);
}

static int compare_symbols(const void *one, const void *other)
{
    return strcmp(((const known_kernel *)one)->symbol, ((const known_kernel *)other)->symbol);
}

static void list_as_launched(const char *symbol)
{
    MEMORY_AUTO char *path = memory_format("%s/launched", selection.folder), *line = memory_format("%s\n", symbol);
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (file >= 0) {
        (void)!write(file, line, strlen(line));
        close(file);
    }
}

bool selection_matches(const char *symbol, bool is_launch)
{
    pthread_mutex_lock(&lock);
    known_kernel **found = tfind(&(known_kernel){symbol}, &known, compare_symbols), *kernel = found ? *found : NULL;
    if (!kernel) {
        kernel = memory_new(1, sizeof *kernel);
        *kernel = (known_kernel){memory_format("%s", symbol), name_matches(symbol)};
        tsearch(kernel, &known, compare_symbols);
    }
    if (is_launch && kernel->launches++ == 0)
        list_as_launched(symbol);
    pthread_mutex_unlock(&lock);
    if (kernel->matches && is_launch && catch_up)
        catch_up();
    return kernel->matches && (!is_launch || !selection.range || open_ranges > 0);
}

bool selection_is_repeated(const char *symbol)
{
    pthread_mutex_lock(&lock);
    known_kernel **found = tfind(&(known_kernel){symbol}, &known, compare_symbols);
    bool is_repeated = found && (*found)->launches > 1;
    pthread_mutex_unlock(&lock);
    return is_repeated;
}

uint64_t selection_take(void)
{
    uint64_t number = ++counts->selected;
    return number > selection.skip && number <= selection.skip + selection.count ? number - selection.skip : 0;
}

bool selection_note_end(void)
{
    return ++counts->ended == selection.count;
}
