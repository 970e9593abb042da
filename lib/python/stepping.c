/* The step of one loop, and of many at once. */
#include "python/loops.h"

/* In the order of lyapd.Record. */
static const struct binding_field fields[] = {
    BINDING_REPLY_FIELDS(lyap_record),          BINDING_FIELD(lyap_record, proposal, INPUTS),
    BINDING_FIELD(lyap_record, latch, REASON),  BINDING_FIELD(lyap_record, barrier, FLAG),
    BINDING_FIELD(lyap_record, refused, FLAG),  BINDING_FIELD(lyap_record, proved, FLAG),
    BINDING_FIELD(lyap_record, envelope, REAL), BINDING_FIELD(lyap_record, mismatch, REAL)};

#define FIELDS (sizeof fields / sizeof *fields)
/* A batch's row is this much of a record, and then its arrays, cut to the plant's counts. */
#define HEAD offsetof(struct lyap_record, symptoms)

/* A batch's further arguments. */
enum {
    DRIVE_OFF = BINDING_LISTS,
    LOST,
    MEMBERS,
    BATCH_LISTS
};

static double *copy(double *to, const double *from, size_t count)
{
    return mempcpy(to, from, count * sizeof *from);
}

static bool take(double *to, const struct binding_numbers *list, size_t row)
{
    if (list->values)
        copy(to, list->values + row * list->width, list->width);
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
                 struct lyap_record *record)
{
    input->seq = member->seq + input->missed;
    member->seq = input->seq + 1;
    lyap_loop_tick(&member->loop, input, record);
    if (input->y)
        record->seq = input->seq;
}

static int read_lists(const struct binding_loops *loops, struct binding_numbers *lists,
                      PyObject *const *arguments, size_t rows)
{
    struct binding_widths widths = {loops->shape.outputs, loops->shape.inputs,
                                    loops->shape.setpoints};
    return binding_frame_read(lists, arguments, rows, &widths);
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

static PyObject *step_one(void *object, PyObject *const *arguments)
{
    struct binding_loops *loops = object;
    struct binding_numbers lists[BINDING_LISTS] = {0};
    struct lyap_input input = {0};
    struct lyap_record record;
    bool failed = read_circumstances(&input, arguments + BINDING_LISTS) ||
                  read_lists(loops, lists, arguments, BINDING_NO_ROWS);
    if (!failed) {
        fill_input(&input, lists, 0);
        uint64_t mode = lyap_arithmetic_enter();
        tick(&loops->member[0], &input, &record);
        lyap_arithmetic_leave(mode);
        loops->symptoms = record.symptoms;
    }
    binding_numbers_release(lists, BINDING_LISTS);
    return failed ? NULL
                  : binding_fields_tuple(fields, FIELDS, &record, loops->shape.inputs,
                                         loops->shape.setpoints);
}

static size_t row_size(const struct lyap_shape *shape)
{
    return HEAD + (2 * shape->inputs + shape->setpoints) * sizeof(double);
}

/* The size of a row, and the name, type, offset and length of each of its fields. */
static PyObject *row_layout(void *object, PyObject *const *arguments)
{
    (void)arguments;
    static const char *const types[] = {"i8", "f8", "?", "u4", "u4"};
    const struct lyap_shape *shape = &((struct binding_loops *)object)->shape;
    PyObject *layout = PyList_New(FIELDS);
    size_t next = HEAD;
    for (size_t i = 0; layout && i < FIELDS; i++) {
        const struct binding_field *field = &fields[i];
        size_t length = field->type == BINDING_INPUTS ? shape->inputs : shape->setpoints;
        bool is_array = field->type >= BINDING_INPUTS;
        PyObject *entry =
            is_array ? Py_BuildValue("s(s(n))n", field->name, "f8", length, next)
                     : Py_BuildValue("ssn", field->name, types[field->type], field->offset);
        next += is_array ? length * sizeof(double) : 0;
        if (!entry || PyList_SetItem(layout, (Py_ssize_t)i, entry))
            Py_CLEAR(layout);
    }
    return Py_BuildValue("nN", row_size(shape), layout);
}

static bool is_set(const struct binding_numbers *flags, size_t row)
{
    return flags->values && flags->values[row] != 0;
}

static void step_rows(struct binding_loops *loops, const struct binding_numbers *lists, size_t rows,
                      char *out)
{
    static const struct lyap_input nothing;
    const struct lyap_shape *shape = &loops->shape;
    struct lyap_input input = nothing;
    struct lyap_record record;
    uint64_t mode = lyap_arithmetic_enter();
    for (size_t row = 0; row < rows; row++, out += row_size(shape)) {
        if (is_set(&lists[LOST], row)) {
            input = nothing;
        } else {
            fill_input(&input, lists, row);
            input.drive_off = is_set(&lists[DRIVE_OFF], row);
        }
        tick(binding_member_at(loops, &lists[MEMBERS], row), &input, &record);
        double *arrays = mempcpy(out, &record, HEAD);
        arrays = copy(arrays, record.u, shape->inputs);
        arrays = copy(arrays, record.tube, shape->setpoints);
        copy(arrays, record.proposal, shape->inputs);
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
        failed ? NULL
               : PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(rows * row_size(&loops->shape)));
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
    {"step_one", &binding_loops, BINDING_LISTS + 3, step_one},
    {"step_many", &binding_loops, BATCH_LISTS, step_many},
    {"row_layout", &binding_loops, 0, row_layout},
    {0}};
