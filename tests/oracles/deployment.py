"""Profiles, guards and diffs against recorded runs, `contract.check` and brute force. Each check lists its faults."""

import itertools
import random
import re
from types import SimpleNamespace

import relsolve
from relsolve import Contract, ContractError, InputError, TensorType, parse_dim
from tests.contracts.stated import contract, random_conditions
from tests.oracles.onnx.truth import sizes_that_ran
from tests.stored.portraits import feeds_at

MOST = 8


def loaded_guard(program):
    """The `check` of its guard."""
    namespace = {"__name__": "guard"}
    exec(compile(relsolve.guard(program), "guard.py", "exec", dont_inherit=True), namespace)
    return namespace["check"]


def outcome(check, feeds):
    """The sizes, or the message up to its advice, or to the other input that it names."""
    try:
        return check(feeds)
    except ValueError as error:
        return re.split(r"; | in `|: (?=\S+=)", str(error))[0]


def _ours(contract, sizes):
    spelt = {
        name if name in contract.dims else name.replace("[", "_").removesuffix("]"): n for name, n in sizes.items()
    }
    return {name: size for name, size in spelt.items() if name in contract.dims}


def guard_faults(contract, truth):
    """How many feeds were tried, and those on which it differs: at recorded sizes, and with one input changed."""
    check, rng = loaded_guard(contract), random.Random(0)
    tried = []
    for sizes in [*sizes_that_ran(truth), *truth.get("rejected", [])]:
        feeds = feeds_at(contract, _ours(contract, sizes))
        name = rng.choice(list(feeds))
        other = feeds_at(contract, {dim: rng.randrange(4) for dim in contract.dims})[name]
        tried += [feeds, feeds | {name: rng.choice([other, other, feeds[name][None], None])}]
    outcomes = [(outcome(check, feeds), outcome(contract.check, feeds)) for feeds in tried]
    return len(tried), [pair for pair in outcomes if pair[0] != pair[1]]


def profile_faults(result, truth):
    """Over the span of the recorded sizes, with as many dims derived as will be."""
    contract = result.contract
    recorded = [_ours(contract, sizes) for sizes in [*sizes_that_ran(truth), *truth.get("rejected", [])]]
    spans = {name: [each[name] for each in recorded if name in each] or [1] for name in contract.dims}
    ranges = {name: (min(sizes), max(sizes)) for name, sizes in spans.items()}
    profiles = [relsolve.profile(result, ranges)]
    for name in reversed(contract.dims):
        try:
            profiles.append(relsolve.profile(result, fewer := {key: ranges[key] for key in ranges if key != name}))
            ranges = fewer
        except InputError:
            pass
    faults = []
    for profile in profiles:
        for end, corner in profile.corners.items():
            if isinstance(found := outcome(contract.check, feeds_at(contract, corner.sizes)), str):
                faults.append(f"{end}: {found}")
            faults += [f"{end} {name}" for name, (low, high) in ranges.items() if not low <= corner.sizes[name] <= high]
        for name in profile.inputs:
            axes = zip(*[corner.shapes[name] for corner in profile.corners.values()], strict=True)
            faults += [f"{name} shrinks" for axis in axes if list(axis) != sorted(axis)]
        for sizes in [_ours(contract, each) for each in truth.get("rejected", [])] if profile.between else ():
            if contract.complete and all(
                profile.min.sizes[dim] <= n <= profile.max.sizes[dim] for dim, n in sizes.items()
            ):
                faults.append(f"{sizes} is in between, and was rejected")
    return profiles[-1], faults


def _legal(names, texts):
    """By Python's own reading of the conditions."""
    test = compile(" and ".join([f"({text})" for text in texts]), "", "eval")
    points = [dict(zip(names, sizes, strict=True)) for sizes in itertools.product(range(MOST + 1), repeat=len(names))]
    return [point for point in points if eval(test, {}, point)]


def _program(names, texts, axes, output="0"):
    stated = contract(*texts)
    inputs = {f"x{position}": TensorType("float32", [parse_dim(axis)]) for position, axis in enumerate(axes)}
    made = Contract(stated.recorded, [], [], ok=stated.ok, inputs=inputs)
    runs = {tuple([eval(axis, {}, point) for axis in axes]): eval(output, {}, point) for point in _legal(names, texts)}
    types = {"y": TensorType("float32", [parse_dim(output)])}
    interface = {"outputs": ["y"], "has_named_outputs": True, "entry_points": ()}
    return SimpleNamespace(ok=bool(runs), contract=made, types=types, runs=runs, **interface)


def _bounded_conditions(seed):
    names, conditions, _ = random_conditions(seed)
    return names, [*conditions[:3], *[f"{name} <= {MOST}" for name in names]]


