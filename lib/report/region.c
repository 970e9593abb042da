#include "report/region.h"

#include "report/page.h"

#include <math.h>

#define RING (LYAP_OUTLINE_POINTS + 1)

enum {
    MODEL,
    FIXED_LQR,
    AREAS,
    PLOTS
};

struct drawing {
    struct lyap_plot plot[PLOTS];
    size_t plots;
    char label[LYAP_PROOF_AGES][16];
    double ring[AREAS][LYAP_PROOF_AGES][2][RING];
    double age[LYAP_PROOF_AGES], area[AREAS][LYAP_PROOF_AGES];
    double reach[2]; /* of all outlines, so that the two planes share their axes */
};

static void add_outline(struct drawing *drawing, size_t plot, size_t age,
                        const struct lyap_outline *outline)
{
    double(*ring)[RING] = drawing->ring[plot][age];
    drawing->area[plot][age] = outline->area;
    if (!(outline->level > 0))
        return;
    for (size_t axis = 0; axis < 2; axis++) {
        for (size_t k = 0; k < RING; k++) {
            ring[axis][k] = outline->point[k % LYAP_OUTLINE_POINTS][axis];
            drawing->reach[axis] = fmax(drawing->reach[axis], fabs(ring[axis][k]));
        }
    }
    lyap_plot_add(&drawing->plot[plot],
                  (struct lyap_series){drawing->plots > 1 ? drawing->label[age] : NULL, LYAP_LINE,
                                       (enum lyap_colour)age, RING, ring[0], .y = ring[1]});
}

static void draw(const struct lyap_proof *proof, struct drawing *drawing)
{
    static const char *const titles[PLOTS] = {"Proved region", "The fixed LQR's region",
                                              "Area against age"};
    *drawing = (struct drawing){.plots = proof->ages > 1 ? PLOTS : 1};
    for (size_t age = 0; age < proof->ages; age++) {
        drawing->age[age] = 100 * proof->age[age].share;
        snprintf(drawing->label[age], sizeof drawing->label[age], "%.0f %%", drawing->age[age]);
        add_outline(drawing, MODEL, age, &proof->age[age].model);
        add_outline(drawing, FIXED_LQR, age, &proof->age[age].fixed_lqr);
    }
    struct lyap_plot *areas = &drawing->plot[AREAS];
    *areas = (struct lyap_plot){titles[AREAS],
                                {.label = "age, % of each context's range"},
                                .y = {"area", .high = drawing->area[MODEL][0]}};
    for (size_t k = 0; k < AREAS; k++) {
        drawing->plot[k].title = titles[k];
        drawing->plot[k].x = (struct lyap_plot_axis){proof->axis[0], .low = -drawing->reach[0],
                                                     .high = drawing->reach[0]};
        drawing->plot[k].y = (struct lyap_plot_axis){proof->axis[1], .low = -drawing->reach[1],
                                                     .high = drawing->reach[1]};
        lyap_plot_add(areas,
                      (struct lyap_series){k == MODEL ? "this model" : "fixed LQR",
                                           k == MODEL ? LYAP_LINE : LYAP_DASHED,
                                           k == MODEL ? LYAP_BLUE : LYAP_VERMILION, proof->ages,
                                           drawing->age, .y = drawing->area[k]});
    }
}

static void write_premises(const struct lyap_proof *proof, FILE *out)
{
    const struct lyap_premises *premises = &proof->premises;
    if (proof->version == 1)
        lyap_page_text(out, "p", "For plant %.12s, model %.12s and settings %.12s.",
                       premises->plant.hex, premises->model.hex, proof->settings.hex);
    else
        lyap_page_text(out, "p", "For plant %.12s, model %.12s, alpha %g and tolerance %g.",
                       premises->plant.hex, premises->model.hex, premises->alpha,
                       premises->tolerance);
}

void lyap_region_page(const struct lyap_proof *proof, FILE *out)
{
    struct drawing drawing;
    draw(proof, &drawing);
    lyap_page_begin(out, "Proved region");
    lyap_page_text(
        out, "p",
        proof->version == 1 ? "Wherever V is at most %.6g, at every context in range, the state is "
                              "within its ranges and %s meets the decay condition. Method: %s."
                            : "Wherever V is at most %.6g inside the ranges and constraints, at "
                              "every context in range, %s "
                              "makes V decay over a tick and keeps the state inside. Method: %s.",
        proof->level, proof->policy ? "the policy's own command" : "some command within limits",
        proof->method);
    lyap_page_plots(out, drawing.plot, drawing.plots);
    lyap_page_text(out, "p",
                   "Each outline is a section through the equilibrium, in errors of %s and %s.%s",
                   proof->axis[0], proof->axis[1],
                   proof->ages > 1 ? " The fixed LQR keeps the gain and V designed at age 0, and "
                                     "is proved at each age alone."
                                   : "");
    write_premises(proof, out);
    lyap_page_end(out);
}

void lyap_region_figure(const struct lyap_proof *proof, FILE *out)
{
    struct drawing drawing;
    draw(proof, &drawing);
    lyap_figure_write(out, drawing.plot, drawing.plots, drawing.plots);
}
