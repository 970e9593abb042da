#include "verify/check/details.h"

#include "design/modes.h"
#include "design/spacing.h"
#include "linalg/dense.h"
#include "plant/robot/robot.h"
#include "transport/endpoint.h"
#include "verify/check/decay.h"
#include "verify/check/local.h"

#include <stdlib.h>
#include <string.h>

#define DEGREES (180 / M_PI)

static void print_joints(const struct lyap_tree *tree, FILE *out)
{
    for (size_t k = 0; k < tree->bodies; k++) {
        const struct lyap_body *body = tree->body;
        while (body->coordinate != k)
            body++;
        fprintf(out, "#   q[%zu] is the joint ", k);
        lyap_put_printable(body->joint->name, out);
        fputc('\n', out);
    }
}

static void print_parts(const struct lyap_controller *controller, FILE *out)
{
    const struct lyap_plant *plant = controller->plant;
    const struct lyap_weights *weights = lyap_model_weights(controller->model);
    const struct lyap_grid *grid = lyap_model_grid(controller->model);
    const char *softness = lyap_weights_note(weights, "design.softness");
    const char *made_for = lyap_weights_note(weights, "plant.sha256");
    fprintf(out, "# Plant: states %zu, context %zu, inputs %zu, outputs %zu\n", plant->states,
            plant->contexts, plant->inputs, plant->outputs);
    if (plant->robot)
        print_joints(&plant->robot->tree, out);
    size_t substeps = lyap_stepper_substeps(controller->stepper);
    if (substeps > 1)
        fprintf(out, "#   Its nonlinear terms are so fast that a tick takes %zu substeps.\n",
                substeps);
    fprintf(out, "# Model: %s; %s certificate; %s; grid nodes %zu\n",
            controller->config->model ? "from the file" : "designed at load",
            !lyap_model_has_lqr(controller->model)   ? "no LQR and no"
            : lyap_model_has_icnn(controller->model) ? "ICNN"
                                                     : "quadratic",
            lyap_model_has_policy(controller->model) ? "learned policy" : "no learned policy",
            lyap_grid_nodes(grid));
    if (softness && strtod(softness, NULL) > 1)
        fprintf(out,
                "#   The inputs' weights were raised %g times, to suit the tick and the delay.\n",
                strtod(softness, NULL));
    if (made_for && strcmp(made_for, plant->hash.hex) != 0)
        fprintf(out, "#   The plant file has changed since the model was made.\n");
    for (size_t j = 0; j < grid->axes; j++) {
        const struct lyap_variable *variable = LYAP_CONTEXT(plant, plant->variable) + j;
        if (variable->min < grid->axis[j].min || variable->max > grid->axis[j].max)
            fprintf(out, "#   The model follows %s from %g to %g only: %s.\n", variable->name,
                    grid->axis[j].min, grid->axis[j].max,
                    isfinite(variable->max - variable->min) ? "its range is wider"
                                                            : "give it a range");
    }
}

void lyap_print_amount(double amount, const char *unit, FILE *out)
{
    fprintf(out, "%.3g%s", amount, *unit ? " " : "");
    lyap_put_printable(unit, out);
}

static void print_bounds(const struct lyap_controller *controller, FILE *out)
{
    const struct lyap_plant *plant = controller->plant;
    fprintf(out, "#\n# Final tube of each state (V <= %.3g, at every context in range):\n",
            controller->tolerance / controller->config->alpha);
    for (size_t first = 0; first < plant->states; first += plant->variable[first].size) {
        const struct lyap_variable *variable = &plant->variable[first];
        double bound = 0;
        for (size_t i = 0; i < variable->size; i++)
            bound = fmax(bound, lyap_controller_bound(controller, first + i));
        fprintf(out, "#   %-12s ", variable->group);
        lyap_print_amount(bound, variable->unit, out);
        fputc('\n', out);
    }
}

static void print_proof(const struct lyap_controller *controller, FILE *out)
{
    if (controller->proved_level > 0)
        fprintf(out, "#\n# The proof covers V <= %.6g.\n", controller->proved_level);
    if (controller->proof_notice.text[0])
        fprintf(out, "#\n# Warning: %s.\n", controller->proof_notice.text);
}

