/* The kernels of training's rollouts, for one target. */
#include "math/target.h"
#include "math/vector.h"

/* What the registers hold: sums for a row of a panel, or for a tile of other products. */
#define PANEL (BYTES == 64 ? 16 : 12)
#define TILE_ROWS (BYTES == 64 ? 4 : 3)
#define TILE_COLUMNS 4

#define EACH_PART(part) UNROLLED (size_t part = 0; (part) < LYAP_LANES; (part) += FLOATS)

INLINE float *entry(const struct lyap_lane_matrix *view, float *const *arrays, size_t i, size_t j)
{
    return arrays[view->array] + view->at + (ptrdiff_t)i * view->down + (ptrdiff_t)j * view->across;
}

INLINE floats fetch(bool shared, const float *from, size_t part)
{
    if (shared)
        return *from - (floats){0};
    return *(const floats *)(from + part);
}

INLINE void put(float *to, size_t part, floats value)
{
    *(floats *)(to + part) = value;
}

#define ENTRY_BY_ENTRY(name, value)                                                                \
    INLINE void sweep_##name(bool a_shared, bool b_shared, const struct lyap_lane_step *step,      \
                             float *const *arrays)                                                 \
    {                                                                                              \
        const float *a = entry(&step->a, arrays, 0, 0), *b = entry(&step->b, arrays, 0, 0);        \
        float *out = entry(&step->out, arrays, 0, 0);                                              \
        const ptrdiff_t a_next = step->a.across, b_next = step->b.across;                          \
        const ptrdiff_t out_next = step->out.across;                                               \
        for (size_t left = step->columns; left; left--, a += a_next, b += b_next, out += out_next) \
            EACH_PART (part) {                                                                     \
                floats x = fetch(a_shared, a, part);                                               \
                floats y __attribute__((unused)) = fetch(b_shared, b, part);                       \
                put(out, part, value);                                                             \
            }                                                                                      \
    }                                                                                              \
    static void name(const struct lyap_lane_step *step, float *const *arrays)                      \
    {                                                                                              \
        bool a_shared = step->a.array == LYAP_SHARED, b_shared = step->b.array == LYAP_SHARED;     \
        if (!a_shared && !b_shared)                                                                \
            sweep_##name(false, false, step, arrays);                                              \
        else if (!a_shared)                                                                        \
            sweep_##name(false, true, step, arrays);                                               \
        else                                                                                       \
            sweep_##name(true, b_shared, step, arrays);                                            \
    }

ENTRY_BY_ENTRY(copy, x)
ENTRY_BY_ENTRY(add, x + y)
ENTRY_BY_ENTRY(subtract, x - y)
ENTRY_BY_ENTRY(multiply, (x) * (y))
ENTRY_BY_ENTRY(divide, x / y)
ENTRY_BY_ENTRY(tanh_entries, tanh_floats(x))

static void total(const struct lyap_lane_step *step, float *const *arrays)
{
    const ptrdiff_t next = step->a.across;
    for (size_t j = 0; j < step->columns; j++)
        EACH_PART (part) {
            const float *a = entry(&step->a, arrays, j, 0);
            floats even = {0}, odd = {0};
            size_t left = step->inner;
            for (; left > 1; left -= 2, a += 2 * next) {
                even += fetch(false, a, part);
                odd += fetch(false, a + next, part);
            }
            if (left)
                even += fetch(false, a, part);
            put(entry(&step->out, arrays, 0, j), part, even + odd);
        }
}

/* The sums of a tile stay in registers. A shared b is a panel. */
INLINE void tile(size_t rows, size_t columns, bool shared, const struct lyap_lane_step *step,
                 float *const *arrays, size_t row, size_t column, const float *b_first)
{
    const struct lyap_lane_matrix a_view = step->a, b_view = step->b, c_view = step->c,
                                  to = step->out;
    const float *c = entry(&c_view, arrays, row, column);
    float *out = entry(&to, arrays, row, column);
    for (size_t part = 0; part < LYAP_LANES; part += FLOATS) {
        const float *a = entry(&a_view, arrays, row, 0);
        const float *b = b_first;
        floats sum[PANEL];
        UNROLLED (ptrdiff_t n = 0, width = (ptrdiff_t)columns; n < (ptrdiff_t)rows * width; n++)
            sum[n] = fetch(c_view.array == LYAP_SHARED,
                           c + n / width * c_view.down + n % width * c_view.across, part);
        for (size_t left = step->inner; left; left--) {
            UNROLLED (ptrdiff_t n = 0, width = (ptrdiff_t)columns; n < (ptrdiff_t)rows * width; n++)
                sum[n] += fetch(false, a + n / width * a_view.down, part) *
                          fetch(shared, b + n % width * (shared ? 1 : b_view.across), part);
            a += a_view.across;
            b += shared ? (ptrdiff_t)columns : b_view.down;
        }
        UNROLLED (ptrdiff_t n = 0, width = (ptrdiff_t)columns; n < (ptrdiff_t)rows * width; n++)
            put(out + n / width * to.down + n % width * to.across, part, sum[n]);
    }
}

