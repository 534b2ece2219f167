# Programs that are hard to start.
