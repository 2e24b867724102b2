"""What-if on stored runs, and sweeps against the simulator."""
