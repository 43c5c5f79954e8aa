// Describes a C++ type as a list of numbers: its scalars, and where they lie. signature.h is built on it.
#pragma once

struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct __nv_fp8x2_e4m3;
struct __nv_fp8x2_e5m2;
struct __nv_fp8x4_e4m3;
struct __nv_fp8x4_e5m2;

namespace gpulua
{

// Below `boolean`, a code is a `scalar` of elements.h.
enum : int { boolean = 14, character, opaque, reference, constant, address, enumeration };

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
template <class T> struct bare<T *__restrict__> : bare<T *> {
};
template <class T, size_t N> struct bare<T[N]> : bare<T> {
};
template <class T, size_t N> struct bare<const T[N]> : bare<T> {
};
template <class T, size_t N> struct bare<volatile T[N]> : bare<T> {
};
template <class T, size_t N> struct bare<const volatile T[N]> : bare<T> {
};

// T's size and alignment. void, a function and an incomplete struct have none, and are told by T[1] being invalid.
template <class T, class = void> struct storage {
    static constexpr unsigned long long size = 0, alignment = 1;
};
template <class T> struct storage<T, decltype(void(sizeof(T[1])))> {
    static constexpr unsigned long long size = sizeof(T), alignment = alignof(T);
};

template <bool Condition, class T = void> struct when {
};
template <class T> struct when<true, T> {
    using type = T;
};

// The numbers are read straight from the mangled name, and only the spellings from the demangled one, since the C++
// runtime demangles nothing above 1024 characters.
using number = unsigned long long;
template <number... Numbers> struct layout {
    using type = layout;
};

// Joins up to five lists in a step, or a kernel with hundreds of parameters would pass a compiler's limit on nesting.
template <class First = layout<>, class Second = layout<>, class Third = layout<>, class Fourth = layout<>,
          class Fifth = layout<>, class... Rest>
struct joined : joined<typename joined<First, Second, Third, Fourth, Fifth>::type, Rest...> {
};
template <number... First, number... Second, number... Third, number... Fourth, number... Fifth>
struct joined<layout<First...>, layout<Second...>, layout<Third...>, layout<Fourth...>, layout<Fifth...>>
    : layout<First..., Second..., Third..., Fourth..., Fifth...> {
};

// What an element holds: the code, a pointer's target, the size and the number of members. For each member follow its
// offset, its length, and the same description of its own element.
template <class T, int Code, int Members = 0, int Target = opaque>
using head = layout<Code, Target, storage<T>::size, Members>;

// A T that is filled by scalars of one type.
template <class T, class Scalar>
using vector = joined<head<T, opaque, 1>, layout<0, sizeof(T) / sizeof(Scalar)>, head<Scalar, code<Scalar>::value>>;

// Gives the scalar of a vector or a complex number. These are known by their members' names, since many have
// constructors or private members. __x is the storage of CUDA's 4-, 6- and 8-bit floats.
template <class T, int Lanes, class Lane> using filling = typename when<sizeof(T) == Lanes * sizeof(Lane), Lane>::type;
template <class Lane, class Owner> __host__ __device__ Lane lanes(Lane Owner::*);
template <class Lane, class Owner> __host__ __device__ Lane lanes(Lane Owner::*, Lane Owner::*);
template <class Lane, class Owner> __host__ __device__ Lane lanes(Lane Owner::*, Lane Owner::*, Lane Owner::*);
template <class Lane, class Owner>
__host__ __device__ Lane lanes(Lane Owner::*, Lane Owner::*, Lane Owner::*, Lane Owner::*);
template <class T> __host__ __device__ filling<T, 1, decltype(gpulua::lanes(&T::__x))> scalar_of(T *);
template <class T> __host__ __device__ filling<T, 1, decltype(gpulua::lanes(&T::x))> scalar_of(T *);
template <class T> __host__ __device__ filling<T, 2, decltype(gpulua::lanes(&T::x, &T::y))> scalar_of(T *);
template <class T> __host__ __device__ filling<T, 3, decltype(gpulua::lanes(&T::x, &T::y, &T::z))> scalar_of(T *);
template <class T>
__host__ __device__ filling<T, 4, decltype(gpulua::lanes(&T::x, &T::y, &T::z, &T::w))> scalar_of(T *);
template <class T, class = decltype(((T *)0)->imag())>
__host__ __device__ filling<T, 2, typename T::value_type> scalar_of(T *);

// The fp8 vectors keep their lanes in one integer, so they are listed by name.
template <class T, class = void> struct lane {
};
template <class T>
struct lane<T, decltype(void(gpulua::scalar_of((T *)0)))> : bare<decltype(gpulua::scalar_of((T *)0))> {
};
template <> struct lane<__nv_fp8x2_e4m3> : bare<__nv_fp8_e4m3> {
};
template <> struct lane<__nv_fp8x4_e4m3> : bare<__nv_fp8_e4m3> {
};
template <> struct lane<__nv_fp8x2_e5m2> : bare<__nv_fp8_e5m2> {
};
template <> struct lane<__nv_fp8x4_e5m2> : bare<__nv_fp8_e5m2> {
};

// A struct that is not a vector. With `Deep`, a specialisation in members.h lists its members.
template <class T, bool Deep, class = void> struct record : head<T, opaque> {
};

// False if T has the names of a vector's lanes in a union, beside other types. Only members.h can find that out.
template <class T, bool Deep, class = void> struct may_be_vector {
    static constexpr bool value = true;
};

template <class T, bool Deep, class = void> struct compound : record<T, Deep> {
};
template <class T, bool Deep>
struct compound<T, Deep,
                typename when<(code<typename lane<T>::type>::value < opaque) && may_be_vector<T, Deep>::value>::type>
    : vector<T, typename lane<T>::type> {
};

// Describes any T that has no qualifiers and is not an array.
template <class T, bool Deep, bool = __is_class(T) && code<T>::value == opaque && (storage<T>::size != 0)>
struct element : head<T, __is_enum(T) ? enumeration : code<T>::value> {
};
template <class T, bool Deep> struct element<T, Deep, true> : compound<T, Deep> {
};
template <class T, bool Deep>
struct element<T *, Deep, false> : head<T *, address, 0, code<typename bare<T>::type>::value> {
};

} // namespace gpulua
