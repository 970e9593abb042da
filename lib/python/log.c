/* The columns of a log. */
#include "python/binding.h"

#include <lyap/log.h>

/* A list of str and None. */
static PyObject *list_texts(const char *const *texts, size_t rows)
{
    PyObject *list = PyList_New((Py_ssize_t)rows), *text = NULL;
    for (size_t row = 0; list && row < rows; row++) {
        text = row && texts[row] == texts[row - 1] ? Py_NewRef(text) : binding_text(texts[row]);
        if (!text || PyList_SetItem(list, (Py_ssize_t)row, text))
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *list_columns(const struct lyap_log_table *table)
{
    PyObject *list = PyList_New((Py_ssize_t)table->columns);
    for (size_t c = 0; list && c < table->columns; c++) {
        const struct lyap_log_column *column = &table->column[c];
        PyObject *entry = Py_BuildValue(
            "NNN", binding_text(column->name), binding_array(column->numbers, table->rows),
            column->texts ? list_texts(column->texts, table->rows) : Py_NewRef(Py_None));
        if (!entry || PyList_SetItem(list, (Py_ssize_t)c, entry))
            Py_CLEAR(list);
    }
    return list;
}

/* paths, type, from, to */
static PyObject *read_log(void *none, PyObject *const *arguments)
{
    (void)none;
    struct lyap_log_selection selection = {.type = PyUnicode_AsUTF8AndSize(arguments[1], NULL)};
    selection.from = PyErr_Occurred() ? 0 : PyFloat_AsDouble(arguments[2]);
    selection.to = PyErr_Occurred() ? 0 : PyFloat_AsDouble(arguments[3]);
    size_t count;
    const char **paths = PyErr_Occurred() ? NULL : binding_bytes_list(arguments[0], &count);
    if (!paths)
        return NULL;
    struct lyap_error error;
    PyThreadState *thread = PyEval_SaveThread();
    struct lyap_log_table *table = lyap_log_table_read(paths, count, &selection, &error);
    PyEval_RestoreThread(thread);
    PyMem_Free(paths);
    PyObject *result =
        table ? Py_BuildValue("Nn", list_columns(table), table->damages) : binding_raise(&error);
    lyap_log_table_free(table);
    return result;
}

const struct binding_call binding_log_calls[] = {{"log_read", NULL, 4, read_log}, {0}};
