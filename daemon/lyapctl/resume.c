#include "lyapctl/operate.h"

LYAPCTL_COMMAND(.name = "resume", .summary = "Let a stopped lyapd drive again",
                .config_use = LYAPCTL_MAY_CONFIG, .run = lyapctl_order)
