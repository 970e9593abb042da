#include "python/record.h"

/* In the order of lyapd.Record. */
static const struct binding_field fields[] = {
    BINDING_REPLY_FIELDS(lyap_record),          BINDING_FIELD(lyap_record, proposal, INPUTS),
    BINDING_FIELD(lyap_record, latch, REASON),  BINDING_FIELD(lyap_record, barrier, FLAG),
    BINDING_FIELD(lyap_record, refused, FLAG),  BINDING_FIELD(lyap_record, proved, FLAG),
    BINDING_FIELD(lyap_record, envelope, REAL), BINDING_FIELD(lyap_record, mismatch, REAL)};

#define FIELDS (sizeof fields / sizeof *fields)
/* A row is this much of a record, and then its arrays, cut to the plant's counts. */
#define HEAD offsetof(struct lyap_record, symptoms)

/* Making all its values would take as long as a small plant's step, so each waits until asked. */
struct binding_record {
    PyVarObject base;
    size_t inputs, setpoints;
    PyObject *value[FIELDS];
    double row[];
};

static PyObject *record_type;

size_t binding_row_size(const struct lyap_shape *shape)
{
    return HEAD + (2 * shape->inputs + shape->setpoints) * sizeof(double);
}

void *binding_row_pack(void *row, const struct lyap_record *record, const struct lyap_shape *shape)
{
    row = mempcpy(row, record, HEAD);
    row = mempcpy(row, record->u, shape->inputs * sizeof(double));
    row = mempcpy(row, record->proposal, shape->inputs * sizeof(double));
    return mempcpy(row, record->tube, shape->setpoints * sizeof(double));
}

static size_t offset_in_row(const struct binding_field *field, size_t inputs)
{
    switch (field->offset) {
    case offsetof(struct lyap_record, u):
        return HEAD;
    case offsetof(struct lyap_record, proposal):
        return HEAD + inputs * sizeof(double);
    case offsetof(struct lyap_record, tube):
        return HEAD + 2 * inputs * sizeof(double);
    default:
        return field->offset;
    }
}

PyObject *binding_row_layout(const struct lyap_shape *shape)
{
    static const char *const types[] = {"i8", "f8", "?", "u4", "u4"};
    PyObject *layout = PyList_New(FIELDS);
    for (size_t i = 0; layout && i < FIELDS; i++) {
        const struct binding_field *field = &fields[i];
        size_t length = field->type == BINDING_INPUTS ? shape->inputs : shape->setpoints;
        size_t offset = offset_in_row(field, shape->inputs);
        PyObject *entry = field->type >= BINDING_INPUTS
                              ? Py_BuildValue("s(s(n))n", field->name, "f8", length, offset)
                              : Py_BuildValue("ssn", field->name, types[field->type], offset);
        if (!entry || PyList_SetItem(layout, (Py_ssize_t)i, entry))
            Py_CLEAR(layout);
    }
    return Py_BuildValue("nN", binding_row_size(shape), layout);
}

PyObject *binding_record_new(PyObject *type, const struct lyap_record *record,
                             const struct lyap_shape *shape)
{
    if (!PyType_Check(type) || !PyType_IsSubtype((PyTypeObject *)type, (PyTypeObject *)record_type))
        return PyErr_Format(PyExc_TypeError, "%R is no kind of Record", type);
    struct binding_record *self = (struct binding_record *)PyType_GenericAlloc(
        (PyTypeObject *)type, (Py_ssize_t)(binding_row_size(shape) / sizeof(double)));
    if (self) {
        self->inputs = shape->inputs;
        self->setpoints = shape->setpoints;
        binding_row_pack(self->row, record, shape);
    }
    return (PyObject *)self;
}

/* Record(*values), which has no row. */
static PyObject *construct(PyTypeObject *type, PyObject *values, PyObject *keywords)
{
    if (PyTuple_Size(values) != FIELDS || (keywords && PyDict_Size(keywords)))
        return PyErr_Format(PyExc_TypeError, "a Record takes its %zu values in order", FIELDS);
    struct binding_record *self = (struct binding_record *)PyType_GenericAlloc(type, 0);
    for (size_t i = 0; self && i < FIELDS; i++)
        self->value[i] = Py_NewRef(PyTuple_GetItem(values, (Py_ssize_t)i));
    return (PyObject *)self;
}

static void destroy(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    for (size_t i = 0; i < FIELDS; i++)
        Py_XDECREF(((struct binding_record *)object)->value[i]);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

static PyObject *get(PyObject *object, void *closure)
{
    struct binding_record *self = (struct binding_record *)object;
    const struct binding_field *field = closure;
    PyObject **value = &self->value[field - fields];
    if (!*value)
        *value = binding_field_value(field->type,
                                     (const char *)self->row + offset_in_row(field, self->inputs),
                                     self->inputs, self->setpoints);
    return Py_XNewRef(*value);
}

int binding_record_init(PyObject *module)
{
    static PyGetSetDef attributes[FIELDS + 1];
    static PyType_Slot slots[] = {
        {Py_tp_new, construct}, {Py_tp_dealloc, destroy}, {Py_tp_getset, attributes}, {0}};
    static PyType_Spec spec = {"lyapd._core.Record", sizeof(struct binding_record), sizeof(double),
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    for (size_t i = 0; i < FIELDS; i++)
        attributes[i] = (PyGetSetDef){fields[i].name, get, .closure = (void *)&fields[i]};
    record_type = PyType_FromSpec(&spec);
    return PyModule_AddObjectRef(module, "Record", record_type);
}
