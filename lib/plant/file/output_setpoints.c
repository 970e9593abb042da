/*
 * A setpoint on an output y = c x + (the rest). By a change of coordinates y takes the place of the
 * state x, so that all which follows, from the design to the tube, deals with states alone.
 */
#include "plant/file/reader.h"

#include "expr/rewriting.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One output under way. `form` is in the states as they are so far. */
struct replacement {
    struct lyap_plant_reader *reader;
    struct lyap_algebra *algebra;
    size_t output;
    const struct lyap_form *form;
    struct lyap_part pivot;
};

static struct lyap_rewriting rewriting_by(struct lyap_plant_reader *reader,
                                          const struct lyap_form *const *variable)
{
    struct lyap_algebra *algebra = &reader->equations.algebra;
    return (struct lyap_rewriting){algebra, algebra, variable, .error = reader->error};
}

static const struct lyap_form *rate_of(struct lyap_plant_reader *reader,
                                       const struct lyap_form *form,
                                       const struct lyap_form *const *rate)
{
    struct lyap_rewriting rewriting = rewriting_by(reader, rate);
    form = lyap_form_rate(&rewriting, form);
    free((void *)rewriting.term);
    return form;
}

static bool is_only_linear(const struct replacement *r, struct lyap_part part)
{
    const struct lyap_form **unit = lyap_form_list(r->reader, r->algebra->variables);
    unit[part.atom] = lyap_form_line(r->algebra, 0, 0, 1);
    const struct lyap_form *slope = rate_of(r->reader, r->form, unit);
    return slope && !slope->count && slope->constant == part.factor;
}

static bool has_edge(const struct lyap_variable *state)
{
    return isfinite(state->min) || isfinite(state->max) || isfinite(state->limit_min) ||
           isfinite(state->limit_max);
}

/* Takes the last state that can go with nothing lost: an edge of it would not be watched. */
static int choose_pivot(struct replacement *r)
{
    const struct lyap_plant *plant = r->reader->plant;
    const struct lyap_output *output = &plant->output[r->output];
    for (size_t k = r->form->linear; k-- > 0 && !output->feedthrough;) {
        r->pivot = r->form->part[k];
        if (r->pivot.atom < plant->states && !has_edge(&plant->variable[r->pivot.atom]) &&
            !lyap_has_setpoint(plant, r->pivot.atom) && is_only_linear(r, r->pivot))
            return 0;
    }
    return lyap_fail_at(r->reader->error, output->place,
                        "to take a setpoint, %s must hold no input, and be linear in some state "
                        "with no setpoint, range or limits of its own. Put the setpoint on a "
                        "state, or write one state's range and limits as constraints",
                        output->name);
}

/* A variable that is no longer an element of a whole, such as x[3], stands alone as x3. */
static void stand_alone(struct lyap_plant_reader *reader, struct lyap_variable *variable)
{
    char *group = lyap_pool_text(&reader->scope->pool, variable->name),
         *bracket = strchr(group, '[');
    if (bracket) {
        memmove(bracket, bracket + 1, strlen(bracket));
        *strchr(group, ']') = '\0';
    }
    variable->group = group;
    variable->index = 0;
    variable->size = 1;
}

static void leave_group(struct lyap_plant_reader *reader, size_t state)
{
    struct lyap_variable *first = &reader->variable[state - reader->variable[state].index];
    size_t size = first->size, kept = reader->variable[state].index;
    for (size_t k = 0; k < size; k++)
        if (k < kept)
            first[k].size = kept;
        else
            stand_alone(reader, &first[k]);
}

/* The output's first guess, and the bound on its rate's error, follow from those of its parts. */
static int declare_state(const struct replacement *r)
{
    struct lyap_plant_reader *reader = r->reader;
    const struct lyap_output *output = &reader->plant->output[r->output];
    const struct lyap_form **guess = lyap_form_list(reader, r->algebra->variables),
                           *initial = r->form;
    struct lyap_variable *state = &reader->variable[r->pivot.atom];
    double disturbance = 0;
    for (size_t v = 0; v < r->algebra->variables; v++) {
        guess[v] = lyap_form_line(r->algebra, 0, 0, reader->variable[v].initial);
        if (!strcmp(reader->variable[v].name, output->name))
            return lyap_fail_at(reader->error, output->place,
                                "to take a setpoint, the output %s needs a name of its own",
                                output->name);
    }
    for (size_t k = 0; k < r->form->linear; k++)
        disturbance +=
            fabs(r->form->part[k].factor) * reader->variable[r->form->part[k].atom].disturbance;
    bool has_guess = !lyap_rewrite_forms(rewriting_by(reader, guess), 1, &initial);
    leave_group(reader, r->pivot.atom);
    *state = (struct lyap_variable){.name = output->name,
                                    .replaces = state->name,
                                    .unit = output->unit,
                                    .min = -INFINITY,
                                    .max = INFINITY,
                                    .scale = 1,
                                    .coordinate = state->coordinate,
                                    .limit_min = -INFINITY,
                                    .limit_max = INFINITY,
                                    .disturbance = disturbance,
                                    .tolerance = NAN,
                                    .initial = has_guess ? initial->constant : 0,
                                    .place = output->place};
    stand_alone(reader, state);
    return lyap_read_state(reader, reader->sensor[r->output], r->pivot.atom);
}

