/* The ONNX importer: a policy and the `import` options become a model. See lyapctl-import(1). */
#ifndef LYAP_DESIGN_ONNX_IMPORT_H
#define LYAP_DESIGN_ONNX_IMPORT_H

#include "model/model.h"

/* The policy with a newly designed certificate, loaded as lyapd would load it. */
struct lyap_model *lyap_import(const struct lyap_config *config, const struct lyap_plant *plant,
                               const char *onnx_path, struct lyap_error *error);

#endif
