// The part of <algorithm> that kernels use, for NVRTC. libcu++ has no public header for it, but its other headers may
// declare the same functions, and `using namespace std` then finds both. The empty packs make libcu++'s the better
// match.
#pragma once

#include <cuda/std/initializer_list>

namespace std
{

template <class T, class... None> constexpr const T &min(const T &a, const T &b, None...)
{
    return b < a ? b : a;
}
template <class T, class... None> constexpr const T &max(const T &a, const T &b, None...)
{
    return a < b ? b : a;
}
template <class T, class Less, class... None> constexpr const T &min(const T &a, const T &b, Less less, None...)
{
    return less(b, a) ? b : a;
}
template <class T, class Less, class... None> constexpr const T &max(const T &a, const T &b, Less less, None...)
{
    return less(a, b) ? b : a;
}
template <class T, class... None> constexpr const T &clamp(const T &value, const T &low, const T &high, None...)
{
    return value < low ? low : high < value ? high : value;
}

#if __cplusplus >= 201402L
template <class T> constexpr T min(::cuda::std::initializer_list<T> values)
{
    T least = *values.begin();
    for (const T &each : values)
        least = each < least ? each : least;
    return least;
}
template <class T> constexpr T max(::cuda::std::initializer_list<T> values)
{
    T most = *values.begin();
    for (const T &each : values)
        most = most < each ? each : most;
    return most;
}
#endif

} // namespace std
