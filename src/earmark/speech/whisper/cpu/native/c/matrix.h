// Products of rows of floats with a matrix of bytes. Every large product in the model is one.
//
// A matrix has a scale and a bias for each output. A row is quantized in blocks, each with its own
// scale, so a large value costs only its own block any precision. Rows never affect each other.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "vectors.h"

enum {
    PANEL = PANEL_VECTORS * LANES,  // Outputs that are computed together.
    STEPS = BLOCK / 4,              // A lane takes four inputs at each step.
    TILE_ROWS = 6,                  // Rows whose sums fit in the registers.
    CHUNK = 48,                     // Rows that share one reading of the matrix.
    READ_AHEAD = 4096,              // Bytes of weights that are fetched before they are needed.
    ZERO = LARGEST_BYTE / 2 + 1,    // The byte that stands for zero in a row with both signs.
};

// The weights of one block of inputs for one panel of outputs. `start` cancels the row's ZERO.
typedef struct {
    Ints start[PANEL_VECTORS];
    Ints steps[STEPS][PANEL_VECTORS];
} Weights;

// The header is followed by the scales, the biases, and each panel's weights block by block.
typedef struct __attribute__((aligned(64))) {
    int blocks, outputs;
    float longest_input;  // With SHORT_SUMS, the largest norm that half of a row's block may have.
} Matrix;

// A block of a row, quantized.
typedef struct {
    uint8_t bytes[BLOCK];
    float scale;
} Quantized;

typedef struct {
    float *at;
    ptrdiff_t stride;
} Rows;

enum Mode {
    REPLACE = 0,
    ADD_TO_OUTPUT = 1,
    NEVER_NEGATIVE = 2,
    // A second pass multiplies the rows' rounding errors, where 7 bits would cost accuracy.
    PRECISE = SHORT_SUMS ? 4 : 0,
};

INLINE int least(int a, int b) { return a < b ? a : b; }
INLINE float greater(float a, float b) { return a > b ? a : b; }
INLINE int blocks_for(int count) { return (count + BLOCK - 1) / BLOCK; }
INLINE float *row_at(Rows rows, int number) { return rows.at + number * rows.stride; }
INLINE Rows rows_from(Rows rows, int first) { return (Rows){row_at(rows, first), rows.stride}; }
INLINE float *scales_of(const Matrix *m) { return (float *)(m + 1); }
INLINE float *biases_of(const Matrix *m) { return scales_of(m) + m->outputs; }
INLINE Weights *weights_of(const Matrix *m) { return (Weights *)(biases_of(m) + m->outputs); }

// `inputs` and `outputs` are multiples of BLOCK, here and below.
size_t matrix_size(int inputs, int outputs) {
    size_t weights = (size_t)(inputs / BLOCK) * (outputs / PANEL) * sizeof(Weights);
    return sizeof(Matrix) + 2 * outputs * sizeof(float) + weights;
}

// The largest squared norm of the 32 weights that go into one short sum.
INLINE float longest_weights(const Weights *weights) {
    Floats longest = all(0);
#if !(WITH_AVX512_VNNI || WITH_AVX_VNNI)
    for (int v = 0; v < PANEL_VECTORS; v++) {
        Ints low = _mm256_setzero_si256(), high = low;
        for (int step = 0; step < STEPS; step++) {
            Ints sizes = _mm256_abs_epi8(weights->steps[step][v]);
            Ints squares = _mm256_maddubs_epi16(sizes, sizes);
            low = _mm256_add_epi32(low, squares & _mm256_set1_epi32(0xffff));
            high = _mm256_add_epi32(high, _mm256_srli_epi32(squares, 16));
        }
        longest = larger(longest, _mm256_cvtepi32_ps(_mm256_max_epi32(low, high)));
    }
#else
    (void)weights;
#endif
    return largest(longest);
}

