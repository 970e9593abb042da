#include "model/model.h"

#include "base/memory.h"
#include "model/icnn.h"
#include "model/imported.h"
#include "model/local.h"
#include "model/operator.h"
#include "model/quadratic.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT "lyapd-model"
#define FORMAT_VERSION "1"
/* Without certificate.bound, each setpoint is bound to this share of its scale. */
#define DEFAULT_BOUND 0.02
/* The tube leaves 0.4 of the bound for the estimate's error: four sigmas, and the bias. */
#define NOISE_SIGMAS 10
#define BIAS_ROOM 2.5
#define UNNOTED_ALPHA 0.5

/* Offsets into a schedule or into the work. */
struct lyap_model_offsets {
    size_t unit, gain, quadratic, icnn, policy, total;
};

struct lyap_model {
    size_t states, inputs;
    double scale;
    struct lyap_model_offsets schedule, work;
    struct lyap_quadratic quadratic;
    struct lyap_icnn *icnn;
    struct lyap_operator *operator_net;
    struct lyap_imported *imported;
    const double *gain;
    struct lyap_lqr_problem problem;
    const struct lyap_plant *plant;
    struct lyap_weights *weights;
    struct lyap_grid grid;
    struct lyap_hash hash;
};

static void apply_scale(const struct lyap_model *model, size_t count, double *values)
{
    const double scale = model->scale;
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        values[i] *= scale;
}

double lyap_model_unit(const struct lyap_plant *plant, size_t index)
{
    if (index < plant->states)
        return plant->variable[index].scale;
    const struct lyap_variable *input = &plant->variable[index + plant->contexts];
    return (input->max - input->min) / 2;
}

struct lyap_weights *lyap_model_blank(const struct lyap_plant *plant, const struct lyap_grid *grid)
{
    struct lyap_weights *weights = lyap_weights_new();
    lyap_weights_set_note(weights, "format", FORMAT);
    lyap_weights_set_note(weights, "version", FORMAT_VERSION);
    lyap_weights_set_note(weights, "layout", "%s", plant->layout.hex);
    lyap_weights_set_note(weights, "plant", "%s", basename(plant->path));
    lyap_weights_set_note(weights, "plant.sha256", "%s", plant->hash.hex);
    lyap_grid_store(grid, weights);
    double *scale = lyap_weights_add(weights, 1, plant->states + plant->inputs, "fixed.scale");
    for (size_t i = 0; i < plant->states + plant->inputs; i++)
        scale[i] = lyap_model_unit(plant, i);
    return weights;
}

static int check_notes(const struct lyap_weights *weights, const struct lyap_plant *plant,
                       struct lyap_error *error)
{
    const char *format = lyap_weights_note(weights, "format");
    const char *version = lyap_weights_note(weights, "version");
    const char *layout = lyap_weights_note(weights, "layout");
    const char *origin = lyap_weights_note(weights, "plant");
    if (!format || strcmp(format, FORMAT) != 0 || !version || !layout)
        return lyap_fail(error, "a safetensors file, but not a model: make one with lyapctl "
                                "design, train or import");
    if (strcmp(version, FORMAT_VERSION) != 0)
        return lyap_fail(
            error, "the format's version is %s, and this program reads " FORMAT_VERSION, version);
    if (strcmp(layout, plant->layout.hex) != 0)
        return lyap_fail(error,
                         "made for another plant (%s): the names or order of states, context and "
                         "inputs differ from those of %s",
                         origin ? origin : "not named", plant->path);
    return 0;
}

