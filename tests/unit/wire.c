#include "suites.h"

#include "base/decimal.h"
#include "base/memory.h"
#include "base/random.h"
#include "wire/authentication.h"
#include "wire/json.h"
#include "wire/number.h"
#include "wire/packed.h"
#include "wire/sequence.h"

#include <float.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define ROOM 4096

static struct lyap_message_buffer buffer;

static const char *printed(double value)
{
    static char text[LYAP_NUMBER_ROOM];
    *lyap_print_real(text, value) = '\0';
    return text;
}

START_TEST(numbers_read_back_exactly)
{
    struct lyap_random random = lyap_random_seed(1, 0);
    for (int i = 0; i < 200000; i++) {
        uint64_t bits = lyap_random_bits(&random);
        double value = lyap_random_normal(&random) * pow(10, i % 40 - 20);
        if (i % 2)
            memcpy(&value, &bits, sizeof value);
        if (isfinite(value) && strtod(printed(value), NULL) != value)
            ck_abort_msg("%a was printed as %s", value, printed(value));
    }
    const double edges[] = {DBL_MAX, DBL_MIN, DBL_TRUE_MIN, 1e23, 1e15, 999999999999999.9, 1e-4};
    for (size_t i = 0; i < LYAP_COUNT(edges); i++)
        ck_assert(strtod(printed(edges[i]), NULL) == edges[i]);
    ck_assert_str_eq(printed(0.05), "0.05");
    ck_assert_str_eq(printed(-18), "-18");
    ck_assert_str_eq(printed(1200), "1200");
    ck_assert_str_eq(printed(1e-5), "1e-5");
}
END_TEST

START_TEST(numbers_are_read_as_strtod_reads_them)
{
    struct lyap_random random = lyap_random_seed(2, 0);
    char text[64] = "";
    double value;
    for (int i = 0; i < 200000; i++) {
        double near = lyap_random_normal(&random) * pow(10, i % 2 ? i % 500 - 250 : i % 9 - 4);
        /* Half of them lie as near as 19 digits can to the middle between two doubles. */
        long double middle = ((long double)near + nextafter(near, 0)) / 2;
        snprintf(text, sizeof text, "%.*Lg", i % 4 < 2 ? 19 : 1 + i % 17, middle);
        if (lyap_scan_real(text, &value) != strchr(text, '\0') || value != strtod(text, NULL))
            ck_abort_msg("%s was read as %a", text, value);
    }
    const char *const declined[] = {"01", "1.",  ".5",    "+1",  "-",
                                    "1e", "1e+", "1e999", "NaN", "12345678901234567890"};
    for (size_t i = 0; i < LYAP_COUNT(declined); i++) {
        snprintf(text, sizeof text, "%s", declined[i]);
        ck_assert_msg(!lyap_scan_real(text, &value), "took %s", text);
    }
}
END_TEST

START_TEST(any_text_is_written_as_strict_json)
{
    char bytes[ROOM];
    struct lyap_writer writer = lyap_write_begin(bytes, sizeof bytes);
    lyap_write_text(&writer, "a\"b", "\\\n\x01 \xc3\xa9 \xff \xed\xa0\x80 \xe2\x82");
    lyap_write_reals(&writer, "v", (double[]){1, NAN, -INFINITY}, 3);
    json_t *object = json_loadb(bytes, lyap_write_end(&writer), 0, NULL);
    ck_assert_str_eq(json_string_value(json_object_get(object, "a\"b")),
                     "\\\n\x01 \xc3\xa9 ? ??? ??");
    ck_assert(json_is_null(json_array_get(json_object_get(object, "v"), 2)));
    json_decref(object);
    writer = lyap_write_begin(bytes, 16);
    lyap_write_text(&writer, "too", "long for the room");
    ck_assert_uint_eq(lyap_write_end(&writer), 0);
}
END_TEST

