/* C objects that Python owns, each for one call at a time. */
#include "python/binding.h"

struct binding_handle {
    const struct binding_kind *kind;
    void *object;
    PyObject *parent;
    /* Guarded by the GIL. A lock would leave a forked child waiting for a thread that it lacks. */
    bool is_busy;
};

static void destroy(PyObject *capsule)
{
    struct binding_handle *handle = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
    handle->kind->release(handle->object);
    Py_XDECREF(handle->parent);
    PyMem_Free(handle);
}

PyObject *binding_handle_new(const struct binding_kind *kind, void *object, PyObject *parent)
{
    struct binding_handle *handle = PyMem_Malloc(sizeof *handle);
    PyObject *capsule = handle ? PyCapsule_New(handle, kind->name, destroy) : PyErr_NoMemory();
    if (handle && capsule) {
        *handle = (struct binding_handle){kind, object, Py_XNewRef(parent), false};
        return capsule;
    }
    kind->release(object);
    PyMem_Free(handle);
    return NULL;
}

void *binding_handle_object(const struct binding_kind *kind, PyObject *handle)
{
    const struct binding_handle *held = PyCapsule_GetPointer(handle, kind->name);
    return held ? held->object : NULL;
}

PyObject *binding_handle_call(const struct binding_call *call, PyObject *const *arguments)
{
    struct binding_handle *handle = PyCapsule_GetPointer(arguments[0], call->kind->name);
    if (!handle)
        return NULL;
    if (handle->is_busy)
        return PyErr_Format(PyExc_RuntimeError,
                            "this %s is in the middle of another call; give each thread its own",
                            call->kind->name);
    handle->is_busy = true;
    PyObject *result = call->run(handle->object, arguments + 1);
    handle->is_busy = false;
    return result;
}
