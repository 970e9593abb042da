/* Texts and errors between C and Python, and new arrays. */
#include "python/binding.h"

PyObject *binding_error;
static PyObject *empty;

/* The quickest way to a new small array is to copy one whose memory is already known. */
static struct {
    PyObject *copy; /* the bound method, which keeps the array alive */
    double *values;
    bool is_busy; /* NumPy 1.24 releases the GIL for even the smallest copy */
} pattern[LYAP_MAX_INPUTS + 1];

PyObject *binding_import(const char *module_name, const char *name)
{
    PyObject *module = PyImport_ImportModule(module_name);
    PyObject *value = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return value;
}

static PyObject *new_array(size_t count, double **values)
{
    PyObject *array = PyObject_CallFunction(empty, "n", (Py_ssize_t)count);
    Py_buffer view;
    if (!array || PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)) {
        Py_XDECREF(array);
        return NULL;
    }
    *values = view.buf;
    PyBuffer_Release(&view);
    return array;
}

int binding_values_init(void)
{
    empty = binding_import("numpy", "empty");
    binding_error = empty ? binding_import("lyapd._values", "Error") : NULL;
    for (size_t count = 0; count <= LYAP_MAX_INPUTS && !PyErr_Occurred(); count++) {
        PyObject *array = new_array(count, &pattern[count].values);
        pattern[count].copy = array ? PyObject_GetAttrString(array, "copy") : NULL;
        Py_XDECREF(array);
    }
    return PyErr_Occurred() ? -1 : 0;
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
    if (count <= LYAP_MAX_INPUTS && !pattern[count].is_busy) {
        memcpy(pattern[count].values, values, count * sizeof *values);
        pattern[count].is_busy = true;
        PyObject *copy = PyObject_CallNoArgs(pattern[count].copy);
        pattern[count].is_busy = false;
        return copy;
    }
    double *own;
    PyObject *array = new_array(count, &own);
    if (array)
        memcpy(own, values, count * sizeof *values);
    return array;
}
