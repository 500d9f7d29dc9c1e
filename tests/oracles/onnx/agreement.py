"""Holding what relsolve says of a model against what onnxruntime does with it."""

from collections import Counter

import numpy as np
from relsolve.relations.values.bounds.probe import bounds

import relsolve.onnx
from relsolve import Cond, DType, Expr, Solver, TensorType
from relsolve.dims import evaluate
from relsolve.types.sequence import SequenceType
from tests.oracles.onnx.runtime import Failed, NoVerdict, run_graph


def disagreements(case, tally=None, *, portable=False):
    """What is wrong in the result for a `RandomGraph`. `tally` counts how the runs ended."""
    tally = Counter() if tally is None else tally
    result, plain = (relsolve.onnx.infer(case.model, memo=memo, portable=portable) for memo in (True, False))
    tally["graphs with a gap"] += bool(result.contract.gaps)
    yield from _against_runtime(case, result, tally, portable)
    if _types(plain) != _types(result) or bool(plain.contract.gaps) != bool(result.contract.gaps):
        yield "unstable: the memo changes a type or a gap"
    if _verdict(plain) != _verdict(result):
        yield "unstable: the memo changes the contract"
    if not portable:
        yield from _instabilities(case.model, result)
        yield from _false_portability(case, result, tally)


def _false_portability(case, result, tally):
    """The sizes that meet the contract and `portable_if` are those that `portable=True` admits."""
    tally["graphs that are not always portable"] += bool(result.portable_if)
    specified = relsolve.onnx.infer(case.model, portable=True).contract
    for sizes in case.samples:
        if _admits(result.contract, sizes) and result.contract.complete and specified.complete:
            stated = all(_value(each.condition, sizes) for each in result.portable_if)
            if stated != _admits(specified, sizes):
                yield f"portable if {[str(each.condition) for each in result.portable_if]}: wrong at {sizes}"


def _admits(contract, sizes):
    return contract.holds({name: sizes[name] for name in sizes if name in contract.dims})


def _types(result):
    return {name: str(known) for name, known in result.types.items()}


def _verdict(result):
    return result.ok, [str(each.condition) for each in result.contract.requires]


def _against_runtime(case, result, tally, portable):
    bounded = _stated_bounds(result)
    for sizes in case.samples:
        admitted = _admits(result.contract, sizes)
        try:
            values = run_graph(case.model.graph, case.opset, case.feed(sizes), portable)
        except NoVerdict as reason:
            tally[f"no verdict: {reason}"] += 1
            continue
        except Failed as failure:
            tally["failed"] += 1
            ranks_fit = all(result.types[name].rank in (None, len(shape)) for name, shape in case.shapes.items())
            if admitted and ranks_fit and not _rests_on_a_gap(failure, result) and _within_provisos(result, sizes):
                yield f"admitted: {failure} at {sizes}"
            continue
        tally["ran"] += 1
        if not _within_provisos(result, sizes):
            continue
        if admitted:
            yield from (f"wrong: {each} at {sizes}" for each in false_types(result.types, values, sizes, tally))
            yield from (f"wrong: {each} at {sizes}" for each in _false_bounds(bounded, values, sizes, tally))
        else:
            broken = [each.message for each in result.diagnostics if each.severity == "error"]
            broken += [
                f"{each.cause.operator} {each.label}: {each.condition}"
                for each in result.contract.requires
                if not evaluate(each.condition, sizes)
            ]
            yield f"shut out: {broken[:1]} at {sizes}"


def _stated_bounds(result):
    """What a relation would be told of each tensor that has a recipe, and of the first column of each."""
    r = Solver([each.condition for each in result.contract.recorded] if result.ok else ()).reporter()
    return [
        (name, column, found)
        for name, known in result.stated_types.items()
        if getattr(known, "recipe", None) is not None and (known.dtype.is_integer or known.dtype is DType.BOOL)
        for column in [None, 0][: 1 + known.rank]
        if (found := bounds(r, known, column))
    ]


def _false_bounds(bounded, values, sizes, tally):
    for name, column, found in bounded:
        if not values[name].size:
            continue
        elements = values[name] if column is None else values[name][..., column]
        for bound, actual, way in zip(found, (elements.min().item(), elements.max().item()), (1, -1), strict=True):
            if (stated := _value(bound.value, sizes)) is not None:
                tally["bounds that are reached" if bound.place is not None else "other bounds"] += 1
                if way * stated > way * actual or (bound.place is not None and stated != actual):
                    yield f"`{name}`, column {column}, has the bound {bound}, and reaches {actual}"


def _rests_on_a_gap(failure, result):
    """The node that failed has one; or a result with a gap didn't get the rank that its users took it to have."""
    places = {gap.cause.span.name for gap in result.contract.gaps}
    ranks = {name: getattr(result.types[name], "rank", None) for name in places & failure.values.keys()}
    return not places.isdisjoint(failure.nodes) or any(
        rank is not None and rank != failure.values[name].ndim for name, rank in ranks.items()
    )


def _within_provisos(result, sizes):
    return all(_value(each.condition, sizes) is not False for each in result.provisos)


def _value(item, sizes):
    try:
        return evaluate(item, sizes) if isinstance(item, (Expr, Cond)) else item
    except KeyError:
        return None


def false_types(types, values, sizes, tally):
    """An opaque size must have one value throughout the run."""
    claims = [(name, *claim) for name, known in types.items() for claim in _claims(known, values[name])]
    sizes = dict(sizes)
    for _, stated, actual in claims:
        if isinstance(stated, Expr) and stated.name:
            sizes.setdefault(stated.name, actual)
    for name, stated, actual in claims:
        tally["claims"] += 1
        if (value := _value(stated, sizes)) is not None and value != actual:
            yield f"`{name}` is {types[name]}, where {stated} should be {actual}"
            return


def _claims(known, value):
    """Pairs of what the type says and what the run gave."""
    if isinstance(known, SequenceType):
        yield known.length, len(value)
        for item in value if known.shape is not None else ():
            yield len(known.shape), item.ndim
            yield from zip(known.shape, item.shape, strict=False)
        for stated, item in zip(known.items or (), value, strict=False):
            yield from _claims(stated, item)
    elif isinstance(known, TensorType):
        if isinstance(known.dtype, DType):
            yield known.dtype.value, value.dtype.name
        if known.ranked:
            yield known.rank, value.ndim
            yield from zip(known.shape, value.shape, strict=False)
        for stated, element in zip(known.values or (), value.ravel().tolist(), strict=False):
            if isinstance(stated, (int, float, Expr, Cond)) and not np.isnan(element):
                yield stated, element
        if known.extent and value.size:
            yield from zip(known.extent, (value.min().item(), value.max().item()), strict=True)


def _instabilities(model, result):
    if result.ok:
        annotated = relsolve.onnx.infer_shapes(model)
        if relsolve.onnx.infer_shapes(annotated) != annotated:
            yield "unstable: annotating twice changes the model"
        messages = {each.message for each in result.diagnostics}
        if added := [each for each in relsolve.onnx.infer(annotated).diagnostics if each.message not in messages]:
            yield f"unstable: on its own output, {added[0].message}"
