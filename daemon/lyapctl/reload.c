#include "lyapctl/operate.h"

LYAPCTL_COMMAND(.name = "reload",
                .summary = "Have a running lyapd check and take up its files anew",
                .config_use = LYAPCTL_MAY_CONFIG, .run = lyapctl_order)
