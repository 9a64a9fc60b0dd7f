// One head's attention to the audio. Its keys and its values each become a matrix of bytes.
#pragma once

#include "matrix.h"

enum { MOST_POSITIONS = 1536, QUERY_CHUNK = 24 };

// Scores are in base 2, and divided by the square root of the head's width.
static const float SCORE_SCALE = 1.44269504f / 8;
static const float HIDDEN = -1e9f;
// With SHORT_SUMS this leaves keys and queries about the same precision.
static const float LONGEST_KEY = 230;

// The header is followed by the matrix of keys and the matrix of values.
typedef struct __attribute__((aligned(64))) {
    float query_centre[BLOCK], query_gain[BLOCK];
    int positions, padded;
} Head;

static size_t head_size(int positions) {
    int padded = blocks_for(positions) * BLOCK;
    return sizeof(Head) + matrix_size(BLOCK, padded) + matrix_size(padded, BLOCK);
}

INLINE Matrix *keys_of(const Head *head) { return (Matrix *)(head + 1); }

INLINE Matrix *values_of(const Head *head) {
    return (Matrix *)((char *)keys_of(head) + matrix_size(BLOCK, head->padded));
}

typedef struct {
    float mean[BLOCK], deviation[BLOCK], reach[BLOCK];  // `reach` is the furthest from the mean.
} Spread;

static Spread spread_of(Rows x, int count) {
    Spread s = {0};
    for (int row = 0; row < count; row++)
        for (int i = 0; i < BLOCK; i++) s.mean[i] += row_at(x, row)[i];
    for (int i = 0; i < BLOCK; i++) s.mean[i] /= count;
    for (int row = 0; row < count; row++)
        for (int i = 0; i < BLOCK; i += LANES) {
            Floats off = load(row_at(x, row) + i) - load(s.mean + i);
            store(s.deviation + i, multiply_add(off, off, load(s.deviation + i)));
            store(s.reach + i, larger(magnitude(off), load(s.reach + i)));
        }
    for (int i = 0; i < BLOCK; i++) s.deviation[i] = sqrtf(s.deviation[i] / count) + 1e-6f;
    return s;
}

// Only what varies over time is rounded. The keys' mean does not change a softmax, and the
// queries' mean becomes each key's bias. A channel's range is shared between keys and queries.
static void place_keys(Head *head, Rows keys, const Rows *queries) {
    Matrix *m = keys_of(head);
    *m = (Matrix){.blocks = 1, .outputs = head->padded};
    Spread of_keys = spread_of(keys, head->positions), of_queries = {0};
    if (queries) of_queries = spread_of(*queries, head->positions);
    float key_gain[BLOCK];
    for (int i = 0; i < BLOCK; i++) {
        key_gain[i] = sqrtf((queries ? of_queries.deviation[i] : 1) / of_keys.deviation[i]);
        head->query_centre[i] = of_queries.mean[i];
        head->query_gain[i] = SCORE_SCALE / key_gain[i];
    }
    for (int position = 0; position < head->padded; position++) {
        int8_t bytes[BLOCK] = {0};
        scales_of(m)[position] = 0;
        biases_of(m)[position] = HIDDEN;
        if (position < head->positions) {
            float key[BLOCK];
            Floats bias = all(0);
            for (int i = 0; i < BLOCK; i += LANES) {
                Floats off = load(row_at(keys, position) + i) - load(of_keys.mean + i);
                bias = multiply_add(off, load(head->query_centre + i), bias);
                store(key + i, off * load(key_gain + i));
            }
            biases_of(m)[position] = total(bias) * SCORE_SCALE;
            scales_of(m)[position] = scale_for(key, INT8_MAX, LONGEST_KEY);
            to_bytes(bytes, key, scales_of(m)[position], 0);
        }
        Weights *panel = weights_of(m) + position / PANEL;
        for (int step = 0; step < STEPS; step++)
            memcpy((int8_t *)panel->steps[step] + 4 * (position % PANEL), bytes + 4 * step, 4);
    }
    complete(m);
}

