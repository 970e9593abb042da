/* Turns the tables of calls into the module's functions. */
#include "python/record.h"

#include <locale.h>

#define MAX_CALLS 64

static const struct binding_call *calls[MAX_CALLS];
static PyMethodDef methods[MAX_CALLS];
static locale_t c_locale; /* the program's own may write numbers with a comma */

static PyObject *dispatch(PyObject *index, PyObject *const *arguments, Py_ssize_t count)
{
    const struct binding_call *call = calls[PyLong_AsSize_t(index)];
    if (count != call->count + (call->kind != NULL))
        return PyErr_Format(PyExc_TypeError, "wrong number of arguments for %s()", call->name);
    locale_t former = uselocale(c_locale);
    PyObject *result =
        call->kind ? binding_handle_call(call, arguments) : call->run(NULL, arguments);
    uselocale(former);
    return result;
}

static int add_call(PyObject *module, const struct binding_call *call, size_t at)
{
    assert(at < MAX_CALLS);
    calls[at] = call;
    methods[at] =
        (PyMethodDef){call->name, (PyCFunction)(void (*)(void))dispatch, METH_FASTCALL, NULL};
    PyObject *index = PyLong_FromSize_t(at);
    PyObject *function = index ? PyCFunction_New(&methods[at], index) : NULL;
    int status = PyModule_AddObjectRef(module, call->name, function);
    Py_XDECREF(function);
    Py_XDECREF(index);
    return status;
}

static int add_calls(PyObject *module)
{
    const struct binding_call *const tables[] = {binding_design_calls,
                                                 binding_loop_calls,
                                                 binding_step_calls,
                                                 binding_simulator_calls,
                                                 binding_client_calls,
                                                 binding_log_calls,
                                                 NULL};
    size_t count = 0;
    for (const struct binding_call *const *table = tables; *table; table++)
        for (const struct binding_call *call = *table; call->name; call++)
            if (add_call(module, call, count++))
                return -1;
    return 0;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "lyapd._core", .m_size = -1};
    c_locale = newlocale(LC_ALL_MASK, "C", NULL);
    PyObject *module = PyModule_Create(&definition);
    if (module && (binding_values_init() || binding_numbers_init() || binding_fields_init(module) ||
                   binding_record_init(module) || add_calls(module) ||
                   PyModule_AddStringConstant(module, "version", PACKAGE_VERSION)))
        Py_CLEAR(module);
    return module;
}
