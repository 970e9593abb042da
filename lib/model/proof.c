#include "model/proof.h"

#include "base/memory.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define TYPE "proof"
#define VERSION_NUMBER 1
#define FILE_LIMIT (1 << 20)

struct lyap_premises lyap_premises_of(const struct lyap_plant *plant,
                                      const struct lyap_model *model, double alpha,
                                      double tolerance, const double *setpoint)
{
    /* The tolerance and V's scale are computed, and their last digits differ between processors. */
    char text[1024];
    int size =
        snprintf(text, sizeof text, "%.17g %.9g %.9g", alpha, tolerance, lyap_model_scale(model));
    for (size_t s = 0; s < plant->setpoints; s++)
        size += snprintf(text + size, sizeof text - (size_t)size, " %.17g", setpoint[s]);
    return (struct lyap_premises){plant->hash, lyap_model_hash(model),
                                  lyap_hash_bytes(text, (size_t)size)};
}

static json_t *pack_outline(const struct lyap_outline *outline)
{
    json_t *points = json_array();
    for (size_t k = 0; outline->level > 0 && k < LYAP_OUTLINE_POINTS; k++)
        json_array_append_new(points,
                              json_pack("[ff]", outline->point[k][0], outline->point[k][1]));
    return json_pack("{sf sf so}", "level", outline->level, "area", outline->area, "outline",
                     points);
}

int lyap_proof_save(const struct lyap_proof *proof, const char *path, struct lyap_error *error)
{
    json_t *ages = json_array();
    for (const struct lyap_age *age = proof->age; age < proof->age + proof->ages; age++)
        json_array_append_new(ages, json_pack("{sf so so}", "share", age->share, "model",
                                              pack_outline(&age->model), "fixed_lqr",
                                              pack_outline(&age->fixed_lqr)));
    json_t *root = json_pack("{ss si ss ss ss sf sb ss s[ss] so}", "type", TYPE, "version",
                             VERSION_NUMBER, "plant", proof->premises.plant.hex, "model",
                             proof->premises.model.hex, "settings", proof->premises.settings.hex,
                             "level", proof->level, "policy", proof->policy, "method",
                             proof->method, "axes", proof->axis[0], proof->axis[1], "ages", ages);
    size_t size = json_dumpb(root, NULL, 0, 0);
    char *text = lyap_alloc(size + 1, 1);
    json_dumpb(root, text, size, 0);
    text[size] = '\n';
    int status = size ? lyap_file_replace(path, text, size + 1, error)
                      : lyap_fail(error, "%s: the proof is not finite", path);
    free(text);
    json_decref(root);
    return status;
}

static int unpack_outline(json_t *object, struct lyap_outline *outline, json_error_t *cause)
{
    json_t *points;
    if (json_unpack_ex(object, cause, 0, "{sF sF so}", "level", &outline->level, "area",
                       &outline->area, "outline", &points))
        return -1;
    for (size_t k = 0; outline->level > 0 && k < LYAP_OUTLINE_POINTS; k++)
        if (json_unpack_ex(json_array_get(points, k), cause, 0, "[FF]", &outline->point[k][0],
                           &outline->point[k][1]))
            return -1;
    return 0;
}

static int unpack(json_t *root, struct lyap_proof *proof, json_error_t *cause)
{
    const char *plant, *model, *settings, *method, *axis[2];
    json_t *ages, *own, *fixed;
    int policy;
    if (json_unpack_ex(root, cause, 0, "{ss ss ss sF sb ss s[ss] so}", "plant", &plant, "model",
                       &model, "settings", &settings, "level", &proof->level, "policy", &policy,
                       "method", &method, "axes", &axis[0], &axis[1], "ages", &ages))
        return -1;
    proof->policy = policy;
    snprintf(proof->premises.plant.hex, sizeof(struct lyap_hash), "%s", plant);
    snprintf(proof->premises.model.hex, sizeof(struct lyap_hash), "%s", model);
    snprintf(proof->premises.settings.hex, sizeof(struct lyap_hash), "%s", settings);
    snprintf(proof->method, LYAP_PROOF_WORD, "%s", method);
    for (size_t k = 0; k < 2; k++)
        snprintf(proof->axis[k], LYAP_PROOF_WORD, "%s", axis[k]);
    for (; proof->ages < json_array_size(ages) && proof->ages < LYAP_PROOF_AGES; proof->ages++) {
        struct lyap_age *age = &proof->age[proof->ages];
        if (json_unpack_ex(json_array_get(ages, proof->ages), cause, 0, "{sF so so}", "share",
                           &age->share, "model", &own, "fixed_lqr", &fixed) ||
            unpack_outline(own, &age->model, cause) ||
            unpack_outline(fixed, &age->fixed_lqr, cause))
            return -1;
    }
    return 0;
}

static const char *difference(const struct lyap_premises *a, const struct lyap_premises *b)
{
    return strcmp(a->plant.hex, b->plant.hex) != 0   ? "another plant file"
           : strcmp(a->model.hex, b->model.hex) != 0 ? "another model"
           : strcmp(a->settings.hex, b->settings.hex) != 0
               ? "another alpha, tolerance, bound or setpoint"
               : NULL;
}

static int read_proof(json_t *root, struct lyap_proof *proof, struct lyap_place place,
                      const struct lyap_premises *premises, struct lyap_error *error)
{
    const char *type, *other;
    int version;
    json_error_t cause;
    if (json_unpack(root, "{ss si}", "type", &type, "version", &version) || strcmp(type, TYPE) != 0)
        return lyap_fail_at(error, place, "not a proof file");
    if (version != VERSION_NUMBER)
        return lyap_fail_at(error, place, "a proof of version %d; this program reads version %d",
                            version, VERSION_NUMBER);
    if (unpack(root, proof, &cause))
        return lyap_fail_at(error, place, "a damaged proof: %s", cause.text);
    if (!(proof->level > 0))
        return lyap_fail_at(error, place, "a damaged proof: its level is not positive");
    if (premises && (other = difference(premises, &proof->premises)))
        return lyap_fail_at(error, place, "this proof is for %s: run lyapctl verify again", other);
    return 0;
}

int lyap_proof_load(struct lyap_proof *proof, const char *path,
                    const struct lyap_premises *premises, struct lyap_error *error)
{
    size_t size;
    char *text = lyap_file_read(path, FILE_LIMIT, &size, error);
    if (!text)
        return -1;
    json_error_t cause;
    size_t mark = strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3;
    json_t *root = json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES, &cause);
    free(text);
    if (!root)
        return lyap_fail_at(error, (struct lyap_place){path, cause.line, cause.column}, "%s",
                            cause.text);
    *proof = (struct lyap_proof){0};
    int status = read_proof(root, proof, (struct lyap_place){.file = path}, premises, error);
    json_decref(root);
    return status;
}
