/* What the sensors of a plant file measure, and how well. */
#include "plant/file/reader.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_NOISE_SHARE 1e-3

static const struct sensor_key {
    const char *name, *allowed;
    size_t offset;
} sensor_keys[] = {
    {"noise", "[0, 1e12]", offsetof(struct lyap_output, noise)},
    {"bias", "[0, 1e12]", offsetof(struct lyap_output, bias)},
    {"deadband", "[0, 1e12]", offsetof(struct lyap_output, deadband)},
    {"resolution", "[0, 1e12]", offsetof(struct lyap_output, resolution)},
    {"wrap", "[0, 1e12]", offsetof(struct lyap_output, wrap)},
    {"period", "[0, 86400]", offsetof(struct lyap_output, period)},
    {"max_age", "(0, 86400]", offsetof(struct lyap_output, max_age)},
    {"delay", "[0, 86400]", offsetof(struct lyap_output, delay)},
};

/* A sensor that samples every period may miss this many periods by default. */
#define PERIODS_OF_GRACE 3.5

struct sensors {
    struct lyap_plant_reader *reader;
    struct lyap_output *output;
    const struct lyap_form **form;
    size_t count;
};

static int read_sensor(struct lyap_plant_reader *reader, const struct lyap_yaml *entry,
                       struct lyap_element element, struct lyap_output *output)
{
    for (size_t k = 0; k < LYAP_COUNT(sensor_keys); k++) {
        const struct sensor_key *key = &sensor_keys[k];
        double *field = (double *)(void *)((char *)output + key->offset);
        if (lyap_read_attribute(reader, entry, key->name, key->allowed, element, field))
            return -1;
    }
    return 0;
}

/* Describes the next output, whose form is in place. A variable passes on its own sensor keys. */
static int add_output(struct sensors *sensors, const char *name, const struct lyap_yaml *entry,
                      struct lyap_element element)
{
    struct lyap_plant_reader *reader = sensors->reader;
    const struct lyap_form *form = sensors->form[sensors->count];
    reader->sensor[sensors->count] = (struct lyap_entry_element){*entry, element};
    struct lyap_output *output = &sensors->output[sensors->count++];
    bool direct = form->count == 1 && form->linear && form->part[0].factor == 1 &&
                  form->constant == 0 && !form->traits.input_degree;
    if (!form->count || (direct && lyap_is_parameter(reader->plant, form->part[0].atom)))
        return lyap_fail_at(reader->error, entry->key_place,
                            "the output %s must depend on states, context or inputs", name);
    const struct lyap_variable *variable = direct ? &reader->variable[form->part[0].atom] : NULL;
    double scale = variable ? variable->scale : 1;
    if (lyap_read_attribute(reader, entry, "scale", "[1e-12, 1e12]", element, &scale))
        return -1;
    *output = (struct lyap_output){.name = name,
                                   .place = entry->key_place,
                                   .variable = direct ? (long)form->part[0].atom : -1,
                                   .noise = DEFAULT_NOISE_SHARE * scale,
                                   .feedthrough = form->traits.input_degree > 0};
    if (variable) {
        const struct lyap_yaml *declared = reader->entry[output->variable];
        size_t size = lyap_yaml_get(declared, "size") ? variable->size : 0;
        if (read_sensor(reader, declared, (struct lyap_element){variable->index, size}, output))
            return -1;
    }
    output->unit = variable ? variable->unit : "";
    if (read_sensor(reader, entry, element, output) ||
        lyap_yaml_text(lyap_yaml_get(entry, "unit"), &output->unit, reader->error))
        return -1;
    if (output->max_age > 0 && output->max_age < output->period)
        return lyap_fail_at(reader->error, entry->key_place, "%s: max_age is below its period",
                            name);
    if (output->max_age == 0)
        output->max_age = PERIODS_OF_GRACE * output->period;
    return 0;
}

/* The size of what a name stands for, so that `x: {noise: 0.1}` measures all of a sized x. */
static size_t size_of_name(const struct lyap_scope *scope, const char *name)
{
    for (const struct lyap_symbol *symbol = scope->symbols; symbol; symbol = symbol->next)
        if (!strcmp(symbol->name, name))
            return symbol->rank ? symbol->extent[0] : 0;
    return 0;
}

static int check_name(const struct sensors *sensors, const struct lyap_yaml *entry)
{
    size_t length = lyap_name_length(entry->key);
    const char *rest = entry->key + length;
    if (*rest == '[' && !strcmp(rest + 1 + strspn(rest + 1, "0123456789"), "]"))
        rest = "";
    if (length && !*rest && length <= LYAP_MAX_NAME_LENGTH)
        return 0;
    return lyap_fail_at(sensors->reader->error, entry->key_place,
                        "'%.80s' is not a name; write the output as 'name: expression'",
                        entry->key);
}

