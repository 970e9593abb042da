/* The client of a running lyapd. */
#include "python/binding.h"

#include <lyap/bridge.h>
#include <unistd.h>

#define SIGNAL_PERIOD 0.1 /* seconds between looks for a Ctrl-C */

struct binding_client {
    struct lyap_client *client; /* NULL once closed */
    pid_t owner;
    struct lyap_frame frame; /* during a call */
    struct lyap_reply reply;
    struct lyap_estimate estimate;
};

static void release(void *object)
{
    lyap_client_close(((struct binding_client *)object)->client);
    PyMem_Free(object);
}

static const struct binding_kind kind = {"client", release};

/* udp, shm, key, reply, json */
static PyObject *open_client(void *none, PyObject *const *arguments)
{
    (void)none;
    struct lyap_endpoint endpoint = {.json = arguments[4] == Py_True};
    if (binding_bytes(arguments[0], &endpoint.udp) || binding_bytes(arguments[1], &endpoint.shm) ||
        binding_bytes(arguments[2], &endpoint.key) || binding_bytes(arguments[3], &endpoint.reply))
        return NULL;
    struct binding_client *self = PyMem_Calloc(1, sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    struct lyap_error error;
    self->client = lyap_client_open(&endpoint, &error);
    self->owner = getpid();
    if (self->client)
        return binding_handle_new(&kind, self, NULL);
    release(self);
    return binding_raise(&error);
}

static PyObject *close_client(void *object, PyObject *const *arguments)
{
    (void)arguments;
    struct binding_client *self = object;
    lyap_client_close(self->client);
    self->client = NULL;
    return Py_NewRef(Py_None);
}

/* Two processes on one channel would take each other's replies. */
static int check_usable(const struct binding_client *self)
{
    if (self->client && self->owner == getpid())
        return 0;
    PyErr_SetString(PyExc_RuntimeError,
                    self->client ? "this client belongs to the parent process; open one in this"
                                 : "this client is closed");
    return -1;
}

/* 1 if the attempt succeeded in time, 0 if not, or -1. */
static int await(struct binding_client *self, bool (*attempt)(struct binding_client *, double),
                 PyObject *timeout)
{
    double left = PyFloat_AsDouble(timeout);
    if (PyErr_Occurred() || check_usable(self))
        return -1;
    if (!(left >= 0)) {
        PyErr_Format(binding_error, "timeout must be 0 or more seconds, not %R", timeout);
        return -1;
    }
    do {
        PyThreadState *thread = PyEval_SaveThread();
        bool succeeded = attempt(self, fmin(left, SIGNAL_PERIOD));
        PyEval_RestoreThread(thread);
        if (succeeded)
            return 1;
        if (PyErr_CheckSignals())
            return -1;
        left -= SIGNAL_PERIOD;
    } while (left > 0);
    return 0;
}

static bool try_receive(struct binding_client *self, double timeout)
{
    return lyap_receive_reply(self->client, &self->reply, timeout);
}

static bool try_exchange(struct binding_client *self, double timeout)
{
    return lyap_exchange(self->client, &self->frame, &self->reply, timeout);
}

static bool try_estimate(struct binding_client *self, double timeout)
{
    return lyap_receive_estimate(self->client, &self->estimate, timeout);
}

/* The lists, drive_off, t, seq. Release `lists` even on failure. */
static int read_frame(struct lyap_frame *frame, struct binding_numbers *lists,
                      PyObject *const *arguments)
{
    struct binding_widths widths = {BINDING_ANY, BINDING_ANY, BINDING_ANY};
    PyObject *const *more = arguments + BINDING_LISTS;
    if (binding_frame_read(lists, arguments, BINDING_NO_ROWS, &widths))
        return -1;
    *frame =
        (struct lyap_frame){.y = lists[BINDING_Y].values,
                            .proposal = lists[BINDING_PROPOSAL].values,
                            .applied = lists[BINDING_APPLIED].values,
                            .setpoint = lists[BINDING_SETPOINT].values,
                            .setpoint_rate = lists[BINDING_SETPOINT_RATE].values,
                            .setpoint_acceleration = lists[BINDING_SETPOINT_ACCELERATION].values,
                            .outputs = lists[BINDING_Y].width,
                            .inputs = widths.inputs == BINDING_ANY ? 0 : widths.inputs,
                            .setpoints = lists[BINDING_SETPOINT].width,
                            .has_t = more[1] != Py_None,
                            .drive_off = more[0] == Py_True,
                            .wants_tube = true};
    frame->t = frame->has_t ? PyFloat_AsDouble(more[1]) : 0;
    frame->seq = PyErr_Occurred() ? 0 : PyLong_AsUnsignedLongLong(more[2]);
    return PyErr_Occurred() ? -1 : 0;
}

static PyObject *reply_if(const struct binding_client *self, int outcome)
{
    static const struct binding_field fields[] = {BINDING_REPLY_FIELDS(lyap_reply)};
    if (outcome <= 0)
        return outcome ? NULL : Py_NewRef(Py_None);
    PyObject *tuple = PyTuple_New(sizeof fields / sizeof *fields);
    for (size_t i = 0; tuple && i < sizeof fields / sizeof *fields; i++) {
        PyObject *value =
            binding_field_value(fields[i].type, (const char *)&self->reply + fields[i].offset,
                                self->reply.inputs, self->reply.setpoints);
        if (!value || PyTuple_SetItem(tuple, (Py_ssize_t)i, value))
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *send_frame(void *object, PyObject *const *arguments)
{
    struct binding_client *self = object;
    struct binding_numbers lists[BINDING_LISTS] = {0};
    bool failed = check_usable(self) || read_frame(&self->frame, lists, arguments);
    PyObject *left = failed ? NULL : PyBool_FromLong(lyap_send_frame(self->client, &self->frame));
    binding_numbers_release(lists, BINDING_LISTS);
    return left;
}

static PyObject *exchange(void *object, PyObject *const *arguments)
{
    struct binding_client *self = object;
    struct binding_numbers lists[BINDING_LISTS] = {0};
    int outcome = read_frame(&self->frame, lists, arguments)
                      ? -1
                      : await(self, try_exchange, arguments[BINDING_LISTS + 3]);
    binding_numbers_release(lists, BINDING_LISTS);
    return reply_if(self, outcome);
}

static PyObject *receive(void *self, PyObject *const *arguments)
{
    return reply_if(self, await(self, try_receive, arguments[0]));
}

static PyObject *receive_estimate(void *object, PyObject *const *arguments)
{
    struct binding_client *self = object;
    const struct lyap_estimate *estimate = &self->estimate;
    int outcome = await(self, try_estimate, arguments[0]);
    if (outcome <= 0)
        return outcome ? NULL : Py_NewRef(Py_None);
    return Py_BuildValue("KNNN", estimate->tick, binding_array(estimate->x, estimate->size),
                         binding_array(estimate->u, estimate->inputs),
                         binding_array(estimate->setpoint, estimate->setpoints));
}

/* tick, proposal */
static PyObject *send_proposal(void *object, PyObject *const *arguments)
{
    struct binding_client *self = object;
    struct binding_numbers proposal = {0};
    struct lyap_estimate estimate = {.tick = PyLong_AsUnsignedLongLong(arguments[0]),
                                     .inputs = self->estimate.inputs};
    bool failed =
        PyErr_Occurred() || check_usable(self) ||
        binding_numbers_read(&proposal, arguments[1], "proposal", BINDING_NO_ROWS, estimate.inputs);
    PyObject *left =
        failed ? NULL
               : PyBool_FromLong(proposal.values &&
                                 lyap_send_proposal(self->client, &estimate, proposal.values));
    binding_numbers_release(&proposal, 1);
    return left;
}

const struct binding_call binding_client_calls[] = {
    {"client_open", NULL, 5, open_client},
    {"client_close", &kind, 0, close_client},
    {"client_send", &kind, BINDING_LISTS + 3, send_frame},
    {"client_exchange", &kind, BINDING_LISTS + 4, exchange},
    {"client_receive", &kind, 1, receive},
    {"client_receive_estimate", &kind, 1, receive_estimate},
    {"client_send_proposal", &kind, 2, send_proposal},
    {0}};
