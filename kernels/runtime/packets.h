// The element types of buffer:assign and the reductions, their conversions, and loads and stores of several at once.
// The Lua half puts this text before that of assign.h or reduce.h. It gives the same bits on every device.
namespace gpulua_data
{

template <class To, class From> __device__ inline To bits_as(From from)
{
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// A floating-point format of 8 or 16 bits. One with no infinity has only all ones as NaN.
template <class Bits, int DIGITS, bool HAS_INFINITY> struct narrow {
    static constexpr int WIDTH = 8 * sizeof(Bits) - 1, BIAS = (1 << (WIDTH - DIGITS - 1)) - 1, SHIFT = 23 - DIGITS;
    static constexpr unsigned ONES = (1U << WIDTH) - 1, BEYOND = HAS_INFINITY ? ONES >> DIGITS << DIGITS : ONES;
    Bits bits;

    __device__ float value() const
    {
        if constexpr (BIAS == 127)
            return bits_as<float>((unsigned)bits << SHIFT);
#ifdef __CUDA_ARCH__
        if constexpr (BIAS == 15) { // E5M2 is the upper byte of a half
            float wide;
            asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"((unsigned short)(bits << (15 - WIDTH))));
            return wide;
        }
#endif
        const unsigned size = bits & ONES, sign = (unsigned)bits >> WIDTH << 31;
        const float finite = bits_as<float>(sign | size << SHIFT) * bits_as<float>((254U - BIAS) << 23);
        return size < BEYOND ? finite : bits_as<float>(sign | 0x7f800000 | size << SHIFT);
    }

    // Rounds to nearest even.
    static __device__ narrow of(float value)
    {
#ifdef __CUDA_ARCH__
        if constexpr (DIGITS == 10) {
            narrow half;
            asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
            return half;
        }
#endif
        const unsigned word = bits_as<unsigned>(value), size = word & 0x7fffffff;
        unsigned rounded = (size - ((127U - BIAS) << 23) + (1U << (SHIFT - 1)) - 1 + (size >> SHIFT & 1)) >> SHIFT;
        if (BIAS != 127 && size < (128U - BIAS) << 23) {
            // A subnormal result. Adding a number whose last bit has the weight of the result's does the rounding.
            const unsigned large = (128U - BIAS + SHIFT) << 23;
            rounded = bits_as<unsigned>(bits_as<float>(size) + bits_as<float>(large)) - large;
        }
        return {(Bits)(value != value ? ONES : word >> 31 << WIDTH | (rounded < BEYOND ? rounded : BEYOND))};
    }

    // Goes through a float that is rounded to odd, which makes the two roundings equal to one.
    static __device__ narrow of(double value)
    {
        const float near = (float)value;
        const unsigned toward_zero = bits_as<unsigned>(near) - (fabs((double)near) > fabs(value));
        return of(bits_as<float>(toward_zero | (near != value)));
    }

    // A double would round the widest integers, so their low bits are first rounded to odd. Only bf16 holds them.
    template <class Integer> static __device__ narrow of(Integer value)
    {
        if constexpr (BIAS == 127 && sizeof value == 8) {
            const unsigned long long word = value, low = 2047;
            if (fabs((double)value) >= 0x1p53)
                value = (Integer)((word | ((word & low) + low)) & ~low);
        }
        return sizeof value < 4 ? of((float)value) : of((double)value);
    }
};

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f8e4m3 = narrow<u8, 3, false>;
using f8e5m2 = narrow<u8, 2, true>;
using f16 = narrow<u16, 10, true>;
using bf16 = narrow<u16, 7, true>;
using f32 = float;
using f64 = double;

template <class T> constexpr bool is_floating = (T)0.5 != 0;

// Returns an element as a number of C++: a narrow float as a float, and any other as it is.
template <class T> __device__ inline T value_of(T element)
{
    return element;
}
template <class Bits, int DIGITS, bool INF> __device__ inline float value_of(narrow<Bits, DIGITS, INF> element)
{
    return element.value();
}

// Stores a number as C++ converts it. C++ leaves open what an integer gets from a float that it cannot hold, and
// devices differ in that, so here it gets the nearest end of its range, or 0 from a NaN.
template <class T, class From> __device__ inline void convert(From value, T &element)
{
    if constexpr (is_floating<From> && !is_floating<T>) {
        constexpr bool IS_SIGNED = (T)-1 < 0;
        constexpr T MAX = (T)(~0ULL >> (64 - 8 * sizeof(T) + IS_SIGNED)), MIN = IS_SIGNED ? -MAX - 1 : 0;
        element = value >= (From)MAX ? MAX : value > (From)MIN ? (T)value : value == value ? MIN : 0;
    } else {
        element = (T)value;
    }
}
template <class Bits, int DIGITS, bool INF, class From>
__device__ inline void convert(From value, narrow<Bits, DIGITS, INF> &element)
{
    element = narrow<Bits, DIGITS, INF>::of(value);
}

// Adjacent elements, which one instruction moves if their address is aligned. A slice's need not be.
template <class T, int COUNT> struct alignas(COUNT * sizeof(T)) packet {
    T at[COUNT];

    __device__ void load(const T *from, bool aligned)
    {
        if (aligned)
            *this = *(const packet *)from;
        else
#pragma unroll
            for (int k = 0; k < COUNT; k++)
                at[k] = from[k];
    }

    __device__ void store(T *to, bool aligned) const
    {
        if (aligned)
            *(packet *)to = *this;
        else
#pragma unroll
            for (int k = 0; k < COUNT; k++)
                to[k] = at[k];
    }

    static __device__ bool is_aligned(const T *address)
    {
        return (u64)address % sizeof(packet) == 0;
    }
};

} // namespace gpulua_data
