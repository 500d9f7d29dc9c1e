"""Following the elements of tensors, from which programs compute their shapes and indices. Every dialect shares it.

An operator finds its result's shape by a rule, and hands it to a function here, which gives the result's type with all
that is known of its elements.
"""
