/*
 * Arguments as contiguous doubles. The usual forms are taken here, in a fraction of NumPy's time.
 * All others, and all mistakes, go through as_doubles().
 */
#include "python/binding.h"

static PyObject *ndarray, *as_doubles;

int binding_numbers_init(void)
{
    ndarray = binding_import("numpy", "ndarray");
    as_doubles = ndarray ? binding_import("lyapd._values", "as_doubles") : NULL;
    return as_doubles ? 0 : -1;
}

static bool make_room(struct binding_numbers *numbers, size_t count)
{
    numbers->values = numbers->copy = PyMem_Malloc(count * sizeof *numbers->copy);
    return numbers->copy;
}

/* A number, or a list or tuple of them. */
static bool take_plain(struct binding_numbers *numbers, PyObject *object, size_t width)
{
    bool is_list = PyList_CheckExact(object), is_tuple = PyTuple_CheckExact(object);
    numbers->width = is_list || is_tuple ? (size_t)Py_SIZE(object) : 1;
    if ((width != BINDING_ANY && numbers->width != width) || !make_room(numbers, numbers->width))
        return false;
    for (size_t i = 0; i < numbers->width; i++) {
        PyObject *item = is_list    ? PyList_GetItem(object, (Py_ssize_t)i)
                         : is_tuple ? PyTuple_GetItem(object, (Py_ssize_t)i)
                                    : object;
        int overflow = 0;
        if (PyFloat_Check(item))
            numbers->copy[i] = PyFloat_AsDouble(item);
        else if (PyLong_CheckExact(item))
            numbers->copy[i] = (double)PyLong_AsLongLongAndOverflow(item, &overflow);
        else
            return false;
        if (overflow)
            return false;
    }
    return true;
}

/* Of doubles or floats. NumPy gives other formats for those that are unaligned or byte-swapped. */
static bool take_array(struct binding_numbers *numbers, PyObject *array)
{
    Py_buffer *view = &numbers->view;
    if (PyObject_GetBuffer(array, view, PyBUF_RECORDS_RO)) {
        PyErr_Clear();
        return false;
    }
    if (!PyBuffer_IsContiguous(view, 'C') || view->format[1])
        return false;
    numbers->values = view->buf;
    if (view->format[0] != 'f')
        return view->format[0] == 'd';
    size_t count = (size_t)view->len / sizeof(float);
    if (!make_room(numbers, count))
        return false;
    for (size_t i = 0; i < count; i++)
        numbers->copy[i] = ((const float *)view->buf)[i];
    return true;
}

static int take_converted(struct binding_numbers *numbers, PyObject *object, const char *name)
{
    binding_numbers_release(numbers, 1);
    *numbers = (struct binding_numbers){0};
    PyObject *array = PyObject_CallFunction(as_doubles, "Os", object, name);
    int status = array ? PyObject_GetBuffer(array, &numbers->view, PyBUF_C_CONTIGUOUS) : -1;
    Py_XDECREF(array);
    numbers->values = numbers->view.buf;
    return status;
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
    const Py_buffer *view = &numbers->view;
    bool is_array = Py_TYPE(object) == (PyTypeObject *)ndarray;
    int leading = rows != BINDING_NO_ROWS;
    if (object == Py_None || (!is_array && !leading && take_plain(numbers, object, width)))
        return 0;
    if (!(is_array && take_array(numbers, object)) && take_converted(numbers, object, name))
        return -1;
    numbers->width = view->ndim > leading ? (size_t)view->shape[leading] : 1;
    if (view->ndim < leading || view->ndim > leading + 1 ||
        (leading && (size_t)view->shape[0] != rows) ||
        (width != BINDING_ANY && numbers->width != width))
        return refuse_shape(view, name, rows, width);
    return 0;
}

void binding_numbers_release(struct binding_numbers *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (numbers[i].view.obj)
            PyBuffer_Release(&numbers[i].view);
        if (numbers[i].copy)
            PyMem_Free(numbers[i].copy);
    }
}
