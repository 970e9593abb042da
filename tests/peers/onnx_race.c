/*
 * Times an imported policy, with its observations and history, beside its network alone in ONNX
 * Runtime: one thread, every optimisation, and buffers bound once. They take turns. Prints the
 * medians in microseconds: ours and theirs hot, then paced, when caches are cold.
 */
#include "base/clock.h"
#include "base/histogram.h"
#include "base/memory.h"
#include "design/setup.h"
#include "math/kernels.h"

#include <onnxruntime/core/session/onnxruntime_c_api.h>
#include <stdlib.h>

#define TURNS 100
#define HOT_CALLS 20
#define PACE_NS 5000000

static const OrtApi *ort;

struct race {
    struct lyap_setup setup;
    struct lyap_policy_query query;
    double *work;
    OrtSession *session;
    OrtIoBinding *binding;
};

static void require(OrtStatus *status)
{
    if (!status)
        return;
    fprintf(stderr, "ONNX Runtime: %s\n", ort->GetErrorMessage(status));
    exit(EXIT_FAILURE);
}

static OrtValue *tensor_like(OrtTypeInfo *type, OrtAllocator *allocator)
{
    const OrtTensorTypeAndShapeInfo *info;
    int64_t shape[8];
    size_t rank, count = 1;
    OrtValue *value;
    float *numbers;
    require(ort->CastTypeInfoToTensorInfo(type, &info));
    require(ort->GetDimensionsCount(info, &rank));
    require(ort->GetDimensions(info, shape, rank = rank < 8 ? rank : 8));
    for (size_t k = 0; k < rank; k++)
        count *= (size_t)(shape[k] = shape[k] < 1 ? 1 : shape[k]);
    require(ort->CreateTensorAsOrtValue(allocator, shape, rank, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                                        &value));
    require(ort->GetTensorMutableData(value, (void **)&numbers));
    while (count--)
        numbers[count] = 0.1F;
    return value;
}

static void open_runtime(struct race *race, const char *path)
{
    OrtEnv *environment;
    OrtSessionOptions *options;
    OrtAllocator *allocator;
    OrtTypeInfo *type;
    size_t inputs, outputs;
    char *name;
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    require(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "race", &environment));
    require(ort->CreateSessionOptions(&options));
    require(ort->SetIntraOpNumThreads(options, 1));
    require(ort->SetSessionGraphOptimizationLevel(options, ORT_ENABLE_ALL));
    require(ort->CreateSession(environment, path, options, &race->session));
    require(ort->CreateIoBinding(race->session, &race->binding));
    require(ort->GetAllocatorWithDefaultOptions(&allocator));
    require(ort->SessionGetInputCount(race->session, &inputs));
    require(ort->SessionGetOutputCount(race->session, &outputs));
    for (size_t k = 0; k < inputs; k++) {
        require(ort->SessionGetInputName(race->session, k, allocator, &name));
        require(ort->SessionGetInputTypeInfo(race->session, k, &type));
        require(ort->BindInput(race->binding, name, tensor_like(type, allocator)));
    }
    for (size_t k = 0; k < outputs; k++) {
        require(ort->SessionGetOutputName(race->session, k, allocator, &name));
        require(ort->SessionGetOutputTypeInfo(race->session, k, &type));
        require(ort->BindOutput(race->binding, name, tensor_like(type, allocator)));
    }
}

static int64_t time_call(const struct race *race, bool theirs)
{
    double command[LYAP_MAX_INPUTS];
    int64_t start = lyap_clock_now();
    if (theirs)
        require(ort->RunWithBinding(race->session, NULL, race->binding));
    else
        lyap_model_policy(race->setup.model, NULL, race->work, &race->query, command, NULL);
    return lyap_clock_now() - start;
}

int main(int argc, char **argv)
{
    static struct lyap_histogram times[4];
    struct lyap_error error = {"Usage: onnx-race CONTROLLER POLICY.onnx"};
    struct race race = {0};
    if (argc != 3 || lyap_setup_open(&race.setup, argv[1], NULL, 0, &error)) {
        fprintf(stderr, "%s\n", error.text);
        return EXIT_FAILURE;
    }
    lyap_flush_subnormals();
    race.work = lyap_doubles(lyap_model_work_size(race.setup.model));
    race.query.point = race.query.equilibrium = lyap_plant_nominal(race.setup.plant);
    race.query.memory = lyap_doubles(lyap_model_memory_size(race.setup.model));
    open_runtime(&race, argv[2]);
    for (int turn = 0; turn < 2 * TURNS; turn++) {
        for (int call = 0; call < HOT_CALLS; call++)
            lyap_histogram_add(&times[turn % 2], time_call(&race, turn % 2));
        lyap_clock_sleep_until(lyap_clock_now() + PACE_NS);
        lyap_histogram_add(&times[2 + turn % 2], time_call(&race, turn % 2));
    }
    for (size_t k = 0; k < LYAP_COUNT(times); k++)
        printf("%.2f\n", (double)lyap_histogram_quantile(&times[k], 0.5) / 1e3);
    return EXIT_SUCCESS;
}
