// The vector operations that differ between instruction sets. The other files use only these.
#pragma once

#include <immintrin.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#ifndef UNROLLED
#define UNROLLED _Pragma("GCC unroll 16")
#endif

// Values are quantized in blocks of this many, which is also the width of an attention head.
enum { BLOCK = 64 };

#if WITH_AVX512_VNNI

enum { LANES = 16, PANEL_VECTORS = 4 };
typedef __m512 Floats;
typedef __m512i Ints;
#define SIMD(name) _mm512_##name
#define floats_from_bits _mm512_castsi512_ps
#define bits_of _mm512_castps_si512

INLINE __m256 low_half(Floats x) { return _mm512_castps512_ps256(x); }
INLINE __m256 high_half(Floats x) { return (__m256)_mm512_extracti64x4_epi64(bits_of(x), 1); }
INLINE __m256 eight_sums(Floats x) { return low_half(x) + high_half(x); }
INLINE __m256 eight_maxima(Floats x) { return _mm256_max_ps(low_half(x), high_half(x)); }

// Undoes the interleaving that packing four vectors into one causes.
INLINE Ints in_order(Ints x) {
    static const int32_t places[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return _mm512_permutexvar_epi32(_mm512_loadu_si512(places), x);
}

INLINE Floats load_halves(const uint16_t *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from));
}

#else

enum { LANES = 8, PANEL_VECTORS = 2 };
typedef __m256 Floats;
typedef __m256i Ints;
#define SIMD(name) _mm256_##name
#define floats_from_bits _mm256_castsi256_ps
#define bits_of _mm256_castps_si256

INLINE __m256 eight_sums(Floats x) { return x; }
INLINE __m256 eight_maxima(Floats x) { return x; }

INLINE Ints in_order(Ints x) {
    return _mm256_permutevar8x32_epi32(x, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

INLINE Floats load_halves(const uint16_t *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from));
}

#endif

// `add_products` adds four products of unsigned and signed bytes to each lane of a sum.
// It is in assembly because GCC reorders the intrinsics, and then spills the sums to memory.
#if WITH_AVX512_VNNI || WITH_AVX_VNNI

enum { SHORT_SUMS = 0, LARGEST_BYTE = 255 };

INLINE Ints add_products(Ints sum, Ints inputs, Ints weights) {
#if EMULATED  // The tests run these builds on processors without VNNI too.
    sum = SIMD(dpbusd_epi32)(sum, inputs, weights);
#elif WITH_AVX_VNNI
    asm volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(inputs), "x"(weights));
#else
    asm volatile("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(inputs), "v"(weights));
#endif
    return sum;
}

INLINE Floats sum_as_floats(Ints sum) { return SIMD(cvtepi32_ps)(sum); }
INLINE Ints negated_sum(Ints sum) { return SIMD(sub_epi32)(SIMD(set1_epi32)(0), sum); }

#else

// Without VNNI a lane holds two 16-bit sums, which is twice as fast as widening every product.
// Inputs have 7 bits, so that no pair of products saturates, and matrix.h keeps the sums in range.
enum { SHORT_SUMS = 1, LARGEST_BYTE = 127 };

INLINE Ints add_products(Ints sum, Ints inputs, Ints weights) {
    Ints products;
    asm volatile("vpmaddubsw %3, %2, %1; vpaddw %1, %0, %0"
                 : "+x"(sum), "=&x"(products) : "x"(inputs), "x"(weights));
    return sum;
}

INLINE Floats sum_as_floats(Ints sum) {
    return _mm256_cvtepi32_ps(_mm256_madd_epi16(sum, _mm256_set1_epi16(1)));
}

INLINE Ints negated_sum(Ints sum) { return _mm256_sub_epi16(_mm256_setzero_si256(), sum); }

#endif

INLINE Floats all(float value) { return SIMD(set1_ps)(value); }
INLINE Floats load(const float *from) { return SIMD(loadu_ps)(from); }
INLINE void store(float *to, Floats x) { SIMD(storeu_ps)(to, x); }
INLINE Floats larger(Floats a, Floats b) { return SIMD(max_ps)(a, b); }
INLINE Floats smaller(Floats a, Floats b) { return SIMD(min_ps)(a, b); }
INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return SIMD(fmadd_ps)(a, b, c); }
INLINE Floats magnitude(Floats x) { return floats_from_bits(bits_of(x) & ~bits_of(all(-0.0f))); }
INLINE Ints rounded(Floats x) { return SIMD(cvtps_epi32)(x); }

// Keeps the low byte of each value.
INLINE void store_bytes(void *to, const Ints values[BLOCK / LANES]) {
    for (int i = 0; i < BLOCK / LANES; i += 4) {
        Ints first = SIMD(packs_epi32)(values[i], values[i + 1]) & SIMD(set1_epi16)(0xff);
        Ints second = SIMD(packs_epi32)(values[i + 2], values[i + 3]) & SIMD(set1_epi16)(0xff);
        Ints bytes = in_order(SIMD(packus_epi16)(first, second));
        memcpy((char *)to + i * LANES, &bytes, sizeof bytes);
    }
}

INLINE void store_halves(uint16_t *to, const float *from, int count) {
    for (int i = 0; i < count; i += 8)
        _mm_storeu_si128((__m128i *)(to + i), _mm256_cvtps_ph(_mm256_loadu_ps(from + i), 0));
}

// The sums of the lanes whose numbers are 0 or 1 modulo 4, and of the others.
INLINE __m128 two_sums(Floats x) {
    __m256 eight = eight_sums(x);
    __m128 four = _mm256_castps256_ps128(eight) + _mm256_extractf128_ps(eight, 1);
    return four + _mm_movehdup_ps(four);
}

INLINE float total(Floats x) {
    __m128 sums = two_sums(x);
    return _mm_cvtss_f32(sums + _mm_movehl_ps(sums, sums));
}

INLINE float larger_of_two_sums(Floats x) {
    __m128 sums = two_sums(x);
    return _mm_cvtss_f32(_mm_max_ps(sums, _mm_movehl_ps(sums, sums)));
}

INLINE float largest(Floats x) {
    __m256 eight = eight_maxima(x);
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps(eight, 1));
    __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_max_ps(two, _mm_movehdup_ps(two)));
}

// Two to the power of x, within 0.011%, for x up to 50. It stops at -50, so that no square of a
// result is subnormal, which would be slow.
INLINE Floats power_of_two(Floats x) {
    x = larger(x, all(-50));
    Floats shifted = x + all(0x1.8p23f);  // Its low bits are now x, rounded.
    Floats rest = x - (shifted - all(0x1.8p23f));
    Floats y = multiply_add(rest, all(0.05500893f), all(0.24221096f));
    y = multiply_add(rest, multiply_add(rest, y, all(0.69328293f)), all(1));
    return floats_from_bits(SIMD(add_epi32)(bits_of(y), SIMD(slli_epi32)(bits_of(shifted), 23)));
}