static void print_lag(const char *what, double frequency, double delay, FILE *out)
{
    if (frequency > 0)
        fprintf(out, "#   %-26s %9.3g rad/s %9.3g rad %7.3g degrees\n", what, frequency,
                frequency * delay, frequency * delay * DEGREES);
}

static void print_delay(const struct lyap_controller *controller,
                        const struct lyap_local_loop *local, FILE *out)
{
    size_t n = local->linear.states, m = local->linear.inputs;
    double delay = controller->config->sensor_delay + lyap_plant_sample_delay(controller->plant);
    if (delay == 0) {
        fprintf(out, "#\n# No delay is declared. Holding a command lags by half a tick, %.3g ms.\n",
                controller->period * 500);
        return;
    }
    struct lyap_frequencies open = lyap_modes_frequencies(n, local->linear.a);
    double *closed = lyap_dense_copy(n * n, local->linear.a);
    lyap_gemm("NN", n, m, n, -1, local->linear.b, local->k, 1, closed);
    fprintf(out, "#\n# Phase lag of the %.3g ms delay, which the predictor makes up for:\n",
            delay * 1e3);
    print_lag("plant, slowest oscillation", open.oscillation, delay, out);
    print_lag("plant, fastest mode", open.fastest, delay, out);
    print_lag("under the LQR, fastest", lyap_modes_frequencies(n, closed).fastest, delay, out);
    free(closed);
}

static void print_deadbands(const struct lyap_controller *controller,
                            const struct lyap_local_loop *local, FILE *out)
{
    const struct lyap_plant *plant = controller->plant;
    double level = controller->tolerance / controller->config->alpha;
    const char *heading = "#\n# State error that a dead-band or a rounded reading can hide:\n";
    for (const struct lyap_output *y = plant->output; y < plant->output + plant->outputs; y++) {
        double hidden = fmax(y->deadband, y->resolution / 2);
        size_t i = (size_t)y->variable;
        bool is_state = y->variable >= 0 && i < plant->states;
        if (hidden == 0 || (is_state && plant->variable[i].index > 0))
            continue;
        fprintf(out, "%s#   %-12s ", heading, is_state ? plant->variable[i].group : y->name);
        lyap_print_amount(hidden, is_state ? plant->variable[i].unit : "", out);
        heading = "";
        if (is_state && controller->config->decay != LYAP_DECAY_NEVER) {
            double share =
                local->p[i * plant->states + i] * pow(hidden / local->linear.scale[i], 2) / level;
            fprintf(out, ", which is %.2g %% of V at the bound%s", 100 * share,
                    share > 1 ? ": widen certificate.bound" : "");
        }
        fputc('\n', out);
    }
}

static int check_shadow(const struct lyap_controller *controller, struct lyap_error *error)
{
    const char *path = controller->config->policy_shadow;
    struct lyap_model *model = path ? lyap_model_load(path, controller->plant, error) : NULL;
    int status = path && !model ? -1 : 0;
    lyap_model_free(model);
    return status;
}

int lyap_check_controller(const struct lyap_controller *controller, FILE *out,
                          struct lyap_error *error)
{
    if (lyap_endpoints_check(controller->config, controller->plant, error) ||
        check_shadow(controller, error))
        return -1;
    double context[LYAP_MAX_CONTEXTS];
    struct lyap_local_loop middle;
    struct lyap_grid grid = lyap_local_contexts(controller);
    lyap_dense_serial();
    lyap_spacing_sample(&grid, 0, context);
    print_parts(controller, out);
    bool decays = controller->config->decay != LYAP_DECAY_NEVER;
    if (decays)
        print_bounds(controller, out);
    print_proof(controller, out);
    int status = lyap_local_open(&middle, controller, context, error) ||
                 lyap_modes_check_detectable(&middle.linear, controller->period, error);
    if (!status) {
        print_delay(controller, &middle, out);
        print_deadbands(controller, &middle, out);
    }
    lyap_local_close(&middle);
    return status ? -1 : decays ? lyap_check_decay(controller, out, error) : 0;
}
