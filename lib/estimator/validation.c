#include "estimator/validation.h"

#include "base/number.h"
#include "base/symptoms.h"
#include "estimator/frozen.h"

/* The score of a sensor that stays wrong: a knock needs two readings, and may need two more. */
#define FAULTY_SCORE 6.0
/* A reading out of range counts double, since no later one could confirm it. */
#define OUT_OF_RANGE_SCORE 2.0
/* Garbage falls into line by chance now and then, so beyond this score it must do so twice. */
#define DOUBTFUL_SCORE 4.0
/* A knock's innovations may bend by this share of their size: a new load makes them 1, 4, 9. */
#define BEND 0.25
/* With no range to go by: in widths of the gate, which is over a hundredth of a typical size. */
#define GREATEST_KNOCK 1e4

static void drop(struct lyap_estimator *estimator, size_t output, double y,
                 struct lyap_window expected, double score)
{
    struct lyap_health *health = &estimator->health[output];
    int64_t now = estimator->head->filtered_at;
    if (health->score == 0)
        health->suspect_from = now;
    health->score += score;
    if (health->score >= FAULTY_SCORE &&
        now - health->suspect_from >= estimator->kalman->confirmation[output]) {
        health->fault = LYAP_FAULT_WRONG;
        health->low = expected.low;
        health->high = expected.high;
    }
    estimator->record->dropped++;
    lyap_note(&estimator->record->symptoms, LYAP_CAUSE_OUTLIER, output, y, expected.low,
              expected.high);
}

bool lyap_validate_first(struct lyap_estimator *estimator, size_t output, double y)
{
    if (lyap_is_plausible(estimator->kalman, output, y))
        return true;
    drop(estimator, output, y, estimator->kalman->plausible[output], OUT_OF_RANGE_SCORE);
    return false;
}

/* After a knock the innovations lie on a smooth curve. Those of a faulty sensor do not. */
static bool continues_trend(const struct lyap_health *health, struct lyap_candidate_reading reading)
{
    double bend = reading.innovation - 2 * health->dropped[0] + health->dropped[1];
    return reading.innovation * health->dropped[0] > 0 &&
           reading.innovation * health->dropped[1] > 0 &&
           fabs(bend) <= LYAP_GATE_SIGMAS * reading.sigma + 2 * health->quantum +
                             BEND * fabs(reading.innovation);
}

enum lyap_validity lyap_validate(struct lyap_estimator *estimator, size_t output,
                                 struct lyap_candidate_reading reading)
{
    struct lyap_health *health = &estimator->health[output];
    /* No error of the model stops a moving reading dead. */
    bool is_stale = lyap_repeat_is_stale(estimator, output);
    double width = LYAP_GATE_SIGMAS * reading.sigma + reading.rounding + health->quantum +
                   (is_stale ? 0 : reading.reach);
    /* What the model missed last time, it may miss again, and by twice as much. */
    double low = lyap_min(2 * reading.last, 0) - width,
           high = lyap_max(2 * reading.last, 0) + width;
    if (reading.innovation >= low && reading.innovation <= high)
        return LYAP_VALID;
    double predicted = reading.y - reading.innovation;
    struct lyap_window expected = {predicted + low, predicted + high};
    if (!lyap_is_plausible(estimator->kalman, output, reading.y) ||
        fabs(reading.innovation) > GREATEST_KNOCK * width) {
        drop(estimator, output, reading.y, expected, OUT_OF_RANGE_SCORE);
        return LYAP_DROPPED;
    }
    bool agrees = continues_trend(health, reading) && !is_stale;
    health->agreed = agrees ? health->agreed + 1 : 0;
    if (health->agreed > (health->score >= DOUBTFUL_SCORE)) {
        health->score = lyap_max(health->score - 1 - health->agreed, 0);
        return LYAP_KNOCKED;
    }
    health->dropped[1] = health->dropped[0];
    health->dropped[0] = reading.innovation;
    drop(estimator, output, reading.y, expected, 1);
    return LYAP_DROPPED;
}
