/* An ONNX network, for a batch of one, as a graph. */
#ifndef LYAP_DESIGN_ONNX_H
#define LYAP_DESIGN_ONNX_H

#include "base/file.h"
#include "graph/graph.h"

#define LYAP_ONNX_MAX_INPUTS 256

struct lyap_onnx;

struct lyap_onnx *lyap_onnx_load(const char *path, struct lyap_error *error);
void lyap_onnx_free(struct lyap_onnx *onnx);
struct lyap_hash lyap_onnx_hash(const struct lyap_onnx *onnx);

/* The names of inputs and outputs; NULL past the last. */
const char *lyap_onnx_input(const struct lyap_onnx *onnx, size_t k);
const char *lyap_onnx_output(const struct lyap_onnx *onnx, size_t k);
/* The numbers in one input, and in all of them together. */
size_t lyap_onnx_input_width(const struct lyap_onnx *onnx, size_t k);
size_t lyap_onnx_input_size(const struct lyap_onnx *onnx);

/*
 * The named outputs as rows, where NULL names the first. `row` holds the inputs one after another.
 * Operators that these outputs do not need are ignored.
 */
int lyap_onnx_build(const struct lyap_onnx *onnx, struct lyap_graph *graph, lyap_node row,
                    size_t count, const char *const *outputs, lyap_node *results,
                    struct lyap_error *error);

#endif
