#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Holds the first screens of a compiler's log, which is where the cause is. */
static _Thread_local char message[8192];

void status_explain(const char *format, ...)
{
    char next[sizeof message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next, sizeof next, format, arguments);
    va_end(arguments);
    memcpy(message, next, strlen(next) + 1);
}

const char *status_message(void)
{
    return message;
}
