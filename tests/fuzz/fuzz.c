#include "fuzz/fuzz.h"

#include "base/bundle.h"
#include "base/memory.h"
#include "design/setup.h"

#include <lyap/loop.h>
#include <stdlib.h>
#include <string.h>

#define TICKS 6

static struct lyap_setup motor, actuator;

static void load(void)
{
    static struct lyap_bundle bundle;
    struct lyap_error error;
    if (!bundle.is_closed) {
        lyap_bundle_use(&bundle);
        if (lyap_setup_open(&motor, "conf/dc-motor.yaml", NULL, 0, &error) ||
            lyap_setup_open(&actuator, "conf/actuator.yaml", NULL, 0, &error)) {
            fprintf(stderr, "%s\n", error.text);
            abort();
        }
    }
    bundle.is_closed = true;
}

const struct lyap_setup *fuzz_motor(void)
{
    load();
    return &motor;
}

const struct lyap_setup *fuzz_actuator(void)
{
    load();
    return &actuator;
}

void fuzz_check_error(const struct lyap_error *error)
{
    assert(error->text[0] && !strchr(error->text, '\n'));
}

static void check_record(const struct lyap_plant *plant, const struct lyap_record *record)
{
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    for (size_t i = 0; i < plant->inputs; i++) {
        assert(record->u[i] >= input[i].min && record->u[i] <= input[i].max);
        assert(record->enable || record->u[i] == input[i].safe);
    }
    assert(record->enable == (record->verdict != LYAP_SAFE));
    assert(!record->certified || record->verdict < LYAP_INFEASIBLE);
}

void fuzz_drive(const struct lyap_controller *controller, const struct lyap_input *odd)
{
    const struct lyap_plant *plant = controller->plant;
    size_t variables = lyap_plant_point_size(plant);
    double *point = lyap_doubles(variables), *y = lyap_doubles(plant->outputs);
    double *work = lyap_doubles(lyap_plant_work_size(plant));
    memcpy(point, lyap_plant_nominal(plant), variables * sizeof *point);
    point[0] += 0.1 * plant->variable[0].scale;
    lyap_plant_measure(plant, work, point, y);

    struct lyap_loop loop = lyap_loop_open(controller);
    for (uint64_t tick = 0; tick < TICKS; tick++) {
        const struct lyap_input usual = {.y = y, .seq = tick};
        struct lyap_record record;
        lyap_loop_tick(&loop, odd && (tick == 2 || tick == 3) ? odd : &usual, &record);
        check_record(plant, &record);
    }
    lyap_loop_close(&loop);
    free(work);
    free(y);
    free(point);
}

void fuzz_run_model(struct lyap_model *model, struct lyap_error *error)
{
    struct lyap_config config = *fuzz_motor()->config;
    struct lyap_controller *controller = NULL;
    if (model && lyap_model_has_policy(model))
        config.policy_kind = LYAP_POLICY_MODEL;
    if (model && !lyap_model_fit_bound(model, &config, error))
        controller = lyap_controller_new(&config, motor.plant, model, error);
    if (controller) {
        fuzz_drive(controller, NULL);
        lyap_controller_free(controller);
    } else {
        fuzz_check_error(error);
    }
    lyap_model_free(model);
}
