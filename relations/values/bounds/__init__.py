"""Bounds on the elements of tensors that are too large to list, worked out only when a relation asks.

Such a tensor's type carries a recipe: a function of this package, and what it was made from. Asking follows the recipes
back to ranges and constants, carrying down which positions are wanted, and bringing up the least and the greatest
element there.
"""
