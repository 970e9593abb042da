#include "estimator/model_check.h"

#include "base/number.h"
#include "base/symptoms.h"

#include <string.h>

#define WINDOW_SECONDS 0.25
#define LEAST_WINDOW_TICKS 10
#define ALARM_SIGMAS 6.5
/* The estimate follows a streak of noise as it would a fault: allow this many uncertainties,
 * squared. */
#define STREAK 2.7
/* No model is exact: it may miss this share of the motion, and half of it of the inputs' part. */
#define MODEL_SHARE 0.1
/* The sensors' mean square may be this many times what is declared. */
#define NOISE_FACTOR 4.0

static double window_ticks(const struct lyap_kalman *kalman)
{
    return lyap_max(WINDOW_SECONDS * kalman->patience / kalman->period, LEAST_WINDOW_TICKS);
}

void lyap_model_check_clear(struct lyap_estimator *estimator)
{
    const struct lyap_plant *plant = estimator->kalman->plant;
    size_t bytes = plant->states * sizeof(double);
    memset(estimator->corrected, 0, bytes);
    memset(estimator->explained, 0, bytes);
    for (size_t i = 0; i < plant->states; i++) /* the present error is still to be corrected */
        estimator->allowed[i] = *lyap_filtered_variance(estimator, i);
    memset(estimator->moved, 0, bytes);
    for (size_t o = 0; o < plant->outputs; o++)
        estimator->sensor[o].excess = estimator->sensor[o].scatter = 0;
    estimator->head->mismatch = 0;
}

void lyap_model_check_advance(struct lyap_estimator *estimator)
{
    const struct lyap_plant *plant = estimator->kalman->plant;
    size_t states = plant->states;
    double keep = 1 - 1 / window_ticks(estimator->kalman);
#pragma omp simd
    for (size_t i = 0; i < states; i++) {
        estimator->corrected[i] *= keep;
        estimator->explained[i] *= keep * keep;
        estimator->allowed[i] *= keep * keep;
        estimator->moved[i] = keep * estimator->moved[i] + fabs(estimator->motion[i]);
    }
    for (size_t j = 0; j < plant->inputs; j++) {
        const double *response = estimator->response + j * states;
        double command = fabs(LYAP_INPUTS(plant, estimator->point)[j]) / 2;
#pragma omp simd
        for (size_t i = 0; i < states; i++) {
            estimator->allowed[i] += estimator->input_noise[j] * response[i] * response[i];
            estimator->moved[i] += command * fabs(response[i]);
        }
    }
}

/* The square of the sum of corrections that a state may have. */
static inline double room_of(const struct lyap_estimator *estimator, size_t i, double seconds)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    double noise = lyap_max(estimator->explained[i], estimator->allowed[i]);
    double sensor_uncertainty = lyap_square(kalman->sensor_uncertainty[i]);
    return lyap_max(ALARM_SIGMAS * ALARM_SIGMAS * noise + sensor_uncertainty,
                    STREAK * sensor_uncertainty) +
           lyap_square(MODEL_SHARE * estimator->moved[i] + 2 * kalman->rate_bound[i] * seconds +
                       kalman->displacement[i]);
}

void lyap_model_check_judge(struct lyap_estimator *estimator)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_plant *plant = kalman->plant;
    double seconds = window_ticks(kalman) * kalman->period;
    double worst = 0; /* the score, squared */
#pragma omp simd reduction(max : worst)
    for (size_t i = 0; i < plant->states; i++) {
        estimator->corrected[i] += estimator->correction[i];
        worst =
            lyap_max(worst, lyap_square(estimator->corrected[i]) / room_of(estimator, i, seconds));
    }
    for (size_t o = 0; o < plant->outputs; o++)
        worst = lyap_max(worst, estimator->sensor[o].scatter / NOISE_FACTOR);
    estimator->head->mismatch = sqrt(worst);
}

void lyap_model_check_explain(const struct lyap_estimator *estimator)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    double seconds = window_ticks(kalman) * kalman->period, worst = -1;
    struct lyap_symptom found = {.cause = LYAP_CAUSE_MOTION};
    for (size_t i = 0; i < kalman->plant->states; i++) {
        double room = sqrt(room_of(estimator, i, seconds)), sum = estimator->corrected[i];
        if (fabs(sum) / room > worst) {
            worst = fabs(sum) / room;
            found = (struct lyap_symptom){LYAP_CAUSE_MOTION, (unsigned)i, sum, -room, room};
        }
    }
    for (size_t o = 0; o < kalman->plant->outputs; o++) {
        double scatter = sqrt(estimator->sensor[o].scatter), most = sqrt(NOISE_FACTOR);
        if (scatter / most > worst) {
            worst = scatter / most;
            found = (struct lyap_symptom){LYAP_CAUSE_SCATTER, (unsigned)o, scatter, 0, most};
        }
    }
    lyap_note(&estimator->record->symptoms, found.cause, found.index, found.value, found.low,
              found.high);
}
