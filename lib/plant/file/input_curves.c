/* Finds the curves through which inputs act, and rewrites the equations in their drives. */
#include "plant/file/reader.h"

#include "expr/rewriting.h"

#include <math.h>
#include <stdlib.h>

#define SAMPLES 2048
#define PIECES 128 /* of the inverse, for expressions that hold the command itself */
/* As shares of the limits' width: a fall that is rounding, and a gap that is a jump. */
#define ROUNDING 1e-12
#define JUMP 1e-6

/* What an atom depends on, if not on one input alone. */
enum {
    ON_NOTHING = -1,
    ON_MORE = -2
};

struct curve_search {
    struct lyap_plant_reader *reader;
    struct lyap_algebra *algebra;
    long *sole; /* by atom: the input */
    bool *seen;
    struct lyap_pattern pattern[LYAP_MAX_INPUTS]; /* by input, until they are packed */
};

static void find_sole_inputs(const struct curve_search *search)
{
    const struct lyap_algebra *algebra = search->algebra;
    for (size_t v = 0; v < algebra->variables; v++)
        search->sole[v] = v < algebra->first_input ? ON_MORE : (long)(v - algebra->first_input);
    for (size_t t = 0; t < algebra->terms; t++) {
        const struct lyap_term *term = algebra->term[t];
        long sole = ON_NOTHING;
        for (size_t side = 0; side < 2 && term->operand[side]; side++)
            for (size_t k = 0; k < term->operand[side]->count; k++) {
                long other = search->sole[term->operand[side]->part[k].atom];
                sole = sole == ON_NOTHING || sole == other ? other : ON_MORE;
            }
        search->sole[term->atom] = sole;
    }
}

/* An input's curve is the first sum, of parts that hold it alone, that is not linear. */
static void find_patterns(struct curve_search *search, const struct lyap_form *form)
{
    for (size_t k = form->linear; k < form->count; k++) {
        const struct lyap_term *term = lyap_algebra_term(search->algebra, form->part[k].atom);
        long j = search->sole[term->atom];
        if (term->traits.input_degree < LYAP_NONLINEAR || search->seen[term->atom])
            continue;
        search->seen[term->atom] = true;
        for (size_t side = 0; j < 0 && side < 2 && term->operand[side]; side++)
            find_patterns(search, term->operand[side]);
        if (j < 0 || search->pattern[j].sum)
            continue;
        struct lyap_value sum = lyap_value_constant(search->algebra, 0);
        for (const struct lyap_part *part = form->part; part < form->part + form->count; part++)
            if (search->sole[part->atom] == j)
                lyap_value_add(&sum, lyap_value_atom(search->algebra, part->atom, part->factor));
        search->pattern[j].sum = lyap_value_keep(search->algebra, sum);
    }
}

static double sample(const struct lyap_input_curve *curve, int k, int count)
{
    return k == count ? curve->high : curve->low + (curve->high - curve->low) * k / count;
}

/* What keeps the curve from having an inverse, and where; or NULL. Sets its stretch. */
static const char *fault_of(struct lyap_input_curve *curve, double *where)
{
    double first = lyap_curve_shape(curve, curve->low), before = first, way = 0;
    double rise = lyap_curve_shape(curve, curve->high) - first, span = curve->high - curve->low;
    for (int k = 0; k <= SAMPLES; k++) {
        double value = lyap_curve_shape(curve, *where = sample(curve, k, SAMPLES));
        double step = fabs(value - before) > ROUNDING * fabs(rise) ? value - before : 0;
        if (!isfinite(value))
            return "is not finite at";
        if (step * way < 0) {
            *where = sample(curve, k - 1, SAMPLES);
            return "is not monotone: it turns back near";
        }
        way = step != 0 ? step : way;
        before = value;
    }
    if (rise == 0)
        return "does not change up to";
    curve->factor = span / rise;
    curve->offset = curve->low - curve->factor * first;
    for (int k = 1; k < SAMPLES; k++) {
        double drive = sample(curve, k, SAMPLES);
        if (fabs(lyap_curve_drive(curve, *where = lyap_curve_command(curve, drive)) - drive) >
            JUMP * span)
            return "jumps at";
    }
    return NULL;
}

