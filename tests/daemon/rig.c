#include "daemon/rig.h"

#include "controller/designer.h"
#include "transport/address.h"
#include "transport/instance.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/un.h>
#include <sys/wait.h>

#define MAX_ARGUMENTS 64

const char rig_plant[] = "inputs:\n"
                         "  u: {min: -5, max: 5}\n"
                         "states:\n"
                         "  p: {unit: m, range: [-4, 4], noise: 0.01, rate: v}\n"
                         "  v: {range: [-20, 20], noise: 0.05, rate: u - p - v}\n"
                         "context:\n"
                         "  T: {range: [0, 100], rate: 0}\n";

/* A busy machine can stall a test for a long time, so silence does not latch unless asked to. */
const char rig_config[] = "plant: plant.yaml\n"
                          "clock: {mode: lockstep}\n"
                          "udp: {listen: '127.0.0.1:0'}\n"
                          "realtime: {required: false}\n"
                          "supervisor:\n"
                          "  action: {silence: continue, sensor: continue, growth: continue}\n";

static json_t *kept;
static struct lyap_pool *texts;

json_t *keep(json_t *value)
{
    kept = kept ? kept : json_array();
    json_array_append_new(kept, value);
    return value;
}

const char *text_of(const char *path)
{
    struct lyap_error error;
    size_t size;
    char *text = lyap_file_read(path, SIZE_MAX / 4, &size, &error);
    const char *copy = lyap_pool_text(&texts, text ? text : "");
    free(text);
    return copy;
}

void rig_design(const char *model, const char *setting)
{
    struct lyap_bundle bundle = {0};
    struct lyap_error error;
    struct lyap_origin origin = {rig_files(), (const char *[]){"model=", setting}, setting ? 2 : 1};
    if (lyap_design_in_child(&origin, &bundle, &error) ||
        lyap_file_replace(scratch_file(model, NULL), bundle.first->bytes, bundle.first->size,
                          &error))
        ck_abort_msg("%s", error.text);
    lyap_bundle_clear(&bundle);
}

const char *rig_files(void)
{
    static const char *config;
    if (config)
        return config;
    setenv("LYAP_RUNTIME_DIR", scratch_file("run", NULL), true);
    setenv("LYAP_STATE_DIR", scratch_file("state", NULL), true);
    scratch_file("plant.yaml", rig_plant);
    return config = scratch_file("controller.yaml", rig_config);
}

static _Noreturn void become_daemon(const struct rig *rig, const char *const *settings,
                                    const char *messages)
{
    const char *build = getenv("LYAP_BUILD");
    const char *argv[MAX_ARGUMENTS] = {lyap_format("%s/lyapd-watched", build ? build : "."), "-c",
                                       rig->config, "--set",
                                       lyap_format("telemetry.path=%s", rig->log)};
    for (size_t i = 5; settings && *settings; settings++) {
        argv[i++] = "--set";
        argv[i++] = *settings;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open(messages, O_WRONLY | O_APPEND), STDERR_FILENO);
    if (rig->output)
        dup2(rig->output, STDOUT_FILENO);
    if (rig->file_limit)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){rig->file_limit, rig->file_limit});
    if (rig->is_unprivileged) {
        setrlimit(RLIMIT_RTPRIO, &(struct rlimit){0});
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0});
        prctl(PR_CAPBSET_DROP, CAP_SYS_NICE);
        prctl(PR_CAPBSET_DROP, CAP_IPC_LOCK);
        prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
    }
    execv(argv[0], (char *const *)argv);
    _exit(EXIT_FAILURE);
}

static void launch(struct rig *rig, const char *const *settings)
{
    static int launches;
    char name[32];
    const char *usual = rig_files();
    rig->config = rig->config ? rig->config : usual;
    rig->log = rig->log ? rig->log : scratch_file("log", NULL);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(name, sizeof name, "notify%d", launches++);
    snprintf(address.sun_path, sizeof address.sun_path, "%s", scratch_file(name, NULL));
    rig->notifications = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    ck_assert(!bind(rig->notifications, (struct sockaddr *)&address, sizeof address));
    setenv("NOTIFY_SOCKET", address.sun_path, true);
    const char *messages = scratch_file("stderr", "");
    rig->pid = fork();
    if (!rig->pid)
        become_daemon(rig, settings, messages);
    ck_assert_int_gt(rig->pid, 0);
}

static const char *messages(void)
{
    return text_of(scratch_file("stderr", NULL));
}

static void await_word(const struct rig *rig)
{
    poll(&(struct pollfd){rig->notifications, POLLIN, 0}, 1, 20);
    if (waitpid(rig->pid, NULL, WNOHANG))
        ck_abort_msg("lyapd ended: %s", messages());
}

void rig_start(struct rig *rig, const char *const *settings)
{
    launch(rig, settings);
    char ready[256] = "";
    UNTIL(recv(rig->notifications, ready, sizeof ready - 1, 0) > 0, await_word(rig));
    ck_assert_int_eq(
        sscanf(ready, "READY=1 STATUS=%127s listens on %*3s://%63s", rig->name, rig->address), 2);
    if (!rig->y[2])
        memcpy(rig->y, (double[]){1, 0, 20}, sizeof rig->y);
}

const char *rig_refusal(struct rig *rig, const char *const *settings)
{
    int status;
    launch(rig, settings);
    AWAIT(waitpid(rig->pid, &status, WNOHANG));
    ck_assert_int_ne(status, 0);
    close(rig->notifications);
    rig->pid = 0;
    return messages();
}

