"""What a PyTorch module really does at given sizes, held against what was inferred."""

import collections
from dataclasses import fields, is_dataclass

import torch
from torch.utils._pytree import tree_leaves

import relsolve


def example(inputs, sizes, device="cpu"):
    """Arguments of these types. Integers are 1 in a mask, and otherwise a token that is not special."""
    made = {}
    for name, text in inputs.items():
        known = relsolve.parse_type(text)
        shape, dtype = [relsolve.evaluate(dim, sizes) for dim in known.shape], getattr(torch, known.dtype)
        made[name] = torch.full(shape, 1 if "mask" in name else 5, dtype=dtype, device=device)
    return made


def _tensors(output):
    found = []
    for each in tree_leaves(output):
        if is_dataclass(each):
            found += _tensors([getattr(each, field.name) for field in fields(each)])
        elif isinstance(each, torch.Tensor):
            found.append(each)
    return found


def real_run(program, arguments):
    """The tensors that each call of a layer gives, by name, and under `None` the program's own; `None` if it raises."""
    seen, calls = {}, collections.Counter()

    def record(name, output):
        calls[name] += 1
        if any(each.is_nested for each in _tensors(output)):  # within `nn.TransformerEncoder`; it has no one shape
            return
        seen[name + f"#{calls[name]}" * (calls[name] > 1)] = [(each.dtype, each.shape) for each in _tensors(output)]

    layers = list(program.named_modules())[1:] if isinstance(program, torch.nn.Module) else []
    hooks = [layer.register_forward_hook(lambda _, __, out, name=name: record(name, out)) for name, layer in layers]
    try:
        with torch.no_grad():
            seen[None] = [(each.dtype, each.shape) for each in _tensors(program(**arguments))]
        return seen
    except Exception:
        return None
    finally:
        for hook in hooks:
            hook.remove()


def is_closed(known, contract):
    """Whether it is a tensor whose dims are formulas of the named dims."""
    is_typed = isinstance(known, relsolve.TensorType) and known.ranked and isinstance(known.dtype, relsolve.DType)
    return is_typed and all(_names(dim) <= set(contract.dims) for dim in known.shape)


def _names(dim):
    return set() if isinstance(dim, int) else {each.name for each in dim.symbols}


def wrong_types(result, run, sizes):
    """Each type that the run contradicts."""
    for name, tensors in run.items():
        known = (
            relsolve.TupleType([result.types[each] for each in result.outputs])
            if name is None
            else result.types.get(name)
        )
        stated = known.fields if isinstance(known, relsolve.TupleType) else [known]
        if not any(isinstance(each, relsolve.TensorType) for each in stated):
            continue
        if len(stated) != len(tensors) or not all(
            _fits(each, *real, sizes) for each, real in zip(stated, tensors, strict=True)
        ):
            yield f"{name or 'the output'}: {known}, really {tensors}"


def _fits(known, dtype, shape, sizes):
    if not isinstance(known, relsolve.TensorType):
        return True
    if isinstance(known.dtype, relsolve.DType) and getattr(torch, known.dtype) is not dtype:
        return False
    return not known.ranked or (
        known.rank == len(shape)
        and all(
            not _names(dim) <= set(sizes) or relsolve.evaluate(dim, sizes) == size
            for dim, size in zip(known.shape, shape, strict=True)
        )
    )


def disagreements(result, make, inputs, points):
    """Where a real run of `make()` contradicts a type or the contract."""
    for point in points:
        sizes = {name: size for name, size in point.items() if name in result.contract.dims}
        run, admitted = real_run(make(), example(inputs, sizes)), result.contract.holds(sizes)
        if run is not None and not admitted:
            yield f"{sizes} run, but the contract is {result.contract}"
        elif run is None and admitted and result.contract.complete:
            yield f"{sizes} fail, but the contract is {result.contract}"
        elif run is not None:
            yield from (f"{each} at {sizes}" for each in wrong_types(result, run, sizes))
