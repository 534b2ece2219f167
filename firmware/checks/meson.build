# Programs for the checks of memory, with a bug and without.
