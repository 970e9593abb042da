/* The dense arithmetic as a C programmer would write it on OpenBLAS. */
#include "contest.h"

#include "base/memory.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#define LAYERS 3
#define FEATURES 4

struct plain {
    struct rival rival;
    int states, contexts, cells, channels, head_width, width, rank;
    const float *lift, *mix[LAYERS], *kernel[LAYERS], *bias[LAYERS], *quadrature, *fixed;
    const float *head, *head_bias, *gains, *gains_bias;
    const double *factor, *size_weight, *lqr, *readout, *p, *basis, *core_slopes, *a, *b;
    const double *input, *first_bias, *hidden, *second_bias, *out, *origin, *setting_slopes;
    const double *origin_slopes, *numbers, *context_rates;
    float *features, *field[2];
    double *scratch;
};

static void squash(int count, int width, const float *bias, float *values)
{
    for (int i = 0; i < count; i += width)
        for (int j = 0; j < width; j++)
            values[i + j] = tanhf(values[i + j] + bias[j]);
}

static void multiply(int rows, int inner, int columns, const float *a, const float *b, float keep,
                     float *c)
{
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, columns, inner, 1, a, inner, b,
                columns, keep, c, columns);
}

static double policy(const struct plain *s, const double *z)
{
    int n = s->states, cells = s->cells, c = s->channels;
    double square = 1e-6;
    for (int i = 0; i < n; i++)
        square += s->size_weight[i] * (z[i] * s->factor[i]) * (z[i] * s->factor[i]);
    double inverse = 1 / sqrt(square), size = log(square) / 8;
    memcpy(s->features, s->fixed, sizeof(float) * FEATURES * (size_t)cells);
    for (int i = 0; i < cells; i++) {
        if (i < n)
            s->features[FEATURES * i] = (float)(z[i] * s->factor[i] * inverse);
        s->features[FEATURES * i + FEATURES - 1] = (float)size;
    }
    multiply(cells, FEATURES, c, s->features, s->lift, 0, s->field[0]);
    for (int k = 0; k < LAYERS; k++) {
        float *from = s->field[k % 2], *to = s->field[1 - k % 2];
        multiply(cells, c, c, from, s->mix[k], 0, to);
        multiply(cells, cells, c, s->kernel[k], from, 1, to);
        squash(cells * c, c, s->bias[k], to);
    }
    float *mean = s->field[1 - LAYERS % 2], *hidden = mean + c;
    cblas_sgemv(CblasRowMajor, CblasTrans, cells, c, 1, s->field[LAYERS % 2], c, s->quadrature, 1,
                0, mean, 1);
    cblas_sgemv(CblasRowMajor, CblasTrans, c, s->head_width, 1, s->head, s->head_width, mean, 1, 0,
                hidden, 1);
    squash(s->head_width, s->head_width, s->head_bias, hidden);
    float gain = cblas_sdot(s->head_width, hidden, 1, s->gains, 1) + *s->gains_bias;
    return gain * cblas_ddot(n, s->readout, 1, z, 1) - cblas_ddot(n, s->lqr, 1, z, 1);
}

static void apply(enum CBLAS_TRANSPOSE side, int rows, int columns, const double *a,
                  const double *x, double keep, double *y)
{
    cblas_dgemv(CblasRowMajor, side, rows, columns, 1, a, columns, x, 1, keep, y, 1);
}

static void softplus(int count, const double *bias, const double *sum, double *value, double *slope)
{
    for (int i = 0; i < count; i++) {
        double e = exp(sum[i] + bias[i]);
        value[i] = log(1 + e);
        slope[i] = e / (1 + e);
    }
}

static double certificate(const struct plain *s, const double *z, double *grad_z, double *grad_c)
{
    const int n = s->states, w = s->width, r = s->rank;
    /* The first five arrays are what the context's slopes act on. */
    double *delta1 = s->scratch, *gate1 = delta1 + w, *delta2 = gate1 + w, *gate2 = delta2 + w;
    double *h2 = gate2 + w, *h1 = h2 + w, *sum = h1 + w, *back = sum + w, *y = back + w;
    apply(CblasTrans, n, w, s->input, z, 0, sum);
    softplus(w, s->first_bias, sum, h1, delta1);
    apply(CblasTrans, w, w, s->hidden, h1, 0, sum);
    softplus(w, s->second_bias, sum, h2, delta2);
    for (int i = 0; i < w; i++)
        delta2[i] *= s->out[i], gate2[i] = delta2[i] * sum[i];
    apply(CblasNoTrans, w, w, s->hidden, delta2, 0, back);
    for (int i = 0; i < w; i++)
        delta1[i] *= back[i], gate1[i] = back[i] * h1[i];

    apply(CblasNoTrans, n, n, s->p, z, 0, grad_z);
    double value = cblas_ddot(n, grad_z, 1, z, 1) + cblas_ddot(w, s->out, 1, h2, 1) -
                   cblas_ddot(n, s->origin, 1, z, 1) - s->origin[n];
    apply(CblasNoTrans, n, w, s->input, delta1, 2, grad_z);
    cblas_daxpy(n, -1, s->origin, 1, grad_z, 1);

    apply(CblasNoTrans, s->contexts, 5 * w, s->setting_slopes, s->scratch, 0, grad_c);
    apply(CblasNoTrans, r, n, s->basis, z, 0, y);
    apply(CblasNoTrans, s->contexts * r, r, s->core_slopes, y, 0, y + r);
    for (int j = 0; j < s->contexts; j++) {
        const double *origin = s->origin_slopes + j * (n + 1);
        grad_c[j] +=
            cblas_ddot(r, y, 1, y + r + j * r, 1) - cblas_ddot(n, origin, 1, z, 1) - origin[n];
    }
    return value;
}

