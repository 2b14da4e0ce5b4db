/* Every command, by the file that holds it. */
#pragma once

#include "command.h"

/* daemon.c */
extern const struct command daemon_serve_command;
extern const struct command daemon_check_command;

/* sink.c, secret.c, help.c */
extern const struct command sink_command;
extern const struct command secret_command;
extern const struct command help_command;
