"""Which operands' elements reach each operator's result, where that isn't all of them."""

from relsolve import Flow, declare_flow

_FLOWS = {
    "sym_size sym_numel zeros_like ones_like full_like empty_like": Flow(ignores=(0,), pointwise=()),
    "new_zeros new_ones new_full new_empty": Flow(ignores=(0,), pointwise=()),
    "expand_as reshape_as type_as view_as": Flow(ignores=(1,), pointwise=(0,)),
    "rand randn randint randperm rand_like randn_like randint_like": Flow(ignores=(0,), random=True),
    "bernoulli multinomial normal": Flow(random=True),
    "_to_copy _unsafe_view alias clone contiguous detach expand flatten gather index index_select": Flow(
        pointwise=(0,)
    ),
    "narrow permute repeat reshape select slice squeeze t to transpose unsqueeze view": Flow(pointwise=(0,)),
}

for _names, _flow in _FLOWS.items():
    declare_flow(_flow, *[f"aten.{name}" for name in _names.split()])
