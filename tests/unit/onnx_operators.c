/* Operators on tensors of several dimensions, against answers that ONNX Runtime gave. */
#include "suites.h"

#include "base/memory.h"
#include "design/onnx/onnx.h"
#include "graph/program.h"
#include "unit/onnx_networks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each makes m, of six numbers that depend on x. */
#define SIX "w real 2 6 : 1 2 -3 4 0.5 -1 1 0 2 -1 3 0.25; r MatMul x w;"
#define MATRIX SIX "s whole 2 : 2 3; m Reshape r s;"
#define CHANNELS SIX "s whole 3 : 1 2 3; m Reshape r s;"
#define SEQUENCE SIX "s whole 3 : 3 1 2; m Reshape r s;"

/* At x = (0.5, -2): the shape of h, and the sum of its elements times their places, from 1. */
static const struct {
    const char *network, *shape;
    double moment;
} cases[] = {
    {"k real 3 2 : 1 2 3 4 5 6; c Transpose x; h MatMul k c;", "3 1", -45},
    {MATRIX "k real 3 : 1 2 3; h MatMul m k;", "2", -37},
    {MATRIX "k real 2 : 1 2; h MatMul k m;", "3", -37},
    {MATRIX "t Transpose m; h MatMul t m;", "3 3", 368.8125},
    {MATRIX "k real 2 2 : 1 2 3 4; q MatMul k k; h MatMul q m;", "2 3", -1139.5},
    {MATRIX "h Softmax m axis=0;", "2 3", 11.95834},
    {MATRIX "k real : 400; n Mul m k; h LogSoftmax n;", "2 3", -40300},
    {MATRIX "h ReduceMax m axes=1,;", "2 1", 9},
    {MATRIX "h ReduceMin m axes=0, keepdims=0;", "3", -29.5},
    {MATRIX "h ReduceProd m;", "1 1", 189.75},
    {MATRIX "h ReduceL1 m axes=1,;", "2 1", 29.5},
    {MATRIX "h ReduceL2 m axes=1,;", "2 1", 19.93889},
    {MATRIX "h ReduceSumSquare m axes=0,;", "1 3", 180.125},
    {MATRIX "h ReduceLogSumExp m axes=1,;", "2 1", 9.093825},
    {MATRIX "a ArgMax m axis=1; h Cast a to=1;", "2 1", 1},
    {MATRIX "n Sign m; a ArgMin n axis=1 select_last_index=1; h Cast a to=1;", "2 1", 6},
    {MATRIX "h Round m;", "2 3", -38},
    {MATRIX "h Ceil m;", "2 3", -29},
    {MATRIX "k real : 4; h Mod m k fmod=1;", "2 3", -18.75},
    {MATRIX "a Cast m to=7; k whole : 4; b Mod a k; h Cast b to=1;", "2 3", 47},
    {MATRIX "z real : 1; a Equal m z; b Less m z; c Or a b; h Cast c to=1;", "2 3", 17},
    {MATRIX "z real : 1; a Less m z; k Floor m; j Relu k; b Cast j to=9; c Not b; d Xor a c;"
            "e And d c; h Cast e to=1;",
     "2 3", 0},
    {MATRIX "q Sqrt m; a IsNaN q; h Where a m q;", "2 3", -42.75},
    {MATRIX "z real : 0; q Div m z; a IsInf q detect_positive=0; h Where a m z;", "2 3", -52.75},
    {MATRIX "p whole 4 : 0 1 1 -1; v real : 7; h Pad m p v;", "3 3", 188.5},
    {MATRIX "p whole 4 : 0 2 0 1; h Pad m p mode='reflect;", "2 6", -180},
    {MATRIX "p whole 4 : 1 0 0 1; h Pad m p mode='edge;", "3 4", -166.5},
    {MATRIX "k whole 2 : 2 2; h Tile m k;", "4 6", -434.5},
    {MATRIX "k whole 2 2 : 1 0 0 -1; h GatherND m k;", "2", -7},
    {MATRIX "k whole 2 2 : 1 0 2 -1; h GatherElements m k axis=1;", "2 2", -9},
    {MATRIX "k whole 1 1 : 1; u real 1 3 : 7 8 9; h ScatterND m k u;", "2 3", 106},
    {MATRIX "k whole 1 2 : 1 0; h ScatterElements m k x reduction='add;", "2 3", -36.75},
    {MATRIX "n Size m; z whole : 1; d whole : 2; k Range z n d; h Gather r k axis=1;", "1 3", 6},
    {CHANNELS "k real 2 2 2 : -0.625 0.25 -0.25 0.625 0.125 -0.375 0.5 0; b real 2 : 1 -1;"
              "h Conv m k b pads=1,0 strides=2,;",
     "1 2 2", -5.3125},
    {CHANNELS "k real 4 1 2 : -0.625 0.25 -0.25 0.625 0.125 -0.375 0.5 0;"
              "h Conv m k group=2 dilations=2,;",
     "1 4 1", 4.0625},
    {CHANNELS "k real 1 2 2 : -0.625 0.25 -0.25 0.625; h Conv m k auto_pad='SAME_LOWER;", "1 1 3",
     -8.25},
    {CHANNELS "t whole 4 : 1 1 2 3; n Reshape m t;"
              "k real 2 1 2 2 : -0.625 0.25 -0.25 0.625 0.125 -0.375 0.5 0;"
              "h Conv n k pads=0,0,1,0;",
     "1 2 2 2", 14.6875},
    {CHANNELS "h MaxPool m kernel_shape=2, pads=1,1;", "1 2 4", 10.5},
    {CHANNELS "h AveragePool m kernel_shape=2, pads=1,0;", "1 2 3", -17.375},
    {CHANNELS "h GlobalMaxPool m;", "1 2 1", 9},
    {CHANNELS "g real 2 : 1 2; v real 2 : 4 16; h BatchNormalization m g g g v;", "1 2 3",
     0.6250189},
    {SEQUENCE "a real 1 2 2 : -0.625 0.25 -0.25 0.625; b real 1 2 2 : -0.25 0.625 0.125 -0.375;"
              "h RNN m a b hidden_size=2 direction='reverse;",
     "3 1 1 2", 18.1948},
    {SEQUENCE ""
              "a real 1 6 2 : -0.625 0.25 -0.25 0.625 0.125 -0.375 0.5 0 -0.5 0.375 -0.125 -0.625;"
              "b real 1 6 2 : -0.25 0.625 0.125 -0.375 0.5 0 -0.5 0.375 -0.125 -0.625 0.25 -0.25;"
              "c real 1 12 : 0 -0.5 0.375 -0.125 -0.625 0.25 -0.25 0.625 0.125 -0.375 0.5 0;"
              "h GRU m a b c hidden_size=2;",
     "3 1 1 2", 3.119498},
    {SEQUENCE ""
              "a real 1 6 2 : -0.625 0.25 -0.25 0.625 0.125 -0.375 0.5 0 -0.5 0.375 -0.125 -0.625;"
              "c real 1 12 : 0 -0.5 0.375 -0.125 -0.625 0.25 -0.25 0.625 0.125 -0.375 0.5 0;"
              "o,h GRU m a a c hidden_size=2 linear_before_reset=1;",
     "1 1 2", 0.6935791},
    {SEQUENCE ""
              "a real 2 4 2 : -0.625 0.25 -0.25 0.625 0.125 -0.375 0.5 0 -0.5 0.375 -0.125 -0.625 "
              "0.25 -0.25 0.625 0.125;"
              "b real 2 4 1 : -0.25 0.625 0.125 -0.375 0.5 0 -0.5 0.375;"
              "c real 2 8 : 0 -0.5 0.375 -0.125 -0.625 0.25 -0.25 0.625 0.125 -0.375 0.5 0 -0.5 "
              "0.375 -0.125 -0.625;"
              "h LSTM m a b c hidden_size=1 direction='bidirectional;",
     "3 2 1 1", -9.054936},
    {SEQUENCE ""
              "a real 1 8 2 : -0.625 0.25 -0.25 0.625 0.125 -0.375 0.5 0 -0.5 0.375 -0.125 -0.625 "
              "0.25 -0.25 0.625 0.125;"
              "i real 1 1 2 : 1 -1; j real 1 1 2 : 2 3; o,p,h LSTM m a a - - i j hidden_size=2;",
     "1 1 2", -3.415977},
};

