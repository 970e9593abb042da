#include "model/proof.h"

#include "base/json_writer.h"
#include "config/text.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TYPE "proof"
#define VERSION_NUMBER 2
#define FILE_LIMIT (1 << 20)
/* The tolerance and V's scale are computed, and their last digits differ between processors. */
#define SAME 1e-9
#define PROOF_1_BOUND 0.02 /* of each state's scale */
#define AGAIN ": run lyapctl verify again"

double lyap_proof_1_scale(const struct lyap_config *config, const struct lyap_plant *plant,
                          const struct lyap_model *model)
{
    if (config->bound.count)
        return lyap_model_scale(model);
    double widest = 0, level = config->tolerance / config->alpha;
    for (size_t i = 0; i < plant->states; i++)
        widest = fmax(widest, lyap_model_extent(model, i, level) / plant->variable[i].scale);
    return lyap_model_scale(model) * pow(widest / PROOF_1_BOUND, 2);
}

static void list_numbers(FILE *out, const double *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s ", lyap_text_digits(numbers[i] == 0 ? 0 : numbers[i]).text);
    fputc('\n', out);
}

static void list_outline(FILE *out, const struct lyap_outline *outline)
{
    list_numbers(out, (double[]){outline->level, outline->area}, 2);
    for (size_t k = 0; outline->level > 0 && k < LYAP_OUTLINE_POINTS; k++)
        list_numbers(out, outline->point[k], 2);
}

/* Of the values and not of their spelling, so that the file may be laid out anew. */
static struct lyap_hash checksum_of(const struct lyap_proof *proof)
{
    const struct lyap_premises *premises = &proof->premises;
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fprintf(out, "%s\n%s\n%d\n%s\n%s\n%s\n", premises->plant.hex, premises->model.hex,
            proof->policy, proof->method, proof->axis[0], proof->axis[1]);
    const double numbers[] = {proof->level,        proof->volume,   premises->alpha,
                              premises->tolerance, premises->scale, premises->period,
                              premises->pointwise};
    list_numbers(out, numbers, sizeof numbers / sizeof *numbers);
    list_numbers(out, premises->setpoint, premises->setpoints);
    list_numbers(out, premises->least, premises->setpoints);
    list_numbers(out, premises->most, premises->setpoints);
    for (const struct lyap_age *age = proof->age; age < proof->age + proof->ages; age++) {
        list_numbers(out, &age->share, 1);
        list_outline(out, &age->model);
        list_outline(out, &age->fixed_lqr);
    }
    fclose(out);
    struct lyap_hash checksum = lyap_hash_bytes(text, size);
    free(text);
    return checksum;
}

static void write_premises(struct lyap_writer *out, const struct lyap_premises *premises)
{
    lyap_write_text(out, "plant", premises->plant.hex);
    lyap_write_text(out, "model", premises->model.hex);
    lyap_write_open(out, "settings", '{');
    lyap_write_real(out, "alpha", premises->alpha);
    lyap_write_real(out, "tolerance", premises->tolerance);
    lyap_write_real(out, "scale", premises->scale);
    lyap_write_real(out, "period", premises->period);
    lyap_write_flag(out, "pointwise", premises->pointwise);
    lyap_write_reals(out, "setpoint", premises->setpoint, premises->setpoints);
    lyap_write_reals(out, "setpoint_min", premises->least, premises->setpoints);
    lyap_write_reals(out, "setpoint_max", premises->most, premises->setpoints);
    lyap_write_close(out, '}');
}

static void write_outline(struct lyap_writer *out, const char *key,
                          const struct lyap_outline *outline)
{
    lyap_write_open(out, key, '{');
    lyap_write_real(out, "level", outline->level);
    lyap_write_real(out, "area", outline->area);
    lyap_write_open(out, "outline", '[');
    for (size_t k = 0; outline->level > 0 && k < LYAP_OUTLINE_POINTS; k++)
        lyap_write_reals(out, NULL, outline->point[k], 2);
    lyap_write_close(out, ']');
    lyap_write_close(out, '}');
}