static void pass_through(struct lyap_encoding *encoding, struct lyap_message message)
{
    char bytes[ROOM];
    size_t size = encoding->write(encoding, &message, bytes, sizeof bytes);
    buffer.message.kind = message.kind;
    for (size_t cut = 0; cut + 1 < size; cut++)
        ck_assert(encoding->read(encoding, bytes, cut, &buffer));
    ck_assert_pstr_eq(encoding->read(encoding, bytes, size, &buffer), NULL);
    ck_assert_uint_eq(encoding->write(encoding, &message, bytes, size - 1), 0);
}

START_TEST(each_message_survives_both_encodings)
{
    struct lyap_encoding *json = lyap_json_new(ROOM), *encoding = _i ? json : lyap_packed();
    const double y[] = {0.1, NAN, -3e-9}, two[] = {1.0 / 3, -2}, other[] = {5, 6};
    pass_through(encoding,
                 (struct lyap_message){LYAP_FRAME, .frame = {INT64_MAX, y, two, other, y, 3, 2, 1,
                                                             7.5, true, true, true, two, other}});
    const struct lyap_frame *frame = &buffer.message.frame;
    ck_assert(frame->seq == INT64_MAX && frame->outputs == 3 && frame->y[2] == y[2]);
    ck_assert(isnan(frame->y[1]) && frame->proposal[0] == two[0] && frame->applied[1] == 6);
    ck_assert(frame->setpoint[0] == 0.1 && frame->has_t && frame->t == 7.5 && frame->drive_off);
    ck_assert(frame->wants_tube && frame->setpoint_rate[0] == two[0]);
    ck_assert(frame->setpoint_acceleration[0] == 5);

    struct lyap_reply sent = {
        9,    12,    2, {1.0 / 3, -2}, 0.05, 4, NAN, 1e-5, LYAP_FALLBACK, LYAP_REASON_CHATTER, true,
        true, false, 1, {0.02}};
    pass_through(encoding, (struct lyap_message){LYAP_REPLY, .reply = sent});
    const struct lyap_reply *reply = &buffer.message.reply;
    ck_assert(reply->seq == 9 && reply->tick == 12 && reply->u[0] == sent.u[0]);
    ck_assert(reply->verdict == LYAP_FALLBACK && reply->reason == LYAP_REASON_CHATTER);
    ck_assert(reply->enable && reply->certified && !reply->audit && isnan(reply->decay));
    ck_assert(reply->setpoints == 1 && reply->tube[0] == 0.02 && isnan(reply->tube[1]));

    pass_through(encoding,
                 (struct lyap_message){LYAP_ESTIMATE, .estimate = {4, y, two, other, 3, 2, 1}});
    ck_assert(buffer.message.estimate.x[2] == y[2] && buffer.message.estimate.setpoint[0] == 5);
    pass_through(encoding, (struct lyap_message){LYAP_PROPOSAL, .proposal = {4, two, 2}});
    ck_assert(buffer.message.proposal.tick == 4 && buffer.message.proposal.u[1] == -2);
    free(json);
}
END_TEST

static const char *read_text(struct lyap_encoding *json, const char *text)
{
    buffer.message.kind = LYAP_FRAME;
    buffer.unknown[0] = '\0';
    return json->read(json, text, strlen(text), &buffer);
}