// Attention weights add up to one, so the values' mean becomes the bias.
static void place_values(Head *head, Rows values) {
    Matrix *m = values_of(head);
    *m = (Matrix){.blocks = head->padded / BLOCK, .outputs = BLOCK};
    Spread spread = spread_of(values, head->positions);
    float gain[BLOCK];
    for (int i = 0; i < BLOCK; i++) {
        scales_of(m)[i] = (spread.reach[i] + 1e-6f) / (SHORT_SUMS ? 63 : INT8_MAX);
        biases_of(m)[i] = spread.mean[i];
        gain[i] = 1 / scales_of(m)[i];
    }
    for (int block = 0; block < m->blocks; block++) {
        int8_t bytes[BLOCK][BLOCK] = {0};
        for (int row = 0; row < least(BLOCK, head->positions - block * BLOCK); row++) {
            const float *from = row_at(values, block * BLOCK + row);
            float value[BLOCK];
            for (int i = 0; i < BLOCK; i++) value[i] = (from[i] - spread.mean[i]) * gain[i];
            to_bytes(bytes[row], value, 1, 0);
        }
        place_block(m, block, (const int8_t *)bytes);
    }
    complete(m);
}

// Fills `head`, which has `head_size` bytes. `queries` is null if they are not known yet.
static void prepare_head(Head *head, int positions, Rows keys, Rows values, const Rows *queries) {
    head->positions = positions;
    head->padded = blocks_for(positions) * BLOCK;
    place_keys(head, keys, queries);
    place_values(head, values);
}

// Turns scores in base 2 into weights, and returns their sum. `count` is a multiple of LANES.
INLINE float exponentiate(float *scores, int count) {
    Floats top = all(HIDDEN), other_top = top, sum = all(0);
    for (int i = 0; i < count; i += 2 * LANES) {
        top = larger(top, load(scores + i));
        other_top = larger(other_top, load(scores + i + LANES));
    }
    top = all(largest(larger(top, other_top)));
    for (int i = 0; i < count; i += LANES) {
        Floats weights = power_of_two(load(scores + i) - top);
        store(scores + i, weights);
        sum += weights;
    }
    return total(sum);
}

// Replaces each query by its mix of the values. `mask`, which is added to the scores, may be null.
// So may `kept.at`, which otherwise receives each query's attention weights.
static void attend(const Head *head, Rows queries, int count, const float *mask, Rows kept) {
    float buffer[QUERY_CHUNK * (MOST_POSITIONS + LANES)] __attribute__((aligned(64)));
    float sums[QUERY_CHUNK];
    Rows scores = {buffer, head->padded + LANES};  // The gap keeps rows in different cache sets.
    const float *centre = head->query_centre, *mean = biases_of(values_of(head));
    for (int first = 0; first < count; first += QUERY_CHUNK) {
        int rows = least(count - first, QUERY_CHUNK);
        Rows chunk = rows_from(queries, first);
        for (int row = 0; row < rows; row++) {
            float *query = row_at(chunk, row);
            for (int i = 0; i < BLOCK; i++) query[i] = (query[i] - centre[i]) * head->query_gain[i];
        }
        multiply(scores, chunk, rows, keys_of(head), REPLACE);
        for (int row = 0; row < rows; row++) {
            float *weights = row_at(scores, row);
            if (mask)
                for (int i = 0; i < head->positions; i++) weights[i] += mask[i];
            sums[row] = exponentiate(weights, head->padded);
            if (kept.at)
                for (int i = 0; i < head->positions; i++)
                    row_at(kept, first + row)[i] = weights[i] * (1 / sums[row]);
        }
        multiply(chunk, scores, rows, values_of(head), NEVER_NEGATIVE);
        for (int row = 0; row < rows; row++) {
            float *mix = row_at(chunk, row), share = 1 / sums[row];
            for (int i = 0; i < BLOCK; i++) mix[i] = (mix[i] - mean[i]) * share + mean[i];
        }
    }
}
