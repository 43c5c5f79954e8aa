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

// The numbers that describe a struct, after its parameter's own number. A scalar has none.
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
// A variable is named in parentheses, which gives a reference. decltype takes a __managed__ one in no other way.
template <class T> struct variable<T &> : variable<T> {
};
template <class T> struct variable<const T> {
    using type = list<packing<0, constant, sizeof(T), alignof(T)>, param<const T>>;
};

template <class Kernel> struct entry {
    char *signature;
    Kernel kernel;
};

} // namespace gpulua

// These are used after the user's source, so their prefix keeps them apart from its macros. Deducing A... tells a
// kernel from a C library function of the same name, such as select.
template <bool Deep, class... A> __device__ typename gpulua::described<Deep, A...>::type gpulua_kernel(void (*)(A...));
template <class T> using gpulua_variable = typename gpulua::variable<T>::type;
template <int Index, class List> __device__ char gpulua_signature;
template <class... A>
__host__ __device__ constexpr gpulua::entry<void (*)(A...)> gpulua_pair(char *signature, void (*kernel)(A...))
{
    return {signature, kernel};
}

// Each makes the compiler emit the signature that gpulua_probe_INDEX describes, and a way to find the kernel,
// whose address follows the index.
#define GPULUA_SIGNATURE(index) &gpulua_signature<index, gpulua_probe_##index>
#if defined GPULUA_HOST
#define GPULUA_EXPORT_VARIABLE(index) char *gpulua_signature_##index = GPULUA_SIGNATURE(index);
#define GPULUA_EXPORT_KERNEL(index, ...) \
    GPULUA_EXPORT_VARIABLE(index) \
    extern "C" void gpulua_entry_##index(host_abi_block *gpulua_block) \
    { \
        gpulua_run(__VA_ARGS__, gpulua_block); \
    }
#elif defined __CUDACC_RTC__ // NVRTC takes name expressions instead
#define GPULUA_EXPORT_VARIABLE(index)
#define GPULUA_EXPORT_KERNEL(index, ...)
#else // for nvcc, the initialiser leaves the symbols side by side in the PTX
#define GPULUA_EXPORT_VARIABLE(index) __device__ char *gpulua_entry_##index = GPULUA_SIGNATURE(index);
#define GPULUA_EXPORT_KERNEL(index, ...) \
    __device__ auto gpulua_entry_##index = gpulua_pair(GPULUA_SIGNATURE(index), __VA_ARGS__);
#endif
