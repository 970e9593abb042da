/* ONNX Runtime through its C API: one thread, every optimisation, and buffers bound once. */
#include "contest.h"

#include "base/memory.h"

#include <onnxruntime/core/session/onnxruntime_c_api.h>
#include <stdlib.h>
#include <string.h>

static const OrtApi *ort;

struct runtime {
    struct rival rival;
    OrtSession *session;
    OrtIoBinding *binding;
    size_t states, answer_size;
    double *z, *answer;
};

static void require(OrtStatus *status)
{
    if (!status)
        return;
    fprintf(stderr, "ONNX Runtime: %s\n", ort->GetErrorMessage(status));
    exit(EXIT_FAILURE);
}

static void answer_runtime(struct rival *rival, const double *z, double *answer)
{
    struct runtime *runtime = (struct runtime *)rival;
    memcpy(runtime->z, z, runtime->states * sizeof *z);
    require(ort->RunWithBinding(runtime->session, NULL, runtime->binding));
    memcpy(answer, runtime->answer, runtime->answer_size * sizeof *answer);
}

static OrtValue *row_over(double *values, size_t count)
{
    OrtMemoryInfo *memory;
    OrtValue *row;
    require(ort->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));
    require(ort->CreateTensorWithDataAsOrtValue(memory, values, count * sizeof *values,
                                                (int64_t[]){1, (int64_t)count}, 2,
                                                ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, &row));
    return row;
}

struct rival *open_onnxruntime(const char *path, size_t states, size_t answer_size)
{
    struct runtime *runtime = lyap_alloc(1, sizeof *runtime);
    OrtEnv *environment;
    OrtSessionOptions *options;
    *runtime = (struct runtime){{answer_runtime},
                                .states = states,
                                .answer_size = answer_size,
                                .z = lyap_doubles(states),
                                .answer = lyap_doubles(answer_size)};
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    require(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bench", &environment));
    require(ort->CreateSessionOptions(&options));
    require(ort->SetIntraOpNumThreads(options, 1));
    require(ort->SetSessionGraphOptimizationLevel(options, ORT_ENABLE_ALL));
    require(ort->CreateSession(environment, path, options, &runtime->session));
    require(ort->CreateIoBinding(runtime->session, &runtime->binding));
    require(ort->BindInput(runtime->binding, "z", row_over(runtime->z, states)));
    require(ort->BindOutput(runtime->binding, "answer", row_over(runtime->answer, answer_size)));
    return &runtime->rival;
}