static int read_quadratic(struct lyap_model *model, struct lyap_error *error)
{
    const struct lyap_weights *weights = model->weights;
    size_t n = model->states, m = model->inputs;
    if (lyap_grid_read(&model->grid, weights, model->plant, error))
        return -1;
    size_t nodes = lyap_grid_nodes(&model->grid);
    const struct lyap_tensor *scale = lyap_weights_need(weights, error, 1, n + m, "fixed.scale");
    const struct lyap_tensor *gain = lyap_weights_need(weights, error, nodes, m * n, "lqr.gain");
    if (!scale || !gain ||
        (lyap_weights_find(weights, "keep.bound") &&
         !lyap_weights_need(weights, error, 1, n, "keep.bound")))
        return -1;
    for (size_t i = 0; i < n + m; i++)
        if (!(scale->values[i] > 0))
            return lyap_fail(error, "fixed.scale holds a scale that is not positive");
    model->gain = gain->values;
    /* The states' units, in which P is checked and inverted. */
    const struct lyap_tensor *unit = lyap_weights_find(weights, "fixed.unit")
                                         ? lyap_weights_need(weights, error, 1, n, "fixed.unit")
                                         : scale;
    if (!unit || lyap_lqr_problem_read(&model->problem, model->plant, weights, error) ||
        lyap_quadratic_open(&model->quadratic, weights, n, nodes, unit->values, error))
        return -1;
    if (model->problem.weight && !model->quadratic.whole)
        lyap_quadratic_make_whole(&model->quadratic, nodes);
    return 0;
}

static bool has_tensors(const struct lyap_weights *weights, const char *prefix)
{
    for (size_t k = 0; k < weights->tensors; k++)
        if (!strncmp(weights->tensor[k].name, prefix, strlen(prefix)))
            return true;
    return false;
}

/* A network that lacks its first tensor is an error, and must not pass for an absent one. */
static int read_networks(struct lyap_model *model, struct lyap_error *error)
{
    const struct lyap_weights *w = model->weights;
    const size_t any = LYAP_ANY_SIZE;
    if (has_tensors(w, "icnn.")) {
        if (!lyap_weights_need(w, error, any, any, "icnn.0.bias"))
            return -1;
        model->icnn = lyap_icnn_new(w, model->states, model->grid.axes,
                                    lyap_weights_find(w, "fixed.scale")->values, error);
        if (!model->icnn)
            return -1;
    }
    if (has_tensors(w, "imported.") || lyap_imported_is_present(w)) {
        if (has_tensors(w, "operator."))
            return lyap_fail(error, "it holds two policies: an operator and an imported one");
        model->imported = lyap_imported_new(model->plant, w, error);
        return model->imported ? 0 : -1;
    }
    if (!has_tensors(w, "operator."))
        return 0;
    if (lyap_weights_need(w, error, any, any, "operator.0.mix"))
        model->operator_net = lyap_operator_new(w, model->plant, error);
    return model->operator_net ? 0 : -1;
}

static void lay_out(struct lyap_model *model)
{
    struct lyap_model_offsets *schedule = &model->schedule, *work = &model->work;
    schedule->unit = lyap_reserve(&schedule->total, model->grid.axes + 1);
    schedule->gain = lyap_reserve(&schedule->total, model->inputs * model->states);
    schedule->quadratic = lyap_reserve(
        &schedule->total, lyap_quadratic_schedule_size(&model->quadratic, &model->grid));
    work->quadratic = lyap_reserve(&work->total, model->quadratic.work_size);
    if (model->icnn) {
        schedule->icnn = lyap_reserve(&schedule->total, lyap_icnn_schedule_size(model->icnn));
        work->icnn = lyap_reserve(&work->total, lyap_icnn_work_size(model->icnn));
    }
    if (model->imported)
        work->policy = lyap_reserve(&work->total, lyap_imported_work_size(model->imported));
    if (model->operator_net)
        work->policy = lyap_reserve(&work->total, lyap_operator_work_size(model->operator_net));
}

struct lyap_model *lyap_model_parse(const char *path, const void *bytes, size_t size,
                                    const struct lyap_plant *plant, struct lyap_error *error)
{
    struct lyap_weights *weights = lyap_weights_decode(path, bytes, size, error);
    if (!weights)
        return NULL;
    struct lyap_model *model = lyap_alloc(1, sizeof *model);
    *model = (struct lyap_model){.states = plant->states,
                                 .inputs = plant->inputs,
                                 .scale = 1,
                                 .plant = plant,
                                 .weights = weights,
                                 .hash = lyap_hash_bytes(bytes, size)};
    if (check_notes(weights, plant, error) || read_quadratic(model, error) ||
        read_networks(model, error)) {
        lyap_fail(error, "%s: %s", path, error->text);
        lyap_model_free(model);
        return NULL;
    }
    lay_out(model);
    return model;
}

