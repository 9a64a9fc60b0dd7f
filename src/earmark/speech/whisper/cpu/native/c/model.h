// Whisper's weights, as `weights.py` lays them out, and the layers that both its halves have.
#pragma once

#include <stdlib.h>

#include "attention.h"

typedef struct {
    const float *gain, *bias;
} Norm;

// An encoder layer has no `cross_` parts. `inputs` gives queries, keys and values side by side.
typedef struct {
    Norm norm, cross_norm, last_norm;
    const Matrix *inputs, *output, *cross_queries, *cross_inputs, *cross_output, *widen, *narrow;
} Layer;

typedef struct {
    int width, mel_bins, encoder_depth, decoder_depth, aligning_heads;
    const Matrix *first_convolution, *second_convolution, *vocabulary;
    const float *encoder_places;
    const bool *aligns;  // Whether each (layer, head) of the decoder follows the words in time.
    Norm encoder_norm, decoder_norm;
    const Layer *encoder, *decoder;
} Model;

static float *allocate(size_t floats) { return aligned_alloc(64, (floats * 4 + 63) / 64 * 64); }

static void normalize(Rows out, Rows x, int count, int width, Norm norm) {
    for (int row = 0; row < count; row++) {
        const float *from = row_at(x, row);
        Floats sum = all(0), squares = all(0);
        for (int i = 0; i < width; i += LANES) sum += load(from + i);
        Floats mean = all(total(sum) / width);
        for (int i = 0; i < width; i += LANES)
            squares = multiply_add(load(from + i) - mean, load(from + i) - mean, squares);
        Floats scale = all(1 / sqrtf(total(squares) / width + 1e-5f));
        for (int i = 0; i < width; i += LANES) {
            Floats standard = (load(from + i) - mean) * scale;
            store(row_at(out, row) + i,
                  multiply_add(standard, load(norm.gain + i), load(norm.bias + i)));
        }
    }
}

// GELU as x times a logistic function of a fitted polynomial, within 0.0001.
static void activate(Rows x, int count, int width) {
    for (int row = 0; row < count; row++)
        for (float *at = row_at(x, row), *end = at + width; at < end; at += LANES) {
            Floats value = load(at), square = smaller(value * value, all(36));
            Floats slope = multiply_add(square, all(0.00101426f), all(-0.10677572f));
            slope = multiply_add(square, slope, all(-2.30112134f));
            store(at, value / (all(1) + power_of_two(smaller(value * slope, all(50)))));
        }
}

// The floats that `feed_forward` needs for each row.
static int widest(const Layer *layer) { return layer->widen->outputs + LANES; }

static void feed_forward(Rows x, int count, int width, const Layer *layer, float *scratch,
                         enum Mode mode) {
    Rows wide = {scratch, widest(layer)};
    normalize(wide, x, count, width, layer->last_norm);
    multiply(wide, wide, count, layer->widen, mode);
    activate(wide, count, layer->widen->outputs);
    multiply(x, wide, count, layer->narrow, mode | ADD_TO_OUTPUT);
}
