/* Preloaded, it hides the libraries whose paths have the environment's HIDDEN in them, wherever they are installed. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *unless_hidden(const char *path)
{
    const char *hidden = getenv("HIDDEN");
    return path && hidden && strstr(path, hidden) ? "/dev/null/hidden" : path;
}

int access(const char *path, int mode)
{
    return ((int (*)(const char *, int))dlsym(RTLD_NEXT, "access"))(unless_hidden(path), mode);
}

void *dlopen(const char *path, int mode)
{
    return ((void *(*)(const char *, int))dlsym(RTLD_NEXT, "dlopen"))(unless_hidden(path), mode);
}
