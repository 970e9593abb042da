/*
 * The flight recorder's segment store. The recent past is a folder of numbered files, each a setup
 * or a checkpoint with its ticks; in order they are a recording. These calls block.
 */
#ifndef LYAP_RECORDING_SEGMENTS_H
#define LYAP_RECORDING_SEGMENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct lyap_segment {
    bool is_setup;
    uint64_t number;
    int64_t t_ns; /* when it begins */
    size_t size;
};

/* Fill in the first part and set `file` to -1. Each call returns 0 or an errno. */
struct lyap_segment_store {
    char *live, *kept; /* folders, which the store frees */
    bool is_continuous;
    int64_t window_ns;
    double max_bytes; /* in each folder */
    int file;         /* to which ticks go */
    size_t file_size;
    struct lyap_segment *segment;
    size_t count;
    uint64_t numbers;
    bool has_setup;
};

int lyap_segments_setup(struct lyap_segment_store *store, const void *chunks, size_t size);
/* A checkpoint comes next. */
int lyap_segments_cut(struct lyap_segment_store *store, int64_t t_ns);
/* After a failure, nothing more is written until the next cut. */
int lyap_segments_append(struct lyap_segment_store *store, const void *chunks, size_t size);

/* A path in the kept folder, to free(). */
char *lyap_segments_name(const struct lyap_segment_store *store, const char *label);
/* Joins the live segments into that file. ENODATA if they hold no ticks. */
int lyap_segments_keep(const struct lyap_segment_store *store, const char *path);
/*
 * Keeps what killed runs left, and empties the live folder. `path` gets the last recording, to
 * free(). One that cannot be kept waits for the next call in a folder, which `path` then names.
 */
int lyap_segments_recover(struct lyap_segment_store *store, char **path);
void lyap_segments_close(struct lyap_segment_store *store);

#endif