struct lyap_model *lyap_model_load(const char *path, const struct lyap_plant *plant,
                                   struct lyap_error *error)
{
    size_t size;
    char *bytes = lyap_file_read(path, LYAP_MODEL_FILE_LIMIT, &size, error);
    struct lyap_model *model = bytes ? lyap_model_parse(path, bytes, size, plant, error) : NULL;
    free(bytes);
    return model;
}

struct lyap_model *lyap_model_new(const char *path, const struct lyap_weights *weights,
                                  const struct lyap_plant *plant, struct lyap_error *error)
{
    size_t size;
    char *bytes = lyap_weights_encode(weights, &size);
    struct lyap_model *model = lyap_model_parse(path, bytes, size, plant, error);
    free(bytes);
    return model;
}

void lyap_model_free(struct lyap_model *model)
{
    if (!model)
        return;
    lyap_quadratic_close(&model->quadratic);
    lyap_icnn_free(model->icnn);
    lyap_operator_free(model->operator_net);
    lyap_imported_free(model->imported);
    lyap_weights_free(model->weights);
    free(model);
}

struct lyap_hash lyap_model_hash(const struct lyap_model *model)
{
    return model->hash;
}

bool lyap_model_has_policy(const struct lyap_model *model)
{
    return model->operator_net || model->imported;
}

bool lyap_model_has_lqr(const struct lyap_model *model)
{
    return !lyap_weights_note(model->weights, "design.lqr");
}

bool lyap_model_has_icnn(const struct lyap_model *model)
{
    return model->icnn;
}

const struct lyap_weights *lyap_model_weights(const struct lyap_model *model)
{
    return model->weights;
}

const struct lyap_grid *lyap_model_grid(const struct lyap_model *model)
{
    return &model->grid;
}

static double noted(const struct lyap_weights *weights, const char *key, double fallback)
{
    const char *note = lyap_weights_note(weights, key);
    double value = note ? strtod(note, NULL) : 0;
    return value > 0 && isfinite(value) ? value : fallback;
}

double lyap_model_rate(const struct lyap_model *model)
{
    return noted(model->weights, "design.decay", noted(model->weights, "design.rate", 0));
}

void lyap_model_default_alpha(const struct lyap_weights *weights, struct lyap_config *config)
{
    if (isnan(config->alpha))
        config->alpha = noted(weights, "keep.alpha", noted(weights, "design.alpha", UNNOTED_ALPHA));
}

double lyap_model_noise_bound(const struct lyap_plant *plant, size_t state)
{
    double bound = 0;
    for (size_t o = 0; o < plant->outputs; o++) {
        const struct lyap_output *output = &plant->output[o];
        double sigma = hypot(output->noise, output->resolution / sqrt(12));
        if (output->variable == (long)state)
            bound = NOISE_SIGMAS * sigma + BIAS_ROOM * output->bias;
    }
    return bound;
}

double lyap_model_default_bound(const struct lyap_plant *plant, size_t state)
{
    return fmax(DEFAULT_BOUND * plant->variable[state].scale, lyap_model_noise_bound(plant, state));
}

int lyap_model_wanted_bounds(const struct lyap_plant *plant, const struct lyap_named_list *given,
                             double *bound, struct lyap_error *error)
{
    for (size_t k = 0; k < given->count; k++) {
        const struct lyap_named *entry = &given->entry[k];
        size_t first, count;
        if (lyap_plant_find(plant, entry->name, entry->place, &first, &count, error))
            return -1;
        if (first >= plant->states)
            return lyap_fail_at(error, entry->place,
                                "certificate.bound takes states, and %s is not one", entry->name);
    }
    for (size_t i = 0; i < plant->states; i++)
        bound[i] = INFINITY;
    for (size_t s = 0; s < plant->setpoints && !given->count; s++) {
        size_t i = plant->setpoint_state[s];
        bound[i] = lyap_model_default_bound(plant, i);
    }
    return lyap_plant_assign(plant, given, bound, error);
}