/* Puts x = (y - the rest) / c into the file's states as they were. */
static int eliminate(const struct replacement *r)
{
    const struct lyap_form **change = lyap_form_list(r->reader, r->algebra->variables);
    struct lyap_value sum = lyap_value_atom(r->algebra, r->pivot.atom, 1 / r->pivot.factor);
    sum.constant = -r->form->constant / r->pivot.factor;
    for (const struct lyap_part *part = r->form->part; part < r->form->part + r->form->count;
         part++)
        if (part->atom != r->pivot.atom)
            lyap_value_add(
                &sum, lyap_value_atom(r->algebra, part->atom, -part->factor / r->pivot.factor));
    change[r->pivot.atom] = lyap_value_keep(r->algebra, sum);
    return lyap_rewrite_forms(rewriting_by(r->reader, change), r->algebra->variables,
                              r->reader->written);
}

/* `rate` has the file's own rates, and NULL for what is taken to stand still. */
static int replace_state(struct lyap_plant_reader *reader, size_t o,
                         const struct lyap_form *const *rate)
{
    struct replacement r = {reader, &reader->equations.algebra, o, .form = reader->reading[o]};
    const struct lyap_form *own_rate = rate_of(reader, r.form, rate);
    if (!reader->written) {
        reader->written = lyap_form_list(reader, r.algebra->variables);
        for (size_t v = 0; v < r.algebra->variables; v++)
            reader->written[v] = lyap_form_line(r.algebra, v, 1, 0);
    }
    if (!own_rate || lyap_rewrite_states(reader, 1, &r.form) || choose_pivot(&r) ||
        declare_state(&r) || eliminate(&r))
        return -1;
    reader->rate[r.pivot.atom] = own_rate;
    for (size_t k = 0; k < reader->plant->outputs; k++)
        if (k == o || reader->output[k].variable == (long)r.pivot.atom)
            reader->output[k].variable = k == o ? (long)r.pivot.atom : -1;
    return 0;
}

int lyap_rewrite_states(struct lyap_plant_reader *reader, size_t count,
                        const struct lyap_form **form)
{
    return reader->written ? lyap_rewrite_forms(rewriting_by(reader, reader->written), count, form)
                           : 0;
}

static int read_output(struct lyap_plant_reader *reader, size_t o,
                       const struct lyap_form *const *rate)
{
    struct lyap_entry_element sensor = reader->sensor[o];
    bool is_state = (size_t)reader->output[o].variable < reader->plant->states;
    bool is_marked = lyap_marks_setpoint(reader, sensor);
    const struct lyap_yaml *range = lyap_yaml_get(&sensor.entry, "range");
    range = range ? range : lyap_yaml_get(&sensor.entry, "limits");
    if (range && (is_state || !is_marked))
        return lyap_yaml_fail(range, reader->error,
                              "belongs to a state, or to an expression with a setpoint");
    if (!is_marked)
        return 0;
    return is_state ? lyap_read_setpoint(reader, sensor, (size_t)reader->output[o].variable)
                    : replace_state(reader, o, rate);
}

int lyap_read_output_setpoints(struct lyap_plant_reader *reader)
{
    const struct lyap_plant *plant = reader->plant;
    size_t order = lyap_plant_order(plant);
    const struct lyap_form **rate = lyap_form_list(reader, lyap_plant_point_size(plant));
    for (size_t v = 0; v < order; v++)
        rate[v] =
            v < plant->states || !reader->rate[v]->traits.input_degree ? reader->rate[v] : NULL;
    for (size_t o = 0; o < plant->outputs; o++)
        if (read_output(reader, o, rate))
            return -1;
    if (!reader->written)
        return 0;
    if (lyap_rewrite_states(reader, order, reader->rate) ||
        lyap_rewrite_states(reader, plant->outputs, reader->reading))
        return -1;
    for (size_t o = 0; o < plant->outputs; o++)
        if (plant->output[o].variable >= 0)
            reader->reading[o] =
                lyap_form_line(&reader->equations.algebra, (size_t)plant->output[o].variable, 1, 0);
    return lyap_read_map(reader, &plant->dynamics->written, order, reader->written);
}
