/*
 * An ONNX file, whose doc string holds the `import` keys. A network that builds is evaluated, and
 * one that fits drives the DC motor.
 */
#include "fuzz/fuzz.h"

#include "base/bundle.h"
#include "base/memory.h"
#include "design/onnx/import.h"
#include "design/onnx/onnx.h"
#include "graph/program.h"

#include "onnx.pb-c.h"

#include <stdlib.h>
#include <string.h>

#define PATH "fuzz.onnx"

/* Returns the width of the network's output; 0 if it is refused. */
static size_t evaluate(const struct lyap_onnx *onnx, struct lyap_error *error)
{
    size_t inputs = lyap_onnx_input_size(onnx), outputs = 0;
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node row = lyap_graph_input(graph, 1, inputs);
    lyap_node result;
    if (!lyap_onnx_build(onnx, graph, row, 1, (const char *[]){NULL}, &result, error)) {
        outputs = lyap_graph_width(graph, result);
        struct lyap_program *program = lyap_program_new(graph, 1, &row, 1, &result);
        double *work = lyap_doubles(lyap_program_work_size(program));
        double *in = lyap_doubles(inputs), *out = lyap_doubles(outputs);
        lyap_program_run(program, work, (const double *[]){in}, &out);
        free(out);
        free(in);
        free(work);
        lyap_program_free(program);
    }
    lyap_graph_free(graph);
    return outputs;
}

/* The bytes are known to parse. All but the keys under `import` stay the motor's. */
static void import(const uint8_t *data, size_t size, struct lyap_error *error)
{
    Onnx__ModelProto *model = onnx__model_proto__unpack(NULL, size, data);
    char *text = lyap_format("plant: none\n%s", model->doc_string ? model->doc_string : "");
    struct lyap_config *given = lyap_config_parse("fuzz.yaml", text, strlen(text), NULL, 0, error);
    struct lyap_config config = *fuzz_motor()->config;
    if (given) {
#define LYAP_OPTION(type, field, ...) config.field = given->field;
#include "config/options/import.def"
    }
    fuzz_run_model(given ? lyap_import(&config, fuzz_motor()->plant, PATH, error) : NULL, error);
    lyap_config_free(given);
    free(text);
    onnx__model_proto__free_unpacked(model, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct lyap_setup *motor = fuzz_motor();
    struct lyap_bundle bundle = {.is_closed = true};
    struct lyap_error error = {""};
    lyap_bundle_add(&bundle, PATH, data, size);
    lyap_bundle_use(&bundle);
    struct lyap_onnx *onnx = lyap_onnx_load(PATH, &error);
    size_t outputs = onnx ? evaluate(onnx, &error) : 0;
    if (outputs == motor->plant->inputs)
        import(data, size, &error);
    else if (!outputs)
        fuzz_check_error(&error);
    lyap_onnx_free(onnx);
    lyap_bundle_use(NULL);
    lyap_bundle_clear(&bundle);
    return 0;
}