int lyap_model_fit_bound(struct lyap_model *model, const struct lyap_config *config,
                         struct lyap_error *error)
{
    double *bound = lyap_doubles(model->states), scale = 0;
    int status = lyap_model_wanted_bounds(model->plant, &config->bound, bound, error);
    const struct lyap_tensor *kept = lyap_weights_find(model->weights, "keep.bound");
    for (size_t i = 0; i < model->states && kept && !config->bound.count; i++)
        bound[i] = fmax(bound[i], kept->values[i]);
    for (size_t i = 0; i < model->states && !status; i++)
        scale = fmax(scale, model->quadratic.inverse_diagonal[i] / bound[i] / bound[i]);
    free(bound);
    /* A hair more, so that rounding never reports a bound beyond the one asked for. */
    scale *= config->tolerance / config->alpha * (1 + 1e-14);
    if (!status && !isnormal(scale))
        return lyap_fail_at(error, lyap_config_place(config, "certificate.bound"),
                            "V cannot be scaled to this bound and tolerance");
    model->scale = status ? model->scale : scale;
    return status;
}

double lyap_model_scale(const struct lyap_model *model)
{
    return model->scale;
}

void lyap_model_set_scale(struct lyap_model *model, double scale)
{
    model->scale = scale;
}

void lyap_model_node_matrix(const struct lyap_model *model, size_t node, double *p)
{
    lyap_quadratic_node_matrix(&model->quadratic, node, p);
    apply_scale(model, model->states * model->states, p);
}

double lyap_model_extent(const struct lyap_model *model, size_t state, double level)
{
    return sqrt(level * model->quadratic.inverse_diagonal[state] / model->scale);
}

double lyap_model_policy_period(const struct lyap_model *model)
{
    return lyap_imported_period(model->weights);
}

size_t lyap_model_memory_size(const struct lyap_model *model)
{
    return model->imported ? lyap_imported_memory_size(model->imported) : 0;
}

uint64_t lyap_model_policy_identity(const struct lyap_model *model)
{
    return model->imported ? lyap_imported_identity(model->imported) : 0;
}

size_t lyap_model_schedule_size(const struct lyap_model *model)
{
    return model->schedule.total;
}

size_t lyap_model_work_size(const struct lyap_model *model)
{
    return model->work.total;
}

static void make_schedule(const struct lyap_model *model, const double *context,
                          bool with_quadratic, double *schedule)
{
    struct lyap_blend blend;
    lyap_grid_locate(&model->grid, context, &blend);
    memcpy(schedule + model->schedule.unit, blend.unit, (model->grid.axes + 1) * sizeof *schedule);
    lyap_grid_mix(&model->grid, &blend, LYAP_NO_AXIS, model->inputs * model->states, model->gain,
                  schedule + model->schedule.gain);
    if (with_quadratic)
        lyap_quadratic_schedule(&model->quadratic, &model->grid, &blend,
                                schedule + model->schedule.quadratic);
    if (model->icnn)
        lyap_icnn_schedule(model->icnn, &blend, schedule + model->schedule.icnn);
}

void lyap_model_schedule(const struct lyap_model *model, const double *context, double *schedule)
{
    make_schedule(model, context, true, schedule);
}

void lyap_model_schedule_unblended(const struct lyap_model *model, const double *context,
                                   double *schedule)
{
    make_schedule(model, context, !model->quadratic.whole, schedule);
}

const struct lyap_lqr_problem *lyap_model_lqr_problem(const struct lyap_model *model)
{
    return model->problem.weight && !model->icnn ? &model->problem : NULL;
}

void lyap_model_set_local(const struct lyap_model *model, const double *p, const double *k,
                          double *schedule)
{
    memcpy(schedule + model->schedule.gain, k, model->inputs * model->states * sizeof *k);
    lyap_quadratic_replace(&model->quadratic, &model->grid, 1 / model->scale, p,
                           schedule + model->schedule.quadratic);
}

/* Each of these completes the quadratic's figure with the network's, and scales it. */
static double complete_value(const struct lyap_model *model, const double *schedule, double *work,
                             const double *z, double value)
{
    if (model->icnn)
        value += lyap_icnn_value(model->icnn, schedule + model->schedule.icnn,
                                 work + model->work.icnn, z);
    return model->scale * value;
}

