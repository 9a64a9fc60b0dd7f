// One step of the decoder, for the beams of several windows.
#pragma once

#include "encoder.h"

// One window's share of a step. Its `rows` are the last of its `nodes`.
typedef struct {
    int positions, rows, nodes;
    const char *heads;
    const float *mask;     // Added to the score of each position, or null.
    const float *visible;  // (row, node): zero for a row's ancestors and itself.
    uint16_t *cache;       // (node, layer, key or value, channel), in float16.
    float *attention;      // (row, aligning head, position), which the step fills.
} Slot;

// Replaces each query by its mix of the values of the text so far.
static void attend_to_text(const Model *m, const Slot *slot, int layer, Rows inputs) {
    int width = m->width, stride = m->decoder_depth * 2 * width, old = slot->nodes - slot->rows;
    const uint16_t *ancestors[slot->nodes];
    float weights[slot->nodes + BLOCK];
    uint16_t *cache = slot->cache + layer * 2 * width;
    for (int row = 0; row < slot->rows; row++) {
        store_halves(cache + (size_t)(old + row) * stride, row_at(inputs, row) + width, 2 * width);
        int count = 0;
        for (int node = 0; node <= old + row; node++)
            if (slot->visible[row * slot->nodes + node] == 0)
                ancestors[count++] = cache + (size_t)node * stride;
        int padded = blocks_for(count) * BLOCK;
        for (int first = 0; first < width; first += BLOCK) {
            float *query = row_at(inputs, row) + first;
            for (int node = 0; node < count; node++) {
                Floats sum = all(0);
                const uint16_t *key = ancestors[node] + first;
                for (int i = 0; i < BLOCK; i += LANES)
                    sum = multiply_add(load(query + i), load_halves(key + i), sum);
                weights[node] = total(sum) * SCORE_SCALE;
            }
            for (int node = count; node < padded; node++) weights[node] = HIDDEN;
            Floats share = all(1 / exponentiate(weights, padded)), mix[BLOCK / LANES] = {0};
            for (int node = 0; node < count; node++)
                for (int i = 0; i < BLOCK / LANES; i++) {
                    Floats value = load_halves(ancestors[node] + width + first + i * LANES);
                    mix[i] = multiply_add(all(weights[node]), value, mix[i]);
                }
            for (int i = 0; i < BLOCK / LANES; i++) store(query + i * LANES, mix[i] * share);
        }
    }
}

static void attend_to_audio(const Model *m, const Slot *slot, int layer, Rows queries) {
    int heads = m->width / BLOCK, aligning = 0;
    for (int earlier = 0; earlier < layer * heads; earlier++) aligning += m->aligns[earlier];
    for (int head = 0; head < heads; head++) {
        Rows kept = {NULL, m->aligning_heads * slot->positions};
        if (m->aligns[layer * heads + head])
            kept.at = slot->attention + aligning++ * slot->positions;
        attend(head_at(m, slot->heads, slot->positions, layer, head),
               (Rows){queries.at + head * BLOCK, queries.stride}, slot->rows, slot->mask, kept);
    }
}

// Takes the embeddings of all slots' rows in `states`, and leaves there what the vocabulary's
// matrix turns into logits. Fails if memory is short.
bool step(const Model *m, const Slot *slots, int slot_count, float *states) {
    int width = m->width, count = 0;
    for (int s = 0; s < slot_count; s++) count += slots[s].rows;
    float *scratch = allocate((size_t)count * (widest(m->decoder) + 3 * width));
    if (!scratch) return false;
    Rows x = {states, width}, work = {scratch, 3 * width + LANES};
    for (int number = 0; number < m->decoder_depth; number++) {
        const Layer *layer = &m->decoder[number];
        normalize(work, x, count, width, layer->norm);
        multiply(work, work, count, layer->inputs, PRECISE);
        for (int s = 0, first = 0; s < slot_count; first += slots[s++].rows)
            attend_to_text(m, &slots[s], number, rows_from(work, first));
        multiply(x, work, count, layer->output, PRECISE | ADD_TO_OUTPUT);
        normalize(work, x, count, width, layer->cross_norm);
        multiply(work, work, count, layer->cross_queries, PRECISE);
        for (int s = 0, first = 0; s < slot_count; first += slots[s++].rows)
            attend_to_audio(m, &slots[s], number, rows_from(work, first));
        multiply(x, work, count, layer->cross_output, PRECISE | ADD_TO_OUTPUT);
        feed_forward(x, count, width, layer, scratch, PRECISE);
    }
    normalize(x, x, count, width, m->decoder_norm);
    free(scratch);
    return true;
}
