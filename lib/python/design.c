/* A loaded controller file. It never changes, so its users share it. */
#include "python/binding.h"

#include <lyap/describe.h>
#include <lyap/design.h>

static void release(void *controller)
{
    lyap_controller_unload(controller);
}

const struct binding_kind binding_design = {"design", release};

/* It keeps the GIL, since only one thread may design at a time. */
static PyObject *load(void *none, PyObject *const *arguments)
{
    (void)none;
    size_t count;
    char *path;
    if (PyBytes_AsStringAndSize(arguments[0], &path, NULL))
        return NULL;
    const char **overrides = binding_bytes_list(arguments[1], &count);
    if (!overrides)
        return NULL;
    struct lyap_error error;
    struct lyap_controller *controller = lyap_controller_design(path, overrides, count, &error);
    PyMem_Free(overrides);
    return controller ? binding_handle_new(&binding_design, controller, NULL)
                      : binding_raise(&error);
}

static PyObject *describe_list(const struct lyap_controller *controller, enum lyap_list list)
{
    PyObject *entries = PyList_New(0);
    struct lyap_description one;
    for (size_t i = 0; entries && lyap_controller_describe(controller, list, i, &one); i++) {
        PyObject *entry = Py_BuildValue("NNdddd", binding_text(one.name), binding_text(one.unit),
                                        one.low, one.high, one.scale, one.usual);
        if (!entry || PyList_Append(entries, entry))
            Py_CLEAR(entries);
        Py_XDECREF(entry);
    }
    return entries;
}

static PyObject *describe(void *controller, PyObject *const *arguments)
{
    (void)arguments;
    char digest[LYAP_DIGEST_ROOM];
    PyObject *lists = PyTuple_New(LYAP_LISTS);
    for (enum lyap_list list = 0; lists && list < LYAP_LISTS; list++) {
        PyObject *entries = describe_list(controller, list);
        if (!entries || PyTuple_SetItem(lists, list, entries))
            Py_CLEAR(lists);
    }
    return Py_BuildValue("Ndss", lists, lyap_controller_shape(controller).period,
                         lyap_controller_policy(controller),
                         lyap_controller_digest(controller, digest));
}

const struct binding_call binding_design_calls[] = {
    {"design_load", NULL, 2, load}, {"design_describe", &binding_design, 0, describe}, {0}};
