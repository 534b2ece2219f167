# Programs that crash only on hardware that cannot exist.