void rig_stop(struct rig *rig, int signal)
{
    int status;
    kill(rig->pid, signal);
    UNTIL(waitpid(rig->pid, &status, WNOHANG), (rig_notified(rig, ""), usleep(1000)));
    ck_assert_msg(signal == SIGKILL ? WTERMSIG(status) == SIGKILL : !status,
                  "lyapd ended with wait status %d: %s", status, messages());
    close(rig->notifications);
    rig->pid = 0;
}

void rig_end(struct rig *rig)
{
    if (rig->pid)
        rig_stop(rig, SIGTERM);
    lyap_client_close(rig->client);
    rig->client = NULL;
}

int rig_notified(struct rig *rig, const char *beginning)
{
    int count = 0;
    char text[256];
    for (ssize_t size; (size = recv(rig->notifications, text, sizeof text, 0)) > 0;)
        count += (size_t)size >= strlen(beginning) && !strncmp(text, beginning, strlen(beginning));
    return count;
}

void rig_connect(struct rig *rig, const struct lyap_endpoint *endpoint)
{
    struct lyap_endpoint own = endpoint ? *endpoint : (struct lyap_endpoint){0};
    struct lyap_error error;
    own.udp = own.udp ? own.udp : rig->address;
    lyap_client_close(rig->client);
    rig->client = lyap_client_open(&own, &error);
    ck_assert_msg(rig->client, "%s", error.text);
}

struct lyap_frame rig_frame(struct rig *rig)
{
    return (struct lyap_frame){
        .seq = rig->seq++, .y = rig->y, .outputs = OUTPUTS, .inputs = 1, .setpoints = 1};
}

void rig_move(double *y, double u)
{
    double push = u - y[0] - y[1], jerk = -y[1] - push;
    y[0] += PERIOD * (y[1] + PERIOD / 2 * push);
    y[1] += PERIOD * (push + PERIOD / 2 * jerk);
}

void rig_exchange(struct rig *rig, const struct lyap_frame *frame)
{
    if (!rig->client)
        rig_connect(rig, NULL);
    if (!lyap_exchange(rig->client, frame, &rig->reply, PATIENCE))
        ck_abort_msg("no reply: %s", messages());
    rig_move(rig->y, rig->reply.u[0]);
}

void rig_steps(struct rig *rig, int count)
{
    for (int i = 0; i < count; i++) {
        struct lyap_frame frame = rig_frame(rig);
        rig_exchange(rig, &frame);
    }
}

int rig_socket(const struct rig *rig)
{
    union lyap_sockaddr address;
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    ck_assert(!lyap_address_parse(rig->address, true, &address, &(struct lyap_error){""}));
    ck_assert(!connect(fd, &address.any, lyap_address_size(&address)));
    return fd;
}

size_t rig_receive(int socket, void *bytes, size_t room)
{
    ssize_t size = -1;
    if (poll(&(struct pollfd){socket, POLLIN, 0}, 1, PATIENCE * 1000) == 1)
        size = recv(socket, bytes, room, 0);
    if (size <= 0)
        ck_abort_msg("nothing came: %s", messages());
    return (size_t)size;
}

const char *rig_order(struct rig *rig, const char *command, const char *operand)
{
    struct lyap_error error;
    struct lyap_request request = {command, (char *const *)&operand,
                                   .operand_count = operand != NULL};
    json_t *answer = lyap_instance_ask(rig->name, &request, PATIENCE, &error);
    json_decref(answer);
    return answer ? NULL : lyap_pool_text(&texts, error.text);
}

json_t *rig_status(struct rig *rig)
{
    struct lyap_error error;
    json_t *status =
        lyap_instance_ask(rig->name, &(struct lyap_request){.command = "status"}, PATIENCE, &error);
    ck_assert_msg(status, "%s: %s", error.text, messages());
    return keep(status);
}

static json_t *lines_with(const char *path, const char *key, const char *wanted)
{
    json_t *lines = keep(json_array());
    for (const char *at = text_of(path), *end; *at; at = end + 1) {
        end = strchrnul(at, '\n');
        json_t *line = json_loadb(at, (size_t)(end - at), JSON_REJECT_DUPLICATES, NULL);
        if (!*end || !text_at(line, "type")[0])
            ck_abort_msg("%s has a broken line: %.200s", path, at);
        if (!wanted || !strcmp(text_at(line, key), wanted))
            json_array_append(lines, line);
        json_decref(line);
    }
    return lines;
}

json_t *lines_in(const char *path, const char *type)
{
    return lines_with(path, "type", type);
}

json_t *events_in(const char *path, const char *event)
{
    return lines_with(path, "event", event);
}

json_t *value_at(json_t *value, const char *path)
{
    for (size_t length; (length = strcspn(path, ".")); path += length + (path[length] == '.'))
        value = json_is_array(value) ? json_array_get(value, strtoul(path, NULL, 10))
                                     : json_object_getn(value, path, length);
    return value;
}

const char *text_at(json_t *value, const char *path)
{
    const char *text = json_string_value(value_at(value, path));
    return text ? text : "";
}

double number_at(json_t *value, const char *path)
{
    json_t *found = value_at(value, path);
    return json_is_number(found) ? json_number_value(found) : NAN;
}

json_t *last_of(const json_t *array)
{
    return json_array_get(array, json_array_size(array) - 1);
}

long rig_count(struct rig *rig, const char *counter)
{
    return (long)json_integer_value(
        json_object_get(value_at(rig_status(rig), "counters"), counter));
}
