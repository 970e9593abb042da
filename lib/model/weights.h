/* A model file's contents: named matrices and notes, in safetensors. See lyap-model(5). */
#ifndef LYAP_MODEL_WEIGHTS_H
#define LYAP_MODEL_WEIGHTS_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

#define LYAP_MODEL_FILE_LIMIT ((size_t)1 << 29)

struct lyap_tensor {
    char *name;
    size_t rows, columns;
    double *values; /* row-major; stays where it is while other tensors come and go */
};

int lyap_tensor_check_finite(const struct lyap_tensor *tensor, struct lyap_error *error);
/* A copy, to free(), in the corner of a larger matrix of zeros. */
double *lyap_tensor_padded(const struct lyap_tensor *tensor, size_t rows, size_t columns);
/* Whether a stored number is a whole one, from 0 to below `count`. */
bool lyap_is_index(double value, size_t count);

struct lyap_note {
    char *key, *text;
};

/* Read the fields and change values freely; add and remove through the calls below. */
struct lyap_weights {
    size_t tensors, notes;
    struct lyap_tensor *tensor;
    struct lyap_note *note;
};

struct lyap_weights *lyap_weights_new(void);
struct lyap_weights *lyap_weights_copy(const struct lyap_weights *weights);
void lyap_weights_free(struct lyap_weights *weights);

/* The values of a new tensor of zeros, which replaces any of that name. Names are formats. */
double *lyap_weights_add(struct lyap_weights *weights, size_t rows, size_t columns,
                         const char *name, ...) LYAP_PRINTF(4, 5);
/* NULL if there is none. Valid until a tensor is added or removed. */
const struct lyap_tensor *lyap_weights_find(const struct lyap_weights *weights, const char *name,
                                            ...) LYAP_PRINTF(2, 3);
/* The same, but a missing tensor or another shape is an error. */
#define LYAP_ANY_SIZE ((size_t)-1)
const struct lyap_tensor *lyap_weights_need(const struct lyap_weights *weights,
                                            struct lyap_error *error, size_t rows, size_t columns,
                                            const char *name, ...) LYAP_PRINTF(5, 6);
/* One more than the highest N among the tensors named "`prefix`N.*"; 0 if there are none. */
size_t lyap_weights_layers(const struct lyap_weights *weights, const char *prefix);
/* Removes the tensors and notes whose names start so. */
void lyap_weights_remove(struct lyap_weights *weights, const char *prefix);

/* NULL if there is none. */
const char *lyap_weights_note(const struct lyap_weights *weights, const char *key);
void lyap_weights_set_note(struct lyap_weights *weights, const char *key, const char *format, ...)
    LYAP_PRINTF(3, 4);

/* The file's bytes, to free(), with a fresh checksum. The same weights give the same bytes. */
char *lyap_weights_encode(const struct lyap_weights *weights, size_t *size);
/* Checks the container, the checksum and that all is finite; not that it is a model. */
struct lyap_weights *lyap_weights_decode(const char *path, const void *bytes, size_t size,
                                         struct lyap_error *error);
struct lyap_weights *lyap_weights_load(const char *path, struct lyap_error *error);
/* Atomic. "-" is standard output. */
int lyap_weights_save(const struct lyap_weights *weights, const char *path,
                      struct lyap_error *error);

#endif
