"""Building a program from Python."""