/* The command as a broken line in the drive, which is that atom. */
static const struct lyap_form *inverse_form(const struct lyap_input_curve *curve,
                                            struct lyap_algebra *algebra, size_t atom,
                                            struct lyap_text_span span, struct lyap_error *error)
{
    const struct lyap_form *sum = lyap_form_line(algebra, atom, 1, 0);
    double command = curve->low, drive = curve->low, slope = 1;
    for (int k = 1; k <= PIECES + 1; k++) {
        double next = sample(curve, k, PIECES), rise = lyap_curve_drive(curve, next) - drive;
        if (rise <= JUMP * (curve->high - curve->low))
            continue;
        double bend = (next - command) / rise - slope;
        const struct lyap_form *hinge =
            lyap_form_apply(algebra, bend > 0 ? LYAP_OP_MAX : LYAP_OP_MIN,
                            lyap_form_line(algebra, atom, bend, -bend * drive),
                            lyap_form_line(algebra, atom, 0, 0), span, error);
        sum = lyap_form_apply(algebra, LYAP_OP_ADD, sum, hinge, span, error);
        command = next, drive += rise, slope += bend;
    }
    return sum;
}

static int compile_curve(const struct curve_search *search, size_t j, struct lyap_text_span span)
{
    const struct lyap_variable *input = &search->reader->variable[search->algebra->first_input + j];
    struct lyap_input_curve *curve = search->reader->plant->dynamics->curve[j];
    struct lyap_error *error = search->reader->error;
    struct lyap_algebra own = {.states = 1, .first_input = 1, .variables = 1};
    const struct lyap_form **variable = lyap_form_list(search->reader, search->algebra->variables);
    variable[search->algebra->first_input + j] = lyap_form_line(&own, 0, 1, 0);
    struct lyap_rewriting rewriting = {search->algebra, &own, variable, .error = error};
    const struct lyap_form *form = lyap_form_substitute(&rewriting, search->pattern[j].sum);
    *curve = (struct lyap_input_curve){.low = input->min, .high = input->max};
    double where = input->max;
    size_t unused = 0;
    int status = !form || lyap_map_build(&curve->shape, &own, 1, &form, &curve->work_size, error);
    const char *fault = status                               ? NULL
                        : curve->work_size > LYAP_CURVE_WORK ? "has too many terms up to"
                                                             : fault_of(curve, &where);
    if (fault)
        status = lyap_fail_at(error, lyap_span_place(span),
                              "%s acts through the curve of '%.*s', which %s %.4g. It must rise or "
                              "fall from min to max: narrow those, or make the term an input",
                              input->name, LYAP_QUOTE(span), fault, where);
    status = status || !(form = inverse_form(curve, &own, 0, span, error)) ||
             lyap_map_build(&curve->inverse, &own, 1, &form, &unused, error);
    free((void *)rewriting.term);
    lyap_algebra_clear(&own);
    return status ? -1 : 0;
}

/* Sets what replaces an input's curve, and the input itself. */
static int add_curve(struct curve_search *search, size_t j, const struct lyap_form **command)
{
    struct lyap_plant_reader *reader = search->reader;
    const struct lyap_form *sum = search->pattern[j].sum;
    struct lyap_text_span span =
        lyap_algebra_term(search->algebra, sum->part[sum->count - 1].atom)->span;
    struct lyap_input_curve *curve = reader->plant->dynamics->curve[j] =
        lyap_pool_alloc(&reader->scope->pool, 1, sizeof *curve);
    size_t v = search->algebra->first_input + j;
    if (compile_curve(search, j, span))
        return -1;
    reader->plant->has_curves = true;
    reader->variable[v].initial = lyap_curve_drive(curve, reader->variable[v].safe);
    search->pattern[j].by =
        lyap_form_line(search->algebra, v, 1 / curve->factor, -curve->offset / curve->factor);
    command[v] = inverse_form(curve, search->algebra, v, span, reader->error);
    return command[v] ? 0 : -1;
}

int lyap_straighten_inputs(struct lyap_plant_reader *reader)
{
    const struct lyap_plant *plant = reader->plant;
    struct lyap_algebra *algebra = &reader->equations.algebra;
    size_t atoms = algebra->variables + algebra->terms;
    struct curve_search search = {reader, algebra, lyap_alloc(atoms, sizeof(long)),
                                  .seen = lyap_alloc(atoms, sizeof(bool))};
    const struct lyap_form **command = lyap_form_list(reader, algebra->variables);
    struct lyap_rewriting rewriting = {algebra, algebra, command, reader->error,
                                       .pattern = search.pattern};
    find_sole_inputs(&search);
    for (size_t i = 0; i < plant->states; i++)
        find_patterns(&search, reader->rate[i]);
    free(search.sole), free(search.seen);
    for (size_t j = 0; j < plant->inputs; j++) {
        if (!search.pattern[j].sum)
            continue;
        if (add_curve(&search, j, command))
            return -1;
        search.pattern[rewriting.patterns++] = search.pattern[j];
    }
    if (!rewriting.patterns)
        return 0;
    return lyap_rewrite_forms(rewriting, lyap_plant_order(plant), reader->rate) ||
           lyap_rewrite_forms(rewriting, plant->outputs, reader->reading);
}