static void shared_product(const struct lyap_lane_step *step, float *const *arrays)
{
    const float *panel = entry(&step->b, arrays, 0, 0);
    for (size_t column = 0, width; column < step->columns; column += width) {
        width = lyap_panel(step->columns - column, PANEL);
        UNROLLED (size_t columns = 1; columns <= PANEL; columns++)
            for (size_t row = 0; columns == width && row < step->rows; row++)
                tile(1, columns, true, step, arrays, row, column, panel);
        panel += width * step->inner;
    }
}

INLINE void strip(size_t rows, const struct lyap_lane_step *step, float *const *arrays, size_t row)
{
    for (size_t column = 0, width; column < step->columns; column += width) {
        width = step->columns - column;
        width = width > TILE_COLUMNS + 2 ? TILE_COLUMNS : width > TILE_COLUMNS ? 3 : width;
        UNROLLED (size_t columns = 1; columns <= TILE_COLUMNS; columns++)
            if (columns == width)
                tile(rows, columns, false, step, arrays, row, column,
                     entry(&step->b, arrays, 0, column));
    }
}

static void product(const struct lyap_lane_step *step, float *const *arrays)
{
    if (step->b.array == LYAP_SHARED) {
        shared_product(step, arrays);
        return;
    }
    for (size_t row = 0, height; row < step->rows; row += height) {
        height = lyap_panel(step->rows - row, TILE_ROWS);
        UNROLLED (size_t rows = 1; rows <= TILE_ROWS; rows++)
            if (rows == height)
                strip(rows, step, arrays, row);
    }
}

/* The lanes of two vectors in turn, from lane k of each, until they fill one. */
#define ZIP_2(k) (k), (k) + FLOATS, (k) + 1, (k) + 1 + FLOATS
#define ZIP_4(k) ZIP_2(k), ZIP_2((k) + 2)
#if BYTES == 64
#define ZIP(k) ZIP_4(k), ZIP_4((k) + 4)
#elif BYTES == 32
#define ZIP(k) ZIP_4(k)
#else
#define ZIP(k) ZIP_2(k)
#endif

/* Zipping a square's upper half with its lower, log2(FLOATS) times over, transposes it. */
INLINE void transpose(floats *square)
{
    UNROLLED (size_t done = 1; done < FLOATS; done *= 2) {
        floats zipped[FLOATS];
        UNROLLED (size_t i = 0; i < FLOATS / 2; i++) {
            floats upper = square[i], lower = square[i + FLOATS / 2];
            zipped[2 * i] = __builtin_shufflevector(upper, lower, ZIP(0));
            zipped[2 * i + 1] = __builtin_shufflevector(upper, lower, ZIP(FLOATS / 2));
        }
        UNROLLED (size_t i = 0; i < FLOATS; i++)
            square[i] = zipped[i];
    }
}

INLINE floats from_bfloat16(const lyap_bfloat16 *from)
{
    typedef lyap_bfloat16 halves __attribute__((vector_size(BYTES / 2), aligned(2), may_alias));
    typedef uint32_t words __attribute__((vector_size(BYTES)));
    return (floats)(__builtin_convertvector(*(const halves *)from, words) << 16);
}

static void add_rows(size_t count, size_t terms, const struct lyap_lane_rows *term, size_t ahead,
                     float *entries)
{
    for (size_t first = 0; first < count; first += FLOATS)
        for (size_t part = 0; part < LYAP_LANES; part += FLOATS) {
            floats square[FLOATS] = {0};
            for (const struct lyap_lane_rows *rows = term; rows < term + terms; rows++)
                UNROLLED (size_t i = 0; i < FLOATS; i++) {
                    const lyap_bfloat16 *from = rows->row[part + i] + first;
                    __builtin_prefetch(from + ahead, 0, 2);
                    square[i] += rows->share[part + i] * from_bfloat16(from);
                }
            transpose(square);
            UNROLLED (size_t i = 0; i < FLOATS; i++) {
                float *to = entries + (first + i) * LYAP_LANES;
                put(to, part, fetch(false, to, part) + square[i]);
            }
        }
}

const struct lyap_lane_kernels FOR_TARGET(lyap_lane_kernels) = {
    copy, add, subtract, multiply, divide, tanh_entries, total, product, PANEL, add_rows,
};
