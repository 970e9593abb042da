#include "lyapctl/operate.h"

LYAPCTL_COMMAND(.name = "record",
                .summary = "Keep the flight recorder's last seconds, and print the path",
                .config_use = LYAPCTL_MAY_CONFIG, .run = lyapctl_order)
