/* Norm, Snake and convolution in one pass over a signal of [frames, channels] floats.
 *
 * The convolution is overlap-save. Blocks of 16 or 32 frames go through a real FFT, each frequency mixes channels in a
 * matrix product, and the inverse FFT gives the outputs that did not wrap round. Every vector runs across channels, so
 * the FFT is scalar code, and a tile of blocks stays in the cache from its first read to its last write.
 */
#include "panels.h"
#include "threads.h"

enum { MAX_BLOCK = 32, MAX_TILE = 48 };

/* blocks.py passes these in the same order. */
typedef struct {
    const float *x;
    const float *activation; /* [3, channels]: scale, shift and alpha. With none, x is convolved as it is. */
    const float *other;      /* Like x: what a convolution adds to its output, or the gradient that a slope scales. */
    float *out;              /* It may be `other`, and never x. */
    float *sums;             /* [tiles, 2, channels], zeroed. Each tile has its own, so their order is of no account. */
    const factor *panels;    /* A packed matrix of [channels, channels] for each product. */
    const float *scales;
    const float *bias;
    float *scratch; /* [threads, block + 3, tile * channels + LINE] */
    int64_t frames, channels, tile, tiles, threads, taps, dilation, block;
} Work;

/* Activation */

/* The distance to the nearest whole number. Adding 1.5 * 2^23 rounds the fraction away. */
INLINE vec wrap(vec turns) { return turns - ((turns + 12582912.0f) - 12582912.0f); }

/* sin(pi * turns), give or take its sign, to 2e-7 */
INLINE vec sine(vec turns) {
    vec r = wrap(turns), s = r * r;
    return r * (3.14159264f + s * (-5.16771008f + s * (2.55007739f + s * (-0.59829041f + s * 0.07765591f))));
}

typedef struct {
    vec scale, shift, turns, inverse;
} Snake;

INLINE Snake snake_at(const Work *w, int64_t channel) {
    const float *row = w->activation + channel;
    vec alpha = AT(row + 2 * w->channels);
    return (Snake){AT(row), AT(row + w->channels), alpha * 0.318309886f, 1.0f / alpha};
}

INLINE vec snake(Snake s, vec x) {
    vec z = x * s.scale + s.shift, wave = sine(z * s.turns);
    return z + wave * wave * s.inverse;
}

/* 1 + sin(2 alpha z) = 2 sin^2(alpha z + pi / 4) */
INLINE vec snake_slope(Snake s, vec x) {
    vec wave = sine((x * s.scale + s.shift) * s.turns + 0.25f);
    return 2.0f * wave * wave;
}

/* Real FFTs. A spectrum is laid out as the first and the last frequency, then a real and an imaginary part for each
 * other one. The inverse is not divided by the length: the weights are. */

static const float COSINE[9] = {1.0f,        0.98078528f, 0.92387953f, 0.83146961f, 0.70710678f,
                                0.55557023f, 0.38268343f, 0.19509032f, 0.0f};

INLINE void fft2(const vec *x, int stride, vec *y) { y[0] = x[0] + x[stride], y[1] = x[0] - x[stride]; }
INLINE void inverse2(const vec *y, vec *x, int stride) { x[0] = y[0] + y[1], x[stride] = y[0] - y[1]; }

#define DEFINE_FFT(N, HALF)                                                                                            \
    INLINE void fft##N(const vec *x, int stride, vec *y) {                                                             \
        vec even[HALF], odd[HALF];                                                                                     \
        fft##HALF(x, 2 * stride, even), fft##HALF(x + stride, 2 * stride, odd);                                        \
        y[0] = even[0] + odd[0], y[1] = even[0] - odd[0], y[HALF] = even[1], y[HALF + 1] = -odd[1];                    \
        UNROLL for (int k = 2; k < HALF; k += 2) {                                                                     \
            float c = COSINE[k * 16 / N], s = COSINE[8 - k * 16 / N];                                                  \
            vec re = c * odd[k] + s * odd[k + 1], im = c * odd[k + 1] - s * odd[k];                                    \
            y[k] = even[k] + re, y[k + 1] = even[k + 1] + im;                                                          \
            y[N - k] = even[k] - re, y[N - k + 1] = im - even[k + 1];                                                  \
        }                                                                                                              \
    }                                                                                                                  \
    INLINE void inverse##N(const vec *y, vec *x, int stride) {                                                         \
        vec even[HALF], odd[HALF];                                                                                     \
        even[0] = y[0] + y[1], odd[0] = y[0] - y[1], even[1] = 2.0f * y[HALF], odd[1] = -2.0f * y[HALF + 1];           \
        UNROLL for (int k = 2; k < HALF; k += 2) {                                                                     \
            float c = COSINE[k * 16 / N], s = COSINE[8 - k * 16 / N];                                                  \
            vec re = y[k] - y[N - k], im = y[k + 1] + y[N - k + 1];                                                    \
            even[k] = y[k] + y[N - k], even[k + 1] = y[k + 1] - y[N - k + 1];                                          \
            odd[k] = c * re - s * im, odd[k + 1] = c * im + s * re;                                                    \
        }                                                                                                              \
        inverse##HALF(even, x, 2 * stride), inverse##HALF(odd, x + stride, 2 * stride);                                \
    }