static void answer_plain(struct rival *rival, const double *z, double *answer)
{
    const struct plain *s = (struct plain *)rival;
    const double alpha = s->numbers[0], tolerance = s->numbers[1], limit = s->numbers[2];
    double *grad_z = answer + ANSWER_GRADIENTS, *grad_c = grad_z + s->states;
    double u = answer[ANSWER_PROPOSAL] = policy(s, z);
    answer[ANSWER_V] = certificate(s, z, grad_z, grad_c);
    apply(CblasNoTrans, s->states, s->states, s->a, z, 0, s->scratch);
    double idle = cblas_ddot(s->states, grad_z, 1, s->scratch, 1) + alpha * answer[ANSWER_V];
    double push = cblas_ddot(s->states, grad_z, 1, s->b, 1);
    u -= fmax(idle + push * u - tolerance, 0) / push;
    u = answer[ANSWER_COMMAND] = fmin(fmax(u, -limit), limit);
    answer[ANSWER_AUDIT] = idle + push * u;
    for (int j = 0; j < s->contexts; j++) {
        const double *rate = s->context_rates + 3 * j;
        answer[ANSWER_AUDIT] += grad_c[j] * (rate[0] + rate[1] * u * u + rate[2] * fabs(u * z[1]));
    }
}

static const double *doubles(const struct lyap_weights *arrays, const char *name)
{
    return lyap_weights_find(arrays, "%s", name)->values;
}

static const float *singles(const struct lyap_tensor *tensor)
{
    float *values = lyap_alloc(tensor->rows * tensor->columns, sizeof *values);
    for (size_t i = 0; i < tensor->rows * tensor->columns; i++)
        values[i] = (float)tensor->values[i];
    return values;
}

struct rival *open_plain(const struct lyap_weights *arrays)
{
    struct plain *s = lyap_alloc(1, sizeof *s);
#define DOUBLES(name) s->name = doubles(arrays, #name)
#define SINGLES(name) s->name = singles(lyap_weights_find(arrays, #name))
    SINGLES(lift), SINGLES(quadrature), SINGLES(fixed), SINGLES(head), SINGLES(head_bias);
    SINGLES(gains), SINGLES(gains_bias), DOUBLES(factor), DOUBLES(size_weight), DOUBLES(lqr);
    DOUBLES(readout), DOUBLES(p), DOUBLES(basis), DOUBLES(core_slopes), DOUBLES(a), DOUBLES(b);
    DOUBLES(input), DOUBLES(first_bias), DOUBLES(hidden), DOUBLES(second_bias), DOUBLES(out);
    DOUBLES(origin), DOUBLES(setting_slopes), DOUBLES(origin_slopes), DOUBLES(numbers);
    DOUBLES(context_rates);
    for (int k = 0; k < LAYERS; k++) {
        s->mix[k] = singles(lyap_weights_find(arrays, "mix%d", k));
        s->kernel[k] = singles(lyap_weights_find(arrays, "kernel%d", k));
        s->bias[k] = singles(lyap_weights_find(arrays, "bias%d", k));
    }
    const struct lyap_tensor *input = lyap_weights_find(arrays, "input"),
                             *head = lyap_weights_find(arrays, "head");
    size_t cells = lyap_weights_find(arrays, "fixed")->rows;
    s->rival.answer = answer_plain;
    s->states = (int)input->rows, s->width = (int)input->columns, s->cells = (int)cells;
    s->channels = (int)head->rows, s->head_width = (int)head->columns;
    s->contexts = (int)lyap_weights_find(arrays, "context_rates")->rows;
    s->rank = (int)lyap_weights_find(arrays, "basis")->rows;
    s->features = lyap_alloc(cells * FEATURES, sizeof(float));
    s->field[0] = lyap_alloc(cells * head->rows, sizeof(float));
    s->field[1] = lyap_alloc(cells * head->rows, sizeof(float));
    s->scratch = lyap_doubles(8 * input->columns + (1 + LYAP_MAX_CONTEXTS) * input->rows);
    openblas_set_num_threads(1);
    return &s->rival;
}
