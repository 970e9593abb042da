#include "lyapctl/operate.h"

LYAPCTL_COMMAND(.name = "stop", .summary = "Send the safe command, and latch until resumed",
                .config_use = LYAPCTL_MAY_CONFIG, .run = lyapctl_order)
