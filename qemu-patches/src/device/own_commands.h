#ifndef RINGSIDE_OWN_COMMANDS_H
#define RINGSIDE_OWN_COMMANDS_H

/* Whether `name` is one of the monitor commands that libqemu carries out in its
 * own way. If so it has been run. */
bool rs_run_own_command(const char* name);

#endif
