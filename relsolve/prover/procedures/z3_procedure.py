"""The rung that asks Z3."""

from __future__ import annotations

import time
from _thread import get_ident
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from relsolve.dims import Cond
from relsolve.dims.expr import HAS_BITS, size_of
from relsolve.prover.procedures.procedure import Decision, names_in

_MOST_STEPS = (1 << 32) - 1
_CHEAP_STEPS = 20_000  # past these, the steps of nonlinear arithmetic slow down as its numbers grow
_SLOWDOWN = 4
_BIT_STEPS_PER_WORK = 8  # steps on bits take a fraction of the time of those on integers
# Z3 counts arithmetic on huge numbers as single steps. This is tens of times what its steps otherwise take.
_STALLED_SECONDS, _STALLED_SECONDS_PER_STEP = 1.0, 2e-5
_POLL_SECONDS = 0.05
_MOST_DIGITS = 300


class Z3:
    """Z3, with a limit on its steps. Each query has a context of its own, since a context's history sways answers."""

    name = "z3"

    def decide(self, conditions: Sequence[Cond], budget: int, /) -> Decision:
        if size_of(*conditions) > budget:
            return None
        if not any(condition.flags & HAS_BITS for condition in conditions):
            decision = _in_integers(conditions, budget)
            return _in_bits(conditions, budget) if decision is None else decision
        from relsolve.prover.algebra.cutoff import cut_off

        decision = _in_bits(cut_off(conditions) or conditions, budget)
        return _in_integers(conditions, budget) if decision is None else decision


def _in_bits(conditions: Sequence[Cond], budget: int) -> Decision:
    from relsolve.prover.procedures.bitvectors import as_bitvectors

    script = as_bitvectors(conditions)
    return None if script is None else _solved(script, conditions, _BIT_STEPS_PER_WORK * budget, "QF_BV")


def _in_integers(conditions: Sequence[Cond], budget: int) -> Decision:
    from relsolve.prover.procedures.smtlib import Encoder

    encoder = Encoder(conditions, is_exact=False)
    assertions = [f"(assert {encoder.condition(condition)})" for condition in conditions]
    steps = min(budget, _CHEAP_STEPS + budget // (1 if encoder.is_linear else _SLOWDOWN))
    return _solved("\n".join([*encoder.lines, *assertions]), conditions, steps)


def _solved(script: str, conditions: Sequence[Cond], steps: int, logic: str | None = None) -> Decision:
    import z3

    from relsolve.prover.procedures.smtlib import constant

    context = z3.Context()
    solver = z3.SolverFor(logic, ctx=context) if logic else z3.SimpleSolver(ctx=context)
    solver.set(rlimit=min(steps, _MOST_STEPS), ctrl_c=False)
    solver.from_string(script)
    outcome = _check(solver, _STALLED_SECONDS + _STALLED_SECONDS_PER_STEP * steps)
    if outcome != z3.sat:
        return False if outcome == z3.unsat else None
    model = solver.model()
    names = {constant(name)[1:-1]: name for name in names_in(conditions)}
    values = {names[each.name()]: model[each] for each in model if each.name() in names}
    if any(len(value.as_string()) > _MOST_DIGITS for value in values.values()):
        return None
    return {name: value.as_signed_long() if z3.is_bv(value) else value.as_long() for name, value in values.items()}


def _check(solver: Any, stalled_seconds: float) -> Any:
    """`solver.check()` in a thread, so that this one can see Ctrl-C, which Z3 would report as a plain `unknown`."""
    from concurrent.futures import ThreadPoolExecutor, wait

    import z3

    with ThreadPoolExecutor(1) as pool:
        clock = pool.submit(_own_clock).result()
        stalled_at = clock() + stalled_seconds
        check = pool.submit(solver.check)
        try:
            while not check.done() and clock() < stalled_at:
                wait([check], _POLL_SECONDS)
            if not check.done() or isinstance(check.exception(), z3.Z3Exception):
                return z3.unknown
            return check.result()
        finally:
            while not check.done():
                solver.ctx.interrupt()
                wait([check], _POLL_SECONDS)


def _own_clock() -> Callable[[], float]:
    """The CPU time of the calling thread, for any thread to read. Other threads' work must not sway a verdict."""
    if not hasattr(time, "pthread_getcpuclockid"):  # macOS and Windows
        return time.process_time
    return partial(time.clock_gettime, time.pthread_getcpuclockid(get_ident()))
