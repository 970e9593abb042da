/* Texts, arrays and errors, between C and Python. */
#include "python/binding.h"

PyObject *binding_error;
static PyObject *ndarray, *empty, *as_doubles;

static PyObject *import_from(const char *module_name, const char *name)
{
    PyObject *module = PyImport_ImportModule(module_name);
    PyObject *value = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return value;
}

int binding_values_init(void)
{
    ndarray = import_from("numpy", "ndarray");
    empty = ndarray ? import_from("numpy", "empty") : NULL;
    as_doubles = empty ? import_from("lyapd._values", "as_doubles") : NULL;
    binding_error = as_doubles ? import_from("lyapd._values", "Error") : NULL;
    return binding_error ? 0 : -1;
}

PyObject *binding_raise(const struct lyap_error *error)
{
    return PyErr_Format(binding_error, "%s", error->text);
}

PyObject *binding_text(const char *text)
{
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
                : Py_NewRef(Py_None);
}

int binding_bytes(PyObject *object, const char **text)
{
    *text = NULL;
    return object == Py_None ? 0 : PyBytes_AsStringAndSize(object, (char **)text, NULL);
}

const char **binding_bytes_list(PyObject *tuple, size_t *count)
{
    Py_ssize_t size = PyTuple_Size(tuple);
    if (size < 0)
        return NULL;
    const char **texts = PyMem_Calloc((size_t)size + 1, sizeof *texts);
    if (!texts)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; texts && i < size; i++)
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(tuple, i), (char **)&texts[i], NULL)) {
            PyMem_Free(texts);
            return NULL;
        }
    *count = (size_t)size;
    return texts;
}

PyObject *binding_array(const double *values, size_t count)
{
    if (!values)
        return Py_NewRef(Py_None);
    PyObject *size = PyLong_FromSize_t(count);
    PyObject *array = size ? PyObject_CallFunctionObjArgs(empty, size, NULL) : NULL;
    Py_XDECREF(size);
    Py_buffer view;
    if (!array || PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)) {
        Py_XDECREF(array);
        return NULL;
    }
    memcpy(view.buf, values, count * sizeof *values);
    PyBuffer_Release(&view);
    return array;
}

/* NumPy gives another format for doubles that are unaligned or in the other byte order. */
static bool view_doubles(PyObject *object, Py_buffer *view)
{
    if (Py_TYPE(object) != (PyTypeObject *)ndarray)
        return false;
    if (PyObject_GetBuffer(object, view, PyBUF_RECORDS_RO)) {
        PyErr_Clear();
        return false;
    }
    if (!strcmp(view->format, "d") && PyBuffer_IsContiguous(view, 'C'))
        return true;
    PyBuffer_Release(view);
    return false;
}

static int refuse_shape(const Py_buffer *view, const char *name, size_t rows, size_t width)
{
    PyObject *shape = PyObject_GetAttrString(view->obj, "shape");
    if (shape && rows != BINDING_NO_ROWS)
        PyErr_Format(binding_error, "%s must have the shape (%zu, %zu), not %R", name, rows, width,
                     shape);
    else if (shape && width != BINDING_ANY)
        PyErr_Format(binding_error, "%s must have %zu value%s, but its shape is %R", name, width,
                     width == 1 ? "" : "s", shape);
    else if (shape)
        PyErr_Format(binding_error, "%s must be one list, but its shape is %R", name, shape);
    Py_XDECREF(shape);
    return -1;
}

int binding_numbers_read(struct binding_numbers *numbers, PyObject *object, const char *name,
                         size_t rows, size_t width)
{
    Py_buffer *view = &numbers->view;
    if (object == Py_None)
        return 0;
    if (!view_doubles(object, view)) {
        PyObject *copy = PyObject_CallFunction(as_doubles, "Os", object, name);
        int status = copy ? PyObject_GetBuffer(copy, view, PyBUF_C_CONTIGUOUS) : -1;
        Py_XDECREF(copy);
        if (status)
            return -1;
    }
    int leading = rows != BINDING_NO_ROWS;
    numbers->values = view->buf;
    numbers->width = view->ndim > leading ? (size_t)view->shape[leading] : 1;
    if (view->ndim < leading || view->ndim > leading + 1 ||
        (leading && (size_t)view->shape[0] != rows) ||
        (width != BINDING_ANY && numbers->width != width))
        return refuse_shape(view, name, rows, width);
    return 0;
}

void binding_numbers_release(struct binding_numbers *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i].view.obj)
            PyBuffer_Release(&numbers[i].view);
}
