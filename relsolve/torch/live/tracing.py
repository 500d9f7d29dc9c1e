"""Names for the values between layers, so that an error can trace its operands. They are made only if one does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import Any

import torch

from relsolve.result.result import Step
from relsolve.torch.live.tensors import Tensors
from relsolve.torch.live.values import Value
from relsolve.types import Type


class Trace(Mapping[str, Type]):
    """The type of each value, by its name: an input's, a parameter's, or `layer/operator`."""

    def __init__(self, tensors: Tensors, inputs: dict[Value, str], module: Any) -> None:
        self._log, self._inputs = tensors.log, inputs
        self._real = {identity: known for identity, (_, known) in tensors.real.items()}
        self._module = module

    @cached_property
    def _names(self) -> dict[Value, str]:
        module, names = self._module, dict(self._inputs)
        own = chain(module.named_parameters(), module.named_buffers()) if isinstance(module, torch.nn.Module) else ()
        names.update({self._real[id(tensor)]: name for name, tensor in own if id(tensor) in self._real})
        counts: Counter[str] = Counter()
        for made in self._log:
            for value in made.outputs:
                name = f"{made.span.name}/{made.operator}"
                names[value] = name + f"_{counts[name]}" * bool(counts[name])
                counts[name] += 1
        return names

    @cached_property
    def _types(self) -> dict[str, Type]:
        return {name: value.stated for value, name in self._names.items()}

    def steps(self) -> Iterator[Step]:
        """The operators of every path."""
        names = self._names
        for operator, span, inputs, outputs in self._log:
            read = tuple([names.get(each, "") for each in inputs])
            yield Step(f"aten.{operator}", span, read, tuple([names[each] for each in outputs]))

    def __getitem__(self, name: str) -> Type:
        return self._types[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._types)

    def __len__(self) -> int:
        return len(self._types)
