"""The rung that asks Z3."""

from __future__ import annotations

from collections.abc import Sequence
from time import process_time
from typing import Any

from relsolve.dims import Cond
from relsolve.prover.procedures.procedure import Decision, names_in

_MOST_STEPS = (1 << 32) - 1
_CHEAP_STEPS = 20_000  # past these, the steps of nonlinear arithmetic slow down as its numbers grow
_SLOWDOWN = 4
# Z3 counts arithmetic on huge numbers as single steps. This is tens of times what its steps otherwise take.
_STALLED_SECONDS, _STALLED_SECONDS_PER_STEP = 1.0, 2e-5
_POLL_SECONDS = 0.05
_MOST_DIGITS = 300


class Z3:
    """Z3, with a limit on its steps. Each query has a context of its own, since a context's history sways answers."""

    name = "z3"

    def decide(self, conditions: Sequence[Cond], budget: int, /) -> Decision:
        if sum([condition.size for condition in conditions]) > budget:
            return None
        import z3

        from relsolve.prover.procedures.smtlib import Encoder, constant

        encoder = Encoder(conditions)
        assertions = [f"(assert {encoder.condition(condition)})" for condition in conditions]
        steps = min(budget, _CHEAP_STEPS + budget // (1 if encoder.is_linear else _SLOWDOWN), _MOST_STEPS)
        context = z3.Context()
        solver = z3.SimpleSolver(ctx=context)
        solver.set(rlimit=steps, ctrl_c=False)
        solver.from_string("\n".join([*encoder.lines, *assertions]))
        outcome = _check(solver, _STALLED_SECONDS + _STALLED_SECONDS_PER_STEP * steps)
        if outcome != z3.sat:
            return False if outcome == z3.unsat else None
        model = solver.model()
        values = {name: model.eval(z3.Int(constant(name)[1:-1], context), True) for name in names_in(conditions)}
        if any(len(value.as_string()) > _MOST_DIGITS for value in values.values()):
            return None
        return {name: value.as_long() for name, value in values.items()}


def _check(solver: Any, stalled_seconds: float) -> Any:
    """`solver.check()` in a thread, so that this one can see Ctrl-C, which Z3 would report as a plain `unknown`."""
    from concurrent.futures import ThreadPoolExecutor, wait

    import z3

    stalled_at = process_time() + stalled_seconds
    with ThreadPoolExecutor(1) as pool:
        check = pool.submit(solver.check)
        try:
            while not check.done() and process_time() < stalled_at:
                wait([check], _POLL_SECONDS)
            if not check.done() or isinstance(check.exception(), z3.Z3Exception):
                return z3.unknown
            return check.result()
        finally:
            while not check.done():
                solver.ctx.interrupt()
                wait([check], _POLL_SECONDS)