static int read_entry(struct sensors *sensors, const struct lyap_yaml *entry)
{
    struct lyap_plant_reader *reader = sensors->reader;
    const struct lyap_system_matrix *matrix[] = {reader->c.table.rows ? &reader->c : NULL,
                                                 reader->d.table.rows ? &reader->d : NULL};
    const struct lyap_yaml *value = entry;
    struct lyap_yaml itself = {
        .kind = LYAP_YAML_SCALAR, .text = entry->key, .key = entry->key, .place = entry->key_place};
    size_t size = 0;
    if (check_name(sensors, entry))
        return -1;
    if (entry->kind != LYAP_YAML_SCALAR) {
        if (lyap_yaml_keys(entry, "value|size|unit|scale|setpoint|range|limits|" LYAP_SENSOR_KEYS,
                           reader->error) ||
            lyap_read_size(reader, entry, &size))
            return -1;
        value = lyap_yaml_get(entry, "value");
    }
    if (!value && !matrix[0])
        value = &itself;
    if (value && !size)
        size = size_of_name(reader->scope, value->text);
    size_t count = size ? size : 1, most = matrix[0] ? reader->c.table.rows : LYAP_MAX_OUTPUTS;
    if (sensors->count + count > most)
        return lyap_fail_at(reader->error, entry->key_place, "more outputs than %zu, %s", most,
                            matrix[0] ? "the rows of C" : "the limit");
    if (lyap_read_forms(reader, value, size, matrix, sensors->count,
                        sensors->form + sensors->count))
        return -1;
    for (size_t k = 0; k < count; k++) {
        struct lyap_element element = {k, size};
        if (add_output(sensors, lyap_element_name(reader, entry->key, element), entry, element))
            return -1;
    }
    return 0;
}

/* In a list, each item is a name with no keys of its own. */
static int read_listed(struct sensors *sensors, const struct lyap_yaml *outputs)
{
    struct lyap_error *error = sensors->reader->error;
    bool list = outputs->kind == LYAP_YAML_LIST;
    if (!list && lyap_yaml_expect(outputs, LYAP_YAML_MAP, error))
        return -1;
    for (size_t k = 0; k < outputs->count; k++) {
        struct lyap_yaml entry = outputs->child[k];
        if (list && lyap_yaml_expect(&entry, LYAP_YAML_SCALAR, error))
            return -1;
        if (list)
            entry = (struct lyap_yaml){
                .text = "", .place = entry.place, .key = entry.text, .key_place = entry.place};
        if (read_entry(sensors, &entry))
            return -1;
    }
    return sensors->count ? 0 : lyap_yaml_fail(outputs, error, "needs at least one entry");
}

static int measure_all(struct sensors *sensors)
{
    struct lyap_plant_reader *reader = sensors->reader;
    struct lyap_algebra *algebra = &reader->equations.algebra;
    for (size_t k = 0; k < algebra->first_input - reader->plant->parameters; k++) {
        struct lyap_yaml no_keys = {.key_place = reader->variable[k].place};
        sensors->form[k] = lyap_value_keep(algebra, lyap_value_atom(algebra, k, 1));
        if (add_output(sensors, reader->variable[k].name, &no_keys, (struct lyap_element){0}))
            return -1;
    }
    return 0;
}

/* Sensor keys on something that no sensor reads would be ignored. A base may have them. */
static int check_unmeasured(const struct sensors *sensors)
{
    struct lyap_plant_reader *reader = sensors->reader;
    for (size_t v = 0; v < reader->equations.algebra.first_input; v += reader->variable[v].size) {
        bool measured = false;
        for (size_t k = 0; k < sensors->count && !measured; k++)
            measured = sensors->output[k].variable >= 0 &&
                       reader->entry[sensors->output[k].variable] == reader->entry[v];
        for (size_t k = 0; k < LYAP_COUNT(sensor_keys) && !measured; k++) {
            const struct lyap_yaml *key = lyap_yaml_get(reader->entry[v], sensor_keys[k].name);
            if (key && key->key_place.file == reader->scope->file[0].path)
                return lyap_fail_at(reader->error, key->key_place,
                                    "'%s' describes a sensor, but %s is not among the outputs",
                                    key->key, reader->variable[v].group);
        }
    }
    return 0;
}

static int fit_feedthrough(struct lyap_plant_reader *reader)
{
    const struct lyap_plant *plant = reader->plant;
    struct lyap_table *d = &reader->d.table;
    /* As in MATLAB, a lone 0 stands for zeros of any size. */
    if (d->rows * d->columns == 1 && d->value[0] == 0 && !reader->d.uncertain)
        d->rows = 0;
    if (!d->rows)
        return 0;
    if (!lyap_yaml_need(reader->root, "C", reader->error))
        return -1;
    return lyap_fit_matrix(reader, "D", d, (size_t[]){reader->c.table.rows, plant->inputs},
                           (long[]){-1, (long)lyap_plant_order(plant)});
}

int lyap_read_outputs(struct lyap_plant_reader *reader)
{
    struct lyap_plant *plant = reader->plant;
    struct lyap_pool **pool = &reader->scope->pool;
    struct lyap_table *c = &reader->c.table;
    const struct lyap_yaml *outputs = lyap_yaml_get(reader->root, "outputs");
    struct sensors sensors = {reader,
                              lyap_pool_alloc(pool, LYAP_MAX_OUTPUTS, sizeof *sensors.output),
                              lyap_form_list(reader, LYAP_MAX_OUTPUTS), 0};
    reader->sensor = lyap_pool_alloc(pool, LYAP_MAX_OUTPUTS, sizeof *reader->sensor);
    size_t shape[] = {c->columns == 1 && plant->states > 1 ? 1 : c->rows, plant->states};
    if ((c->rows && lyap_fit_matrix(reader, "C", c, shape, (long[]){-1, 0})) ||
        fit_feedthrough(reader))
        return -1;
    if (c->rows && !outputs)
        outputs = lyap_implied_section(reader, "C", "y", c->rows);
    if (outputs ? read_listed(&sensors, outputs) : measure_all(&sensors))
        return -1;
    if (sensors.count < c->rows)
        return lyap_yaml_fail(outputs, reader->error, "%zu are named, but C has %zu rows",
                              sensors.count, c->rows);
    plant->output = reader->output = sensors.output;
    plant->outputs = sensors.count;
    reader->reading = sensors.form;
    return check_unmeasured(&sensors);
}
