/* Linked into the ThreadSanitizer binary only. It does not follow the checked longjmp that Lua's errors use, and its
   own record of the stack would grow with each of them. */
#undef _FORTIFY_SOURCE
#include <setjmp.h>

void checked_longjmp(jmp_buf to, int value) __asm__("__longjmp_chk");

void checked_longjmp(jmp_buf to, int value)
{
    longjmp(to, value);
}
