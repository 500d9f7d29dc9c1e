"""The sizes at which a program runs: their simplest form, the nearest legal ones, and checking feeds."""
