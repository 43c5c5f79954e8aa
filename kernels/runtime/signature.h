// Turns a C++ type into constants. They reach the host in the mangled name of gpulua_signature<...>, with every
// typedef and template resolved by the compiler itself; src/compile/signature.c reads them.
#pragma once

struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace gpulua
{

// Below `boolean`, a code is a `scalar` of elements.h.
enum : int { boolean = 14, character, opaque, reference, constant };

template <class T, bool = __is_enum(T)> struct code {
    static constexpr int value = opaque;
};
template <class T> struct code<T, true> : code<__underlying_type(T)> {
};
template <class T> struct code<T &, false> {
    static constexpr int value = reference;
};

#define GPULUA_CODE(T, number) \
    template <> struct code<T, false> { \
        static constexpr int value = number; \
    };
GPULUA_CODE(signed char, 0)
GPULUA_CODE(short, 1)
GPULUA_CODE(int, 2)
GPULUA_CODE(long, 3)
GPULUA_CODE(long long, 3)
GPULUA_CODE(unsigned char, 4)
GPULUA_CODE(unsigned short, 5)
GPULUA_CODE(unsigned, 6)
GPULUA_CODE(unsigned long, 7)
GPULUA_CODE(unsigned long long, 7)
GPULUA_CODE(__half, 8)
GPULUA_CODE(__nv_bfloat16, 9)
GPULUA_CODE(float, 10)
GPULUA_CODE(double, 11)
GPULUA_CODE(__nv_fp8_e4m3, 12)
GPULUA_CODE(__nv_fp8_e5m2, 13)
GPULUA_CODE(bool, boolean)
GPULUA_CODE(char, character)
#undef GPULUA_CODE

// The element of a type, less qualifiers and array extents.
template <class T> struct bare {
    using type = T;
};
template <class T> struct bare<const T> : bare<T> {
};
template <class T> struct bare<volatile T> : bare<T> {
};
template <class T> struct bare<const volatile T> : bare<T> {
};
template <class T, size_t N> struct bare<T[N]> : bare<T> {
};
template <class T, size_t N> struct bare<const T[N]> : bare<T> {
};
template <class T, size_t N> struct bare<volatile T[N]> : bare<T> {
};
template <class T, size_t N> struct bare<const volatile T[N]> : bare<T> {
};

// A pointer may point to void or to a struct that is only declared.
template <class T, class = void> struct aligned {
    static constexpr int value = 1;
};
template <> struct aligned<void, void> {
    static constexpr int value = 1;
};
template <class T> struct aligned<T, decltype(void(sizeof(T)))> {
    static constexpr int value = alignof(T);
};

// The numbers are read straight from the mangled name, and only the spellings from the demangled one, since the C++
// runtime demangles nothing above 1024 characters.
template <unsigned long long... Packed> struct layout {
};
template <class T> struct param {
};
template <class Layout, class... Params> struct list {
};

template <class T> struct read_only {
    static constexpr int value = 0;
};
template <class T> struct read_only<const T> {
    static constexpr int value = 1;
};

template <int Pointer, int Code, unsigned long long Size, unsigned long long Alignment, int ReadOnly = 0>
struct packing {
    static constexpr unsigned long long packed = Size << 32 | Alignment << 8 | ReadOnly << 7 | Code << 1 | Pointer;
};
template <class T> struct value : packing<0, code<typename bare<T>::type>::value, sizeof(T), alignof(T)> {
};
template <class T>
struct value<T *> : packing<1, code<typename bare<T>::type>::value, sizeof(T *), aligned<typename bare<T>::type>::value,
                            read_only<T>::value> {
};
template <class... T> struct described {
    using type = list<layout<value<T>::packed...>, param<T>...>;
};

template <class T> struct variable : described<T> {
};
template <class T> struct variable<const T> {
    using type = list<layout<packing<0, constant, sizeof(T), alignof(T)>::packed>, param<const T>>;
};

template <class Kernel> struct entry {
    char *signature;
    Kernel kernel;
};

} // namespace gpulua

// These are used after the user's source, whose macros may have any plainer name. Deduction picks a kernel out from
// C library functions of the same name, such as select.
template <class... A> __device__ typename gpulua::described<A...>::type gpulua_kernel(void (*)(A...));
template <class T> using gpulua_variable = typename gpulua::variable<T>::type;
template <int Index, class List> __device__ char gpulua_signature;
template <class... A>
__host__ __device__ constexpr gpulua::entry<void (*)(A...)> gpulua_pair(char *signature, void (*kernel)(A...))
{
    return {signature, kernel};
}
