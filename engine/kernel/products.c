/* Matrix products with frozen weights, and the packing of those weights. */
#include <string.h>

#include "panels.h"
#include "threads.h"

int64_t panel_width(void) { return PANEL; }
int64_t factor_bytes(void) { return sizeof(factor); }

/* products.py passes these in the same order. */
typedef struct {
    const float *x;  /* Rows of `width` floats, `stride` apart, which may overlap. To `pack`, they are the weights. */
    factor *panels;  /* [columns / PANEL, depth / PER_LANE, PANEL, PER_LANE] */
    float *scales;   /* [columns] */
    const float *bias;
    float *out;      /* [rows, rounded up to ROWS, columns] */
    float *scratch;  /* [threads, tile * (depth + 1)] */
    int64_t rows, width, stride, depth, columns, tile, span, threads;
} Product;

/* Write a row as factors, with zeros up to `depth`, and return its scale. A row past the last is all zeros. */
static float to_factors(const Product *p, int64_t row, factor *to) {
    const int64_t width = row < p->rows ? p->width : 0, whole = width / LANES * LANES;
    const float *from = p->x + (row < p->rows ? row * p->stride : 0);
    vec tail = {0};
    memcpy(&tail, from + whole, (width - whole) * sizeof(float));
    vec squares = tail * tail;
    for (int64_t k = 0; k < whole; k += LANES) squares += AT(from + k) * AT(from + k);
    const float scale = scale_for(total(squares)), inverse = 1.0f / scale;
    for (int64_t k = 0; k < whole; k += LANES) store_factors(to + k, AT(from + k) * inverse);
    for (int64_t k = whole; k < p->depth; k += LANES, tail = (vec){0}) store_factors(to + k, tail * inverse);
    return scale;
}

INLINE float *own_scratch(const Product *p, int64_t thread) { return p->scratch + thread * p->tile * (p->depth + 1); }

static void pack_panel(const void *job, int64_t panel, int64_t thread) {
    const Product *p = job;
    const int64_t steps = p->depth / PER_LANE;
    factor *rows = (factor *)own_scratch(p, thread);
    for (int64_t i = 0; i < PANEL; i++)
        p->scales[panel * PANEL + i] = to_factors(p, panel * PANEL + i, rows + i * p->depth);
    lane *to = (lane *)p->panels + panel * PANEL * steps;
    for (int64_t k = 0; k < steps; k++)
        for (int64_t i = 0; i < PANEL; i++) to[k * PANEL + i] = ((const lane *)rows)[i * steps + k];
}

INLINE int64_t num_spans(const Product *p) { return (p->columns + p->span - 1) / p->span; }

/* A tile is `tile` rows by `span` columns. */
static void multiply_tile(const void *job, int64_t tile, int64_t thread) {
    const Product *p = job;
    const int64_t first = tile / num_spans(p) * p->tile, column = tile % num_spans(p) * p->span;
    const int64_t rows = least(p->tile, (p->rows - first + ROWS - 1) / ROWS * ROWS);
    float *scales = own_scratch(p, thread);
    factor *factors = (factor *)(scales + p->tile);
    for (int64_t i = 0; i < rows; i++) scales[i] = to_factors(p, first + i, factors + i * p->depth);
    const Scaled weights = {p->panels + column * p->depth, p->scales + column};
    const float *bias = p->bias ? p->bias + column : 0;
    float *out = p->out + first * p->columns + column;
    const int64_t columns = least(p->span, p->columns - column);
    multiply_panels((Scaled){factors, scales}, weights, bias, 0, out, p->columns, rows, columns, p->depth);
}

void pack(const Product *p) { run(p, pack_panel, p->columns / PANEL, p->threads); }
void multiply(const Product *p) { run(p, multiply_tile, (p->rows + p->tile - 1) / p->tile * num_spans(p), p->threads); }
