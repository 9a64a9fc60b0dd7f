// Included before the kernels, so that their VNNI builds run on any processor with AVX2.
#define EMULATED 1
#define UNROLLED  // Unrolled emulation takes long to compile.
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

static inline __m512 widen_sixteen_halves(__m256i halves) {
    union { __m256 parts[2]; __m512 whole; } floats = {{
        _mm256_cvtph_ps(_mm256_castsi256_si128(halves)),
        _mm256_cvtph_ps(_mm256_extracti128_si256(halves, 1)),
    }};
    return floats.whole;
}
#define _mm512_cvtph_ps widen_sixteen_halves

static inline __m512i round_sixteen(__m512 x) {
    union { __m512 floats; __m256 float_parts[2]; __m256i int_parts[2]; __m512i ints; } u = {x};
    for (int i = 0; i < 2; i++) u.int_parts[i] = _mm256_cvtps_epi32(u.float_parts[i]);
    return u.ints;
}
#undef _mm512_cvtps_epi32
#define _mm512_cvtps_epi32 round_sixteen

// SIMDe's own version takes one lane at a time, which is too slow to run a model.
static inline __m256i dot_eight(__m256i sums, __m256i inputs, __m256i weights) {
    __m256i even = _mm256_madd_epi16(inputs & _mm256_set1_epi16(0xff),
                                     _mm256_srai_epi16(_mm256_slli_epi16(weights, 8), 8));
    __m256i odd = _mm256_madd_epi16(_mm256_srli_epi16(inputs, 8), _mm256_srai_epi16(weights, 8));
    return _mm256_add_epi32(sums, _mm256_add_epi32(even, odd));
}

static inline __m512i dot_sixteen(__m512i sums, __m512i inputs, __m512i weights) {
    union { __m512i whole; __m256i parts[2]; } s = {sums}, x = {inputs}, w = {weights};
    for (int i = 0; i < 2; i++) s.parts[i] = dot_eight(s.parts[i], x.parts[i], w.parts[i]);
    return s.whole;
}
#undef _mm256_dpbusd_epi32
#undef _mm512_dpbusd_epi32
#define _mm256_dpbusd_epi32 dot_eight
#define _mm512_dpbusd_epi32 dot_sixteen

static inline __m512 float_sixteen(__m512i x) { return __builtin_convertvector((__v16si)x, __m512); }
#undef _mm512_cvtepi32_ps
#define _mm512_cvtepi32_ps float_sixteen
