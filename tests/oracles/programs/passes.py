"""Holding what the passes print, and the typed program, against the program that they were given."""

from collections import Counter, defaultdict

from relsolve import DimType, Expr, evaluate, ir
from relsolve.ir.passes import PASSES
from tests.oracles.programs.agreement import SIZES, disagreements, runs

REWRITES = {"typed": lambda result: result.typed, **PASSES}


def admitted(result):
    requires = result.contracts["main"].requires
    return [(n, m) for n, m in SIZES if all(evaluate(each.condition, {"n": n, "m": m}) for each in requires)]


def compound_arguments(result):
    """The arithmetic on dims that is left in operators' arguments, but for the tests of loops."""
    in_tests = {node for each in ir.walk(result.module) if isinstance(each, ir.While) for node in ir.walk(each.test)}
    for node in ir.walk(result.module):
        for argument in node.args if isinstance(node, ir.Op) and node not in in_tests else ():
            for part in argument.fields if isinstance(argument, ir.Tuple) else [argument]:
                known = result.type_of(part)
                if isinstance(part, ir.Infix) and isinstance(known, DimType) and isinstance(known.dim, Expr):
                    yield part


def pass_faults(result, outcomes):
    """Each rewrite that doesn't parse back, changes on a second run, or checks otherwise than the program."""
    for name, rewrite in REWRITES.items() if result.ok else ():
        module = rewrite(result)
        again = ir.infer(ir.parse(str(module)))
        if again.module != module or not again.ok:
            yield f"{name}: what it prints is another program, or is ill typed: {again.diagnostics[:1]}"
            continue
        if rewrite(again) != module:
            yield f"{name}: a second run changes it"
        if admitted(again) != admitted(result):
            yield f"{name}: the contract changes"
        before, after = (each.types["main"].result for each in (result, again))
        if name != "casts":  # the interpreter has no `kernel.cast`
            reruns = list(runs(again.module))
            yield from (f"{name}: {fault}" for fault in disagreements(again, reruns, Counter()))
            if _disagree(reruns, outcomes):
                yield f"{name}: it runs at other sizes"
        if _outline(before, admitted(result)) != _outline(after, admitted(result)):
            yield f"{name}: {before} becomes {after}"
        if name == "canonical" and (left := list(compound_arguments(again))):
            yield f"canonical: `{left[0]}` is left"


def _disagree(first, second):
    """Whether a size runs in only one. The interpreter gives up on a long run, and a rewrite may add steps."""
    verdicts = [defaultdict(list), defaultdict(list)]
    for found, outcomes in zip(verdicts, (first, second), strict=True):
        for sizes, _, returned in outcomes:
            found[tuple(sizes.values())].append(returned)
    pairs = [(each, verdicts[1][sizes]) for sizes, each in verdicts[0].items()]
    return any(a != b for a, b in pairs if len(a) == len(b))


def _outline(known, sizes):
    """A type, with each formula of `n` and `m` as its values."""

    def values(dim):
        is_formula = {each.args[0] for each in getattr(dim, "symbols", ())} <= {"n", "m"}
        return [evaluate(dim, {"n": n, "m": m}) for n, m in sizes] if is_formula else None

    return (str(known.dtype), list(map(values, known.shape))) if getattr(known, "ranked", False) else str(known)