// Works out what follows from the weights, once they are all in place.
static void complete(Matrix *m) {
    float longest = 1;
    Weights *weights = weights_of(m);
    for (int i = 0; i < m->blocks * (m->outputs / PANEL); i++, weights++) {
        for (int v = 0; v < PANEL_VECTORS; v++) {
            Ints sum = SIMD(set1_epi32)(0);
            for (int step = 0; step < STEPS; step++)
                sum = add_products(sum, SIMD(set1_epi8)((char)ZERO), weights->steps[step][v]);
            weights->start[v] = negated_sum(sum);
        }
        longest = greater(longest, longest_weights(weights));
    }
    // A short sum may wrap around on the way, and is exact if it ends within 16 bits. It does if
    // the product of the two norms does (Cauchy-Schwarz). Rounding adds less than 3 to a norm.
    m->longest_input = INT16_MAX / sqrtf(longest) - 3;
}

// Copies one block of inputs, from rows that hold one input's weight for every output.
static void place_block(Matrix *m, int block, const int8_t *restrict from) {
    ptrdiff_t stride = m->outputs;
    for (int panel = 0; panel < m->outputs / PANEL; panel++)
        for (int step = 0; step < STEPS; step++) {
            int8_t *restrict to = (int8_t *)weights_of(m)[panel * m->blocks + block].steps[step];
            const int8_t *four = from + 4 * step * stride + panel * PANEL;
            for (int output = 0; output < PANEL; output++)
                for (int i = 0; i < 4; i++) to[4 * output + i] = four[i * stride + output];
        }
}

// Fills `m`, which has `matrix_size` bytes, from weights in (input, output) order.
void pack(Matrix *m, int inputs, int outputs, const int8_t *weights, const float *scales,
          const float *biases) {
    *m = (Matrix){.blocks = inputs / BLOCK, .outputs = outputs};
    memcpy(scales_of(m), scales, outputs * sizeof(float));
    memcpy(biases_of(m), biases, outputs * sizeof(float));
    for (int block = 0; block < m->blocks; block++)
        place_block(m, block, weights + (size_t)block * BLOCK * outputs);
    complete(m);
}

// The scale at which a block is at most `most`, and with SHORT_SUMS no longer than `longest`.
INLINE float scale_for(const float *x, float most, float longest) {
    Floats peaks = all(1e-18f), squares = all(0);
    for (int i = 0; i < BLOCK; i += LANES) {
        peaks = larger(peaks, magnitude(load(x + i)));
        squares = multiply_add(load(x + i), load(x + i), squares);
    }
    float scale = largest(peaks) * (1 / most);
    return SHORT_SUMS ? greater(scale, sqrtf(larger_of_two_sums(squares)) * (1 / longest)) : scale;
}

INLINE void to_bytes(void *bytes, const float *x, float scale, float zero) {
    Ints values[BLOCK / LANES];
    for (int i = 0; i < BLOCK / LANES; i++)
        values[i] = rounded(multiply_add(load(x + i * LANES), all(1 / scale), all(zero)));
    store_bytes(bytes, values);
}

// `to` is in (block, row) order.
static void quantize(Quantized *to, Rows x, int count, const Matrix *m, int zero) {
    float longest = m->longest_input;
    for (int row = 0; row < count; row++) {
        const float *from = row_at(x, row);
        // Two loops, so that the long wait for one scale overlaps with the next.
        for (int b = 0; b < m->blocks; b++)
            to[b * count + row].scale = scale_for(from + b * BLOCK, LARGEST_BYTE - zero, longest);
        for (int b = 0; b < m->blocks; b++)
            to_bytes(to[b * count + row].bytes, from + b * BLOCK, to[b * count + row].scale, zero);
    }
}

// Quantizes what `quantize` lost in rounding.
static void quantize_errors(Quantized *to, const Quantized *first, Rows x, int count,
                            const Matrix *m, int zero) {
    for (int b = 0; b < m->blocks; b++)
        for (int row = 0; row < count; row++, to++, first++) {
            float errors[BLOCK];
            for (int i = 0; i < BLOCK; i++)
                errors[i] = row_at(x, row)[b * BLOCK + i] - (first->bytes[i] - zero) * first->scale;
            to->scale = scale_for(errors, LARGEST_BYTE - ZERO, m->longest_input);
            to_bytes(to->bytes, errors, to->scale, ZERO);
        }
}

typedef Floats PanelSums[PANEL_VECTORS];

