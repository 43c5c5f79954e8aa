// CUDA's vector types, atomics and common maths, for the host device.
#pragma once

#include <math.h>
#include <time.h>

#define GPULUA_VECTORS(name, T) \
    struct name##1 \
    { \
        T x; \
    }; \
    struct alignas(2 * sizeof(T)) name##2 \
    { \
        T x, y; \
    }; \
    struct name##3 \
    { \
        T x, y, z; \
    }; \
    struct alignas(sizeof(T) == 8 ? 16 : 4 * sizeof(T)) name##4 \
    { \
        T x, y, z, w; \
    }; \
    inline name##1 make_##name##1(T x) \
    { \
        return {x}; \
    } \
    inline name##2 make_##name##2(T x, T y) \
    { \
        return {x, y}; \
    } \
    inline name##3 make_##name##3(T x, T y, T z) \
    { \
        return {x, y, z}; \
    } \
    inline name##4 make_##name##4(T x, T y, T z, T w) \
    { \
        return {x, y, z, w}; \
    }
GPULUA_VECTORS(char, signed char)
GPULUA_VECTORS(uchar, unsigned char)
GPULUA_VECTORS(short, short)
GPULUA_VECTORS(ushort, unsigned short)
GPULUA_VECTORS(int, int)
GPULUA_VECTORS(uint, unsigned)
GPULUA_VECTORS(long, long)
GPULUA_VECTORS(ulong, unsigned long)
GPULUA_VECTORS(longlong, long long)
GPULUA_VECTORS(ulonglong, unsigned long long)
GPULUA_VECTORS(float, float)
GPULUA_VECTORS(double, double)
#undef GPULUA_VECTORS

#define GPULUA_ALIGNED_VECTOR(name, T, alignment) \
    struct alignas(alignment) name { \
        T x, y, z, w; \
    }; \
    inline name make_##name(T x, T y, T z, T w) \
    { \
        return {x, y, z, w}; \
    }
