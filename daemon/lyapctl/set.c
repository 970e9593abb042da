#include "lyapctl/operate.h"

LYAPCTL_COMMAND(.name = "set", .summary = "Give a running lyapd a new setpoint",
                .operands = "STATE=VALUE...", .config_use = LYAPCTL_MAY_CONFIG,
                .run = lyapctl_order)
