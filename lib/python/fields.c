/* The fields of a reply or a record, as Python's values. */
#include "python/binding.h"

static PyObject *verdicts, *reasons; /* tuples of their names, by code */

static PyObject *names(const char *(*name_of)(unsigned code), unsigned count)
{
    PyObject *tuple = PyTuple_New(count);
    for (unsigned code = 0; tuple && code < count; code++) {
        PyObject *name = binding_text(name_of(code));
        if (!name || PyTuple_SetItem(tuple, code, name))
            Py_CLEAR(tuple);
    }
    return tuple;
}

static const char *verdict_name(unsigned code)
{
    return lyap_verdict_name(code);
}

static const char *reason_name(unsigned code)
{
    return lyap_reason_name(code);
}

int binding_fields_init(PyObject *module)
{
    verdicts = names(verdict_name, LYAP_VERDICTS);
    reasons = verdicts ? names(reason_name, LYAP_REASONS) : NULL;
    return PyModule_AddObjectRef(module, "reasons", reasons) ||
           PyModule_AddObjectRef(module, "verdicts", verdicts);
}

PyObject *binding_field_value(enum binding_type type, const void *at, size_t inputs,
                              size_t setpoints)
{
    switch (type) {
    case BINDING_COUNT:
        return PyLong_FromUnsignedLongLong(*(const uint64_t *)at);
    case BINDING_REAL:
        return PyFloat_FromDouble(*(const double *)at);
    case BINDING_FLAG:
        return PyBool_FromLong(*(const bool *)at);
    case BINDING_VERDICT:
        return Py_XNewRef(PyTuple_GetItem(verdicts, *(const enum lyap_verdict *)at));
    case BINDING_REASON:
        return Py_XNewRef(PyTuple_GetItem(reasons, *(const enum lyap_reason *)at));
    default:
        return binding_array(at, type == BINDING_INPUTS ? inputs : setpoints);
    }
}
