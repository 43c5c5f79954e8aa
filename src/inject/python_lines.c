#include "inject/python_lines.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "inject/call_stack.h"
#include "inject/python_code.h"
#include "inject/python_frames.h"
#include "inject/storage.h"
#include "profile/recorder.h"

/* sys.monitoring reserves the other ids for debuggers, coverage, profilers and optimisers. */
enum { FIRST_TOOL_ID = 3, LAST_TOOL_ID = 4 };
enum { MAX_WAIT_SECONDS = 1 };

python_functions python;
static atomic_bool started;
static py *none, *disable;

static void note_problem(const char *problem)
{
    snprintf(storage_facts->python_problem, sizeof storage_facts->python_problem, "%s", problem);
}

/* Releases the result of a call, and returns whether there was one. */
static bool succeeded(py *result)
{
    python.PyErr_Clear();
    python.Py_DecRef(result);
    return result != NULL;
}

static py *new_reference(py *object)
{
    python.Py_IncRef(object);
    return object;
}

/* Call this first at each of the interpreter's events. A forked child has no profile, and only lets go of its frames.
 */
static bool is_recording(void)
{
    if (!recorder_on)
        python_frames_release_in_child();
    return recorder_on;
}

/* Is greenlet's trace function, which runs after each switch of stacks. `self` is the one that it has replaced. */
static py *on_switch(py *self, py *const *arguments, ssize_t count)
{
    if (is_recording())
        python_frames_reset((unsigned long)pthread_self(), python.PyEval_GetFrame());
    return self == none ? new_reference(none) : python.PyObject_CallFunction(self, "OO", arguments[0], arguments[1]);
}

/* Returns a module if it has been imported. Importing `threading` on another thread would make that the main one. */
static py *find_module(const char *name)
{
    return python.PyDict_GetItemString(python.PyImport_GetModuleDict(), name);
}

/* Has greenlet report this thread's switches, once the program has imported it. */
static void watch_greenlets(void)
{
    static const python_method method = {"gpulua", on_switch, PYTHON_FASTCALL};
    static _Thread_local ssize_t modules_seen; /* -1 once it is watched */
    ssize_t modules = python.PyDict_Size(python.PyImport_GetModuleDict());
    py *greenlet = modules_seen >= 0 && modules_seen != modules ? find_module("greenlet") : NULL;
    modules_seen = modules_seen < 0 ? -1 : modules;
    py *earlier = greenlet ? python.PyObject_CallMethod(greenlet, "gettrace", NULL) : NULL;
    if (earlier) {
        py *function = python.PyCFunction_NewEx(&method, earlier, NULL);
        python.Py_DecRef(earlier);
        modules_seen = succeeded(python.PyObject_CallMethod(greenlet, "settrace", "N", function)) ? -1 : modules;
    }
    if (greenlet)
        python.PyErr_Clear();
}

/* The callbacks of sys.monitoring. `self` is what they give for a library's code: DISABLE where the event allows it,
   so that the library runs at full speed. */
static py *on_enter(py *self, py *const *arguments, ssize_t count)
{
    bool counts = is_recording() && python_code_of(arguments[0]).role != PYTHON_CODE_LIBRARY;
    py *frame = counts ? python.PyEval_GetFrame() : NULL;
    if (frame) {
        watch_greenlets();
        python_frames_enter(frame);
    }
    return new_reference(counts ? none : self);
}

static py *on_leave(py *self, py *const *arguments, ssize_t count)
{
    bool counts = is_recording() && python_code_of(arguments[0]).role != PYTHON_CODE_LIBRARY;
    if (counts)
        python_frames_leave(python.PyEval_GetFrame());
    return new_reference(counts ? none : self);
}

static bool monitor(py *monitoring)
{
    static const python_method enter = {"gpulua", on_enter, PYTHON_FASTCALL},
                               leave = {"gpulua", on_leave, PYTHON_FASTCALL};
    static const struct {
        const char *name;
        const python_method *method;
        py **for_libraries;
    } events[] = {{"PY_START", &enter, &disable},  {"PY_RESUME", &enter, &disable}, {"PY_THROW", &enter, &none},
                  {"PY_RETURN", &leave, &disable}, {"PY_YIELD", &leave, &disable},  {"PY_UNWIND", &leave, &none}};
    int tool = FIRST_TOOL_ID;
    while (tool <= LAST_TOOL_ID &&
           !succeeded(python.PyObject_CallMethod(monitoring, "use_tool_id", "is", tool, "gpulua")))
        tool++;
    if (tool > LAST_TOOL_ID)
        return false;
    py *constants = python.PyObject_GetAttrString(monitoring, "events");
    disable = python.PyObject_GetAttrString(monitoring, "DISABLE");
    long all = 0;
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        long event = python.PyLong_AsLong(python.PyObject_GetAttrString(constants, events[i].name));
        py *callback = python.PyCFunction_NewEx(events[i].method, *events[i].for_libraries, NULL);
        succeeded(python.PyObject_CallMethod(monitoring, "register_callback", "ilN", tool, event, callback));
        all |= event;
    }
    return succeeded(python.PyObject_CallMethod(monitoring, "set_events", "il", tool, all));
}

static int on_profile_event(py *unused, py *frame, int event, py *argument);

