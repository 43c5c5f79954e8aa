// Describes and calls a host function, in the library that src/compile/library/library.c builds.
#pragma once

// Names that begin with gpulua_ are used after the user's source, and that prefix keeps them apart from its macros.
template <class R, class... A> constexpr auto gpulua_any(R (*function)(A...))
{
    return function;
}
template <class T> T &&gpulua_value();
template <class Type> struct gpulua_overload;
template <class... A> struct gpulua_overload<void(A...)> {
    template <class R> static constexpr auto gpulua_any(R (*function)(A...))
    {
        return function;
    }
};

// nvcc's pass for the device only needs the function named, which instantiates its kernels.
#ifdef __CUDA_ARCH__
#define GPULUA_EXPORT_FUNCTION(deep)
#else

#include <exception>
#include <stddef.h>
#include <stdio.h>
#include <type_traits>
#include <utility>

#include "host_function_abi.h"
#include "type_layout.h"
// This needs the one above, and the next needs both.
#include "members.h"
#include "signature.h"

#ifndef __CUDACC__
typedef struct CUstream_st *cudaStream_t;
#endif

namespace gpulua
{

template <class T> constexpr bool is_number = !std::is_array<T>::value && code<T>::value < opaque;

// Whether a copy of some bytes is a T. That is assumed of a class unless it owns something or has virtual functions.
template <class T, bool = storage<T>::size != 0> constexpr bool is_plain = false;
template <class T>
constexpr bool is_plain<T, true> =
    std::is_trivially_destructible<T>::value && !std::is_polymorphic<T>::value && !std::is_array<T>::value;

template <host_function_role Role, class Stored> struct passing {
    static constexpr host_function_role role = Role;
    using stored = Stored;
};
using dropped = passing<HOST_FUNCTION_NOTHING, char>;

template <class T, class Bare = std::remove_cv_t<std::remove_reference_t<T>>>
using parameter = std::conditional_t<!is_plain<Bare>, dropped,
                                     passing<std::is_same<Bare, cudaStream_t>::value             ? HOST_FUNCTION_STREAM
                                             : is_number<Bare> && std::is_same<T, Bare &>::value ? HOST_FUNCTION_UPDATED
                                                                                                 : HOST_FUNCTION_VALUE,
                                             Bare>>;

template <class T, class Bare = std::decay_t<T>>
struct result : std::conditional_t<is_number<Bare>, passing<HOST_FUNCTION_VALUE, Bare>, dropped> {
};
template <class T, class Target> struct result<T, Target *> : passing<HOST_FUNCTION_VALUE, unsigned long long> {
};
template <class T> struct result<T, long double> : passing<HOST_FUNCTION_VALUE, double> {
};

// The call that this thread is making, or null.
static thread_local host_function_call *current_call;

static inline void notify(host_function_action action, int exit_status = 0)
{
    if (current_call)
        current_call->notify(current_call, action, exit_status);
}

// Keeps the first failure.
static inline void fail(const char *what, const char *detail, const char *name = nullptr)
{
    if (current_call && !*current_call->failure)
        snprintf(current_call->failure, sizeof current_call->failure, name ? "%s%s (%s)" : "%s%s", what, detail, name);
}

template <class R, class Call> void run(Call call, void *to, passing<HOST_FUNCTION_VALUE, R> *)
{
    *static_cast<R *>(to) = (R)call();
}
template <class Call> void run(Call call, void *, dropped *)
{
    (void)call();
}

#ifdef __CUDACC__
struct checked : dropped {
};
template <class T> struct result<T, cudaError_t> : checked {
};

static inline void check(const char *what, cudaError_t code)
{
    if (code == cudaErrorMissingConfiguration)
        fail("is a kernel: load it with gpu.kernel", "");
    else if (code != cudaSuccess)
        fail(what, cudaGetErrorString(code), cudaGetErrorName(code));
}

template <class Call> void run(Call call, void *, checked *)
{
    check("returned an error: ", call());
}
#endif

template <class R, class... A, size_t... I>
void invoke(R (*function)(A...), host_function_call *call, std::index_sequence<I...>)
{
    run(
        [&]() -> R {
            return function(static_cast<A &&>(
                *reinterpret_cast<std::remove_reference_t<A> *>(call->values + call->offsets[I + 1]))...);
        },
        call->values + call->offsets[0], static_cast<result<R> *>(nullptr));
}

template <class R, class... A> void gpulua_enter(R (*function)(A...), host_function_call *call)
{
    current_call = call;
#ifdef __CUDACC__
    cudaGetLastError();
#endif
    try {
        gpulua::invoke(function, call, std::index_sequence_for<A...>());
    } catch (const std::exception &thrown) {
        fail("threw an exception: ", thrown.what());
    } catch (const char *thrown) {
        fail("threw an exception: ", thrown);
    } catch (...) {
        fail("threw an exception that is not a std::exception", "");
    }
#ifdef __CUDACC__
    check("made a launch or a CUDA call that failed: ", cudaGetLastError());
#endif
    current_call = nullptr;
}

template <class R, class... A> const host_function_role *gpulua_roles(R (*)(A...))
{
    static const host_function_role all[] = {result<R>::role, parameter<A>::role...};
    return all;
}

// The numbers describe what is stored for the result and for each parameter. The spellings are the declared types'.
template <class List, class... T> struct spelled;
template <class Numbers, class... Stored, class... T> struct spelled<list<Numbers, Stored...>, T...> {
    using type = list<Numbers, param<T>...>;
};
template <bool Deep, class R, class... A>
using function_signature =
    typename spelled<typename described<Deep, typename result<R>::stored, typename parameter<A>::stored...>::type, R,
                     A...>::type;

} // namespace gpulua