#define GPULUA_WIDE_VECTORS(name, T) \
    GPULUA_ALIGNED_VECTOR(name##4_16a, T, 16) \
    GPULUA_ALIGNED_VECTOR(name##4_32a, T, 32)
GPULUA_WIDE_VECTORS(long, long)
GPULUA_WIDE_VECTORS(ulong, unsigned long)
GPULUA_WIDE_VECTORS(longlong, long long)
GPULUA_WIDE_VECTORS(ulonglong, unsigned long long)
GPULUA_WIDE_VECTORS(double, double)
#undef GPULUA_WIDE_VECTORS
#undef GPULUA_ALIGNED_VECTOR

namespace gpulua
{

// Keeps an argument out of template deduction, so that atomicAdd(&unsigned_counter, 1) converts as it does in CUDA.
template <class T> struct same {
    using type = T;
};

template <class T, class F> inline T update(T *at, F next)
{
    T old, wanted;
    __atomic_load(at, &old, __ATOMIC_RELAXED);
    do
        wanted = next(old);
    while (!__atomic_compare_exchange(at, &old, &wanted, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
    return old;
}

template <class To, class From> inline To bits(From from)
{
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}

} // namespace gpulua

#define GPULUA_ATOMIC_AS(name, result) \
    template <class T> inline T name(T *at, typename gpulua::same<T>::type value) \
    { \
        return gpulua::update(at, [=](T old) -> T { return result; }); \
    }
#define GPULUA_ATOMIC(name, result) \
    GPULUA_ATOMIC_AS(name, result) \
    GPULUA_ATOMIC_AS(name##_block, result) \
    GPULUA_ATOMIC_AS(name##_system, result)
GPULUA_ATOMIC(atomicAdd, old + value)
GPULUA_ATOMIC(atomicSub, old - value)
GPULUA_ATOMIC(atomicExch, value)
GPULUA_ATOMIC(atomicMin, (value < old ? value : old))
GPULUA_ATOMIC(atomicMax, (value > old ? value : old))
GPULUA_ATOMIC(atomicAnd, (old & value))
GPULUA_ATOMIC(atomicOr, (old | value))
GPULUA_ATOMIC(atomicXor, (old ^ value))
GPULUA_ATOMIC(atomicInc, (old >= value ? 0 : old + 1))
GPULUA_ATOMIC(atomicDec, (old == 0 || old > value ? value : old - 1))
#undef GPULUA_ATOMIC
#undef GPULUA_ATOMIC_AS

template <class T>
inline T atomicCAS(T *at, typename gpulua::same<T>::type expected, typename gpulua::same<T>::type value)
{
    return gpulua::update(at, [=](T old) { return old == expected ? value : old; });
}

inline void __threadfence()
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
inline void __threadfence_block()
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}
inline void __threadfence_system()
{
    __threadfence();
}
inline void __trap()
{
    __builtin_trap();
}

inline long long gpulua_nanoseconds()
{
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

// Counts nanoseconds. A CPU's cycle counter would be no better, since it too ticks at a fixed rate.
inline long long clock64()
{
    return gpulua_nanoseconds();
}

inline void __nanosleep(unsigned nanoseconds)
{
    const timespec pause = {nanoseconds / 1000000000, nanoseconds % 1000000000};
    nanosleep(&pause, nullptr);
}

template <class T> inline T __ldg(const T *at)
{
    return *at;
}
template <class T> inline T __ldca(const T *at)
{
    return *at;
}
template <class T> inline T __ldcg(const T *at)
{
    return *at;
}
template <class T> inline T __ldcs(const T *at)
{
    return *at;
}
template <class T> inline void __stcg(T *at, T value)
{
    *at = value;
}
template <class T> inline void __stcs(T *at, T value)
{
    *at = value;
}

// As in CUDA, a NaN loses to a number.
template <class A, class B> inline auto min(A a, B b) -> decltype(a + b)
{
    return b < a || a != a ? b : a;
}
template <class A, class B> inline auto max(A a, B b) -> decltype(a + b)
{
    return b > a || a != a ? b : a;
}

inline double rsqrt(double x)
{
    return 1 / sqrt(x);
}
inline float rsqrtf(float x)
{
    return 1 / sqrtf(x);
}
inline float __saturatef(float x)
{
    return fminf(fmaxf(x, 0), 1);
}

// Macros, because the C library declares some of these names and does not export them.
#define sinpi(x) sin(M_PI *(x))
#define cospi(x) cos(M_PI *(x))
#define sinpif(x) ((float)sinpi(x))
#define cospif(x) ((float)cospi(x))
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __sincosf sincosf
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf

inline float __fdividef(float a, float b)
{
    return a / b;
}
inline float __fadd_rn(float a, float b)
{
    return a + b;
}
inline float __fmul_rn(float a, float b)
{
    return a * b;
}
inline float __fdiv_rn(float a, float b)
{
    return a / b;
}
inline float __fmaf_rn(float a, float b, float c)
{
    return fmaf(a, b, c);
}
inline float __frcp_rn(float x)
{
    return 1 / x;
}
inline float __fsqrt_rn(float x)
{
    return sqrtf(x);
}
inline double __dadd_rn(double a, double b)
{
    return a + b;
}
inline double __dmul_rn(double a, double b)
{
    return a * b;
}
inline double __fma_rn(double a, double b, double c)
{
    return fma(a, b, c);
}
inline int __float2int_rn(float x)
{
    return (int)rintf(x);
}
inline int __float2int_rd(float x)
{
    return (int)floorf(x);
}
inline int __float2int_rz(float x)
{
    return (int)x;
}

inline unsigned __float2uint_rn(float x)
{
    return (unsigned)rintf(x);
}
inline float __int2float_rn(int x)
{
    return (float)x;
}
inline float __uint2float_rn(unsigned x)
{
    return (float)x;
}

inline unsigned __umul24(unsigned a, unsigned b)
{
    return (a & 0xffffff) * (b & 0xffffff);
}
inline int __mul24(int a, int b)
{
    return (int)((long long)((int)((unsigned)a << 8) >> 8) * ((int)((unsigned)b << 8) >> 8));
}
inline int __popc(unsigned x)
{
    return __builtin_popcount(x);
}
inline int __popcll(unsigned long long x)
{
    return __builtin_popcountll(x);
}
inline int __clz(int x)
{
    return x ? __builtin_clz(x) : 32;
}
inline int __clzll(long long x)
{
    return x ? __builtin_clzll(x) : 64;
}
inline int __ffs(int x)
{
    return __builtin_ffs(x);
}
inline int __ffsll(long long x)
{
    return __builtin_ffsll(x);
}
inline unsigned __umulhi(unsigned a, unsigned b)
{
    return (unsigned long long)a * b >> 32;
}
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b)
{
    return (unsigned __int128)a * b >> 64;
}

inline unsigned __brev(unsigned x)
{
    unsigned reversed = 0;
    for (int i = 0; i < 32; i++)
        reversed = reversed << 1 | (x >> i & 1);
    return reversed;
}

inline int __float_as_int(float x)
{
    return gpulua::bits<int>(x);
}
inline unsigned __float_as_uint(float x)
{
    return gpulua::bits<unsigned>(x);
}
inline float __int_as_float(int x)
{
    return gpulua::bits<float>(x);
}
inline float __uint_as_float(unsigned x)
{
    return gpulua::bits<float>(x);
}
inline long long __double_as_longlong(double x)
{
    return gpulua::bits<long long>(x);
}
inline double __longlong_as_double(long long x)
{
    return gpulua::bits<double>(x);
}