static void complete_gradient(const struct lyap_model *model, const double *schedule, double *work,
                              double *gradient)
{
    if (model->icnn)
        lyap_icnn_gradient(model->icnn, schedule + model->schedule.icnn, work + model->work.icnn,
                           gradient);
    apply_scale(model, model->states, gradient);
}

static double complete_derivative(const struct lyap_model *model, const double *schedule,
                                  double *work, size_t context, double derivative)
{
    if (model->icnn)
        derivative += lyap_icnn_context_gradient(model->icnn, schedule + model->schedule.icnn,
                                                 work + model->work.icnn, context);
    return model->scale * derivative;
}

double lyap_clf_value(const struct lyap_model *model, const double *schedule, double *work,
                      const double *z, double *gradient)
{
    double value = lyap_quadratic_value(&model->quadratic, schedule + model->schedule.quadratic,
                                        work + model->work.quadratic, z);
    value = complete_value(model, schedule, work, z, value);
    if (gradient)
        lyap_clf_gradient(model, schedule, work, gradient);
    return value;
}

void lyap_clf_gradient(const struct lyap_model *model, const double *schedule, double *work,
                       double *gradient)
{
    lyap_quadratic_gradient(&model->quadratic, work + model->work.quadratic, gradient);
    complete_gradient(model, schedule, work, gradient);
}

void lyap_clf_hessian_product(const struct lyap_model *model, const double *schedule, double *work,
                              const double *direction, double *product)
{
    lyap_quadratic_hessian_product(&model->quadratic, schedule + model->schedule.quadratic,
                                   work + model->work.quadratic, direction, product);
    if (model->icnn)
        lyap_icnn_hessian_product(model->icnn, schedule + model->schedule.icnn,
                                  work + model->work.icnn, direction, product);
    apply_scale(model, model->states, product);
}

double lyap_clf_context_gradient(const struct lyap_model *model, const double *schedule,
                                 double *work, size_t context)
{
    if (context >= model->grid.axes)
        return 0;
    double derivative =
        lyap_quadratic_context_gradient(&model->quadratic, schedule + model->schedule.quadratic,
                                        work + model->work.quadratic, context);
    return complete_derivative(model, schedule, work, context, derivative);
}

double lyap_clf_unblended(const struct lyap_model *model, const double *context,
                          const double *schedule, double *work, const double *z, double *gradient,
                          double *context_gradient)
{
    memset(context_gradient + model->grid.axes, 0, model->grid.parameters * sizeof(double));
    if (!model->quadratic.whole) {
        double value = lyap_clf_value(model, schedule, work, z, gradient);
        for (size_t j = 0; j < model->grid.axes; j++)
            context_gradient[j] = lyap_clf_context_gradient(model, schedule, work, j);
        return value;
    }
    double value =
        lyap_quadratic_unblended(&model->quadratic, &model->grid, context,
                                 work + model->work.quadratic, z, gradient, context_gradient);
    value = complete_value(model, schedule, work, z, value);
    complete_gradient(model, schedule, work, gradient);
    for (size_t j = 0; j < model->grid.axes; j++)
        context_gradient[j] = complete_derivative(model, schedule, work, j, context_gradient[j]);
    return value;
}

void lyap_model_lqr(const struct lyap_model *model, const double *schedule, const double *z,
                    double *offset)
{
    lyap_matvec(model->inputs, model->states, schedule + model->schedule.gain, z, offset);
    for (size_t i = 0; i < model->inputs; i++)
        offset[i] = 0 - offset[i];
}

size_t lyap_model_feature_count(const struct lyap_model *model)
{
    return model->operator_net ? lyap_operator_channels(model->operator_net) : 0;
}

void lyap_model_policy(const struct lyap_model *model, const double *schedule, double *work,
                       const struct lyap_policy_query *query, double *command, double *features)
{
    if (model->imported) {
        lyap_imported_run(model->imported, work + model->work.policy, query, command);
        return;
    }
    lyap_model_lqr(model, schedule, query->z, command);
    lyap_axpy(model->inputs, 1, LYAP_INPUTS(model->plant, query->equilibrium), command);
    if (model->operator_net)
        lyap_operator_add(model->operator_net, schedule + model->schedule.unit,
                          work + model->work.policy, query->z, command, features);
}
