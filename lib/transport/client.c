#include "transport/client.h"

#include "base/clock.h"
#include "base/memory.h"
#include "transport/link.h"

#include <math.h>
#include <stdlib.h>

#define LONGEST_WAIT 1e9 /* seconds */
#define RESEND_NS (LYAP_NS_PER_SECOND / 10)
#define RETRY_NS (LYAP_NS_PER_SECOND / 100) /* where a message did not even leave */
#define MAX_BACKLOG 1024

struct lyap_client {
    struct lyap_link link;
    int64_t subscribe_ns; /* when to do so next */
    struct lyap_message_buffer *newest, *spare, buffer[2];
};

static struct lyap_client *open_client(const struct lyap_endpoint *endpoint, bool is_steady,
                                       struct lyap_error *error)
{
    struct lyap_client *client = lyap_alloc(1, sizeof *client);
    client->newest = &client->buffer[0];
    client->spare = &client->buffer[1];
    if (!lyap_link_connect(&client->link, endpoint, is_steady, error))
        return client;
    lyap_client_close(client);
    return NULL;
}

struct lyap_client *lyap_client_open(const struct lyap_endpoint *endpoint, struct lyap_error *error)
{
    return open_client(endpoint, false, error);
}

struct lyap_client *lyap_client_open_steady(const struct lyap_endpoint *endpoint,
                                            struct lyap_error *error)
{
    return open_client(endpoint, true, error);
}

void lyap_client_close(struct lyap_client *client)
{
    if (client)
        lyap_link_close(&client->link);
    free(client);
}

static int64_t deadline_after(double seconds)
{
    return lyap_clock_now() + (int64_t)(fmin(fmax(seconds, 0), LONGEST_WAIT) * LYAP_NS_PER_SECOND);
}

/* MESSAGE, which is then the newest buffer; else OFFER, or NOTHING. */
static enum lyap_arrival_kind drain(struct lyap_client *client, enum lyap_message_kind kind)
{
    enum lyap_arrival_kind best = LYAP_ARRIVED_NOTHING;
    for (int i = 0; i < MAX_BACKLOG; i++) {
        struct lyap_arrival arrival;
        struct lyap_message_buffer *buffer = client->spare;
        buffer->message.kind = kind;
        enum lyap_arrival_kind found = lyap_link_receive(&client->link, buffer, &arrival);
        if (found == LYAP_ARRIVED_NOTHING)
            break;
        if (found == LYAP_ARRIVED_MESSAGE) {
            client->spare = client->newest;
            client->newest = buffer;
        }
        if (found == LYAP_ARRIVED_MESSAGE || (found == LYAP_ARRIVED_OFFER && !best))
            best = found;
    }
    return best;
}

static enum lyap_arrival_kind await(struct lyap_client *client, enum lyap_message_kind kind,
                                    int64_t deadline_ns)
{
    enum lyap_arrival_kind found;
    do {
        client->link.channel->wait(client->link.channel, deadline_ns);
        found = drain(client, kind);
    } while (found == LYAP_ARRIVED_NOTHING && lyap_clock_now() < deadline_ns);
    return found;
}

bool lyap_send_frame(struct lyap_client *client, const struct lyap_frame *frame)
{
    return lyap_link_send(&client->link, &(struct lyap_message){LYAP_FRAME, .frame = *frame});
}

bool lyap_receive_reply(struct lyap_client *client, struct lyap_reply *reply, double timeout)
{
    if (await(client, LYAP_REPLY, deadline_after(timeout)) != LYAP_ARRIVED_MESSAGE)
        return false;
    *reply = client->newest->message.reply;
    return true;
}

bool lyap_exchange(struct lyap_client *client, const struct lyap_frame *frame,
                   struct lyap_reply *reply, double timeout)
{
    int64_t deadline = deadline_after(timeout);
    do {
        int64_t patience = lyap_send_frame(client, frame) ? RESEND_NS : RETRY_NS;
        int64_t until = lyap_earlier(deadline, lyap_clock_now() + patience);
        while (await(client, LYAP_REPLY, until) == LYAP_ARRIVED_MESSAGE) {
            *reply = client->newest->message.reply;
            if (reply->seq == frame->seq)
                return true;
        }
    } while (lyap_clock_now() < deadline);
    return false;
}

bool lyap_receive_estimate(struct lyap_client *client, struct lyap_estimate *estimate,
                           double timeout)
{
    int64_t deadline = deadline_after(timeout);
    enum lyap_arrival_kind found;
    do {
        found = await(client, LYAP_ESTIMATE, lyap_earlier(deadline, client->subscribe_ns));
        if (found == LYAP_ARRIVED_MESSAGE) {
            client->subscribe_ns = lyap_clock_now() + RESEND_NS;
            *estimate = client->newest->message.estimate;
            return true;
        }
        if (found == LYAP_ARRIVED_OFFER || lyap_clock_now() >= client->subscribe_ns) {
            bool left =
                lyap_link_send(&client->link, &(struct lyap_message){.kind = LYAP_PROPOSAL});
            client->subscribe_ns = lyap_clock_now() + (left ? RESEND_NS : RETRY_NS);
        }
    } while (lyap_clock_now() < deadline);
    return false;
}

bool lyap_send_proposal(struct lyap_client *client, const struct lyap_estimate *estimate,
                        const double *proposal)
{
    struct lyap_proposal answer = {estimate->tick, proposal, estimate->inputs};
    return lyap_link_send(&client->link, &(struct lyap_message){LYAP_PROPOSAL, .proposal = answer});
}
