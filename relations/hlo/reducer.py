"""The rules that tie a reducer to the operands of a reduction.

For N inputs and N initial values, the reducer takes N accumulators and then N elements, and gives N results. A rule's
name and the operand that breaks it end each label.
"""

from collections.abc import Sequence

from relsolve import Condition, DType, Region, Reporter, Shape, TensorType, TupleType, Type, Unknown

from ..checks import known
from .elementwise import adopts


def labelled(statement: str, rule: str, operand: int | None = None) -> str:
    """What should hold, with the rule that says so."""
    return f"{statement} (rule {rule}{'' if operand is None else f', operand {operand}'})"


def as_tensor(r: Reporter, operand: Type, label: str) -> TensorType:
    """The operand is a tensor; return what is known of it."""
    operand = r.resolve(operand)
    if isinstance(operand, TensorType):
        return operand
    if not isinstance(operand, Unknown):
        r.refuse("type-mismatch", label, f"{operand} is not a tensor")
    tensor = TensorType(None, None)
    r.assign(operand, tensor)
    return tensor


def same_shape(r: Reporter, a: TensorType, b: TensorType, label: str) -> None:
    """The shapes are equal, whether or not their ranks are known."""
    r.assign(a, b.like(a.dtype), label)


class Reducer:
    """A region, held to the operands. `accumulators` are the types of its results."""

    def __init__(self, r: Reporter, body: Region, inputs: Sequence[TensorType], inits: Sequence[TensorType]) -> None:
        self._r, self._inputs = r, inputs
        self._undecided = False
        count = len(inputs)
        if len(body.params) != 2 * count:
            label = labelled(f"the reducer takes {2 * count} parameters", "arity")
            r.refuse("bad-reducer", label, f"it takes {len(body.params)}")
        self._params = body.params
        self._inits = [self._init(init, each) for init, each in zip(inits, inputs, strict=True)]
        for param, init in zip(body.params, self._inits * 2, strict=True):
            self._default(param, init)
        self.accumulators = self._results(known(r, body.result))

    def _init(self, init: TensorType, reduced: TensorType) -> TensorType:
        """A Python number is a constant of the input's dtype, if it can be."""
        if not init.weak:
            return init
        dtype = self._r.known_dtype(reduced)  # type: ignore[arg-type]
        return init.like(dtype if adopts(self._r, init, dtype) else None)

    def _default(self, param: Type, init: TensorType) -> None:
        """A parameter that says nothing of its dtype takes the initial value's."""
        param = self._r.resolve(param)
        if isinstance(param, Unknown) or (isinstance(param, TensorType) and isinstance(param.dtype, Unknown)):
            self._r.assign(param, param.like(init.dtype) if isinstance(param, TensorType) else init.like())

    def _results(self, result: Type) -> list[TensorType]:
        results = result.fields if isinstance(result, TupleType) else (result,)
        count = len(self._inputs)
        if len(results) != count:
            # To return nothing and to return an empty tuple are one thing here.
            rule = "result-count" if results else "no-result and rule result-count"
            label = labelled(f"the reducer gives {count} result{'s' * (count != 1)}", rule)
            self._r.refuse("bad-reducer", label, f"it gives {len(results) or 'none'}")
        return [
            as_tensor(self._r, each, labelled(f"the reducer's result {i} is a tensor", "non-tensor", i))
            for i, each in enumerate(results)
        ]

    def check(self, allowed: Shape | None, allowed_name: str) -> bool:
        """Apply C1 to C4.2 to every operand; false if some rule has to wait.

        An accumulator's shape must be a subsequence of `allowed`, which is `None` while its rank is unknown.
        """
        r = self._r
        for i, result in enumerate(self.accumulators):
            j = len(self._inputs) + i
            label = labelled(f"the reducer's parameter {i} has the type of its result {i}", "C1", i)
            r.assign(self._params[i], result, label)

            label = labelled(f"the reducer's parameter {j} has the type of its result {i}", "C2", i)
            element = as_tensor(r, self._params[j], label)
            self._same_but_for_precision(element, result, label)
            same_shape(r, element, result, label)

            label = labelled(f"the initial value has the type of the reducer's result {i}", "C3", i)
            self._same_but_for_precision(self._inits[i], result, label)
            same_shape(r, self._inits[i], result, label)

            label = labelled(f"the input has the dtype of the reducer's parameter {j}", "C4.1", i)
            self._same_but_for_precision(self._inputs[i], element, label)

            shape = r.resolve(element).shape
            if allowed is None or isinstance(shape, Unknown):
                self._undecided = True
                continue
            subject = f"the reducer's parameter {j}"
            label = labelled(f"{subject} has no more axes than {allowed_name} {list(allowed)}", "C4.2-rank", i)
            r.require(len(shape) <= len(allowed), label)
            label = f"the shape {list(shape)} of {subject} is a subsequence of {allowed_name} {list(allowed)}"
            r.require(_is_subsequence(shape, allowed), labelled(label, "C4.2-shape", i))
        return not self._undecided

    def _same_but_for_precision(self, a: TensorType, b: TensorType, label: str) -> None:
        """The dtypes are the same, or both are floats."""
        dtypes = self._r.resolve((a.dtype, b.dtype))
        if any(isinstance(dtype, DType) and dtype.kind != "float" for dtype in dtypes):
            self._r.assign(TensorType(dtypes[0], ()), TensorType(dtypes[1], ()), label)
        elif dtypes[0] is not dtypes[1] and any(isinstance(dtype, Unknown) for dtype in dtypes):
            self._undecided = True


def _is_subsequence(part: Shape, whole: Shape) -> Condition:
    fits: list[Condition] = [True, *[False] * len(part)]  # whether `part[:i]` is in the dims seen so far
    for dim in whole:
        for i in reversed(range(len(part))):
            fits[i + 1] |= fits[i] & (part[i] == dim)
    return fits[-1]
