"""What the end-to-end tests are written with: a machine, a tracer on it, and checked results."""
