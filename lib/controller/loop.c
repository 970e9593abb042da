#include <lyap/loop.h>

#include "controller/controller.h"
#include "math/kernels.h"

#include <fenv.h>
#include <stdlib.h>

struct lyap_loop lyap_loop_open(const struct lyap_controller *controller)
{
    return (struct lyap_loop){controller, lyap_state_new(controller),
                              lyap_snapshot_new(controller)};
}

void lyap_loop_close(struct lyap_loop *loop)
{
    free(loop->state);
    free(loop->snapshot);
    *loop = (struct lyap_loop){0};
}

bool lyap_loop_tick(struct lyap_loop *loop, const struct lyap_input *input,
                    struct lyap_record *record)
{
    struct lyap_outlook outlook;
    lyap_step(loop->controller, loop->snapshot, loop->state, input, record);
    if ((record->tick + 1) % loop->controller->slow_ticks != 0)
        return false;
    if (lyap_state_outlook(loop->controller, loop->state, &outlook))
        lyap_snapshot_build(loop->controller, &outlook, loop->snapshot);
    return true;
}

union arithmetic_mode {
    uint64_t bits;
    femode_t mode;
};

_Static_assert(sizeof(union arithmetic_mode) == sizeof(uint64_t), "a mode fits in its token");

uint64_t lyap_arithmetic_enter(void)
{
    union arithmetic_mode former = {0};
    fegetmode(&former.mode);
    fesetmode(FE_DFL_MODE);
    lyap_flush_subnormals();
    return former.bits;
}

void lyap_arithmetic_leave(uint64_t former)
{
    fesetmode(&(union arithmetic_mode){former}.mode);
}
