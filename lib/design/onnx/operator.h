/* What the operators of this folder share. Every tensor is one row of a graph, with a shape. */
#ifndef LYAP_DESIGN_ONNX_OPERATOR_H
#define LYAP_DESIGN_ONNX_OPERATOR_H

#include "base/error.h"
#include "graph/graph.h"

#include "onnx.pb-c.h"

#define ONNX_MAX_RANK 8
#define ONNX_MAX_ELEMENTS ((size_t)1 << 22)
#define ONNX_MAX_OPERANDS 64
/* Of a product or a recurrence, which takes steps for each. */
#define ONNX_MAX_ROWS 1000
#define ONNX_TYPE(name) ONNX__TENSOR_PROTO__DATA_TYPE__##name

struct onnx_value {
    lyap_node node; /* LYAP_NO_NODE where it has no elements */
    size_t rank, size[ONNX_MAX_RANK];
    bool whole; /* of an integer type */
};

struct onnx_scope;

/* One output of one operator. Optional operands that were left out are NULL. */
struct onnx_step {
    struct lyap_graph *graph;
    const char *path; /* of the file, beside which external data lies */
    int64_t operator_set;
    struct onnx_scope *scope;
    double *spent; /* for onnx_spend() */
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

/* Each table ends with an empty entry, and the list of them with NULL. */
extern const struct onnx_operator onnx_arithmetic[], onnx_indexing[], onnx_layout[], onnx_logic[],
    onnx_products[], onnx_recurrent[], onnx_reductions[], onnx_windows[];
extern const struct onnx_operator *const onnx_tables[];

/* Counts against the network's limit, before the work is done. */
int onnx_spend(double *spent, double operations, struct lyap_error *error);

/* Past ONNX_MAX_ELEMENTS, some number that is. */
size_t onnx_count(const struct onnx_value *value);
/* The product of its sizes along these axes. */
size_t onnx_span(const struct onnx_value *value, size_t first, size_t end);
int onnx_check_size(const struct onnx_value *value, struct lyap_error *error);
/* NULL unless the value is known when importing. */
const double *onnx_known(const struct lyap_graph *graph, const struct onnx_value *value);
void onnx_set_constant(struct lyap_graph *graph, struct onnx_value *value, const double *numbers);
int onnx_read_tensor(struct lyap_graph *graph, const char *path, const Onnx__TensorProto *tensor,
                     struct onnx_value *value, struct lyap_error *error);

const Onnx__AttributeProto *onnx_attribute(const struct onnx_step *step, const char *name);
double onnx_number(const struct onnx_step *step, const char *name, double fallback);
bool onnx_text_is(const struct onnx_step *step, const char *name, const char *text);

/* Whole numbers, which old operator sets give as an attribute and new ones as an operand. */
struct onnx_list {
    size_t count;
    double entry[ONNX_MAX_OPERANDS];
};
int onnx_list(const struct onnx_step *step, const char *name, size_t operand,
              struct onnx_list *list);
double onnx_from_end(double index, size_t size);
/* An axis that may count from the end, as one below `rank`. */
int onnx_axis(const struct onnx_step *step, double given, size_t rank, size_t *axis);

/* Sets a flag for each of them. */
int onnx_axes(const struct onnx_step *step, const struct onnx_list *axes, size_t rank,
              bool *chosen);
int onnx_permute(const struct onnx_step *step, const struct onnx_list *order,
                 struct onnx_value *value);
/* Keeps the listed places along one axis. */
int onnx_pick(const struct onnx_step *step, struct onnx_value *value, size_t axis, size_t count,
              const size_t *places);
/* Adds places before and after along one axis, which hold the single number `fill`. */
int onnx_pad(const struct onnx_step *step, struct onnx_value *value, size_t axis, double before,
             double after, lyap_node fill);
/* The rows side by side. It overwrites the list. */
lyap_node onnx_join(struct lyap_graph *graph, size_t count, lyap_node *rows);

/* For each element of `shape`, to free(): the element of `value` that broadcasting puts there. */
size_t *onnx_spread_index(const struct onnx_value *value, const struct onnx_value *shape);
/* Widens `shape` so that `value` broadcasts to it. */
int onnx_widen(const struct onnx_step *step, const struct onnx_value *value,
               struct onnx_value *shape);
lyap_node onnx_spread(struct lyap_graph *graph, const struct onnx_value *value,
                      const struct onnx_value *shape);
/* out = out op other */
int onnx_combine(const struct onnx_step *step, enum lyap_op op, struct onnx_value *out,
                 const struct onnx_value *other);
/* By ADD, MUL, MIN or MAX. The chosen axes stay, with a size of 1. */
int onnx_reduce(const struct onnx_step *step, enum lyap_op op, struct onnx_value *value,
                const bool *chosen);
lyap_node onnx_truncated(struct lyap_graph *graph, lyap_node x);
/* 1 - x */
lyap_node onnx_opposite(struct lyap_graph *graph, lyap_node x);

/* The transpose of `outputs` rows of weights, for onnx_times(). */
lyap_node onnx_weights(struct lyap_graph *graph, size_t outputs, size_t inputs,
                       const double *values);
/* Replaces `rows`, a matrix laid out as one row, with its product by a constant one. */
int onnx_times(const struct onnx_step *step, lyap_node *rows, lyap_node matrix);

#endif
