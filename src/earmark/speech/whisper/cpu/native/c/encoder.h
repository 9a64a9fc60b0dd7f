// The encoder, from a spectrogram to the heads that the decoder attends to.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "model.h"

typedef struct Encoding Encoding;
typedef void Stage(const Encoding *, int part, float *scratch);

struct Encoding {
    const Model *model;
    const float *features;
    int positions, threads, layer;
    Rows x, attended;  // `attended` holds queries, keys and values, and then the mixed values.
    char *heads;
    float *scratch;
    size_t scratch_floats;
    Stage *stage;
    int parts;
    atomic_int next_part, next_thread;
};

static void *take_parts(void *argument) {
    Encoding *e = argument;
    float *scratch = e->scratch + e->next_thread++ * e->scratch_floats;
    for (int part; (part = e->next_part++) < e->parts;) e->stage(e, part, scratch);
    return NULL;
}

// The parts are the same for any number of threads, and so is the result.
static void run_stage(Encoding *e, Stage *stage, int parts) {
    e->stage = stage;
    e->parts = parts;
    e->next_part = e->next_thread = 0;
    pthread_t helpers[e->threads];
    int started = 0;
    while (started < least(e->threads, parts) - 1 &&
           !pthread_create(&helpers[started], NULL, take_parts, e))
        started++;
    take_parts(e);
    while (started) pthread_join(helpers[--started], NULL);
}

INLINE int rows_in(const Encoding *e, int chunk) {
    return least(e->positions - chunk * CHUNK, CHUNK);
}

// A convolution is a product whose rows overlap, as each is three consecutive frames.
static void convolve(const Encoding *e, int chunk, float *scratch) {
    const Model *m = e->model;
    int first = chunk * CHUNK, count = rows_in(e, chunk), width = m->width;
    Rows x = rows_from(e->x, first), frames = {scratch, width};
    Rows features = {(float *)e->features, m->mel_bins};
    // The frame before the chunk is needed too. Before the audio, it is zero.
    int at_start = first == 0;
    memset(scratch, 0, width * sizeof(float));
    multiply(rows_from(frames, at_start), rows_from(features, 2 * first - 1 + at_start),
             2 * count + 1 - at_start, m->first_convolution, PRECISE);
    activate(frames, 2 * count + 1, width);
    multiply(x, (Rows){scratch, 2 * width}, count, m->second_convolution, REPLACE);
    activate(x, count, width);
    for (int row = 0; row < count; row++)
        for (int i = 0; i < width; i++)
            row_at(x, row)[i] += m->encoder_places[(first + row) * width + i];
}

// Everything between one layer's attention and the next treats each row alone.
static void advance_rows(const Encoding *e, int chunk, float *scratch) {
    const Model *m = e->model;
    int count = rows_in(e, chunk);
    Rows x = rows_from(e->x, chunk * CHUNK), attended = rows_from(e->attended, chunk * CHUNK);
    if (e->layer == 0) {
        convolve(e, chunk, scratch);
    } else {
        multiply(x, attended, count, m->encoder[e->layer - 1].output, ADD_TO_OUTPUT);
        feed_forward(x, count, m->width, &m->encoder[e->layer - 1], scratch, REPLACE);
    }
    if (e->layer < m->encoder_depth) {
        normalize(attended, x, count, m->width, m->encoder[e->layer].norm);
        multiply(attended, attended, count, m->encoder[e->layer].inputs, REPLACE);
    } else {
        normalize(x, x, count, m->width, m->encoder_norm);
    }
}

INLINE Rows columns(const Encoding *e, int third, int head) {
    return (Rows){e->attended.at + third * e->model->width + head * BLOCK, e->attended.stride};
}

static void attend_to_self(const Encoding *e, int head, float *scratch) {
    Rows queries = columns(e, 0, head);
    prepare_head((Head *)scratch, e->positions, columns(e, 1, head), columns(e, 2, head), &queries);
    attend((Head *)scratch, queries, e->positions, NULL, (Rows){0});
}

static void project_for_decoder(const Encoding *e, int chunk, float *scratch) {
    (void)scratch;
    multiply(rows_from(e->attended, chunk * CHUNK), rows_from(e->x, chunk * CHUNK),
             rows_in(e, chunk), e->model->decoder[e->layer].cross_inputs, REPLACE);
}

INLINE Head *head_at(const Model *m, const char *heads, int positions, int layer, int head) {
    return (Head *)(heads + (layer * (m->width / BLOCK) + head) * head_size(positions));
}

static void keep_for_decoder(const Encoding *e, int head, float *scratch) {
    (void)scratch;
    prepare_head(head_at(e->model, e->heads, e->positions, e->layer, head), e->positions,
                 columns(e, 0, head), columns(e, 1, head), NULL);
}

size_t encoding_size(const Model *m, int positions) {
    return m->decoder_depth * (m->width / BLOCK) * head_size(positions);
}

// Fills `heads`, which has `encoding_size` bytes. `features` is in (frame, mel bin) order, with two
// frames for each position, one frame of zeros before them and two after. Fails if memory is short.
bool encode(const Model *m, const float *features, int positions, char *heads, int threads) {
    size_t width = m->width, stride = 3 * width + LANES;
    size_t scratch_floats =
        CHUNK * widest(m->encoder) + (2 * CHUNK + 1) * width + head_size(positions) / 4;
    float *memory = allocate(positions * (width + stride) + threads * scratch_floats);
    if (!memory) return false;
    Encoding e = {
        .model = m, .features = features, .positions = positions, .threads = threads,
        .heads = heads, .scratch_floats = scratch_floats, .scratch = memory,
    };
    e.x = (Rows){memory + threads * scratch_floats, width};
    e.attended = (Rows){row_at(e.x, positions), stride};
    int chunks = (positions + CHUNK - 1) / CHUNK;
    for (e.layer = 0; e.layer < m->encoder_depth; e.layer++) {
        run_stage(&e, advance_rows, chunks);
        run_stage(&e, attend_to_self, width / BLOCK);
    }
    run_stage(&e, advance_rows, chunks);
    for (e.layer = 0; e.layer < m->decoder_depth; e.layer++) {
        run_stage(&e, project_for_decoder, chunks);
        run_stage(&e, keep_for_decoder, width / BLOCK);
    }
    free(memory);
    return true;
}
