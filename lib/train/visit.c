/* Fitting the certificate to a policy that stays as it is, which need not be differentiable. */
#include "train/job.h"

#include "base/memory.h"
#include "train/violation.h"

#include <stdlib.h>

#define TICKS_AN_EPISODE 16

struct visit {
    struct lyap_job job;
    const struct lyap_lesson *lesson;
    struct lyap_violation violation;
    double *work;
};

static void run_visit(struct lyap_job *job, struct lyap_random *random, double *gradient,
                      struct lyap_findings *findings)
{
    struct visit *visit = (struct visit *)job;
    const struct lyap_lesson *lesson = visit->lesson;
    const struct lyap_problem *problem = lesson->parameters->problem;
    struct lyap_violation *violation = &visit->violation;
    for (size_t row = 0; row < lesson->rows * TICKS_AN_EPISODE; row++) {
        const struct lyap_tape *tape = lyap_experience_draw(lesson->experience, random);
        struct lyap_frame frame = lyap_tape_frame(problem, tape, lyap_random_bits(random));
        lyap_problem_draw_origin(problem, random, visit->work, tape->context,
                                 violation->origin + row * 2 * problem->point);
        for (size_t i = 0; i < problem->states; i++)
            violation->states[row * problem->states + i] = frame.states[i];
        for (size_t j = 0; j < problem->inputs; j++)
            violation->command[row * problem->inputs + j] = frame.proposal[j];
    }
    findings->decaying +=
        lesson->share * lyap_violation_run(violation, lesson->parameters->values, gradient);
}

static void free_visit(struct lyap_job *job)
{
    struct visit *visit = (struct visit *)job;
    lyap_violation_close(&visit->violation);
    free(visit->work);
    free(visit);
}

struct lyap_job *lyap_visit_job(const struct lyap_lesson *lesson)
{
    const struct lyap_problem *problem = lesson->parameters->problem;
    struct visit *visit = lyap_alloc(1, sizeof *visit);
    *visit = (struct visit){{run_visit, free_visit},
                            lesson,
                            lyap_violation_open(lesson, lesson->rows * TICKS_AN_EPISODE),
                            lyap_doubles(lyap_plant_work_size(problem->plant))};
    return &visit->job;
}
