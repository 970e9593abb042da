/* A feed-forward ONNX network, for a batch of one, as a graph. */
#ifndef LYAP_DESIGN_ONNX_H
#define LYAP_DESIGN_ONNX_H

#include "base/file.h"
#include "graph/graph.h"

struct lyap_onnx;

struct lyap_onnx *lyap_onnx_load(const char *path, struct lyap_error *error);
void lyap_onnx_free(struct lyap_onnx *onnx);
struct lyap_hash lyap_onnx_hash(const struct lyap_onnx *onnx);
/* The numbers in all of its inputs together. */
size_t lyap_onnx_input_size(const struct lyap_onnx *onnx);

/*
 * The named output, or the first for NULL, as a row; LYAP_NO_NODE on error. `row` holds the
 * inputs one after another. Operators that this output does not need are ignored.
 */
lyap_node lyap_onnx_build(const struct lyap_onnx *onnx, struct lyap_graph *graph, lyap_node row,
                          const char *output, struct lyap_error *error);

#endif
