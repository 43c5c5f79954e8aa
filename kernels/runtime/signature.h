// Turns a kernel's type into constants. They reach the host in the mangled name of gpulua_signature<...>, with every
// typedef and template resolved by the compiler itself; src/compile/signature.c reads them.
// It is included after type_layout.h and members.h.
#pragma once

namespace gpulua
{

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
using packing = layout<Size << 32 | Alignment << 8 | ReadOnly << 7 | Code << 1 | Pointer>;

// Follows a parameter's own number, unless that has told its scalar.
template <class T, bool Deep, bool = code<T>::value == opaque> struct contents : layout<> {
};
template <class T, bool Deep> struct contents<T, Deep, true> : element<T, Deep> {
};

template <class T, bool Deep, class Bare = typename bare<T>::type>
struct value : joined<packing<0, code<Bare>::value, sizeof(T), alignof(T)>, typename contents<Bare, Deep>::type> {
};
template <class T, bool Deep, class Bare = typename bare<T>::type>
struct pointer : joined<packing<1, code<Bare>::value, sizeof(T *), storage<Bare>::alignment, read_only<T>::value>,
                        typename contents<Bare, Deep>::type> {
};
template <class T, bool Deep> struct value<T *, Deep, T *> : pointer<T, Deep> {
};
template <bool Deep, class... T> struct described {
    using type = list<typename joined<typename value<T, Deep>::type...>::type, param<T>...>;
};

template <class T> struct variable : described<false, T> {
};
template <class T> struct variable<const T> {
    using type = list<packing<0, constant, sizeof(T), alignof(T)>, param<const T>>;
};

template <class Kernel> struct entry {
    char *signature;
    Kernel kernel;
};

} // namespace gpulua

// These are used after the user's source, whose macros may have any plainer name. Deduction picks a kernel out from
// C library functions of the same name, such as select.
template <bool Deep, class... A> __device__ typename gpulua::described<Deep, A...>::type gpulua_kernel(void (*)(A...));
template <class T> using gpulua_variable = typename gpulua::variable<T>::type;
template <int Index, class List> __device__ char gpulua_signature;
template <class... A>
__host__ __device__ constexpr gpulua::entry<void (*)(A...)> gpulua_pair(char *signature, void (*kernel)(A...))
{
    return {signature, kernel};
}
