"""All that can be seen of a contract through its public attributes and methods, as plain data to compare."""

import numpy as np

from relsolve import Cond, Contract, DimType, DType, Expr, InputError, TensorType, Type, evaluate


def plain(item):
    if isinstance(item, Contract):
        return {name: plain(getattr(item, name)) for name in ("ok", "inputs", "lines", "gaps", "assumptions")}
    if isinstance(item, (Expr, Cond)):
        return str(item), sorted(each.kind for each in item.symbols)
    if isinstance(item, Type):
        return str(item)
    if isinstance(item, dict):
        return [(key, plain(value)) for key, value in item.items()]
    if isinstance(item, (list, tuple)):
        return list(map(plain, item))
    return item.name if isinstance(item, str) and hasattr(item, "name") else item  # a reason is told by identity


def feeds_at(contract, sizes):
    """Arrays of these sizes that take no memory."""

    def fed(known):
        if isinstance(known, DimType):
            return _value(known.dim, sizes)
        dims = known.shape if known.ranked else ()
        dtype = str(known.dtype) if isinstance(known.dtype, DType) and known.dtype in np.sctypeDict else object
        shape = [max(_value(dim, sizes), 0) for dim in dims]
        if known.values is not None and all(each is not None for each in known.values):
            return np.array([_value(each, sizes) for each in known.values], dtype).reshape(shape)
        return np.broadcast_to(np.zeros((), dtype), shape)

    return {name: fed(known) for name, known in contract.inputs.items() if isinstance(known, (TensorType, DimType))}


def _value(dim, sizes):
    return evaluate(dim, {each.args[0]: 1 for each in getattr(dim, "symbols", ())} | sizes)


def _calls(contract):
    """The arguments to try each public method with. A new method must be added here."""
    sizes = dict(zip(contract.dims, range(17, 1000, 2), strict=False))
    first = list(sizes)[:1]
    feeds = feeds_at(contract, sizes)
    return {
        **dict.fromkeys(("holds", "violated", "nearest", "round_up", "round_down", "passed_provisos"), (sizes,)),
        **dict.fromkeys(("smallest", "to_json", "_repr_html_", "__str__"), ()),
        "neighbours": (first[0] if first else "", sizes),
        "advice": (sizes, first),
        "check": (feeds,),
        "sizes_of": ({name: array.shape for name, array in feeds.items() if hasattr(array, "shape")},),
        "why": None,
        "from_json": None,
    }


def portrait(contract):
    calls, seen = _calls(contract), {}
    for name in {*[name for name in dir(contract) if not name.startswith("_")], *calls} - {"ladder"}:
        member = getattr(contract, name)
        if not callable(member):
            seen[name] = plain(member)
        elif calls[name] is not None:
            try:
                seen[name] = plain(member(*calls[name]))
            except InputError as error:
                seen[name] = str(error)
    seen["elements"] = [plain(getattr(known, "values", None)) for known in contract.inputs.values()]
    return seen
