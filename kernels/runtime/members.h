// Finds the types and offsets of a plain struct's members: it counts them with initialisers, then names them with a
// structured binding. It is included after type_layout.h.
//
// A struct that a binding cannot take apart keeps only its size. Where that shows only as an error, as with an
// anonymous struct, src/compile/compile.c compiles again without `Deep`.
#pragma once

#if __cplusplus >= 201703L

namespace gpulua
{

constexpr int max_members = 32;

// Converts to the parts of T that a structured binding may refuse: base classes and unions.
template <class T> struct obstacle {
    template <class Part, class = typename when<__is_union(Part) || __is_base_of(Part, T)>::type>
    __host__ __device__ operator Part() const;
};

template <class... Member> struct located {
    number offsets[sizeof...(Member)];
};

// Lays a T over bytes, so that a constant expression can compare their addresses. NVIDIA's compilers do that only for
// an object whose value they cannot know, so `undefined` is only declared. NVRTC would give any other kind of variable
// room in the module.
template <class T> union overlay {
    char bytes[sizeof(T)];
    T whole;
};
#ifdef __CUDACC_RTC__
template <class T> extern __shared__ overlay<T> undefined;
#else
template <class T> extern overlay<T> undefined;
#endif

// Returns a member's offset, by comparing its address with each byte's. For a bit-field this is not a constant.
template <class T, class Member> constexpr number offset_of(const Member &member, number from)
{
    for (;; from++)
        if ((const volatile void *)__builtin_addressof(member) == (const volatile void *)&undefined<T>.bytes[from])
            return from;
}

template <class T, class... Member> constexpr located<Member...> locate(const Member &...members)
{
    number end = 0;
    return {{(end = gpulua::offset_of<T>(members, end) + sizeof(Member)) - sizeof(Member)...}};
}

// `fits` exists if T has at least Count members, and `blocked` if the last of those is an obstacle. Each {} is for one
// member, even an array. `before` is a bracketed list of Count - 1 of them.
template <int Count> struct binding;

#define GPULUA_LIST(...) __VA_ARGS__
#define GPULUA_BINDING(count, before, ...) \
    template <> struct binding<count> { \
        template <class T> using fits = decltype(void(T{GPULUA_LIST before{}})); \
        template <class T> using blocked = decltype(void(T{GPULUA_LIST before obstacle<T>()})); \
        template <class T> static constexpr auto members() \
        { \
            auto &[__VA_ARGS__] = undefined<T>.whole; \
            return gpulua::locate<T>(__VA_ARGS__); \
        } \
    };
// Makes the bindings for the next four counts. `p` prefixes their new names, and the earlier names follow it.
#define GPULUA_BINDINGS(count, before, p, ...) \
    GPULUA_BINDING(count + 1, before, __VA_ARGS__ p##1) \
    GPULUA_BINDING(count + 2, (GPULUA_LIST before{}, ), __VA_ARGS__ p##1, p##2) \
    GPULUA_BINDING(count + 3, (GPULUA_LIST before{}, {}, ), __VA_ARGS__ p##1, p##2, p##3) \
    GPULUA_BINDING(count + 4, (GPULUA_LIST before{}, {}, {}, ), __VA_ARGS__ p##1, p##2, p##3, p##4)
#define GPULUA_B {}, {}, {}, {},
#define GPULUA_N(p) p##1, p##2, p##3, p##4,
#define GPULUA_BB GPULUA_B GPULUA_B GPULUA_B GPULUA_B
#define GPULUA_NN GPULUA_N(a) GPULUA_N(b) GPULUA_N(c) GPULUA_N(d)
GPULUA_BINDINGS(0, (), a, )
GPULUA_BINDINGS(4, (GPULUA_B), b, GPULUA_N(a))
GPULUA_BINDINGS(8, (GPULUA_B GPULUA_B), c, GPULUA_N(a) GPULUA_N(b))
GPULUA_BINDINGS(12, (GPULUA_B GPULUA_B GPULUA_B), d, GPULUA_N(a) GPULUA_N(b) GPULUA_N(c))
GPULUA_BINDINGS(16, (GPULUA_BB), e, GPULUA_NN)
GPULUA_BINDINGS(20, (GPULUA_BB GPULUA_B), f, GPULUA_NN GPULUA_N(e))
GPULUA_BINDINGS(24, (GPULUA_BB GPULUA_B GPULUA_B), g, GPULUA_NN GPULUA_N(e) GPULUA_N(f))
GPULUA_BINDINGS(28, (GPULUA_BB GPULUA_B GPULUA_B GPULUA_B), h, GPULUA_NN GPULUA_N(e) GPULUA_N(f) GPULUA_N(g))
template <> struct binding<max_members + 1> {
    template <class T> using fits = decltype(void(T{GPULUA_BB GPULUA_BB{}}));
    template <class T> using blocked = void;
};
#undef GPULUA_NN
#undef GPULUA_BB
#undef GPULUA_N
#undef GPULUA_B
#undef GPULUA_BINDINGS
#undef GPULUA_BINDING
#undef GPULUA_LIST

template <class T, int Count, class = void> constexpr bool fits = false;
template <class T, int Count> constexpr bool fits<T, Count, typename binding<Count>::template fits<T>> = true;
template <class T, int Count, class = void> constexpr bool blocked = false;
template <class T, int Count> constexpr bool blocked<T, Count, typename binding<Count>::template blocked<T>> = true;

// Returns the number of T's members, or 0 if a structured binding cannot name them.
template <class T, int Count = 0> constexpr int count_members()
{
    if constexpr (!fits<T, Count + 1>)
        return Count;
    else if constexpr (blocked<T, Count + 1>)
        return 0;
    else
        return count_members<T, Count + 1>();
}

// Detects std::array, which a structured binding would split into its elements and not its one member.
template <class T, class = void> constexpr bool is_container = false;
template <class T> constexpr bool is_container<T, decltype(void(&T::fill), void((typename T::value_type *)0))> = true;

template <class T, bool = __is_aggregate(T) && !is_container<T>> constexpr int member_count = 0;
template <class T> constexpr int member_count<T, true> = count_members<T>();

template <class T> struct may_be_vector<T, true, typename when<__is_aggregate(T)>::type> {
    static constexpr bool value = member_count<T> != 0;
};

template <class T> constexpr auto members_of()
{
    return binding<member_count<T>>::template members<T>();
}

// Describes the members of T from the one at Index on.
template <class T, int Index, class Located> struct listed : layout<> {
};
template <class T, int Index, class Member, class... Rest>
struct listed<T, Index, located<Member, Rest...>>
    : joined<layout<members_of<T>().offsets[Index], sizeof(Member) / sizeof(typename bare<Member>::type)>,
             typename element<typename bare<Member>::type, true>::type,
             typename listed<T, Index + 1, located<Rest...>>::type> {
};

template <class T, class = void> struct bound : head<T, opaque> {
};
template <class T>
struct bound<T, typename when<(members_of<T>().offsets[0] == 0)>::type>
    : joined<head<T, opaque, member_count<T>>, typename listed<T, 0, decltype(members_of<T>())>::type> {
};
template <class T> struct record<T, true, typename when<member_count<T> != 0>::type> : bound<T> {
};

} // namespace gpulua

#endif