DEFINE_FFT(4, 2)
DEFINE_FFT(8, 4)
DEFINE_FFT(16, 8)
DEFINE_FFT(32, 16)

/* Convolution */

/* Write the rows of one slot as factors. */
static void real_factors(const Work *w, const float *from, factor *to, float *scales) {
    for (int64_t row = 0, at = 0; row < w->tile; row++, at += w->channels) {
        vec squares = {0};
        for (int64_t n = at; n < at + w->channels; n += LANES) squares += AT(from + n) * AT(from + n);
        const float inverse = 1.0f / (scales[row] = scale_for(total(squares)));
        for (int64_t n = at; n < at + w->channels; n += LANES) store_factors(to + n, AT(from + n) * inverse);
    }
}

/* Write the sum of two slots, and then each of them, as factors. The three share a scale, which fits the longest. */
static void complex_factors(const Work *w, const float *re, const float *im, factor *to, float *scales) {
    const int64_t size = w->tile * w->channels;
    for (int64_t row = 0, at = 0; row < w->tile; row++, at += w->channels) {
        vec of_re = {0}, of_im = {0};
        for (int64_t n = at; n < at + w->channels; n += LANES)
            of_re += AT(re + n) * AT(re + n), of_im += AT(im + n) * AT(im + n);
        scales[row] = scale_for(2.0f * total(of_re + of_im));
    }
    for (int64_t row = 0, at = 0; row < w->tile; row++, at += w->channels) {
        const float inverse = 1.0f / scales[row];
        for (int64_t n = at; n < at + w->channels; n += LANES) {
            const vec x = AT(re + n) * inverse, y = AT(im + n) * inverse;
            store_factors(to + n, x + y), store_factors(to + size + n, x), store_factors(to + 2 * size + n, y);
        }
    }
}

/* out = start + left times the weights of one product */
INLINE void mix(const Work *w, const factor *left, const float *scales, int product, const float *start, float *out) {
    const int64_t channels = w->channels;
    const Scaled weights = {w->panels + product * channels * channels, w->scales + product * channels};
    multiply_panels((Scaled){left, scales}, weights, start, channels, out, channels, w->tile, channels, channels);
}

/* Mix the channels of each frequency in place. A complex product takes three real ones (Gauss). */
static void mix_channels(const Work *w, float *slots, int64_t slot) {
    const int64_t size = w->tile * w->channels;
    factor *left = (factor *)(slots + w->block * slot);
    float scales[MAX_TILE];
    for (int i = 0; i < 2; i++) {
        real_factors(w, slots + i * slot, left, scales);
        mix(w, left, scales, i, 0, slots + i * slot);
    }
    for (int i = 2, product = 2; i < w->block; i += 2, product += 3) {
        float *re = slots + i * slot, *im = re + slot;
        complex_factors(w, re, im, left, scales);
        mix(w, left, scales, product, 0, re);
        mix(w, left + size, scales, product + 1, re, im);
        mix(w, left + 2 * size, scales, product + 2, re, re);
    }
}

/* A dilated convolution is a plain one on interleaved sub-sequences, and each of those has its own blocks. */
INLINE int64_t first_output(const Work *w, int64_t index) {
    return index / w->dilation * w->dilation * (w->block - w->taps + 1) + index % w->dilation;
}

INLINE void prefetch(const Work *w, const float *signal, int64_t frame, int64_t channel) {
    __builtin_prefetch((const void *)((uintptr_t)signal + 4 * (frame * w->channels + channel)), 0, 2);
}