START_TEST(json_frames_are_strict_but_for_usual_spellings)
{
    struct lyap_encoding *json = lyap_json_new(ROOM);
    const char *const good[] = {"{\"a\":{\"y\":[1]},\"seq\":3,\"y\":[2.00000000000000000000000]}",
                                "{\"seq\":3,\"y\":[2]}",
                                "\xef\xbb\xbf {\"y\": 2.0, \"seq\": 3.0}\r\n",
                                "{\"seq\":3,\"y\":[20E-1],\"proposal\":null}"};
    for (size_t i = 0; i < LYAP_COUNT(good); i++) {
        ck_assert_pstr_eq(read_text(json, good[i]), NULL);
        ck_assert(buffer.message.frame.seq == 3 && buffer.values[0] == 2);
    }
    const char *const bad[] = {"",
                               "[]",
                               "{\"y\":[1]}",
                               "{\"seq\":1,\"y\":[1,]}",
                               "{\"seq\":1,\"y\":[1 2]}",
                               "{\"seq\":1,\"y\":[1]2}",
                               "{\"seq\":1,\"a\":{\"y\":[1]}}",
                               "{\"seq\":1,\"\\\"y\":[1]}",
                               "{\"seq\":-1,\"y\":[1]}",
                               "{\"seq\":1.5,\"y\":[1]}",
                               "{\"seq\":1,\"y\":[\"1\"]}",
                               "{\"seq\":1,\"y\":[NaN]}",
                               "{\"seq\":1,\"y\":[1e999]}",
                               "{\"seq\":1,\"seq\":2,\"y\":[1]}",
                               "{\"seq\":1,\"y\":[1]} x",
                               "{\"seq\":1,\"y\":[1],\"enabled\":\"false\"}",
                               "{\"seq\":1,\"y\":[1],\"proposal\":Infin}",
                               "{\"seq\":1,\"proposal\":1,\"y\":[NaN]}"};
    for (size_t i = 0; i < LYAP_COUNT(bad); i++)
        ck_assert_msg(read_text(json, bad[i]), "took %s", bad[i]);
    ck_assert(!read_text(json, "{\"seq\":1,\"y\":[4],\"proposal\":[NaN, -Infinity]}"));
    ck_assert(buffer.command[0] > LYAP_MAX_MAGNITUDE);
    ck_assert(!read_text(json, "{\"seq\":1,\"y\":[4],\"proposal\":[0.5,-1e999],\"enabled\":0}"));
    ck_assert(buffer.command[0] == 0.5 && buffer.message.frame.drive_off);
    ck_assert(buffer.values[0] == 4 && buffer.command[1] < -LYAP_MAX_MAGNITUDE);
    ck_assert(!read_text(json, "{\"seq\":1,\"y\":[4],\"setpiont\":1}"));
    ck_assert_str_eq(buffer.unknown, "setpiont");
    ck_assert(!read_text(json, "{\"seq\":1,\"y\":[4],\"setpiont\":1}") && !buffer.unknown[0]);
    free(json);
}
END_TEST

/* The arena asserts if any of these outgrows it. */
START_TEST(the_densest_texts_fit_the_arena)
{
    const char *const units[] = {"0,", "\"\",", "[", "[],", "0.0,", "\"\":0,"};
    for (size_t room = 2040; room <= 4200; room += 24) {
        struct lyap_encoding *json = lyap_json_new(room);
        char *text = lyap_alloc(1, room + 1);
        for (size_t u = 0; u < LYAP_COUNT(units); u++) {
            text[0] = strchr(units[u], ':') ? '{' : '[';
            for (size_t i = 1; i < room; i++)
                text[i] = units[u][(i - 1) % strlen(units[u])];
            ck_assert(read_text(json, text));
        }
        free(text);
        free(json);
    }
}
END_TEST

START_TEST(sequences_wrap_at_each_usual_width)
{
    const uint64_t maxima[] = {UINT16_MAX, INT32_MAX, UINT32_MAX, INT64_MAX, UINT64_MAX};
    for (size_t i = 0; i < LYAP_COUNT(maxima); i++) {
        struct lyap_sequence sequence = {0};
        uint64_t skipped, max = maxima[i];
        ck_assert(lyap_sequence_take(&sequence, max - 1, false, &skipped) == LYAP_ORDER_FIRST);
        ck_assert(lyap_sequence_take(&sequence, max, false, &skipped) == LYAP_ORDER_NEWER);
        ck_assert(lyap_sequence_take(&sequence, 0, false, &skipped) == LYAP_ORDER_NEWER &&
                  !skipped);
        ck_assert(lyap_sequence_take(&sequence, 2, false, &skipped) == LYAP_ORDER_NEWER);
        ck_assert_uint_eq(skipped, 1);
        ck_assert(lyap_sequence_take(&sequence, 1, false, &skipped) == LYAP_ORDER_LATE);
        ck_assert(lyap_sequence_take(&sequence, max, false, &skipped) == LYAP_ORDER_LATE);
        ck_assert(lyap_sequence_take(&sequence, 2, false, &skipped) == LYAP_ORDER_REPEATED);
        ck_assert(lyap_sequence_take(&sequence, 1, true, &skipped) == LYAP_ORDER_FIRST);
    }
}
END_TEST

