/* The life of loops, and what may be read from them. */
#include "python/loops.h"

#include <unistd.h>

#define SYMPTOM_ROOM 512

static void release(void *object)
{
    struct binding_loops *loops = object;
    for (size_t i = 0; i < loops->count; i++)
        lyap_loop_close(&loops->member[i].loop);
    lyap_query_free(loops->query);
    PyMem_Free(loops);
}

const struct binding_kind binding_loops = {"controller", release};

static size_t member_size(const struct lyap_controller *controller)
{
    return sizeof(struct binding_clock) + lyap_state_size(controller) +
           lyap_snapshot_size(controller);
}

static struct binding_member open_member(const struct lyap_controller *controller)
{
    return (struct binding_member){lyap_loop_open(controller), {0, NAN}};
}

static PyObject *open_loops(void *none, PyObject *const *arguments)
{
    (void)none;
    const struct lyap_controller *controller = binding_handle_object(&binding_design, arguments[0]);
    size_t count = controller ? PyLong_AsSize_t(arguments[1]) : 0;
    if (!controller || PyErr_Occurred())
        return NULL;
    /* The library ends the program when memory runs out. */
    double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    if ((double)count * (double)member_size(controller) > memory / 2)
        return PyErr_Format(
            PyExc_MemoryError,
            "%zu members of %zu bytes would fill over half of this machine's memory", count,
            member_size(controller));
    struct binding_loops *loops = PyMem_Calloc(1, sizeof *loops + count * sizeof *loops->member);
    if (!loops)
        return PyErr_NoMemory();
    loops->controller = controller;
    loops->shape = lyap_controller_shape(controller);
    for (; loops->count < count; loops->count++)
        loops->member[loops->count] = open_member(controller);
    return binding_handle_new(&binding_loops, loops, arguments[0]);
}

int binding_members_read(const struct binding_loops *loops, struct binding_numbers *members,
                         PyObject *object)
{
    if (binding_numbers_read(members, object, "members", BINDING_NO_ROWS, BINDING_ANY))
        return -1;
    for (size_t i = 0; i < members->width; i++)
        if (!(members->values[i] >= 0 && members->values[i] < (double)loops->count)) {
            PyErr_SetString(PyExc_IndexError, "the batch has no such member");
            return -1;
        }
    return 0;
}

static PyObject *reset(void *object, PyObject *const *arguments)
{
    struct binding_loops *loops = object;
    struct binding_numbers members = {0};
    int status = binding_members_read(loops, &members, arguments[0]);
    for (size_t row = 0; !status && row < binding_members_count(loops, &members); row++) {
        struct binding_member *member = binding_member_at(loops, &members, row);
        lyap_loop_close(&member->loop);
        *member = open_member(loops->controller);
    }
    loops->symptoms.count = 0;
    binding_numbers_release(&members, 1);
    return status ? NULL : Py_NewRef(Py_None);
}

/* One after another, with NaN for a member that has none. */
static PyObject *estimates(void *object, PyObject *const *arguments)
{
    (void)arguments;
    const struct binding_loops *loops = object;
    size_t size = loops->shape.states + loops->shape.contexts;
    double *all = PyMem_Calloc(loops->count * size, sizeof *all);
    if (!all)
        return PyErr_NoMemory();
    for (size_t i = 0; i < loops->count; i++) {
        const double *x = lyap_state_estimate(loops->controller, loops->member[i].loop.state);
        for (size_t v = 0; v < size; v++)
            all[i * size + v] = x ? x[v] : NAN;
    }
    PyObject *array = binding_array(all, loops->count * size);
    PyMem_Free(all);
    return array;
}