template <bool Deep, class R, class... A> gpulua::function_signature<Deep, R, A...> gpulua_describe(R (*)(A...));
template <int Index, class List> char gpulua_function_signature;

#define GPULUA_EXPORT extern "C" __attribute__((__visibility__("default")))
#define GPULUA_EXPORT_FUNCTION(deep) \
    GPULUA_EXPORT void gpulua_entry(host_function_call *gpulua_call) \
    { \
        gpulua::gpulua_enter(gpulua_function(), gpulua_call); \
    } \
    GPULUA_EXPORT const host_function_role *gpulua_roles() \
    { \
        return gpulua::gpulua_roles(gpulua_function()); \
    } \
    GPULUA_EXPORT char *gpulua_keep_signature() \
    { \
        return &gpulua_function_signature<0, decltype(gpulua_describe<deep>(gpulua_function()))>; \
    }

extern "C" [[noreturn]] void __real_exit(int status);
extern "C" [[noreturn]] void __wrap_exit(int status)
{
    gpulua::notify(HOST_FUNCTION_EXITS, status);
    __real_exit(status);
}

#ifdef __CUDACC__
#define GPULUA_WRAP(name, action, parameters, arguments) \
    extern "C" cudaError_t __real_##name parameters; \
    extern "C" cudaError_t __wrap_##name parameters \
    { \
        gpulua::notify(HOST_FUNCTION_##action); \
        return __real_##name arguments; \
    }
HOST_FUNCTION_WATCHED(GPULUA_WRAP)
#undef GPULUA_WRAP

// Setting the device that is in use would replace the script's context, which may not be the primary one.
extern "C" cudaError_t __real_cudaSetDevice(int device);
extern "C" cudaError_t __wrap_cudaSetDevice(int device)
{
    int in_use = -1;
    const bool is_same = gpulua::current_call && cudaGetDevice(&in_use) == cudaSuccess && in_use == device;
    return is_same ? cudaSuccess : __real_cudaSetDevice(device);
}

extern "C" cudaError_t __wrap_cudaDeviceReset()
{
    gpulua::fail("calls cudaDeviceReset, which would destroy the script's buffers", "");
    return cudaSuccess;
}
#endif

#endif
