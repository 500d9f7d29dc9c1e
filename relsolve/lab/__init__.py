"""Tools for experiments: traces, constraint graphs and memory formulas."""
