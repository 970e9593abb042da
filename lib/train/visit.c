/* Fitting the certificate to a policy that stays as it is, which need not be differentiable. */
#include "train/job.h"

#include "base/memory.h"
#include "graph/lanes/lanes.h"
#include "train/violation.h"

#define TICKS_AN_EPISODE 16

struct visit {
    struct lyap_job job;
    struct lyap_violation *violation;
    double *origins;
    float *seen; /* states, then command, in lanes */
};

static void run_visit(struct lyap_job *job, struct lyap_random *random)
{
    struct visit *visit = (struct visit *)job;
    const struct lyap_lesson *lesson = visit->job.lesson;
    const struct lyap_problem *problem = lesson->problem;
    const struct lyap_noise_tape *tapes[LYAP_LANES];
    size_t rows = lesson->rows;
    for (size_t row = 0; row < rows; row++) {
        tapes[row] = lyap_experience_draw(lesson->experience, random);
        lyap_problem_draw_origin(problem, random, visit->job.plant_work, tapes[row]->context,
                                 visit->origins + row * 2 * problem->point);
    }
    lyap_violation_begin(visit->violation, visit->origins);
    for (size_t tick = 0; tick < TICKS_AN_EPISODE; tick++) {
        for (size_t row = 0; row < rows; row++) {
            const float *seen =
                lyap_noise_tape_visit(problem, tapes[row], lyap_random_bits(random));
            for (size_t i = 0; i < problem->states + problem->inputs; i++)
                visit->seen[i * LYAP_LANES + row] = seen[i];
        }
        lyap_violation_judge(visit->violation, visit->seen,
                             visit->seen + problem->states * LYAP_LANES, 1);
    }
    job->stats.decaying += lesson->share * lyap_violation_end(visit->violation, job->gradient);
}

static void close_visit(struct lyap_job *job)
{
    lyap_violation_free(((struct visit *)job)->violation);
}

struct lyap_job *lyap_visit_job(const struct lyap_lesson *lesson)
{
    const struct lyap_problem *problem = lesson->problem;
    struct visit *visit =
        lyap_job_new(sizeof *visit, (struct lyap_job){run_visit, close_visit, .lesson = lesson});
    visit->violation = lyap_violation_new(lesson, TICKS_AN_EPISODE);
    visit->origins = lyap_pool_doubles(&visit->job.pool, lesson->rows * 2 * problem->point);
    visit->seen = lyap_pool_alloc(&visit->job.pool,
                                  (problem->states + problem->inputs) * LYAP_LANES, sizeof(float));
    return &visit->job;
}