static void expect_answer(const Onnx__ModelProto *model, const char *shape, double moment)
{
    struct lyap_error error;
    struct lyap_onnx *onnx = lyap_onnx_load(write_network(model), &error);
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node x = lyap_graph_input(graph, 1, 2), out[2];
    ck_assert_msg(!lyap_onnx_build(onnx, graph, x, 2, (const char *[]){"h", "shape"}, out, &error),
                  "%s", error.text);
    char *rest = (char *)shape;
    for (size_t k = 0; k < lyap_graph_width(graph, out[1]); k++)
        ck_assert_double_eq(lyap_graph_at(graph, out[1]).values[k], strtod(rest, &rest));
    ck_assert_str_eq(rest, "");
    struct lyap_program *program = lyap_program_new(graph, 1, &x, 1, out);
    size_t count = lyap_graph_width(graph, out[0]);
    double *work = lyap_doubles(lyap_program_work_size(program)), *h = lyap_doubles(count), sum = 0;
    lyap_program_run(program, work, (const double *[]){(double[]){0.5, -2}}, &h);
    for (size_t i = 0; i < count; i++)
        sum += (double)(i + 1) * h[i];
    ck_assert_msg(fabs(sum - moment) < 2e-6 * (1 + fabs(moment)), "%.7g, not %.7g", sum, moment);
    free(work), free(h);
    lyap_program_free(program);
    lyap_graph_free(graph);
    lyap_onnx_free(onnx);
}

