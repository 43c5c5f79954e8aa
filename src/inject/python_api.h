/* The functions of CPython's C API that the Python lines need, found in the profiled program at run time. They are the
   same from Python 3.9 on, and all objects are opaque. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct python_object py;
typedef int python_profile_hook(py *data, py *frame, int event, py *argument);

/* PyMethodDef, for a function with METH_FASTCALL. */
typedef struct {
    const char *name;
    py *(*function)(py *self, py *const *arguments, ssize_t count);
    int flags;
    const char *doc;
} python_method;

enum { PYTHON_FASTCALL = 0x80, PYTHON_TRACE_CALL = 0, PYTHON_TRACE_RETURN = 3, PYTHON_TRACE_C_CALL = 4 };

#define PYTHON_FUNCTIONS(X) \
    X(int, Py_IsInitialized, void) \
    X(const char *, Py_GetVersion, void) \
    X(void, Py_IncRef, py *) \
    X(void, Py_DecRef, py *) \
    X(py *, Py_BuildValue, const char *, ...) \
    X(void, PyErr_Clear, void) \
    X(int, PyGILState_Check, void) \
    X(int, PyGILState_Ensure, void) \
    X(void, PyGILState_Release, int) \
    X(py *, PyObject_GetAttrString, py *, const char *) \
    X(py *, PyObject_CallMethod, py *, const char *, const char *, ...) \
    X(py *, PyObject_CallObject, py *, py *) \
    X(py *, PyCFunction_NewEx, const python_method *, py *, py *) \
    X(const char *, PyUnicode_AsUTF8, py *) \
    X(long, PyLong_AsLong, py *) \
    X(unsigned long, PyLong_AsUnsignedLong, py *) \
    X(int, PyDict_Next, py *, ssize_t *, py **, py **) \
    X(py *, PyDict_GetItemString, py *, const char *) \
    X(ssize_t, PyDict_Size, py *) \
    X(py *, PyImport_GetModuleDict, void) \
    X(py *, PyObject_CallFunction, py *, const char *, ...) \
    X(py *, PySys_GetObject, const char *) \
    X(int, PySys_AddAuditHook, int (*)(const char *, py *, void *), void *) \
    X(py *, PyEval_GetFrame, void) \
    X(void, PyEval_SetProfile, python_profile_hook *, py *) \
    X(py *, PyFrame_GetBack, py *) \
    X(py *, PyFrame_GetCode, py *) \
    X(int, PyFrame_GetLineNumber, py *) \
    X(void *, PyInterpreterState_Get, void) \
    X(void *, PyInterpreterState_ThreadHead, void *) \
    X(void *, PyThreadState_Next, void *) \
    X(void *, PyThreadState_Swap, void *)

typedef struct {
#define X(result, name, ...) result (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
    PYTHON_FUNCTIONS(X)
#undef X
    int (*PyFrame_GetLasti)(py *); /* NULL before 3.11 */
} python_functions;

extern python_functions python;
