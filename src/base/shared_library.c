#include "base/shared_library.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/scratch.h"

/* Keeps the libraries that were loaded with this one until the process ends. Some, such as OpenMP's, leave threads
   running that would crash without their code. */
static void keep_dependencies(void *handle)
{
    struct link_map *loaded;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &loaded) != 0)
        return;
    const char *strings = NULL;
    for (const ElfW(Dyn) *entry = loaded->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB)
            strings = (const char *)entry->d_un.d_ptr; // NOLINT(performance-no-int-to-ptr)
    for (const ElfW(Dyn) *entry = loaded->l_ld; strings && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED)
            dlopen(strings + entry->d_un.d_val, RTLD_LAZY | RTLD_NOLOAD);
}

status shared_library_open(const void *image, size_t size, void **handle)
{
    scratch folder;
    TRY(scratch_open(&folder));
    MEMORY_AUTO char *path = memory_format("%s/compiled.so", folder.path);
    status outcome = files_write(path, image, size);
    if (outcome == STATUS_OK && !(*handle = dlopen(path, RTLD_NOW))) {
        const char *why = dlerror();
        outcome = FAIL("cannot load the compiled code: %s%s", why,
                       strstr(why, "failed to map") ? "; TMPDIR must allow programs to run" : "");
    }
    if (outcome == STATUS_OK)
        keep_dependencies(*handle);
    scratch_close(&folder);
    return outcome;
}