struct signed_datagram {
    char bytes[64];
    size_t size;
};

static struct signed_datagram signed_by(struct lyap_auth *auth)
{
    struct signed_datagram datagram = {"message", 0};
    datagram.size = lyap_auth_sign(auth, datagram.bytes, 8);
    return datagram;
}

static enum lyap_auth_result shown_to(struct lyap_auth *auth, struct signed_datagram datagram)
{
    return lyap_auth_verify(auth, datagram.bytes, &datagram.size);
}

static struct signed_datagram shake_hands(struct lyap_auth *client, struct lyap_auth *server)
{
    struct signed_datagram offer = signed_by(client);
    ck_assert(lyap_auth_verify(server, offer.bytes, &offer.size) == LYAP_AUTH_OFFER);
    ck_assert(shown_to(client, offer) == LYAP_AUTH_OFFER);
    return offer;
}

START_TEST(seals_refuse_forgery_and_replay_across_restarts)
{
    const char *key = scratch_file("key", "0123456789abcdef0123456789abcdef\n");
    struct lyap_auth client, server;
    struct lyap_error error;
    chmod(key, 0644);
    ck_assert(lyap_auth_open(&client, key, false, &error) && strstr(error.text, "chmod"));
    chmod(key, 0640);
    ck_assert(!lyap_auth_open(&client, key, false, &error));
    ck_assert(!lyap_auth_open(&server, key, true, &error));
    struct signed_datagram offer = shake_hands(&client, &server), frame = signed_by(&client);
    for (size_t i = 0; i < frame.size; i++) {
        struct signed_datagram forged = frame;
        forged.bytes[i] ^= 1;
        ck_assert(shown_to(&server, forged) == LYAP_AUTH_INVALID);
    }
    ck_assert(shown_to(&server, frame) == LYAP_AUTH_VALID);
    ck_assert(shown_to(&server, frame) == LYAP_AUTH_INVALID);
    ck_assert(shown_to(&client, signed_by(&client)) == LYAP_AUTH_INVALID);
    struct signed_datagram reply = signed_by(&server);
    ck_assert(shown_to(&client, reply) == LYAP_AUTH_VALID);
    ck_assert(shown_to(&client, reply) == LYAP_AUTH_INVALID);

    ck_assert(!lyap_auth_open(&server, key, true, &error));
    ck_assert(shown_to(&server, frame) != LYAP_AUTH_VALID);
    shake_hands(&client, &server);
    ck_assert(shown_to(&client, offer) == LYAP_AUTH_INVALID);
    ck_assert(shown_to(&client, reply) == LYAP_AUTH_INVALID);
    ck_assert(shown_to(&server, signed_by(&client)) == LYAP_AUTH_VALID);
    ck_assert(!lyap_auth_open(&client, key, false, &error));
    ck_assert(shown_to(&client, signed_by(&server)) == LYAP_AUTH_INVALID);
}
END_TEST

SUITE(wire)
{
    tcase_add_test(tests, numbers_read_back_exactly);
    tcase_add_test(tests, numbers_are_read_as_strtod_reads_them);
    tcase_add_test(tests, any_text_is_written_as_strict_json);
    tcase_add_loop_test(tests, each_message_survives_both_encodings, 0, 2);
    tcase_add_test(tests, json_frames_are_strict_but_for_usual_spellings);
    tcase_add_test(tests, the_densest_texts_fit_the_arena);
    tcase_add_test(tests, sequences_wrap_at_each_usual_width);
    tcase_add_test(tests, seals_refuse_forgery_and_replay_across_restarts);
}
