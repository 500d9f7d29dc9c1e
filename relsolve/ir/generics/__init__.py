"""Generic functions: their types, calls, subtyping and joins."""
