/* The simulated machine. */
#include "python/binding.h"

#include <lyap/load.h>
#include <lyap/loop.h>
#include <lyap/simulator.h>

struct binding_simulator {
    struct lyap_simulator *simulator;
    struct lyap_shape shape;
};

static void release(void *object)
{
    lyap_simulator_free(((struct binding_simulator *)object)->simulator);
    PyMem_Free(object);
}

static const struct binding_kind kind = {"simulator", release};

/* design, path, text */
static PyObject *open_simulator(void *none, PyObject *const *arguments)
{
    (void)none;
    const struct lyap_controller *controller = binding_handle_object(&binding_design, arguments[0]);
    char *path;
    const char *text;
    if (!controller || PyBytes_AsStringAndSize(arguments[1], &path, NULL) ||
        binding_bytes(arguments[2], &text))
        return NULL;
    struct binding_simulator *self = PyMem_Malloc(sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    struct lyap_error error;
    *self = (struct binding_simulator){lyap_simulator_new(controller, path, text, &error),
                                       lyap_controller_shape(controller)};
    if (!self->simulator) {
        release(self);
        return binding_raise(&error);
    }
    struct lyap_simulator_plan plan = lyap_simulator_plan(self->simulator);
    return Py_BuildValue("NKKK", binding_handle_new(&kind, self, arguments[0]), plan.ticks,
                         plan.episodes, plan.seed);
}

/* In the order of lyapd.Frame. */
static PyObject *frame(void *object, PyObject *const *arguments)
{
    (void)arguments;
    const struct binding_simulator *self = object;
    const struct lyap_input *input = lyap_simulator_frame(self->simulator);
    size_t inputs = self->shape.inputs, setpoints = self->shape.setpoints;
    return Py_BuildValue(
        "NNNNNNN", binding_array(input->y, self->shape.outputs),
        binding_array(input->has_proposal ? input->proposal : NULL, inputs),
        binding_array(input->has_setpoint ? input->setpoint : NULL, setpoints),
        binding_array(input->has_setpoint_rate ? input->setpoint_rate : NULL, setpoints),
        binding_array(input->has_setpoint_acceleration ? input->setpoint_acceleration : NULL,
                      setpoints),
        binding_array(input->has_applied ? input->applied : NULL, inputs),
        PyBool_FromLong(input->drive_off));
}

/* episode, seed, start */
static PyObject *reset(void *object, PyObject *const *arguments)
{
    const struct binding_simulator *self = object;
    struct binding_numbers start = {0};
    struct lyap_error error;
    uint64_t episode = PyLong_AsUnsignedLongLong(arguments[0]);
    uint64_t seed = PyErr_Occurred() ? 0 : PyLong_AsUnsignedLongLong(arguments[1]);
    bool failed =
        PyErr_Occurred() || binding_numbers_read(&start, arguments[2], "start", BINDING_NO_ROWS,
                                                 self->shape.states + self->shape.contexts);
    if (!failed) {
        uint64_t mode = lyap_arithmetic_enter();
        failed = lyap_simulator_reset(self->simulator, episode, seed, start.values, &error);
        lyap_arithmetic_leave(mode);
        if (failed)
            binding_raise(&error);
    }
    binding_numbers_release(&start, 1);
    return failed ? NULL : frame(object, NULL);
}

static PyObject *step(void *object, PyObject *const *arguments)
{
    const struct binding_simulator *self = object;
    struct binding_numbers u = {0};
    bool failed = binding_numbers_read(&u, arguments[0], "u", BINDING_NO_ROWS, self->shape.inputs);
    if (!failed) {
        uint64_t mode = lyap_arithmetic_enter();
        lyap_simulator_step(self->simulator, u.values);
        lyap_arithmetic_leave(mode);
    }
    binding_numbers_release(&u, 1);
    return failed ? NULL : frame(object, NULL);
}

static PyObject *truth(void *object, PyObject *const *arguments)
{
    (void)arguments;
    const struct binding_simulator *self = object;
    const struct lyap_shape *shape = &self->shape;
    struct lyap_simulator_truth now = lyap_simulator_truth(self->simulator);
    return Py_BuildValue("KNNNNNN", now.tick, binding_array(now.x, shape->states + shape->contexts),
                         binding_array(now.readings, shape->outputs),
                         binding_array(now.setpoint, shape->setpoints),
                         binding_array(now.error, shape->setpoints),
                         binding_array(now.margins, now.constraints), binding_text(now.broken));
}

const struct binding_call binding_simulator_calls[] = {
    {"simulator_open", NULL, 3, open_simulator}, {"simulator_frame", &kind, 0, frame},
    {"simulator_reset", &kind, 3, reset},        {"simulator_step", &kind, 1, step},
    {"simulator_truth", &kind, 0, truth},        {0}};
