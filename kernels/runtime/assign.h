// The body of the kernel of buffer:assign. It follows packets.h, and the Lua half adds the expression and the kernel.
// A thread sets PACKETS packets of WIDTH elements, which lie a block apart.
namespace gpulua_expression
{

// CUDA's own min and max are ambiguous for an int and a long long, as in min(i, 5). A NaN loses to a number.
template <class A, class B> __device__ inline auto min(A a, B b) -> decltype(a + b)
{
    return b < a || a != a ? b : a;
}
template <class A, class B> __device__ inline auto max(A a, B b) -> decltype(a + b)
{
    return b > a || a != a ? b : a;
}

// NVRTC has these functions only for floats and for doubles, so sin(i) and pow(x[i], 0.5) would be ambiguous. As in
// standard C++, they work in double unless all their arguments are floats.
template <class T> __device__ double real(T);
__device__ float real(float);
template <class A> __device__ inline auto ldexp(A a, int exponent)
{
    return ::ldexp((decltype(real(a)))a, exponent);
}
template <class A> __device__ inline auto scalbn(A a, int exponent)
{
    return ldexp(a, exponent);
}
#define GPULUA_MATHS(name) \
    template <class... A> __device__ inline auto name(A... arguments) \
    { \
        return ::name((decltype((real(arguments) + ...)))arguments...); \
    }
// clang-format off
GPULUA_MATHS(acos) GPULUA_MATHS(acosh) GPULUA_MATHS(asin) GPULUA_MATHS(asinh) GPULUA_MATHS(atan) GPULUA_MATHS(atan2)
GPULUA_MATHS(atanh) GPULUA_MATHS(cbrt) GPULUA_MATHS(ceil) GPULUA_MATHS(copysign) GPULUA_MATHS(cos) GPULUA_MATHS(cosh)
GPULUA_MATHS(erf) GPULUA_MATHS(erfc) GPULUA_MATHS(exp) GPULUA_MATHS(exp2) GPULUA_MATHS(expm1) GPULUA_MATHS(fabs)
GPULUA_MATHS(fdim) GPULUA_MATHS(floor) GPULUA_MATHS(fma) GPULUA_MATHS(fmax) GPULUA_MATHS(fmin) GPULUA_MATHS(fmod)
GPULUA_MATHS(hypot) GPULUA_MATHS(lgamma) GPULUA_MATHS(log) GPULUA_MATHS(log10) GPULUA_MATHS(log1p) GPULUA_MATHS(log2)
GPULUA_MATHS(pow) GPULUA_MATHS(remainder) GPULUA_MATHS(rint) GPULUA_MATHS(round) GPULUA_MATHS(rsqrt) GPULUA_MATHS(sin)
GPULUA_MATHS(sinh) GPULUA_MATHS(sqrt) GPULUA_MATHS(tan) GPULUA_MATHS(tanh) GPULUA_MATHS(tgamma) GPULUA_MATHS(trunc)
GPULUA_MATHS(exp10) GPULUA_MATHS(ilogb) GPULUA_MATHS(llrint) GPULUA_MATHS(llround) GPULUA_MATHS(logb)
GPULUA_MATHS(lrint) GPULUA_MATHS(lround) GPULUA_MATHS(nearbyint) GPULUA_MATHS(nextafter)
GPULUA_MATHS(isfinite) GPULUA_MATHS(isinf) GPULUA_MATHS(isnan) GPULUA_MATHS(signbit)
// clang-format on

} // namespace gpulua_expression

namespace gpulua_data
{

// A read outside a buffer. Variables are numbered from 1, and 0 means that there was no such read.
struct overrun {
    i64 variable, offset, i;
};

// A buffer as the expression for element `i` sees it. If `loaded`, then `own` is its element `i`.
template <class T> struct buffer {
    const T *data;
    i64 count, variable, i;
    bool loaded;
    T own;
    overrun *found;

    __device__ auto operator[](i64 offset) const
    {
        if (loaded && offset == i)
            return value_of(own);
        if ((u64)offset < (u64)count)
            return value_of(data[offset]);
        if (!found->variable)
            *found = {variable, offset, i};
        return decltype(value_of(own))(1); // not 0, since it may be a divisor
    }
};

// The kinds of variable. A thread calls `load` for each of its whole packets, and `at` for each element.
template <class T> struct number {
    T value;

    __device__ void load(int, i64)
    {
    }
    template <bool IN_PACKET> __device__ T at(int, int, i64, overrun *) const
    {
        return value;
    }
};

// With STREAMED, the buffer has every offset `i`, and the expression is expected to read those.
template <class T, bool STREAMED, int WIDTH, int PACKETS> struct array {
    const void *data;
    i64 count, variable;
    packet<T, STREAMED ? WIDTH : 1> loaded[PACKETS];

    __device__ void load(int p, i64 first)
    {
        if (STREAMED)
            loaded[p].load((const T *)data + first, loaded[p].is_aligned((const T *)data));
    }
    template <bool IN_PACKET> __device__ auto at(int p, int k, i64 i, overrun *found) const
    {
        constexpr bool LOADED = STREAMED && IN_PACKET;
        return buffer<T>{(const T *)data, count, variable, i, LOADED, LOADED ? loaded[p].at[k] : T(), found};
    }
};

// Leaves one thread's overrun in `report`. If nobody will read that, the kernel fails, so that no overrun goes unseen.
__device__ inline void tell(const overrun &found, overrun *report, bool will_be_read)
{
    // The report is in host memory, where an atomic of every thread would take long.
    if (*(volatile i64 *)&report->variable != 0 || atomicCAS((u64 *)&report->variable, 0ULL, (u64)found.variable) != 0)
        return;
    report->offset = found.offset;
    report->i = found.i;
    assert(will_be_read && "the expression of buffer:assign reads outside a buffer");
}

template <class T, int WIDTH, int PACKETS, class Expression, class... Variables>
__device__ inline void assign(T *out, i64 count, overrun *report, bool will_be_read, Expression expression,
                              Variables... variables)
{
    const i64 step = (i64)blockDim.x * WIDTH, first = blockIdx.x * step * PACKETS + threadIdx.x * WIDTH;
    overrun found = {};
    if (first + (PACKETS - 1) * step + WIDTH <= count) {
#pragma unroll
        for (int p = 0; p < PACKETS; p++)
            (variables.load(p, first + p * step), ...);
#pragma unroll
        for (int p = 0; p < PACKETS; p++) {
            packet<T, WIDTH> made;
#pragma unroll
            for (int k = 0; k < WIDTH; k++) {
                const i64 i = first + p * step + k;
                convert(expression(i, variables.template at<true>(p, k, i, &found)...), made.at[k]);
            }
            made.store(out + first + p * step, made.is_aligned(out));
        }
    } else {
#pragma unroll 1
        for (int n = 0; n < PACKETS * WIDTH; n++)
            if (const i64 i = first + n / WIDTH * step + n % WIDTH; i < count)
                convert(expression(i, variables.template at<false>(0, 0, i, &found)...), out[i]);
    }
    if (found.variable)
        tell(found, report, will_be_read);
}

} // namespace gpulua_data
