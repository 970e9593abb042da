#include "plant/robot/spatial.h"

/* The two axes across a move's, in right-handed order. */
#define FIRST(move) (((move)->axis + 1) % 3)
#define SECOND(move) (((move)->axis + 2) % 3)

static lyap_scalar offset(struct lyap_calculator *calculator, double constant, lyap_scalar more)
{
    lyap_scalar value = lyap_scalar_constant(calculator, constant);
    return more ? LYAP_SUM(calculator, {1, value, NULL}, {1, more, NULL}) : value;
}

static void add_shift(struct lyap_transform *transform, int axis, lyap_scalar length)
{
    if (!lyap_scalar_is(length, 0))
        transform->move[transform->moves++] = (struct lyap_move){.axis = axis, .length = length};
}

static void add_turn(struct lyap_calculator *calculator, struct lyap_transform *transform, int axis,
                     lyap_scalar angle)
{
    double c, s;
    lyap_cos_sin(angle->constant, &c, &s);
    struct lyap_move move = {.axis = axis,
                             .cosine = lyap_scalar_constant(calculator, c),
                             .sine = lyap_scalar_constant(calculator, s)};
    if (angle->count) {
        move.cosine = lyap_scalar_apply(calculator, LYAP_OP_COS, angle, NULL);
        move.sine = lyap_scalar_apply(calculator, LYAP_OP_SIN, angle, NULL);
    }
    if (angle->count || s != 0 || c < 0)
        transform->move[transform->moves++] = move;
}

struct lyap_transform lyap_transform_of(struct lyap_calculator *calculator,
                                        const struct lyap_placement *placement, lyap_scalar angle,
                                        lyap_scalar length)
{
    struct lyap_transform transform = {0};
    add_turn(calculator, &transform, 2, offset(calculator, placement->gamma, NULL));
    for (int axis = 0; axis < 3; axis++)
        add_shift(&transform, axis, offset(calculator, placement->shift[axis], NULL));
    add_turn(calculator, &transform, 0, offset(calculator, placement->alpha, NULL));
    add_shift(&transform, 2, offset(calculator, placement->slide, length));
    add_turn(calculator, &transform, 2, offset(calculator, placement->theta, angle));
    return transform;
}

/* `sense` is 1 towards the parent, and -1 towards the child. */
static void turn_pair(struct lyap_calculator *calculator, const struct lyap_move *move,
                      double sense, lyap_scalar *x, lyap_scalar *y)
{
    lyap_scalar old = *x;
    *x = LYAP_SUM(calculator, {1, move->cosine, old}, {-sense, move->sine, *y});
    *y = LYAP_SUM(calculator, {sense, move->sine, old}, {1, move->cosine, *y});
}

/* to += sense (length along the axis) x from */
static void add_moment(struct lyap_calculator *calculator, const struct lyap_move *move,
                       double sense, const lyap_scalar from[3], lyap_scalar to[3])
{
    int i = FIRST(move), j = SECOND(move);
    to[i] = LYAP_SUM(calculator, {1, to[i], NULL}, {-sense, move->length, from[j]});
    to[j] = LYAP_SUM(calculator, {1, to[j], NULL}, {sense, move->length, from[i]});
}

void lyap_vector_to_child(struct lyap_calculator *calculator, const struct lyap_move *move,
                          lyap_scalar vector[3])
{
    if (!move->length)
        turn_pair(calculator, move, -1, &vector[FIRST(move)], &vector[SECOND(move)]);
}

void lyap_motion_to_child(struct lyap_calculator *calculator, const struct lyap_move *move,
                          lyap_scalar motion[6])
{
    lyap_vector_to_child(calculator, move, motion);
    lyap_vector_to_child(calculator, move, motion + LYAP_LINEAR);
    if (move->length)
        add_moment(calculator, move, -1, motion, motion + LYAP_LINEAR);
}

void lyap_point_to_parent(struct lyap_calculator *calculator,
                          const struct lyap_transform *transform, lyap_scalar point[3])
{
    for (size_t k = transform->moves; k--;) {
        const struct lyap_move *move = &transform->move[k];
        lyap_scalar *along = &point[move->axis];
        if (move->length)
            *along = LYAP_SUM(calculator, {1, *along, NULL}, {1, move->length, NULL});
        else
            turn_pair(calculator, move, 1, &point[FIRST(move)], &point[SECOND(move)]);
    }
}

void lyap_force_to_parent(struct lyap_calculator *calculator,
                          const struct lyap_transform *transform, lyap_scalar force[6])
{
    for (size_t k = transform->moves; k--;) {
        const struct lyap_move *move = &transform->move[k];
        if (move->length)
            add_moment(calculator, move, 1, force + LYAP_LINEAR, force);
        for (int part = 0; part < 6 && !move->length; part += 3)
            turn_pair(calculator, move, 1, &force[part + FIRST(move)], &force[part + SECOND(move)]);
    }
}

void lyap_inertia_set(struct lyap_inertia *inertia, int row, int column, lyap_scalar value)
{
    inertia->entry[row][column] = inertia->entry[column][row] = value;
}

