#include "plant/curves.h"

#include "plant/dynamics.h"

#include <math.h>
#include <string.h>

#define BISECTIONS 52
#define STRETCHES 8
#define LEAST_SLOPE 0.1

double lyap_curve_shape(const struct lyap_input_curve *curve, double command)
{
    _Alignas(LYAP_CACHE_LINE) double work[LYAP_CURVE_WORK];
    double value;
    memset(work, 0, curve->work_size * sizeof *work);
    lyap_map_evaluate(&curve->shape, work, &command, &value);
    return value;
}

double lyap_curve_drive(const struct lyap_input_curve *curve, double command)
{
    if (!(command > curve->low && command < curve->high))
        return command;
    double drive = curve->offset + curve->factor * lyap_curve_shape(curve, command);
    return drive < curve->low ? curve->low : drive > curve->high ? curve->high : drive;
}

double lyap_curve_command(const struct lyap_input_curve *curve, double drive)
{
    double low = curve->low, high = curve->high;
    if (!(drive > low && drive < high))
        return drive;
    for (int k = 0; k < BISECTIONS; k++) {
        double middle = (low + high) / 2, there = lyap_curve_drive(curve, middle);
        if (there == drive)
            return middle;
        *(there < drive ? &low : &high) = middle;
    }
    return (low + high) / 2;
}

void lyap_drives_of(const struct lyap_plant *plant, const double *commands, double *drives)
{
    struct lyap_input_curve *const *curve = plant->dynamics->curve;
    for (size_t j = 0; j < plant->inputs; j++)
        drives[j] =
            plant->has_curves && curve[j] ? lyap_curve_drive(curve[j], commands[j]) : commands[j];
}

void lyap_commands_of(const struct lyap_plant *plant, const double *drives, double *commands)
{
    struct lyap_input_curve *const *curve = plant->dynamics->curve;
    for (size_t j = 0; j < plant->inputs; j++)
        commands[j] =
            plant->has_curves && curve[j] ? lyap_curve_command(curve[j], drives[j]) : drives[j];
}

double lyap_curve_least_slope(const struct lyap_plant *plant, size_t input)
{
    const struct lyap_input_curve *curve = plant->dynamics->curve[input];
    double least = 1;
    for (int k = 0; curve && k < STRETCHES; k++) {
        double width = (curve->high - curve->low) / STRETCHES, from = curve->low + k * width;
        least = fmin(
            least, (lyap_curve_drive(curve, from + width) - lyap_curve_drive(curve, from)) / width);
    }
    return fmax(least, LEAST_SLOPE);
}

static lyap_node with_number(struct lyap_graph *graph, enum lyap_op op, lyap_node a, double b)
{
    return lyap_graph_binary(graph, op, a, lyap_graph_constant(graph, 1, 1, &b));
}

static lyap_node graph_drive(const struct lyap_input_curve *curve, struct lyap_graph *graph,
                             lyap_node command)
{
    lyap_node within = with_number(
        graph, LYAP_OP_MIN, with_number(graph, LYAP_OP_MAX, command, curve->low), curve->high);
    lyap_node drive = with_number(graph, LYAP_OP_MUL, lyap_map_graph(&curve->shape, graph, within),
                                  curve->factor);
    return lyap_graph_add(graph, with_number(graph, LYAP_OP_ADD, drive, curve->offset),
                          lyap_graph_sub(graph, command, within));
}

static lyap_node graph_each(const struct lyap_plant *plant, struct lyap_graph *graph,
                            lyap_node values, bool inverts)
{
    lyap_node result = values;
    for (size_t j = 0; plant->has_curves && j < plant->inputs; j++) {
        const struct lyap_input_curve *curve = plant->dynamics->curve[j];
        lyap_node column = lyap_graph_columns(graph, values, j, 1);
        if (curve)
            column = inverts ? lyap_map_graph(&curve->inverse, graph, column)
                             : graph_drive(curve, graph, column);
        result = j ? lyap_graph_concat(graph, result, column) : column;
    }
    return result;
}

lyap_node lyap_graph_drives_of(const struct lyap_plant *plant, struct lyap_graph *graph,
                               lyap_node commands)
{
    return graph_each(plant, graph, commands, false);
}

lyap_node lyap_graph_commands_of(const struct lyap_plant *plant, struct lyap_graph *graph,
                                 lyap_node drives)
{
    return graph_each(plant, graph, drives, true);
}
