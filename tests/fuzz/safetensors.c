/* A model file for the DC motor. One that loads goes on to run. */
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct lyap_error error = {""};
    fuzz_run_model(lyap_model_parse("fuzz.safetensors", data, size, fuzz_motor()->plant, &error),
                   &error);
    return 0;
}