static PyObject *symptoms(void *object, PyObject *const *arguments)
{
    (void)arguments;
    const struct binding_loops *loops = object;
    char words[SYMPTOM_ROOM];
    PyObject *texts = PyList_New((Py_ssize_t)loops->symptoms.count);
    for (size_t i = 0; texts && i < loops->symptoms.count; i++) {
        PyObject *text = binding_text(
            lyap_symptom_text(loops->controller, &loops->symptoms.symptom[i], words, sizeof words));
        if (!text || PyList_SetItem(texts, (Py_ssize_t)i, text))
            Py_CLEAR(texts);
    }
    return texts;
}

static PyObject *ask(struct binding_loops *loops, const struct binding_numbers *given, bool follows)
{
    struct lyap_question question = {given[0].values, given[0].width, given[1].values,
                                     given[2].values, follows};
    struct lyap_answer answer;
    struct lyap_error error;
    double policy[LYAP_MAX_INPUTS];
    if (!loops->query)
        loops->query = lyap_query_new(loops->controller);
    if (lyap_query_ask(loops->query, &question, &answer, policy, &error))
        return binding_raise(&error);
    return Py_BuildValue("dNNddN", answer.V, binding_array(answer.grad_z, loops->shape.states),
                         binding_array(answer.grad_c, loops->shape.contexts), answer.decay,
                         answer.drift, binding_array(policy, loops->shape.inputs));
}

static PyObject *query(void *object, PyObject *const *arguments)
{
    struct binding_loops *loops = object;
    const struct lyap_shape *shape = &loops->shape;
    struct binding_numbers given[3] = {0};
    bool failed =
        binding_numbers_read(&given[0], arguments[0], "x", BINDING_NO_ROWS, BINDING_ANY) ||
        binding_numbers_read(&given[1], arguments[1], "u", BINDING_NO_ROWS, shape->inputs) ||
        binding_numbers_read(&given[2], arguments[2], "setpoint", BINDING_NO_ROWS,
                             shape->setpoints);
    PyObject *answer = failed ? NULL : ask(loops, given, arguments[3] == Py_True);
    binding_numbers_release(given, 3);
    return answer;
}

static size_t saved_size(const struct binding_loops *loops)
{
    return sizeof loops->symptoms + loops->count * member_size(loops->controller);
}

static char *transfer_part(char *bytes, void *part, size_t size, bool saves)
{
    memcpy(saves ? bytes : part, saves ? part : bytes, size);
    return bytes + size;
}

static void transfer(struct binding_loops *loops, char *bytes, bool saves)
{
    bytes = transfer_part(bytes, &loops->symptoms, sizeof loops->symptoms, saves);
    for (struct binding_member *one = loops->member; one < loops->member + loops->count; one++) {
        bytes = transfer_part(bytes, &one->clock, sizeof one->clock, saves);
        bytes = transfer_part(bytes, one->loop.state, lyap_state_size(loops->controller), saves);
        bytes =
            transfer_part(bytes, one->loop.snapshot, lyap_snapshot_size(loops->controller), saves);
    }
}

static PyObject *save(void *loops, PyObject *const *arguments)
{
    (void)arguments;
    PyObject *saved = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)saved_size(loops));
    if (saved)
        transfer(loops, PyBytes_AsString(saved), true);
    return saved;
}

static PyObject *restore(void *loops, PyObject *const *arguments)
{
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(arguments[0], &bytes, &size))
        return NULL;
    if ((size_t)size != saved_size(loops))
        return PyErr_Format(binding_error, "this state is of another controller, or another CPU");
    transfer(loops, bytes, false);
    return Py_NewRef(Py_None);
}

const struct binding_call binding_loop_calls[] = {{"loops_open", NULL, 2, open_loops},
                                                  {"loops_reset", &binding_loops, 1, reset},
                                                  {"loops_estimates", &binding_loops, 0, estimates},
                                                  {"loops_symptoms", &binding_loops, 0, symptoms},
                                                  {"loops_query", &binding_loops, 4, query},
                                                  {"loops_save", &binding_loops, 0, save},
                                                  {"loops_restore", &binding_loops, 1, restore},
                                                  {0}};