int lyap_proof_save(const struct lyap_proof *proof, const char *path, struct lyap_error *error)
{
    struct lyap_writer out = LYAP_GROWING_WRITER;
    lyap_write_open(&out, NULL, '{');
    lyap_write_text(&out, "type", TYPE);
    lyap_write_whole(&out, "version", VERSION_NUMBER);
    write_premises(&out, &proof->premises);
    lyap_write_real(&out, "level", proof->level);
    lyap_write_real(&out, "volume", proof->volume);
    lyap_write_flag(&out, "policy", proof->policy);
    lyap_write_text(&out, "method", proof->method);
    lyap_write_open(&out, "axes", '[');
    for (size_t k = 0; k < 2; k++)
        lyap_write_text(&out, NULL, proof->axis[k]);
    lyap_write_close(&out, ']');
    lyap_write_open(&out, "ages", '[');
    for (const struct lyap_age *age = proof->age; age < proof->age + proof->ages; age++) {
        lyap_write_open(&out, NULL, '{');
        lyap_write_real(&out, "share", age->share);
        write_outline(&out, "model", &age->model);
        write_outline(&out, "fixed_lqr", &age->fixed_lqr);
        lyap_write_close(&out, '}');
    }
    lyap_write_close(&out, ']');
    lyap_write_text(&out, "checksum", checksum_of(proof).hex);
    size_t size = lyap_write_end(&out);
    int status = out.wrote_null ? lyap_fail(error, "%s: the proof is not finite", path)
                                : lyap_file_replace(path, out.start, size, error);
    free(out.start);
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

static int unpack_settings(json_t *settings, struct lyap_proof *proof, json_error_t *cause)
{
    struct lyap_premises *premises = &proof->premises;
    const char *hash = "";
    json_t *list[3] = {NULL};
    double *values[] = {premises->setpoint, premises->least, premises->most};
    int pointwise = true;
    if (proof->version == 1
            ? json_unpack_ex(settings, cause, 0, "s", &hash)
            : json_unpack_ex(settings, cause, 0, "{sF sF sF sF sb so so so}", "alpha",
                             &premises->alpha, "tolerance", &premises->tolerance, "scale",
                             &premises->scale, "period", &premises->period, "pointwise", &pointwise,
                             "setpoint", &list[0], "setpoint_min", &list[1], "setpoint_max",
                             &list[2]))
        return -1;
    snprintf(proof->settings.hex, sizeof proof->settings.hex, "%s", hash);
    premises->pointwise = pointwise;
    for (size_t s = 0; s < json_array_size(list[0]) && s < LYAP_MAX_INPUTS; s++) {
        for (size_t k = 0; k < 3; k++)
            if (json_unpack_ex(json_array_get(list[k], s), cause, 0, "F", &values[k][s]))
                return -1;
        premises->setpoints++;
    }
    return 0;
}

static int unpack(json_t *root, struct lyap_proof *proof, json_error_t *cause)
{
    const char *plant, *model, *method, *axis[2];
    json_t *settings, *ages, *own, *fixed;
    int policy;
    if (json_unpack_ex(root, cause, 0, "{ss ss so sF s?F sb ss s[ss] so}", "plant", &plant, "model",
                       &model, "settings", &settings, "level", &proof->level, "volume",
                       &proof->volume, "policy", &policy, "method", &method, "axes", &axis[0],
                       &axis[1], "ages", &ages) ||
        unpack_settings(settings, proof, cause))
        return -1;
    proof->policy = policy;
    snprintf(proof->premises.plant.hex, sizeof(struct lyap_hash), "%s", plant);
    snprintf(proof->premises.model.hex, sizeof(struct lyap_hash), "%s", model);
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

/* Version 1 has no checksum, but each of its outlines repeats the level. */
static const char *find_damage(const struct lyap_proof *proof, const char *checksum)
{
    if (!(proof->level > 0))
        return "its level is not positive";
    if (proof->version > 1)
        return strcmp(checksum, checksum_of(proof).hex) ? "it does not match its checksum" : NULL;
    for (const struct lyap_age *age = proof->age; age < proof->age + proof->ages; age++)
        if (age->model.level > 0 && age->model.level != proof->level)
            return "its level is not that of its outlines";
    return NULL;
}

bool lyap_proof_is_checked(const struct lyap_proof *proof)
{
    bool is_checked = proof->version > 1;
    for (size_t age = 0; age < proof->ages; age++)
        is_checked |= proof->age[age].model.level > 0;
    return is_checked;
}

static int read_proof(json_t *root, struct lyap_proof *proof, struct lyap_place place,
                      struct lyap_error *error)
{
    const char *type, *checksum = "";
    json_error_t cause;
    if (json_unpack(root, "{ss si s?s}", "type", &type, "version", &proof->version, "checksum",
                    &checksum) ||
        strcmp(type, TYPE) != 0)
        return lyap_fail_at(error, place, "not a proof file");
    if (proof->version < 1 || proof->version > VERSION_NUMBER)
        return lyap_fail_at(error, place, "a proof of version %d; this program reads 1 to %d",
                            proof->version, VERSION_NUMBER);
    const char *damage = unpack(root, proof, &cause) ? cause.text : find_damage(proof, checksum);
    return damage ? lyap_fail_at(error, place, "a damaged proof (%s)" AGAIN, damage) : 0;
}

int lyap_proof_load(struct lyap_proof *proof, const char *path, struct lyap_error *error)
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
    int status = read_proof(root, proof, (struct lyap_place){.file = path}, error);
    json_decref(root);
    return status;
}

/* What version 1 keeps of its settings. */
static struct lyap_hash hash_settings(const struct lyap_premises *premises)
{
    char text[1024];
    int size = snprintf(text, sizeof text, "%.17g %.9g %.9g", premises->alpha, premises->tolerance,
                        premises->scale);
    for (size_t s = 0; s < premises->setpoints; s++)
        size += snprintf(text + size, sizeof text - (size_t)size, " %.17g", premises->setpoint[s]);
    return lyap_hash_bytes(text, (size_t)size);
}

static int match_setting(const char *name, double proved, double present, double share,
                         struct lyap_error *error)
{
    if (fabs(proved - present) <= share * fabs(proved))
        return 0;
    return lyap_fail(error, "another %s (%s, not %s)", name, lyap_text_digits(proved).text,
                     lyap_text_digits(present).text);
}

static int match_setpoint(double least, double most, double present, struct lyap_error *error)
{
    if (least == most)
        return match_setting("setpoint", least, present, 0, error);
    if (present >= least && present <= most)
        return 0;
    return lyap_fail(error, "other setpoints (%s to %s, not %s)", lyap_text_digits(least).text,
                     lyap_text_digits(most).text, lyap_text_digits(present).text);
}

static int match_premises(const struct lyap_proof *proof, const struct lyap_premises *present,
                          struct lyap_error *error)
{
    const struct lyap_premises *proved = &proof->premises;
    if (strcmp(proved->plant.hex, present->plant.hex) != 0)
        return lyap_fail(error, "another plant file");
    if (strcmp(proved->model.hex, present->model.hex) != 0)
        return lyap_fail(error, "another model");
    if (proof->version == 1)
        return strcmp(proof->settings.hex, hash_settings(present).hex) != 0
                   ? lyap_fail(error, "another alpha, tolerance, bound or setpoint")
                   : 0;
    for (size_t s = 0; s < present->setpoints; s++)
        if (match_setpoint(proved->least[s], proved->most[s], present->setpoint[s], error))
            return -1;
    if (present->pointwise && !proved->pointwise)
        return lyap_fail(error, "a certificate.approach above alpha");
    return match_setting("alpha", proved->alpha, present->alpha, 0, error) ||
           (proved->period > 0 &&
            match_setting("tick", proved->period, present->period, 0, error)) ||
           match_setting("tolerance", proved->tolerance, present->tolerance, SAME, error) ||
           match_setting("bound, and so scale of V", proved->scale, present->scale, SAME, error);
}

int lyap_proof_match(const struct lyap_proof *proof, const char *path,
                     const struct lyap_premises *premises, struct lyap_error *error)
{
    if (match_premises(proof, premises, error))
        return lyap_fail(error, "%s: this proof is for %s" AGAIN, path, error->text);
    return 0;
}
