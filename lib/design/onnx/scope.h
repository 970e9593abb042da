/* The named tensors of one ONNX graph, which is the network or a branch inside it. */
#ifndef LYAP_DESIGN_ONNX_SCOPE_H
#define LYAP_DESIGN_ONNX_SCOPE_H

#include "design/onnx/operator.h"

/* What all the scopes of a network share. */
struct onnx_network {
    struct lyap_graph *graph;
    const char *path;
    int64_t operator_set;
    struct lyap_error *error;
    double operations, elements; /* so far */
};

/* One of the network's inputs. */
struct onnx_input {
    const char *name;
    struct onnx_value value;
};

bool onnx_is_standard(const char *domain);
/* Builds the named tensors, and only the operators that they need. */
int onnx_build_graph(struct onnx_network *network, const Onnx__GraphProto *proto,
                     size_t input_count, const struct onnx_input *inputs, size_t count,
                     const char *const *names, struct onnx_value *results);

#endif
