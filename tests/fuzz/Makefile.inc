# libFuzzer targets. They need clang and a tree of their own: see scripts/fuzz.
EXTRA_PROGRAMS += fuzz-equations fuzz-frames fuzz-logs fuzz-onnx fuzz-recordings \
	fuzz-safetensors fuzz-yaml
FUZZ_COMMON = tests/fuzz/fuzz.c tests/fuzz/fuzz.h
fuzz_equations_SOURCES = tests/fuzz/equations.c $(FUZZ_COMMON)
fuzz_equations_LDADD = $(OFFLINE_LIBS) $(FUZZ_DRIVER)
fuzz_frames_SOURCES = tests/fuzz/frames.c $(FUZZ_COMMON)
fuzz_frames_LDADD = $(OFFLINE_LIBS) $(FUZZ_DRIVER)
fuzz_logs_SOURCES = tests/fuzz/logs.c $(FUZZ_COMMON)
fuzz_logs_LDADD = $(OFFLINE_LIBS) $(FUZZ_DRIVER)
fuzz_onnx_SOURCES = tests/fuzz/onnx.c tests/fuzz/onnx_mutator.c $(FUZZ_COMMON)
fuzz_onnx_LDADD = $(OFFLINE_LIBS) $(FUZZ_DRIVER)
tests/fuzz/onnx.o tests/fuzz/onnx_mutator.o: onnx.pb-c.h
fuzz_recordings_SOURCES = tests/fuzz/recordings.c $(FUZZ_COMMON)
fuzz_recordings_LDADD = $(OFFLINE_LIBS) $(FUZZ_DRIVER)
fuzz_safetensors_SOURCES = tests/fuzz/safetensors.c $(FUZZ_COMMON)
fuzz_safetensors_LDADD = $(OFFLINE_LIBS) $(FUZZ_DRIVER)
fuzz_yaml_SOURCES = tests/fuzz/yaml.c $(FUZZ_COMMON)
fuzz_yaml_LDADD = $(OFFLINE_LIBS) $(FUZZ_DRIVER)

# The importer's tests alone, whose networks are seeds.
EXTRA_PROGRAMS += import-suite
import_suite_SOURCES = tests/suites.c tests/unit/import.c tests/unit/onnx_networks.c \
	tests/unit/onnx_operators.c tests/unit/policy_memory.c
import_suite_LDADD = $(tests_run_suites_LDADD)

EXTRA_DIST += scripts/fuzz tests/fuzz/seed.sh
