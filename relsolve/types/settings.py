"""Choices that hold for a whole program."""

from __future__ import annotations

from dataclasses import dataclass, replace

from relsolve.errors import InputError
from relsolve.types.dtypes import DType
from relsolve.types.promotion import POLICIES, Promotion


@dataclass(frozen=True)
class Settings:
    """What relations read as `reporter.settings`. `None` leaves a choice to each dialect.

    `promotion` is a policy or the name of one. `debug` asks for run-time assertions. With `portable`, a dialect's
    specification decides what is legal, and not its runtime.
    """

    promotion: Promotion | str | None = None
    default_float: DType | None = None
    debug: bool = False
    portable: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.promotion, Promotion | None) and self.promotion not in list(POLICIES):
            raise InputError(f"`promotion` is one of {', '.join(POLICIES)}, not {self.promotion!r}")
        dtype = self.default_float
        if dtype is not None and not (isinstance(dtype, DType) and dtype.kind == "float"):
            raise InputError(f"`default_float` is a floating-point dtype, not {dtype!r}")
        for name, flag in (("debug", self.debug), ("portable", self.portable)):
            if not isinstance(flag, bool):
                raise InputError(f"`{name}` is True or False, not {flag!r}")

    def policy(self, default: str) -> Promotion:
        """The policy in force for a dialect whose own is named `default`."""
        chosen = self.promotion or default
        policy = POLICIES[chosen] if isinstance(chosen, str) else chosen
        return replace(policy, default_float=self.default_float) if self.default_float else policy