// `count` is a constant at each call, so the loops unroll and the sums stay in registers.
INLINE void add_tile(PanelSums *totals, const Quantized *rows, const int count,
                     const Weights *weights, const Ints *start) {
    Ints sums[TILE_ROWS][PANEL_VECTORS];
    UNROLLED for (int row = 0; row < count; row++)
        UNROLLED for (int v = 0; v < PANEL_VECTORS; v++) sums[row][v] = start[v];
    UNROLLED for (int step = 0; step < STEPS; step++) {
        asm volatile("" : "+r"(weights), "+r"(rows));  // Or GCC loads all steps first, and spills.
        Ints four_weights[PANEL_VECTORS];
        UNROLLED for (int v = 0; v < PANEL_VECTORS; v++) four_weights[v] = weights->steps[step][v];
        UNROLLED for (int line = 0; line < PANEL * 4; line += 64)
            __builtin_prefetch((const char *)weights->steps[step] + line + READ_AHEAD);
        UNROLLED for (int row = 0; row < count; row++) {
            int32_t four;
            memcpy(&four, rows[row].bytes + 4 * step, 4);
            Ints inputs = SIMD(set1_epi32)(four);
            UNROLLED for (int v = 0; v < PANEL_VECTORS; v++)
                sums[row][v] = add_products(sums[row][v], inputs, four_weights[v]);
        }
    }
    UNROLLED for (int row = 0; row < count; row++)
        UNROLLED for (int v = 0; v < PANEL_VECTORS; v++)
            totals[row][v] =
                multiply_add(sum_as_floats(sums[row][v]), all(rows[row].scale), totals[row][v]);
}

static __attribute__((noinline)) void add_block(PanelSums *totals, const Quantized *rows, int count,
                                                const Weights *weights, const Ints *start) {
    for (; count >= TILE_ROWS; count -= TILE_ROWS, totals += TILE_ROWS, rows += TILE_ROWS)
        add_tile(totals, rows, TILE_ROWS, weights, start);
    switch (count) {
    case 1: add_tile(totals, rows, 1, weights, start); break;
    case 2: add_tile(totals, rows, 2, weights, start); break;
    case 3: add_tile(totals, rows, 3, weights, start); break;
    case 4: add_tile(totals, rows, 4, weights, start); break;
    case 5: add_tile(totals, rows, 5, weights, start); break;
    }
}

// Computes `out = x * m + bias` for `count` rows. `out` may be `x`.
void multiply(Rows out, Rows x, int count, const Matrix *m, enum Mode mode) {
    static const Ints no_start[PANEL_VECTORS];
    int zero = mode & NEVER_NEGATIVE ? 0 : ZERO;
    Quantized quantized[m->blocks * CHUNK], errors[mode & PRECISE ? m->blocks * CHUNK : 1];
    PanelSums totals[CHUNK];
    memset(totals, 0, least(count, CHUNK) * sizeof *totals);
    for (int first = 0; first < count; first += CHUNK) {
        int rows = least(count - first, CHUNK);
        quantize(quantized, rows_from(x, first), rows, m, zero);
        if (mode & PRECISE)
            quantize_errors(errors, quantized, rows_from(x, first), rows, m, zero);
        const Weights *weights = weights_of(m);
        for (int output = 0; output < m->outputs; output += PANEL) {
            for (int block = 0; block < m->blocks; block++, weights++) {
                add_block(totals, quantized + block * rows, rows, weights,
                          zero ? weights->start : no_start);
                if (mode & PRECISE)
                    add_block(totals, errors + block * rows, rows, weights, weights->start);
            }
            const float *scales = scales_of(m) + output, *biases = biases_of(m) + output;
            for (int row = 0; row < rows; row++)
                for (int v = 0, i = 0; v < PANEL_VECTORS; v++, i += LANES) {
                    float *to = row_at(out, first + row) + output + i;
                    Floats y = multiply_add(totals[row][v], load(scales + i), load(biases + i));
                    if (mode & ADD_TO_OUTPUT) y += load(to);
                    store(to, y);
                    totals[row][v] = all(0);
                }
        }
    }
}