def diff_faults(seed):
    """The verdict on a random contract and a changed, renamed copy, or `None` if one never runs; and the faults."""
    rng = random.Random(seed)
    names, texts = _bounded_conditions(seed)

    def formula():
        a, b = rng.choice(names), rng.choice(names)
        return rng.choice([a, f"{a} + {b}", f"2*{a}", f"{a} + 1", f"{a}//2", f"min({a}, {b})", "2", f"{a} - {a} % 2"])

    def changed(items, make):
        return [make() if rng.random() < 0.15 else each for each in items]

    own = [rng.choice([name, name, name, f"2*{name}", f"{name} + 1"]) for name in names]
    axes, output = [*own, formula()], formula()
    others = [
        text
        for more in range(9)
        for text in random_conditions(seed + more + 1)[1]
        if set(re.findall(r"\b[abc]\b", text)) <= set(names)
    ]
    kept = [*changed(texts[: -len(names)], lambda: rng.choice(others or texts)), *texts[-len(names) :]]
    if rng.random() < 0.3:
        kept = [f"not (not ({text}))" for text in kept] + [rng.choice(others or texts)] * rng.randrange(2)
    own = [
        rng.choice([name, f"2*{name}"]) if rng.random() < 0.1 else axis for name, axis in zip(names, own, strict=True)
    ]
    renaming = dict(zip(names, rng.sample("abcd", len(names)), strict=True))

    def renamed(texts):
        return [re.sub(r"\b[abc]\b", lambda name: renaming[name[0]], text) for text in texts]

    old = _program(names, texts, axes, output)
    new = _program(
        list(renaming.values()),
        renamed(kept),
        renamed([*own, *changed(axes[-1:], formula)]),
        *renamed(changed([output], formula)),
    )
    if not (old.ok and new.ok):
        return None, []
    truth = {
        "lost": old.runs.keys() - new.runs.keys(),
        "gained": new.runs.keys() - old.runs.keys(),
        "changed": {shapes for shapes, size in old.runs.items() if new.runs.get(shapes, size) != size},
    }
    diff = relsolve.diff(old, new)
    faults = [f"{kind} is missed" for kind in truth if truth[kind] and kind not in [each.kind for each in diff.changes]]
    for each in diff.changes:
        if tuple([size for (size,) in (each.shapes or {}).values()]) not in truth.get(each.kind, ()):
            faults.append(f"{each.kind}: {each.message}")
    return diff.ok, faults + ["the verdict"] * (diff.ok == bool(truth["lost"] or truth["changed"]))


def random_faults(seed):
    """Of a profile, of rounding and of the guard of a random contract."""
    rng = random.Random(seed)
    names, texts = _bounded_conditions(seed)
    made = _program(names, texts, names)
    if not made.ok:
        return []
    stated, legal, faults = made.contract, set(made.runs), []
    ranges = {name: sorted(rng.choices(range(MOST + 2), k=rng.choice((2, 3)))) for name in names}
    inside = legal & set(itertools.product(*[range(each[0], each[-1] + 1) for each in ranges.values()]))
    try:
        profile = relsolve.profile(stated, ranges)
        low, opt, high = corners = [tuple(each.sizes.values()) for each in profile.corners.values()]
        box = set(itertools.product(*[range(a, b + 1) for a, b in zip(low, high, strict=True)]))
        faults += ["a corner"] * (not inside.issuperset(corners) or opt not in box)
        faults += ["between"] * (profile.between != (box <= legal))
        wanted = [tuple([each[end] for each in ranges.values()]) for end in (0, -1)]
        faults += ["a legal range was moved"] * (
            legal.issuperset(wanted) and 0 not in wanted[0] and [low, high] != wanted
        )
    except ContractError:
        faults += ["no profile"] * bool(inside)
    try:
        derived = relsolve.profile(stated, dict(list(ranges.items())[:-1])).corners.values()
        faults += ["a derived corner"] * (not legal.issuperset([tuple(each.sizes.values()) for each in derived]))
    except InputError as error:
        faults += [str(error)] * (not str(error).startswith(("give a range", "no size runs")))
    check = loaded_guard(stated)
    for _ in range(4):
        given = tuple(rng.choices(range(MOST + 2), k=len(names)))
        sizes = dict(zip(names, given, strict=True))
        faults += ["the guard"] * ((outcome(check, feeds_at(stated, sizes)) == sizes) != (given in legal))
        for sign, found in ((1, stated.round_up(sizes)), (-1, stated.round_down(sizes))):
            onward = {each for each in legal if all(sign * (a - b) >= 0 for a, b in zip(each, given, strict=True))}
            point = found and tuple(found.values())
            faults += [f"rounding {given} by {sign}"] * (point not in ({given} & legal or onward or {None}))
    return faults