INLINE void read_block(const Work *w, const int block, int64_t index, float *to, int64_t slot) {
    const int64_t channels = w->channels, margin = w->taps / 2 * w->dilation;
    const int64_t first = first_output(w, index) - margin, next = first_output(w, index + 1) - margin;
    for (int64_t channel = 0; channel < channels; channel += LANES) {
        vec x[MAX_BLOCK], y[MAX_BLOCK];
        Snake s = w->activation ? snake_at(w, channel) : (Snake){{0}, {0}, {0}, {0}};
        for (int n = 0; n < block; n++) {
            int64_t frame = first + n * w->dilation;
            prefetch(w, w->x, next + n * w->dilation, channel);
            x[n] = (vec){0};
            if (frame >= 0 && frame < w->frames) {
                vec value = AT(w->x + frame * channels + channel);
                x[n] = w->activation ? snake(s, value) : value;
            }
        }
        block == 32 ? fft32(x, 1, y) : fft16(x, 1, y);
        UNROLL for (int n = 0; n < block; n++) AT(to + n * slot + channel) = y[n];
    }
}

INLINE void write_block(const Work *w, const int block, int64_t index, const float *from, int64_t slot, float *sums) {
    const int64_t channels = w->channels, first = first_output(w, index), next = first_output(w, index + 1);
    for (int64_t channel = 0; channel < channels; channel += LANES) {
        vec x[MAX_BLOCK], y[MAX_BLOCK], sum = {0}, squares = {0}, bias = w->bias ? AT(w->bias + channel) : (vec){0};
        UNROLL for (int n = 0; n < block; n++) y[n] = AT(from + n * slot + channel);
        block == 32 ? inverse32(y, x, 1) : inverse16(y, x, 1);
        for (int64_t n = 0, frame = first; n <= block - w->taps && frame < w->frames; n++, frame += w->dilation) {
            vec value = x[n] + bias;
            prefetch(w, w->out, next + n * w->dilation, channel);
            if (w->other) {
                prefetch(w, w->other, next + n * w->dilation, channel);
                value += AT(w->other + frame * channels + channel);
            }
            AT(w->out + frame * channels + channel) = value;
            sum += value, squares += value * value;
        }
        AT(sums + channel) += sum, AT(sums + channels + channel) += squares;
    }
}

INLINE void convolve_blocks(const Work *w, const int block, int64_t tile, int64_t thread) {
    const int64_t channels = w->channels, slot = w->tile * channels + LINE; /* A line more spreads slots over sets. */
    float *slots = w->scratch + thread * (block + 3) * slot, *sums = w->sums + tile * 2 * channels;
    for (int64_t row = 0; row < w->tile; row++)
        read_block(w, block, tile * w->tile + row, slots + row * channels, slot);
    mix_channels(w, slots, slot);
    for (int64_t row = 0; row < w->tile; row++)
        write_block(w, block, tile * w->tile + row, slots + row * channels, slot, sums);
}

static void convolve_tile(const void *job, int64_t tile, int64_t thread) {
    const Work *w = job;
    w->block == 32 ? convolve_blocks(w, 32, tile, thread) : convolve_blocks(w, 16, tile, thread);
}

/* Passes with no convolution. A tile is a run of frames. */

enum Pass { MEASURE, ACTIVATE, SLOPE };

INLINE void pass_over(const Work *w, const enum Pass pass, int64_t tile) {
    const int64_t channels = w->channels, stop = least((tile + 1) * w->tile, w->frames);
    float *sums = w->sums + tile * 2 * channels;
    for (int64_t first = tile * w->tile; first < stop; first += 8) {
        for (int64_t channel = 0; channel < channels; channel += LANES) {
            Snake s = pass == MEASURE ? (Snake){{0}, {0}, {0}, {0}} : snake_at(w, channel);
            vec sum = {0}, products = {0};
            for (int64_t frame = first; frame < first + 8 && frame < stop; frame++) {
                int64_t at = frame * channels + channel;
                vec x = AT(w->x + at), value = x;
                prefetch(w, w->x, frame + 8, channel);
                if (pass == ACTIVATE) AT(w->out + at) = value = snake(s, x);
                if (pass == SLOPE) AT(w->out + at) = value = AT(w->other + at) * snake_slope(s, x);
                sum += value, products += value * x;
            }
            AT(sums + channel) += sum, AT(sums + channels + channel) += products;
        }
    }
}

static void measure_tile(const void *job, int64_t tile, int64_t thread) { pass_over(job, MEASURE, tile); }
static void activate_tile(const void *job, int64_t tile, int64_t thread) { pass_over(job, ACTIVATE, tile); }
static void slope_tile(const void *job, int64_t tile, int64_t thread) { pass_over(job, SLOPE, tile); }

void convolve(const Work *w) { run(w, convolve_tile, w->tiles, w->threads); }
void measure(const Work *w) { run(w, measure_tile, w->tiles, w->threads); }
void activate(const Work *w) { run(w, activate_tile, w->tiles, w->threads); }
void slope(const Work *w) { run(w, slope_tile, w->tiles, w->threads); }
