/* What the operators of this folder share. Every tensor is one row of a graph, with a shape. */
#ifndef LYAP_DESIGN_ONNX_OPERATOR_H
#define LYAP_DESIGN_ONNX_OPERATOR_H

#include "base/error.h"
#include "graph/graph.h"

#include "onnx.pb-c.h"

#define ONNX_MAX_RANK 8
#define ONNX_MAX_ELEMENTS ((size_t)1 << 22)
#define ONNX_MAX_OPERANDS 64
#define ONNX_TYPE(name) ONNX__TENSOR_PROTO__DATA_TYPE__##name

struct onnx_value {
    lyap_node node; /* LYAP_NO_NODE where it has no elements */
    size_t rank, size[ONNX_MAX_RANK];
    bool whole; /* of an integer type */
};

/* One output of one operator. Optional operands that were left out are NULL. */
struct onnx_step {
    struct lyap_graph *graph;
    const char *path; /* of the file, beside which external data lies */
    const Onnx__NodeProto *proto;
    size_t output, operands;
    const struct onnx_value *in[ONNX_MAX_OPERANDS];
    enum lyap_op op; /* for operators that share a function */
    struct lyap_error *error;
};

/* `out` starts as the first operand. The first `needs` operands are there, and have elements. */
struct onnx_operator {
    const char *name;
    int (*build)(const struct onnx_step *step, struct onnx_value *out);
    size_t needs;
    enum lyap_op op;
};

/* Both end with an empty entry. */
extern const struct onnx_operator onnx_arithmetic[], onnx_layout[];

/* Past ONNX_MAX_ELEMENTS, some number that is. */
size_t onnx_count(const struct onnx_value *value);
int onnx_check_size(const struct onnx_value *value, struct lyap_error *error);
/* NULL unless the value is known when importing. */
const double *onnx_known(const struct lyap_graph *graph, const struct onnx_value *value);
void onnx_set_constant(struct lyap_graph *graph, struct onnx_value *value, const double *numbers);
int onnx_read_tensor(struct lyap_graph *graph, const char *path, const Onnx__TensorProto *tensor,
                     struct onnx_value *value, struct lyap_error *error);

const Onnx__AttributeProto *onnx_attribute(const struct onnx_step *step, const char *name);
double onnx_number(const struct onnx_step *step, const char *name, double fallback);

/* Whole numbers, which old operator sets give as an attribute and new ones as an operand. */
struct onnx_list {
    size_t count;
    double entry[ONNX_MAX_OPERANDS];
};
int onnx_list(const struct onnx_step *step, const char *name, size_t operand,
              struct onnx_list *list);
/* An axis that may count from the end, as one below `rank`. */
int onnx_axis(const struct onnx_step *step, double given, size_t rank, size_t *axis);

/* Sets a flag for each of them. */
int onnx_axes(const struct onnx_step *step, const struct onnx_list *axes, size_t rank,
              bool *chosen);
int onnx_permute(const struct onnx_step *step, const struct onnx_list *order,
                 struct onnx_value *value);

/* For each element of `shape`, to free(): the element of `value` that broadcasting puts there. */
size_t *onnx_spread_index(const struct onnx_value *value, const struct onnx_value *shape);
/* Widens `shape` so that `value` broadcasts to it. */
int onnx_widen(const struct onnx_step *step, const struct onnx_value *value,
               struct onnx_value *shape);
lyap_node onnx_spread(struct lyap_graph *graph, const struct onnx_value *value,
                      const struct onnx_value *shape);

#endif
