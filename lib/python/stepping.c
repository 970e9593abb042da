/* The step of one loop, and of many at once. */
#include "python/loops.h"
#include "python/record.h"

/* The arguments after a frame's lists. All but the first are a batch's. */
enum {
    TIME = BINDING_LISTS,
    DRIVE_OFF,
    LOST,
    MEMBERS,
    BATCH_LISTS
};

/* Its arrays come last, and count only where their flags are set. */
static void clear_input(struct lyap_input *input)
{
    memset(input, 0, offsetof(struct lyap_input, applied));
}

static bool take(double *to, const struct binding_numbers *list, size_t row)
{
    if (list->values)
        memcpy(to, list->values + row * list->width, list->width * sizeof *to);
    return list->values;
}

static void fill_input(struct lyap_input *input, const struct binding_numbers *lists, size_t row)
{
    const struct binding_numbers *y = &lists[BINDING_Y];
    input->y = y->values ? y->values + row * y->width : NULL;
    input->has_proposal = take(input->proposal, &lists[BINDING_PROPOSAL], row);
    input->has_setpoint = take(input->setpoint, &lists[BINDING_SETPOINT], row);
    input->has_setpoint_rate = take(input->setpoint_rate, &lists[BINDING_SETPOINT_RATE], row);
    input->has_setpoint_acceleration =
        take(input->setpoint_acceleration, &lists[BINDING_SETPOINT_ACCELERATION], row);
    input->has_applied = take(input->applied, &lists[BINDING_APPLIED], row);
}

/* Frames are numbered as a bridge would number them, by their period. */
static void tick(struct binding_member *member, struct lyap_input *input,
                 const struct binding_numbers *times, size_t row, struct lyap_record *record)
{
    double t = input->y && times->values ? times->values[row] : NAN;
    input->seq = member->clock.seq + input->missed;
    lyap_lockstep_gap(member->loop.controller, input->missed, t - member->clock.t, input);
    member->clock = (struct binding_clock){input->seq + 1, t};
    lyap_loop_tick(&member->loop, input, record);
    if (input->y)
        record->seq = input->seq;
}

static int read_lists(const struct binding_loops *loops, struct binding_numbers *lists,
                      PyObject *const *arguments, size_t rows)
{
    struct binding_widths widths = {loops->shape.outputs, loops->shape.inputs,
                                    loops->shape.setpoints};
    return binding_frame_read(lists, arguments, rows, &widths) ||
           binding_numbers_read(&lists[TIME], arguments[TIME], "t", rows, 1);
}

/* drive_off, missed, resume */
static int read_circumstances(struct lyap_input *input, PyObject *const *arguments)
{
    int drive_off = PyObject_IsTrue(arguments[0]);
    int resume = drive_off < 0 ? -1 : PyObject_IsTrue(arguments[2]);
    long long missed = resume < 0 ? -1 : PyLong_AsLongLong(arguments[1]);
    if (missed < 0 || missed > UINT32_MAX) {
        if (!PyErr_Occurred())
            PyErr_Format(binding_error, "missed must be from 0 to %u", UINT32_MAX);
        return -1;
    }
    input->drive_off = drive_off;
    input->missed = (uint32_t)missed;
    input->command = resume ? LYAP_COMMAND_RESUME : LYAP_COMMAND_NONE;
    return 0;
}

/* The lists, t, the circumstances, and the class of the result. */
static PyObject *step_one(void *object, PyObject *const *arguments)
{
    struct binding_loops *loops = object;
    struct binding_numbers lists[TIME + 1] = {0};
    struct lyap_input input;
    struct lyap_record record;
    clear_input(&input);
    bool failed = read_circumstances(&input, arguments + TIME + 1) ||
                  read_lists(loops, lists, arguments, BINDING_NO_ROWS);
    if (!failed) {
        fill_input(&input, lists, 0);
        uint64_t mode = lyap_arithmetic_enter();
        tick(&loops->member[0], &input, &lists[TIME], 0, &record);
        lyap_arithmetic_leave(mode);
        loops->symptoms.count = record.symptoms.count;
        for (size_t i = 0; i < record.symptoms.count; i++)
            loops->symptoms.symptom[i] = record.symptoms.symptom[i];
    }
    binding_numbers_release(lists, TIME + 1);
    return failed ? NULL : binding_record_new(arguments[TIME + 4], &record, &loops->shape);
}

static PyObject *row_layout(void *loops, PyObject *const *arguments)
{
    (void)arguments;
    return binding_row_layout(&((struct binding_loops *)loops)->shape);
}

static bool is_set(const struct binding_numbers *flags, size_t row)
{
    return flags->values && flags->values[row] != 0;
}

static void step_rows(struct binding_loops *loops, const struct binding_numbers *lists, size_t rows,
                      char *out)
{
    const struct lyap_shape *shape = &loops->shape;
    struct lyap_input input;
    struct lyap_record record;
    uint64_t mode = lyap_arithmetic_enter();
    for (size_t row = 0; row < rows; row++) {
        clear_input(&input);
        if (!is_set(&lists[LOST], row)) {
            fill_input(&input, lists, row);
            input.drive_off = is_set(&lists[DRIVE_OFF], row);
        }
        tick(binding_member_at(loops, &lists[MEMBERS], row), &input, &lists[TIME], row, &record);
        out = binding_row_pack(out, &record, shape);
    }
    lyap_arithmetic_leave(mode);
}

static PyObject *step_many(void *object, PyObject *const *arguments)
{
    struct binding_loops *loops = object;
    struct binding_numbers lists[BATCH_LISTS] = {0};
    bool failed = binding_members_read(loops, &lists[MEMBERS], arguments[MEMBERS]);
    size_t rows = binding_members_count(loops, &lists[MEMBERS]);
    failed = failed || read_lists(loops, lists, arguments, rows) ||
             binding_numbers_read(&lists[DRIVE_OFF], arguments[DRIVE_OFF], "drive_off", rows, 1) ||
             binding_numbers_read(&lists[LOST], arguments[LOST], "lost", rows, 1);
    PyObject *result =
        failed
            ? NULL
            : PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(rows * binding_row_size(&loops->shape)));
    if (result) {
        char *out = PyBytes_AsString(result);
        PyThreadState *thread = PyEval_SaveThread();
        step_rows(loops, lists, rows, out);
        PyEval_RestoreThread(thread);
    }
    binding_numbers_release(lists, BATCH_LISTS);
    return result;
}

const struct binding_call binding_step_calls[] = {
    {"step_one", &binding_loops, TIME + 5, step_one},
    {"step_many", &binding_loops, BATCH_LISTS, step_many},
    {"row_layout", &binding_loops, 0, row_layout},
    {0}};
