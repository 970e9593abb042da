/* What the libFuzzer targets share. scripts/fuzz builds, seeds and runs them. */
#ifndef LYAP_TESTS_FUZZ_H
#define LYAP_TESTS_FUZZ_H

#include "controller/setup.h"

#include <assert.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/*
 * The DC motor and the reference actuator, loaded on first use from the working folder. After that
 * lyap_file_read() knows only their files, whatever path an input names.
 */
const struct lyap_setup *fuzz_motor(void);
const struct lyap_setup *fuzz_actuator(void);

/* Whatever was refused, the message is one line and not empty. */
void fuzz_check_error(const struct lyap_error *error);
/* Runs a few ticks near rest, two of them on `odd` unless NULL, and checks each command. */
void fuzz_drive(const struct lyap_controller *controller, const struct lyap_input *odd);

/* Drives the DC motor with a model, and frees it. For NULL, checks the error. */
void fuzz_run_model(struct lyap_model *model, struct lyap_error *error);

#endif
