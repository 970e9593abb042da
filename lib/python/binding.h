/*
 * The module lyapd._core: plain functions on handles, which the package wraps in classes. It keeps
 * to Python's stable ABI, and knows NumPy only through the buffer protocol, so that one build
 * serves every later version of both. A call that fails returns NULL or -1 with an exception set.
 */
#ifndef LYAP_PYTHON_BINDING_H
#define LYAP_PYTHON_BINDING_H

#define Py_LIMITED_API 0x030b0000
#include <Python.h>

#include <lyap/error.h>
#include <lyap/step.h>
#include <math.h>
#include <string.h>

struct binding_kind {
    const char *name;
    void (*release)(void *object);
};

/* With a kind, the first argument is a handle of that kind, and `arguments` are those after it. */
struct binding_call {
    const char *name;
    const struct binding_kind *kind;
    Py_ssize_t count; /* of the arguments */
    PyObject *(*run)(void *object, PyObject *const *arguments);
};

/* Each ends with a row of zeros. */
extern const struct binding_call binding_design_calls[], binding_loop_calls[], binding_step_calls[],
    binding_simulator_calls[], binding_client_calls[], binding_log_calls[];

/* handle.c */

/* Takes the object over, even on failure, and keeps `parent` alive, which may be NULL. */
PyObject *binding_handle_new(const struct binding_kind *kind, void *object, PyObject *parent);
/* The object of a handle, which may be in use elsewhere. */
void *binding_handle_object(const struct binding_kind *kind, PyObject *handle);
/* Makes the call, unless its handle is in the middle of another. */
PyObject *binding_handle_call(const struct binding_call *call, PyObject *const *arguments);

/* design.c: a handle of this kind holds a struct lyap_controller. */
extern const struct binding_kind binding_design;

/* values.c */

int binding_values_init(void);
PyObject *binding_import(const char *module_name, const char *name);
extern PyObject *binding_error; /* lyapd.Error */
PyObject *binding_raise(const struct lyap_error *error);
/* A str, or None for NULL. */
PyObject *binding_text(const char *text);
/* The text inside a bytes object, or NULL for None. */
int binding_bytes(PyObject *object, const char **text);
/* Those of a tuple of bytes, to PyMem_Free(). */
const char **binding_bytes_list(PyObject *tuple, size_t *count);
/* A new NumPy array, or None for NULL. */
PyObject *binding_array(const double *values, size_t count);

/* numbers.c */

#define BINDING_ANY SIZE_MAX     /* as a width */
#define BINDING_NO_ROWS SIZE_MAX /* one list, not a row for each member of a batch */

/* An argument as contiguous doubles. All zeros stands for None. */
struct binding_numbers {
    const double *values;
    size_t width;
    Py_buffer view;
    double *copy;
};

int binding_numbers_init(void);
/* Release it even on failure. A lone number stands for a list of one. */
int binding_numbers_read(struct binding_numbers *numbers, PyObject *object, const char *name,
                         size_t rows, size_t width);
void binding_numbers_release(struct binding_numbers *numbers, size_t count);

/* frame.c: the lists of a frame, in the order of the arguments. */

enum binding_list {
    BINDING_Y,
    BINDING_PROPOSAL,
    BINDING_SETPOINT,
    BINDING_SETPOINT_RATE,
    BINDING_SETPOINT_ACCELERATION,
    BINDING_APPLIED,
    BINDING_LISTS
};

struct binding_widths {
    size_t outputs, inputs, setpoints; /* with BINDING_ANY, the first list of a kind sets it */
};

/* `lists` start as zeros. Release them even on failure. */
int binding_frame_read(struct binding_numbers *lists, PyObject *const *arguments, size_t rows,
                       struct binding_widths *widths);

/* fields.c */

/* The arrays come last. */
enum binding_type {
    BINDING_COUNT,
    BINDING_REAL,
    BINDING_FLAG,
    BINDING_VERDICT,
    BINDING_REASON,
    BINDING_INPUTS,
    BINDING_SETPOINTS
};

struct binding_field {
    const char *name;
    enum binding_type type;
    size_t offset;
};

#define BINDING_FIELD(owner, member, type)                                                         \
    {                                                                                              \
#member, BINDING_##type, offsetof(struct owner, member)                                    \
    }

/* In the order of lyapd.Reply. A record has the same. */
#define BINDING_REPLY_FIELDS(owner)                                                                \
    BINDING_FIELD(owner, seq, COUNT), BINDING_FIELD(owner, tick, COUNT),                           \
        BINDING_FIELD(owner, u, INPUTS), BINDING_FIELD(owner, enable, FLAG),                       \
        BINDING_FIELD(owner, valid_for, REAL), BINDING_FIELD(owner, verdict, VERDICT),             \
        BINDING_FIELD(owner, certified, FLAG), BINDING_FIELD(owner, audit, FLAG),                  \
        BINDING_FIELD(owner, reason, REASON), BINDING_FIELD(owner, V, REAL),                       \
        BINDING_FIELD(owner, decay, REAL), BINDING_FIELD(owner, drift, REAL),                      \
        BINDING_FIELD(owner, tube, SETPOINTS)

int binding_fields_init(PyObject *module);
PyObject *binding_field_value(enum binding_type type, const void *at, size_t inputs,
                              size_t setpoints);

#endif
