/* Fitting the certificate to a policy that stays as it is, which need not be differentiable. */
#include "train/job.h"

#include "base/memory.h"
#include "graph/lanes/lanes.h"
#include "train/violation.h"

#include <stdlib.h>

#define TICKS_AN_EPISODE 16

struct visit {
    struct lyap_job job;
    const struct lyap_lesson *lesson;
    struct lyap_violation *violation;
    double *origins, *work;
    float *states, *command;
};

static void run_visit(struct lyap_job *job, struct lyap_random *random, double *gradient,
                      struct lyap_loss_stats *stats)
{
    struct visit *visit = (struct visit *)job;
    const struct lyap_lesson *lesson = visit->lesson;
    const struct lyap_problem *problem = lesson->parameters->problem;
    const struct lyap_noise_tape *tapes[LYAP_LANES];
    size_t rows = lesson->rows;
    for (size_t row = 0; row < rows; row++) {
        tapes[row] = lyap_experience_draw(lesson->experience, random);
        lyap_problem_draw_origin(problem, random, visit->work, tapes[row]->context,
                                 visit->origins + row * 2 * problem->point);
    }
    lyap_violation_begin(visit->violation, visit->origins);
    for (size_t tick = 0; tick < TICKS_AN_EPISODE; tick++) {
        for (size_t row = 0; row < rows; row++) {
            const float *seen =
                lyap_noise_tape_visit(problem, tapes[row], lyap_random_bits(random));
            for (size_t i = 0; i < problem->states; i++)
                visit->states[i * LYAP_LANES + row] = seen[i];
            for (size_t j = 0; j < problem->inputs; j++)
                visit->command[j * LYAP_LANES + row] = seen[problem->states + j];
        }
        lyap_violation_judge(visit->violation, visit->states, visit->command, 1);
    }
    stats->decaying += lesson->share * lyap_violation_end(visit->violation, gradient);
}

static void free_visit(struct lyap_job *job)
{
    struct visit *visit = (struct visit *)job;
    lyap_violation_free(visit->violation);
    free(visit->origins);
    free(visit->work);
    free(visit->states);
    free(visit->command);
    free(visit);
}

struct lyap_job *lyap_visit_job(const struct lyap_lesson *lesson)
{
    const struct lyap_problem *problem = lesson->parameters->problem;
    struct visit *visit = lyap_alloc(1, sizeof *visit);
    *visit = (struct visit){.job = {run_visit, free_visit},
                            .lesson = lesson,
                            .violation = lyap_violation_new(lesson, TICKS_AN_EPISODE),
                            .origins = lyap_doubles(lesson->rows * 2 * problem->point),
                            .work = lyap_doubles(lyap_plant_work_size(problem->plant)),
                            .states = lyap_lane_entries(problem->states),
                            .command = lyap_lane_entries(problem->inputs)};
    return &visit->job;
}
