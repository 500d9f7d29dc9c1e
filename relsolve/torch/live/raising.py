"""An exception that the program lets through: its own refusal of the sizes, or a failure of ours."""

from __future__ import annotations

from typing import NoReturn

from relsolve.torch.live import frames, numbers, shadows, tensors
from relsolve.torch.live.frames import Site
from relsolve.torch.live.run import Run
from relsolve.torch.live.signals import Failed
from relsolve.types import Reason, Span

_LONGEST_MESSAGE = 160

# What Python itself raises about sizes, as in `b, c, h, w = x.shape`. A `TypeError` is more likely about a stand-in.
_ABOUT_SIZES = (ValueError, IndexError, ZeroDivisionError)
_STAND_INS = frozenset(each.__name__ for each in (numbers, shadows, tensors))  # which raise as Python or torch would


class Raises:
    """Takes a refusal on trust, and keeps sizes with which to check it: ordinary integers must raise it too."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.sites: set[Site] = set()
        self.unchecked: dict[Site, dict[str, int] | None] = {}

    def judge(self, error: Exception) -> NoReturn:
        """End the path as one that fails, or as one that is lost."""
        run = self._run
        if (needed := vars(error).get("requirement")) is not None:
            run.solver.require_in(run.solver.scope, False, needed)
            run.stop(Failed())
        entries = frames.entries(error.__traceback__)
        own = [each for each in entries if frames.is_the_programs(each.tb_frame.f_code.co_filename)]
        layer = vars(error).get("layer", run.call.name)
        span = Span(layer, own[-1].tb_frame.f_code.co_filename, own[-1].tb_lineno) if own else Span(layer)
        last = entries[-1]
        site = Site(last.tb_frame.f_code, last.tb_lasti, type(error))
        if frames.is_ours(last.tb_frame):
            is_refusal = isinstance(error, _ABOUT_SIZES) and last.tb_frame.f_globals["__name__"] in _STAND_INS
            site = Site(own[-1].tb_frame.f_code, own[-1].tb_lasti, type(error)) if own else site
        else:
            is_refusal = isinstance(error, _ABOUT_SIZES) or (site.is_statement and not isinstance(error, ImportError))
        said = _in_words(error)
        if isinstance(error, (OverflowError, RecursionError)):
            run.lose(Reason.TOO_LARGE, span=span)
        if not (is_refusal and run.lessons.trusted.get(site, True)):
            run.lose(f"it raised {said}, which a real run may not", span=span)
        self.sites.add(site)
        if site not in run.lessons.trusted and site not in self.unchecked:
            sizes = run.paths.witness()
            if sizes is not None or not run.paths.is_impossible:
                self.unchecked[site] = sizes
        run.solver.reporter("raise", span).require(False, f"the program doesn't raise {said}")
        run.stop(Failed())


def _in_words(error: Exception) -> str:
    message = str(error).strip().partition("\n")[0]
    message = message if len(message) <= _LONGEST_MESSAGE else message[:_LONGEST_MESSAGE] + "..."
    return f"{type(error).__name__}({message!r})" if message else type(error).__name__
