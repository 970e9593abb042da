/* What a step decided: one Record, or a row among those of a batch. */
#ifndef LYAP_PYTHON_RECORD_H
#define LYAP_PYTHON_RECORD_H

#include "python/binding.h"

#include <lyap/load.h>

size_t binding_row_size(const struct lyap_shape *shape);
/* Returns the row's end. */
void *binding_row_pack(void *row, const struct lyap_record *record, const struct lyap_shape *shape);
/* The size of a row, and the name, NumPy type and offset of each of its fields. */
PyObject *binding_row_layout(const struct lyap_shape *shape);

int binding_record_init(PyObject *module);
/* `type` derives from _core.Record. */
PyObject *binding_record_new(PyObject *type, const struct lyap_record *record,
                             const struct lyap_shape *shape);

#endif
