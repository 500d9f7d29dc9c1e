"""What `onnx.defs` says of an operator: its arity, its attributes and the types that it takes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from onnx import AttributeProto, TensorProto, defs, helper

from relsolve.onnx.protos import DTYPES, OPTIONAL, SEQUENCE
from relsolve.types import DType, TensorType, Type, TypeCall, Unknown
from relsolve.types.sequence import SequenceType

_SPELLINGS = {dtype: TensorProto.DataType.Name(code).lower() for code, dtype in DTYPES.items()}
_TENSORS = {f"tensor({spelling})": dtype for dtype, spelling in _SPELLINGS.items()}
_Option = defs.OpSchema.FormalParameterOption
_NEWEST = {domain: newest for domain, (_, newest) in defs.C.schema_version_map().items()}

RUNTIME_DOMAINS = ("com.microsoft", "com.microsoft.nchwc")
"""onnxruntime's own. Their operators gain operands without a new opset."""


class Fault(NamedTuple):
    """How a node breaks its operator's schema."""

    code: str
    label: str
    detail: str


class _Formal(NamedTuple):
    name: str
    variable: str | None  # operands with one variable have one type
    dtypes: frozenset[DType]
    spellings: frozenset[str]
    optional: bool


def is_too_new(domain: str, version: int) -> bool:
    """Whether the installed onnx doesn't know this version of a standard domain."""
    return version > _NEWEST.get(domain, version)


def implied_version(domain: str) -> int:
    """The version that onnxruntime takes for a domain that a model doesn't import; 0 if it doesn't know the domain."""
    return _NEWEST.get(domain, int(domain in RUNTIME_DOMAINS))


@lru_cache(maxsize=4096)
def find_schema(domain: str, op_type: str, version: int) -> Schema | None:
    """The definition in force at an opset version."""
    if not 0 < version < 1 << 31 or not defs.has(op_type, version, domain):
        return None
    return Schema(defs.get_schema(op_type, version, domain))


class Schema:
    """An `OpSchema`, in a form that is quick to check nodes against."""

    def __init__(self, source: defs.OpSchema) -> None:
        self.source = source
        self.direct: dict[tuple[Any, ...], Any] = {}  # the relation's direct form, for input dtypes that have passed
        self.bare_calls: dict[int, Any] = {}  # by opset, what a node without attributes amounts to
        self.inputs, self.outputs = (
            [_formal(each) for each in source.inputs],
            [_formal(each) for each in source.outputs],
        )
        self._arities = range(source.min_input, source.max_input + 1), range(source.min_output, source.max_output + 1)
        attributes: dict[str, Any] = source.attributes
        self.attribute_types = {name: int(attribute.type) for name, attribute in attributes.items()}
        self.required = sorted(name for name, attribute in attributes.items() if attribute.required)
        self.default_protos = {
            name: attribute.default_value
            for name, attribute in source.attributes.items()
            if attribute.default_value.type
        }
        self.defaults = {name: plain_value(proto) for name, proto in self.default_protos.items()}

    def ignores(self, attribute: str) -> bool:
        """Whether a node may have this attribute, which is not the operator's."""
        return attribute.startswith("__") or self.source.name == "LayerNormalization"

    def fault(self, inputs: Sequence[Type | None], num_outputs: int) -> Fault | None:
        """The first thing that is wrong with a node's arity or its inputs' dtypes."""
        if len(inputs) not in self._arities[0]:
            return _arity_fault("input", self._arities[0], len(inputs))
        if num_outputs not in self._arities[1]:
            return _arity_fault("output", self._arities[1], num_outputs)
        formals = self.inputs
        if len(inputs) > len(formals):
            formals = formals + formals[-1:] * (len(inputs) - len(formals))
        bound: dict[str | None, object] = {}
        for (name, variable, dtypes, spellings, optional), given in zip(formals, inputs):  # noqa: B905
            if type(given) is TensorType:
                dtype = given.dtype
                if dtype in dtypes:
                    if bound.setdefault(variable, dtype) is not dtype and variable:
                        return Fault("dtype-mismatch", "dtypes agree", f"{bound[variable]} is not {dtype}")
                elif isinstance(dtype, DType):
                    return Fault("dtype-not-allowed", f"input `{name}` is {_listed(dtypes)}", f"it is {dtype}")
            elif given is None:
                if not optional:
                    return Fault("bad-arity", f"input `{name}` is given", "")
            elif (spelling := _spelling(given)) and spelling not in spellings:
                return Fault("type-mismatch", f"input `{name}` has a type that it takes", f"it is {given}")
        return None

    def output_dtype(self, position: int, inputs: Sequence[Type | None]) -> DType | Unknown | None:
        """The dtype of a tensor output, where the schema fixes it."""
        formal = self.outputs[min(position, len(self.outputs) - 1)]
        if len(formal.spellings) == len(formal.dtypes) == 1:
            return next(iter(formal.dtypes))
        for other, given in zip(self.inputs, inputs, strict=False):
            if formal.variable and other.variable == formal.variable and isinstance(given, TensorType):
                return given.dtype
        return None


def plain_value(attribute: AttributeProto) -> Any:
    """An attribute's value, with text for bytes and tuples for lists."""
    kind = attribute.type
    if kind == AttributeProto.INT:
        return attribute.i
    if kind == AttributeProto.INTS:
        return tuple(attribute.ints[:])
    if kind == AttributeProto.STRING:
        return attribute.s.decode(errors="replace")
    if kind == AttributeProto.STRINGS:
        return tuple([text.decode(errors="replace") for text in attribute.strings])
    value = helper.get_attribute_value(attribute)
    return tuple(value) if isinstance(value, list) else value


def _formal(source: defs.OpSchema.FormalParameter) -> _Formal:
    spellings = frozenset(spelling.replace(" ", "") for spelling in source.types)
    dtypes = frozenset(_TENSORS[spelling] for spelling in spellings if spelling in _TENSORS)
    variable = source.type_str if source.is_homogeneous else None
    return _Formal(source.name, variable, dtypes, spellings, source.option == _Option.Optional)


def _arity_fault(role: str, allowed: range, count: int) -> Fault:
    word, limit = ("least", allowed[0]) if count < allowed[0] else ("most", allowed[-1])
    return Fault("bad-arity", f"it has at {word} {limit} {role}{'s' * (limit != 1)}", f"it has {count}")


def _listed(dtypes: frozenset[DType]) -> str:
    *others, last = [dtype.value for dtype in DType if dtype in dtypes] or ["not a tensor"]
    return f"{', '.join(others)} or {last}" if others else last


def _spelling(known: Type) -> str | None:
    """A type as schemas spell it, if it is wholly known and they have one way to."""
    if isinstance(known, (TensorType, SequenceType)):
        element = _SPELLINGS.get(known.dtype)  # type: ignore[arg-type]
        return element and (f"tensor({element})" if isinstance(known, TensorType) else f"seq(tensor({element}))")
    if isinstance(known, TypeCall) and known.name in (OPTIONAL, SEQUENCE) and (inner := _spelling(known.args[0])):
        return f"{'optional' if known.name == OPTIONAL else 'seq'}({inner})"
    return None
