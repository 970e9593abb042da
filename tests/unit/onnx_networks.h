/* ONNX files for tests, from a short notation, and their import. All lasts until the test ends. */
#ifndef LYAP_TESTS_ONNX_NETWORKS_H
#define LYAP_TESTS_ONNX_NETWORKS_H

#include "design/setup.h"

#include "onnx.pb-c.h"

#define ROW_SUM "ones real 2 1 : 1 10; y MatMul h ones"
/* where(x > 0, sqrt(x), -sqrt(-x)) */
#define SIGNED_ROOT                                                                                \
    "z real : 0; c Greater x z; p Sqrt x; n Neg x; q Sqrt n; r Neg q; h Where c p r;"

void *fresh(const ProtobufCMessageDescriptor *type);
/* Room for a repeated field. */
void *list(void);

/*
 * From the row x to y, by lines between semicolons:
 *
 *     w real 2 1 : 0.5 4            a tensor, or `whole` for one of integers
 *     a,b Split x - axis=1 p=1,0    an operator; `-` leaves an operand out, and ' begins a text
 *     h input 3                     a further input, or `output`
 */
Onnx__ModelProto *make_network(int64_t width, const char *description);
const char *write_bytes(const char *name, const void *bytes, size_t size);
const char *write_network(const Onnx__ModelProto *model);

/* The plant of import(). At first it has the states x and v, and the input u. */
extern const char *plant_text;
/* Imports, and opens the model as lyapd would. */
int import(struct lyap_setup *setup, Onnx__ModelProto *network, const char *settings,
           struct lyap_error *error);
/* The same, for one that must succeed, or must be refused for this cause. */
struct lyap_setup imported(int64_t width, const char *description, const char *settings);
void expect_refusal(int64_t width, const char *description, const char *settings,
                    const char *cause);

#endif
