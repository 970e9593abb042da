/* A run of the daemon, from loading the files to the exit status. */
#ifndef LYAPD_DAEMON_H
#define LYAPD_DAEMON_H

#include "controller/loader.h"

int daemon_run(const struct lyap_origin *origin);

#endif