static _Thread_local bool setting_hook;
static py *start_thread; /* _thread.start_new_thread */

static void set_hook(void)
{
    setting_hook = true;
    python.PyEval_SetProfile(on_profile_event, NULL);
    setting_hook = false;
}

/* Is the profile function of each new thread, until that thread's first call. */
static py *on_new_thread(py *self, py *const *arguments, ssize_t count)
{
    set_hook();
    if (recorder_on)
        python_frames_reset((unsigned long)pthread_self(), arguments[0]);
    return new_reference(none);
}

/* Whether a call gives None, or fails. It releases the result. */
static bool is_none(py *result)
{
    return !succeeded(result) || result == none;
}

static void hook_new_threads(void)
{
    static const python_method method = {"gpulua", on_new_thread, PYTHON_FASTCALL};
    py *threading = find_module("threading");
    if (threading && is_none(python.PyObject_CallMethod(threading, "getprofile", NULL)))
        succeeded(
            python.PyObject_CallMethod(threading, "setprofile", "N", python.PyCFunction_NewEx(&method, NULL, NULL)));
}

static int on_profile_event(py *unused, py *frame, int event, py *argument)
{
    if (!is_recording())
        return 0;
    if (event == PYTHON_TRACE_CALL) {
        watch_greenlets();
        python_frames_enter(frame);
    } else if (event == PYTHON_TRACE_RETURN) {
        python_frames_leave(frame);
    } else if (event == PYTHON_TRACE_C_CALL && argument == start_thread) {
        hook_new_threads();
    }
    return 0;
}

/* A thread whose hook the program replaces reports no more returns, so its frames are forgotten. */
static int on_audit_event(const char *event, py *arguments, void *unused)
{
    if (recorder_on && !setting_hook && strcmp(event, "sys.setprofile") == 0)
        python_frames_reset((unsigned long)pthread_self(), NULL);
    return 0;
}

/* Calls a function with each of the interpreter's threads as the current one. Returns whether all gave true. */
static bool in_each_thread(bool (*function)(void))
{
    bool all = true;
    for (void *each = python.PyInterpreterState_ThreadHead(python.PyInterpreterState_Get()); each && all;
         each = python.PyThreadState_Next(each)) {
        void *own = python.PyThreadState_Swap(each);
        all = function();
        python.PyThreadState_Swap(own);
    }
    return all;
}

static bool has_no_hook(void)
{
    return is_none(python.PyObject_CallObject(python.PySys_GetObject("getprofile"), NULL));
}

static bool gets_hook(void)
{
    set_hook();
    return true;
}

static bool profile(void)
{
    py *threads = find_module("_thread");
    start_thread = threads ? python.PyObject_GetAttrString(threads, "start_new_thread") : NULL;
    python.PyErr_Clear();
    return in_each_thread(has_no_hook) && python.PySys_AddAuditHook(on_audit_event, NULL) == 0 &&
           in_each_thread(gets_hook);
}

static void read_stacks(void)
{
    py *stacks = python.PyObject_CallObject(python.PySys_GetObject("_current_frames"), NULL), *identifier, *frame;
    for (ssize_t at = 0; stacks && python.PyDict_Next(stacks, &at, &identifier, &frame);)
        python_code_find_own_package(frame);
    for (ssize_t at = 0; stacks && python.PyDict_Next(stacks, &at, &identifier, &frame);)
        python_frames_reset(python.PyLong_AsUnsignedLong(identifier), frame);
    succeeded(stacks);
}

static void *install(void *unused)
{
    int state = python.PyGILState_Ensure();
    none = python.Py_BuildValue("");
    py *monitoring = python.PySys_GetObject("monitoring");
    if (monitoring ? monitor(monitoring) : profile()) {
        read_stacks();
        started = true;
    } else {
        note_problem("another tool is profiling the interpreter");
    }
    python.PyGILState_Release(state);
    return NULL;
}

static bool find_functions(void)
{
    bool all = true;
#define X(result, name, ...) all = (python.name = dlsym(RTLD_DEFAULT, #name)) && all;
    PYTHON_FUNCTIONS(X)
#undef X
    python.PyFrame_GetLasti = dlsym(RTLD_DEFAULT, "PyFrame_GetLasti");
    return all;
}

/* This thread is inside cuInit, which a thread that holds the GIL may be waiting for. So unless it holds the GIL
   itself, another thread waits for that, and this one waits only for a while. */
static void install_safely(void)
{
    pthread_t thread;
    if (python.PyGILState_Check()) {
        install(NULL);
    } else if (pthread_create(&thread, NULL, install, NULL) == 0) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += MAX_WAIT_SECONDS;
        if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
            pthread_detach(thread);
    }
}

void python_lines_start(void)
{
    bool is_complete = find_functions();
    if (!python.Py_IsInitialized || !python.Py_IsInitialized())
        return;
    call_stack_stop_at(python.Py_IsInitialized);
    if (!is_complete)
        note_problem("the interpreter is older than Python 3.9");
    else if (strstr(python.Py_GetVersion(), "free-threading"))
        note_problem("the interpreter is a free-threading build");
    else
        install_safely();
}

const tree_site *python_lines_site(void)
{
    return started && python.Py_IsInitialized() ? python_frames_site() : NULL;
}
