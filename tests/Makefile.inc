tests_run_suites_SOURCES = tests/suites.c tests/suites.h \
	tests/loop/benchmark.c \
	tests/loop/conditions.c \
	tests/loop/constraints.c \
	tests/loop/covariance.c \
	tests/loop/curves.c \
	tests/loop/delays.c \
	tests/loop/episode.c \
	tests/loop/examples.c \
	tests/loop/faults.c \
	tests/loop/fields.c \
	tests/loop/fitting.c \
	tests/loop/forms.c \
	tests/loop/hostile.c \
	tests/loop/model_check.c \
	tests/loop/output_setpoints.c \
	tests/loop/parameters.c \
	tests/loop/probes.c \
	tests/loop/promise.c \
	tests/loop/proved.c \
	tests/loop/recordings.c \
	tests/loop/recovery.c \
	tests/loop/regions.c \
	tests/loop/rig.c tests/loop/rig.h \
	tests/loop/rollout.c \
	tests/loop/setpoints.c \
	tests/loop/shipped.c \
	tests/loop/supervision.c \
	tests/loop/targets.c \
	tests/loop/tracking.c \
	tests/loop/training.c \
	tests/unit/bounders.c \
	tests/unit/channels.c \
	tests/unit/claims.c \
	tests/unit/config.c \
	tests/unit/constraint_file.c \
	tests/unit/design.c \
	tests/unit/graph.c \
	tests/unit/host.c \
	tests/unit/import.c \
	tests/unit/interval.c \
	tests/unit/kept_policy.c \
	tests/unit/kernels.c \
	tests/unit/lanes.c \
	tests/unit/life.c \
	tests/unit/logs.c \
	tests/unit/machine.c \
	tests/unit/model.c \
	tests/unit/plant.c \
	tests/unit/plant_file.c \
	tests/unit/onnx_networks.c tests/unit/onnx_networks.h tests/unit/onnx_operators.c \
	tests/unit/policy_memory.c \
	tests/unit/plant_support.h \
	tests/unit/products.c \
	tests/unit/proofs.c tests/unit/proofs.h \
	tests/unit/qp.c \
	tests/unit/robot.c \
	tests/unit/robot_file.c \
	tests/unit/score.c \
	tests/unit/shares.c \
	tests/unit/stepper.c \
	tests/unit/tapes.c \
	tests/unit/tolerances.c \
	tests/unit/units.c \
	tests/unit/verify.c \
	tests/unit/wire.c
daemon_suites_SOURCES = tests/suites.c \
	tests/daemon/access.c \
	tests/daemon/alarms.c \
	tests/daemon/changes.c \
	tests/daemon/clocks.c \
	tests/daemon/frames.c \
	tests/daemon/latches.c \
	tests/daemon/logs.c \
	tests/daemon/long_ticks.c \
	tests/daemon/motion.c \
	tests/daemon/network.c \
	tests/daemon/replies.c \
	tests/daemon/rig.c tests/daemon/rig.h \
	tests/daemon/sample_times.c \
	tests/daemon/senders.c
SYSTEM_TESTS = \
	tests/system/ageing.sh \
	tests/system/ask.sh \
	tests/system/check.sh \
	tests/system/constraints.sh \
	tests/system/damage.sh \
	tests/system/endurance.sh \
	tests/system/eval.sh \
	tests/system/fit.sh \
	tests/system/plant-forms.sh \
	tests/system/gearmotor.sh \
	tests/system/init.sh \
	tests/system/inputs.sh \
	tests/system/keep.sh \
	tests/system/lockstep.sh \
	tests/system/machines.sh \
	tests/system/operate.sh \
	tests/system/orders.sh \
	tests/system/policies.sh \
	tests/system/proofs.sh \
	tests/system/python.sh \
	tests/system/random-plants.sh \
	tests/system/sensor-faults.sh \
	tests/system/stored.sh \
	tests/system/training.sh \
	tests/system/text.sh \
	tests/system/time64.sh \
	tests/system/tolerances.sh \
	tests/system/tutorial.sh \
	tests/system/verify.sh

# One program holds the check suites; `tests/run-suites NAME...` runs some of them.
check_PROGRAMS = tests/run-suites
tests_run_suites_LDADD = $(OFFLINE_LIBS) $(CHECK_LIBS)
$(addprefix tests/unit/,import.o onnx_networks.o onnx_operators.o policy_memory.o): onnx.pb-c.h

# tests/peers/onnx-agreement builds these. PEERS is the folder in which it installed ONNX Runtime.
EXTRA_PROGRAMS += onnx-episode onnx-race
CLEANFILES += onnx-episode onnx-race
onnx_episode_SOURCES = tests/peers/onnx_episode.c
onnx_episode_LDADD = $(OFFLINE_LIBS)
onnx_race_SOURCES = tests/peers/onnx_race.c
onnx_race_LDADD = $(OFFLINE_LIBS) $(PEERS)/lib/libonnxruntime.so
onnx_race_LDFLAGS = -Wl,-rpath,$(PEERS)/lib,-rpath-link,$(PEERS)/lib
tests/peers/onnx_race.o: AM_CPPFLAGS += -idirafter $(PEERS)/include

# The daemon's tests mostly wait, so they are a program of their own, to run beside the others.
check_PROGRAMS += lyapd-watched daemon-suites
lyapd_watched_SOURCES = $(lyapd_SOURCES) tests/daemon/watch.c
lyapd_watched_LDADD = $(lyapd_LDADD)
lyapd_watched_LDFLAGS = -Wl,--wrap=fast_run,--wrap=slow_run
daemon_suites_LDADD = libruntime.la $(CHECK_LIBS)

TESTS = tests/run-suites daemon-suites $(SYSTEM_TESTS)
TEST_EXTENSIONS = .sh
AM_TESTS_ENVIRONMENT = export LYAP_SOURCE='$(abs_srcdir)' LYAP_BUILD='$(abs_builddir)';
EXTRA_DIST += $(SYSTEM_TESTS) tests/system/common.sh tests/service/waiter.c \
	tests/peers/keep-ppo tests/peers/keep_ppo.py tests/peers/keep_ppo.yaml \
	tests/peers/bridges tests/peers/conveyor \
	tests/peers/gymnasium-checks tests/peers/gymnasium_checks.py \
	tests/peers/measured-logs \
	tests/peers/onnx-agreement $(addprefix tests/peers/onnx_,agreement.py episode.py folder.py policies.py) \
	tests/peers/qp-agreement tests/peers/qp_agreement.py tests/peers/qp_timed.c \
	tests/peers/robot-agreement tests/peers/robot_agreement.py tests/peers/robot_plant.c \
	tests/paths tests/plants tests/python tests/recordings tests/stored

include tests/campaign/Makefile.inc
include tests/fuzz/Makefile.inc
include tests/service/Makefile.inc
