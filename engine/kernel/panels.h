/* The product of a few rows with a panel of packed weights, on which the rest of the kernel is built.
 *
 * With AVX2, both factors are 16-bit integers, of which an instruction multiplies twice as many as it does floats. Each
 * row and each column of weights is scaled to the length UNIT, so no sum can overflow (Cauchy-Schwarz). Elsewhere they
 * stay floats.
 */
#include <stdint.h>

#if defined(__AVX512BW__)
enum { LANES = 16, COLUMNS = 4 };
#elif defined(__AVX__)
enum { LANES = 8, COLUMNS = 2 };
#elif defined(__aarch64__)
enum { LANES = 4, COLUMNS = 4 };
#else
enum { LANES = 4, COLUMNS = 2 };
#endif
/* A product keeps ROWS x COLUMNS vectors in registers. Weights are packed in panels of that width. */
enum { ROWS = 6, PANEL = COLUMNS * LANES, LINE = 16, UNIT = 32700 };

typedef float vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
#define AT(pointer) (*(vec *)(pointer))
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 32")

INLINE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

INLINE float total(vec x) {
    float parts[LANES];
    AT(parts) = x;
    UNROLL for (int half = LANES / 2; half; half /= 2)
        UNROLL for (int i = 0; i < half; i++) parts[i] += parts[i + half];
    return parts[0];
}

#ifdef __AVX2__
#include <immintrin.h>

typedef int16_t factor;
typedef int32_t lane __attribute__((may_alias)); /* Two neighbouring factors. */
typedef int32_t lanes __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

/* What a unit of the factors stands for, in a row with this sum of squares. It is never zero. */
INLINE float scale_for(float squares) { return __builtin_sqrtf(squares + 1e-36f) * (1.0f / UNIT); }

INLINE void store_factors(factor *to, vec x) {
#ifdef __AVX512BW__
    _mm256_storeu_si256((__m256i *)to, _mm512_cvtsepi32_epi16(_mm512_cvtps_epi32(x)));
#else
    __m256i whole = _mm256_cvtps_epi32(x);
    _mm_storeu_si128((__m128i *)to, _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1)));
#endif
}

/* Given the intrinsics, compilers reorder the sums, and run out of registers. */
INLINE lanes add_product(lanes sum, lanes a, lanes b) {
#if defined(__AVX512VNNI__) && defined(__AVX512BW__)
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#elif defined(__AVXVNNI__)
    __asm__("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
#else
    lanes product;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sum), "=&v"(product) : "v"(a), "v"(b));
#endif
    return sum;
}

#else
typedef float factor, lane;
typedef vec lanes;

INLINE float scale_for(float squares) { return 1.0f; }
INLINE void store_factors(factor *to, vec x) { AT(to) = x; }
INLINE lanes add_product(lanes sum, lanes a, lanes b) { return sum + a * b; }
#endif

enum { PER_LANE = sizeof(lane) / sizeof(factor) };

/* A matrix of factors, with a scale for each row on the left of a product, or for each column on the right. */
typedef struct {
    const factor *factors;
    const float *scales;
} Scaled;

/* out = start + a b, for a multiple of ROWS rows and of PANEL columns. `start` may be `out`, or be missing, and with a
 * stride of zero it is a bias. Weights come from far memory, so the next panel is fetched early. */
static void multiply_panels(Scaled a, Scaled b, const float *start, int64_t start_stride, float *out, int64_t stride,
                            int64_t rows, int64_t columns, int64_t depth) {
    const int64_t steps = depth / PER_LANE;
    for (int64_t column = 0; column < columns; column += PANEL) {
        const lane *panel = (const lane *)b.factors + column * steps;
        for (int64_t row = 0; row < rows; row += ROWS) {
            const lane *ahead = panel + steps * (PANEL + (row / ROWS * LINE < PANEL ? row / ROWS * LINE : 0));
            const lane *left = (const lane *)a.factors + row * steps;
            lanes sum[ROWS][COLUMNS];
            UNROLL for (int i = 0; i < ROWS; i++)
                UNROLL for (int j = 0; j < COLUMNS; j++) sum[i][j] = (lanes){0};
            for (int64_t k = 0; k < steps; k++) {
                lanes right[COLUMNS];
                __builtin_prefetch(ahead + k * LINE, 0, 2);
                UNROLL for (int j = 0; j < COLUMNS; j++) right[j] = *(const lanes *)(panel + k * PANEL + j * LANES);
                UNROLL for (int i = 0; i < ROWS; i++) {
                    lanes spread = left[i * steps + k] - (lanes){0};
                    UNROLL for (int j = 0; j < COLUMNS; j++) sum[i][j] = add_product(sum[i][j], spread, right[j]);
                }
            }
            UNROLL for (int i = 0; i < ROWS; i++)
                UNROLL for (int j = 0; j < COLUMNS; j++) {
                    const int64_t at = column + j * LANES;
                    vec value = __builtin_convertvector(sum[i][j], vec) * (a.scales[row + i] * AT(b.scales + at));
                    if (start) value += AT(start + (row + i) * start_stride + at);
                    AT(out + (row + i) * stride + at) = value;
                }
        }
    }
}