/* The actions are there for the fuzzer, whose seeds these are. */
static Onnx__ModelProto *with_outputs(const char *network)
{
    char *text = lyap_format("%s shape Shape h; y ReduceSum h", network);
    Onnx__ModelProto *model = make_network(2, text);
    free(text);
    return model;
}

START_TEST(operators_give_the_runtimes_answers)
{
    for (size_t k = 0; k < LYAP_COUNT(cases); k++)
        expect_answer(with_outputs(cases[k].network), cases[k].shape, cases[k].moment);
}

START_TEST(a_branch_sees_the_tensors_round_it)
{
    Onnx__ModelProto *model =
        with_outputs(_i ? "c whole : 1; n Neg x; h If c then_branch=0 else_branch=0;"
                        : "c whole : 0; n Neg x; h If c then_branch=0 else_branch=0;");
    Onnx__AttributeProto **branch = model->graph->node[1]->attribute;
    branch[0]->g = make_network(2, "k whole 1 : 0; y Squeeze n k")->graph;
    branch[1]->g = make_network(2, "k real : 3; y Mul x k")->graph;
    expect_answer(model, _i ? "2" : "1 2", _i ? 3.5 : -10.5);
}

static const struct {
    const char *network, *cause;
} refusals[] = {
    {"c ReduceSum x; y If c", "depends on the input"},
    {"k Cast x to=7; y GatherElements x k", "indices must be constant"},
    {"k whole 1 2 : 0 2; y GatherND x k", "outside a size of 2"},
    {"k whole 1 1 : 0; u real 1 : 1; y ScatterND x k u", "updates do not fit"},
    {"a whole : 0; b whole : 1000000000000; c whole : 1; y Range a b c", "elements"},
    {"k whole 2 : 1 1000000000000; y Tile x k", "elements"},
    {"p whole 4 : 0 -2 0 0; y Pad x p", "leaves nothing"},
    {"k whole 2 : 1001 1; m Tile x k; w real 2 : 1 2; y MatMul m w", "more than 1000 rows"},
    {"k whole 2 : 1 40000; m Tile x k; y ReduceSum m", "more than 65536 numbers"},
    {"k whole 2 : 600 600; m ConstantOfShape k; y MatMul m m", "million operations"},
    {CHANNELS "k real 1 2 4 : 1 1 1 1 1 1 1 1; y Conv m k", "longer than its input"},
    {CHANNELS "k real 1 1 1 : 1; y Conv m k", "weights that fit"},
    {CHANNELS "y MaxPool m kernel_shape=2, strides=2, ceil_mode=1", "ceil_mode"},
    {SEQUENCE "a real 1 1 2 : 1 1; b real 1 1 1 : 1; y GRU m a b", "should have 6 elements"},
    {SEQUENCE "a real 1 1 2 : 1 1; b real 1 1 1 : 1; y RNN m a b clip=1.0", "not supported"},
    {SEQUENCE "a real 1 1 2 : 1 1; b real 1 1 1 : 1; k whole 3 : 400 1 1; n Tile m k; y RNN n a b",
     "more than 1000 steps"},
};

START_TEST(misfits_and_excesses_are_refused)
{
    for (size_t k = 0; k < LYAP_COUNT(refusals); k++)
        expect_refusal(2, refusals[k].network, "", refusals[k].cause);
}

SUITE(onnx_operators)
{
    tcase_add_test(tests, operators_give_the_runtimes_answers);
    tcase_add_loop_test(tests, a_branch_sees_the_tensors_round_it, 0, 2);
    tcase_add_test(tests, misfits_and_excesses_are_refused);
}
