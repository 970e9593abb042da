#include "base/triple.h"

#include "base/memory.h"

#include <stdlib.h>

#define UNREAD 4U

void lyap_triple_open(struct lyap_triple *triple, size_t size)
{
    for (size_t i = 0; i < LYAP_COUNT(triple->buffer); i++)
        triple->buffer[i] = lyap_alloc(1, size);
    triple->writing = 0;
    triple->reading = 1;
    atomic_init(&triple->spare, 2);
}

void lyap_triple_close(struct lyap_triple *triple)
{
    for (size_t i = 0; i < LYAP_COUNT(triple->buffer); i++)
        free(triple->buffer[i]);
}

void *lyap_triple_draft(struct lyap_triple *triple)
{
    return triple->buffer[triple->writing];
}

void lyap_triple_publish(struct lyap_triple *triple)
{
    triple->writing = atomic_exchange(&triple->spare, triple->writing | UNREAD) & ~UNREAD;
}

bool lyap_triple_update(struct lyap_triple *triple)
{
    if (!(atomic_load(&triple->spare) & UNREAD))
        return false;
    triple->reading = atomic_exchange(&triple->spare, triple->reading) & ~UNREAD;
    return true;
}

void *lyap_triple_latest(struct lyap_triple *triple)
{
    return triple->buffer[triple->reading];
}