/* Adds sense length times row `from` to row `to`, and then the same with the columns. */
static void shear(struct lyap_calculator *calculator, struct lyap_inertia *inertia, int to,
                  int from, double sense, lyap_scalar length)
{
    lyap_scalar *row = inertia->entry[to], old = row[from];
    for (int k = 0; k < 6; k++)
        if (k != to)
            lyap_inertia_set(
                inertia, to, k,
                LYAP_SUM(calculator, {1, row[k], NULL}, {sense, length, inertia->entry[from][k]}));
    row[to] =
        LYAP_SUM(calculator, {1, row[to], NULL}, {sense, length, old}, {sense, length, row[from]});
}

/* R B R' of a 2 x 2 block, which is {xx, xy, yx, yy}. */
static void turn_block(struct lyap_calculator *calculator, const struct lyap_move *move,
                       lyap_scalar block[4])
{
    lyap_scalar xx = block[0], xy = block[1], yx = block[2], yy = block[3];
    lyap_scalar ss = LYAP_SUM(calculator, {1, move->sine, move->sine});
    lyap_scalar cs = LYAP_SUM(calculator, {1, move->cosine, move->sine});
    if (!ss->count) {
        lyap_scalar cc = LYAP_SUM(calculator, {1, move->cosine, move->cosine});
        block[0] = LYAP_SUM(calculator, {1, cc, xx}, {-1, cs, xy}, {-1, cs, yx}, {1, ss, yy});
        block[1] = LYAP_SUM(calculator, {1, cs, xx}, {1, cc, xy}, {-1, ss, yx}, {-1, cs, yy});
        block[2] = LYAP_SUM(calculator, {1, cs, xx}, {-1, ss, xy}, {1, cc, yx}, {-1, cs, yy});
        block[3] = LYAP_SUM(calculator, {1, ss, xx}, {1, cs, xy}, {1, cs, yx}, {1, cc, yy});
        return;
    }
    /* The trace and the skew part do not turn, so four products do for sixteen. */
    lyap_scalar difference = LYAP_SUM(calculator, {1, xx, NULL}, {-1, yy, NULL});
    lyap_scalar across = LYAP_SUM(calculator, {1, xy, NULL}, {1, yx, NULL});
    lyap_scalar diagonal = LYAP_SUM(calculator, {1, ss, difference}, {1, cs, across});
    lyap_scalar off_diagonal = LYAP_SUM(calculator, {1, cs, difference}, {-1, ss, across});
    block[0] = LYAP_SUM(calculator, {1, xx, NULL}, {-1, diagonal, NULL});
    block[1] = LYAP_SUM(calculator, {1, xy, NULL}, {1, off_diagonal, NULL});
    block[2] = LYAP_SUM(calculator, {1, yx, NULL}, {1, off_diagonal, NULL});
    block[3] = LYAP_SUM(calculator, {1, yy, NULL}, {1, diagonal, NULL});
}

static void turn_inertia(struct lyap_calculator *calculator, const struct lyap_move *move,
                         struct lyap_inertia *inertia)
{
    for (int rows = 0; rows < 6; rows += 3)
        for (int columns = 0; columns < 6; columns += 3) {
            int row[] = {rows + FIRST(move), rows + SECOND(move)}, along = columns + move->axis;
            int column[] = {columns + FIRST(move), columns + SECOND(move)};
            lyap_scalar block[4] = {inertia->entry[row[0]][along], inertia->entry[row[1]][along]};
            turn_pair(calculator, move, 1, &block[0], &block[1]);
            for (int k = 0; k < 2; k++)
                lyap_inertia_set(inertia, row[k], along, block[k]);
            if (columns < rows)
                continue;
            for (int k = 0; k < 4; k++)
                block[k] = inertia->entry[row[k / 2]][column[k % 2]];
            turn_block(calculator, move, block);
            for (int k = 0; k < 4; k++)
                lyap_inertia_set(inertia, row[k / 2], column[k % 2], block[k]);
        }
}

void lyap_inertia_to_parent(struct lyap_calculator *calculator,
                            const struct lyap_transform *transform, struct lyap_inertia *inertia)
{
    for (size_t k = transform->moves; k--;) {
        const struct lyap_move *move = &transform->move[k];
        if (move->length) {
            shear(calculator, inertia, FIRST(move), LYAP_LINEAR + SECOND(move), -1, move->length);
            shear(calculator, inertia, SECOND(move), LYAP_LINEAR + FIRST(move), 1, move->length);
        } else {
            turn_inertia(calculator, move, inertia);
        }
    }
}

struct lyap_inertia lyap_inertia_of(struct lyap_calculator *calculator, lyap_scalar mass,
                                    const lyap_scalar moments[6])
{
    struct lyap_inertia inertia;
    lyap_scalar zero = lyap_scalar_constant(calculator, 0);
    for (int i = 0; i < 6; i++)
        for (int j = 0; j <= i; j++)
            lyap_inertia_set(&inertia, i, j,
                             i < LYAP_LINEAR ? moments[i == j ? i : 2 + i + j]
                             : i == j        ? mass
                                             : zero);
    return inertia;
}

void lyap_inertia_add(struct lyap_calculator *calculator, struct lyap_inertia *sum, double weight,
                      const struct lyap_inertia *other)
{
    for (int i = 0; i < 6; i++)
        for (int j = 0; j <= i; j++)
            lyap_inertia_set(sum, i, j,
                             LYAP_SUM(calculator, {1, sum->entry[i][j], NULL},
                                      {weight, other->entry[i][j], NULL}));
}
