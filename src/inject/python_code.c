#include "inject/python_code.h"

#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"

enum { KNOWN_CODES = 1 << 12 };

/* The files of libraries, and those that they generate. Code with no file has a name in angle brackets. */
static const char *const NOT_THE_USERS[] = {"*/site-packages/*",  "*/dist-packages/*",   "*/lib/python3*/*",
                                            "*/lib64/python3*/*", "*/torchinductor_*/*", "<*"};

/* By address. Each holds a reference to its code, until another takes its place. */
static python_code codes[KNOWN_CODES];
static char *own_package; /* its path */

static const char *text_attribute(py *code, const char *name)
{
    py *value = python.PyObject_GetAttrString(code, name);
    const char *text = value ? python.PyUnicode_AsUTF8(value) : NULL;
    python.PyErr_Clear();
    python.Py_DecRef(value);
    return text ? text : "<unknown>";
}

static bool begins_with(const char *text, const char *start)
{
    return start && *start && strncmp(text, start, strlen(start)) == 0;
}

static python_code_role role_of(const char *file, const char *function)
{
    if (fnmatch("*/torch/autograd/__init__.py", file, 0) == 0 &&
        (strcmp(function, "backward") == 0 || strcmp(function, "grad") == 0))
        return PYTHON_CODE_BACKWARD;
    if (strcmp(file, "<string>") == 0 || strcmp(file, "<stdin>") == 0 || begins_with(file, own_package))
        return PYTHON_CODE_USER;
    for (size_t i = 0; i < COUNT_OF(NOT_THE_USERS); i++)
        if (fnmatch(NOT_THE_USERS[i], file, 0) == 0)
            return PYTHON_CODE_LIBRARY;
    return begins_with(file, getenv("TORCHINDUCTOR_CACHE_DIR")) ? PYTHON_CODE_LIBRARY : PYTHON_CODE_USER;
}

python_code python_code_of(py *code)
{
    static uint64_t serial;
    python_code *known = &codes[((uintptr_t)code * 0x9E3779B97F4A7C15U >> 40) % KNOWN_CODES];
    if (known->code == code)
        return *known;
    py *replaced = known->code, *line = python.PyObject_GetAttrString(code, "co_firstlineno");
    python_code facts = {code, ++serial, text_attribute(code, "co_filename"), text_attribute(code, "co_name")};
    facts.first_line = line ? (int)python.PyLong_AsLong(line) : 0;
    facts.role = role_of(facts.file, facts.function);
    python.Py_IncRef(code);
    *known = facts;
    python.Py_DecRef(line);
    python.Py_DecRef(replaced);
    return facts;
}

python_code python_code_of_frame(py *frame)
{
    py *code = python.PyFrame_GetCode(frame);
    python.Py_DecRef(code); /* the frame still has it */
    return python_code_of(code);
}

/* The program is the outermost code that is not Python's own, nor a command that pip has made, which has no extension.
 */
void python_code_find_own_package(py *innermost)
{
    const char *program = "", *outermost = "";
    python.Py_IncRef(innermost);
    for (py *frame = innermost, *outer; frame; frame = outer) {
        py *code = python.PyFrame_GetCode(frame);
        const char *file = text_attribute(code, "co_filename");
        outermost = text_attribute(code, "co_name");
        bool is_command = *file != '<' && fnmatch("*.py", file, 0) != 0;
        if (!is_command && (strstr(file, "-packages/") || role_of(file, "") == PYTHON_CODE_USER))
            program = file;
        outer = python.PyFrame_GetBack(frame);
        python.Py_DecRef(code);
        python.Py_DecRef(frame);
    }
    const char *package = strstr(program, "-packages/");
    if (package && (strcmp(outermost, "<module>") == 0 || strcmp(outermost, "_run_module_as_main") == 0)) {
        package += strlen("-packages/");
        own_package = memory_format("%.*s", (int)(package + strcspn(package, "/") + 1 - program), program);
    }
}
