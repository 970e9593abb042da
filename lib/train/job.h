/* One part of the loss. Each has its own memory, so that the parts can run side by side. */
#ifndef LYAP_TRAIN_JOB_H
#define LYAP_TRAIN_JOB_H

#include "train/experience.h"
#include "train/metric.h"

/* What jobs saw, for the progress report. Each adds its share. */
struct lyap_loss_stats {
    double cost;     /* the mean over rollouts */
    double decaying; /* the share of their ticks on which the command meets the condition */
    double worst;    /* the largest decay / V found in the region under the best command, in 1/s */
    double probes;   /* the weighted probe losses */
};

/* All that a job may read. It holds for one round. */
struct lyap_lesson {
    const struct lyap_problem *problem;
    const struct lyap_parameters *parameters;
    const struct lyap_metric *metric;
    const struct lyap_experience *experience;
    size_t stride; /* grains in a step */
    size_t steps;  /* in a rollout */
    size_t rows;   /* rollouts in one job */
    double share;  /* of the batch that those are */
    double done;   /* the share of the rounds, with this one */
};

/* The first member of each term's own structure. */
struct lyap_job {
    /* Writes `gradient`, and adds to `stats`. */
    void (*run)(struct lyap_job *job, struct lyap_random *random);
    /* Releases what the term holds outside `pool`. */
    void (*close)(struct lyap_job *job);
    const struct lyap_lesson *lesson;
    struct lyap_pool *pool; /* holds the structure too */
    double *gradient;       /* in the parameters */
    double *plant_work;
    struct lyap_loss_stats stats;
};

/* Allocates a term's structure of `size` bytes, whose first member starts as `base`. */
void *lyap_job_new(size_t size, struct lyap_job base);

/* The cost, and the decay condition along the way, differentiated through rollouts. */
struct lyap_job *lyap_rollout_job(const struct lyap_lesson *lesson);
/* The decay condition under a policy that is kept, at the states that it has visited. */
struct lyap_job *lyap_visit_job(const struct lyap_lesson *lesson);
/* That some command within limits meets the condition, all over the region. */
struct lyap_job *lyap_region_job(const struct lyap_lesson *lesson);
/* That the region be as large as it can; NULL where train.growth is 0. */
struct lyap_job *lyap_growth_job(const struct lyap_lesson *lesson);
/* The probes that have a weight; NULL where none has. */
struct lyap_job *lyap_screening_job(const struct lyap_lesson *lesson);

#endif
