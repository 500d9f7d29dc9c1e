"""A saved program as plain data, checked as it is taken from torch's JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

from relsolve.errors import InputError
from relsolve.types import DType, Span

Kind = TypeVar("Kind")

MOST_NESTING = 48

# By their numbers in torch's schema.
_DTYPES = {
    number: DType(name)
    for first, names in {
        1: "uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 complex128 bool bfloat16",
        28: "uint16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu uint32 uint64",
    }.items()
    for number, name in enumerate(names.split(), first)
}
_MEMORY_FORMATS = {1: "torch.contiguous_format", 2: "torch.channels_last", 3: "torch.channels_last_3d"}
_SCALARS = {"as_sym_int": DType.INT64, "as_sym_bool": DType.BOOL, "as_sym_float": DType.FLOAT64}
_LITERALS: dict[str, type] = {"as_int": int, "as_bool": bool, "as_string": str}
_STACK_LINE = re.compile(r'File "([^"\n]*)", line (\d{1,9})')
_NOT_THE_USERS = re.compile(r"^<eval_with_key|(^|[/\\])torch[/\\]")


class Ref(NamedTuple):
    """A value of the graph. A Python number has the dtype that holds it as `scalar`."""

    name: str
    scalar: DType | None = None


class Traced(NamedTuple):
    """What a value was in the trace. A dim that is no constant is SymPy's `srepr`; a number's one dim is its value."""

    dtype: DType | None
    dims: tuple[int | str, ...]


class Node(NamedTuple):
    """An argument is a `Ref`, a `Body`, a Python value, or a list of them. `operator` has no overload."""

    operator: str
    arguments: list[tuple[str, Any]]
    outputs: list[Ref | None]
    span: Span

    @property
    def operands(self) -> list[Ref]:
        """The values that it reads."""
        return [each for _, argument in self.arguments for each in references(argument)]

    @property
    def is_arithmetic(self) -> bool:
        """Whether it is one of Python's operations on numbers."""
        gives_numbers = bool(self.outputs) and all(each and each.scalar for each in self.outputs)
        return gives_numbers and self.operator.startswith(("_operator.", "math.", "torch.sym_", "torch._sym_"))


class Body(NamedTuple):
    """A graph. An input or an output that the trace fixed is a Python value."""

    inputs: list[Any]
    nodes: list[Node]
    outputs: list[Any]
    records: dict[str, Any]

    def traced(self, value: Ref) -> Traced:
        """Read on demand, since few are needed."""
        try:
            if value.scalar is not None:
                size = self.records["sym_int_values"].get(value.name)
                return Traced(value.scalar, (_size(size),) if size else ())
            record = self.records["tensor_values"][value.name]
            return Traced(_DTYPES.get(record["dtype"]), tuple(map(_size, record["sizes"])))
        except (LookupError, TypeError, AttributeError):
            raise InputError(f"its graph is damaged: it has no proper record of `{value.name}`") from None

    def example(self, value: Ref, field: str) -> tuple[int, ...] | None:
        """A tensor's `sizes` or `strides` on the trace's example inputs; `None` if data decide them."""
        try:
            return tuple(map(_example, self.records["tensor_values"][value.name][field]))
        except (LookupError, TypeError):
            return None


class Program(NamedTuple):
    """`fed` has each user input, by its path in `forward`'s arguments. `guards` is `None` in a file of torch 2.7."""

    body: Body
    fed: dict[tuple[str, ...], Any]
    outputs: list[str]
    ranges: dict[str, tuple[int | None, int | None]]
    guards: list[str] | None


def parse(document: dict[str, Any]) -> Program:
    """Raises `InputError` if the document doesn't follow torch's schema."""
    try:
        module = document["graph_module"]
        body = _Reader().body(module["graph"], 0)
        specs = [next(iter(each)) for each in module["signature"]["input_specs"]]
        fed = [each for each, spec in zip(body.inputs, specs, strict=True) if spec in ("user_input", "constant_input")]
        returned = zip(body.outputs, module["signature"]["output_specs"], strict=True)
        guards = document.get("guards_code")
        return Program(
            body,
            dict(zip(_paths(module["module_call_graph"][0]["signature"]), fed, strict=True)),
            [each.name for each, spec in returned if isinstance(each, Ref) and "user_output" in spec],
            {
                name: (_limit(each["min_val"]), _limit(each["max_val"]))
                for name, each in document["range_constraints"].items()
            },
            None if guards is None else [_of(str, each) for each in guards],
        )
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, StopIteration, RecursionError, OverflowError) as error:
        raise InputError(f"its graph doesn't follow torch's schema ({error!r})") from None


def _of(kind: type[Kind], value: Any) -> Kind:
    if type(value) is not kind or (isinstance(value, int) and value.bit_length() > 64):
        raise TypeError(f"expected {kind.__name__}, found {str(value)[:40]}")
    return value


def _limit(value: Any) -> int | None:
    return None if value is None else _of(int, value)


def _size(record: dict[str, Any]) -> int | str:
    return _of(int, record["as_int"]) if "as_int" in record else _of(str, record["as_expr"]["expr_str"])


def _example(record: dict[str, Any]) -> int:
    return _of(int, (record["as_expr"]["hint"] if "as_expr" in record else record)["as_int"])


def _paths(signature: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    """The leaves of the tree of `forward`'s arguments, as torch's guards name them."""
    positional, keywords = json.loads(signature["in_spec"])[1]["children_spec"]
    names = signature.get("forward_arg_names") or ()
    for position, child in enumerate(positional["children_spec"]):
        yield from _leaves(child, (str(names[position]) if position < len(names) else f"args_{position}",))
    yield from _leaves(keywords, ())


def _leaves(spec: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if spec["type"] is None:
        yield path
        return
    children, context = spec["children_spec"], spec["context"]
    keys = json.loads(context) if isinstance(context, str) and context.startswith("[") else None
    if keys and isinstance(keys[0], list):  # a dataclass lists the fields that it has, then those that are `None`
        keys = keys[0]
    for key, child in zip(keys if keys and len(keys) == len(children) else range(len(children)), children, strict=True):
        yield from _leaves(child, (*path, str(key)))


class _Reader:
    def __init__(self) -> None:
        self._places: dict[str, tuple[str, int]] = {}

    def body(self, graph: dict[str, Any], depth: int) -> Body:
        if depth > MOST_NESTING:
            raise InputError(f"its graphs may nest at most {MOST_NESTING} deep")
        inputs, outputs = ([self._argument(each, depth) for each in graph[key]] for key in ("inputs", "outputs"))
        return Body(inputs, [self._node(each, depth) for each in graph["nodes"]], flat(outputs), graph)

    def _node(self, node: dict[str, Any], depth: int) -> Node:
        operator = ".".join(_of(str, node["target"]).removeprefix("torch.ops.").split(".")[:2])
        arguments = [(_of(str, each["name"]), self._argument(each["arg"], depth)) for each in node["inputs"]]
        given = flat([self._argument(each, depth) for each in node["outputs"]])
        outputs = [each if type(each) is Ref else None for each in given]
        name = node.get("name") or next((each.name for each in outputs if each), operator)
        file, line = self._place(node["metadata"].get("stack_trace", ""))
        return Node(operator, arguments, outputs, Span(str(name), file, line))

    def _place(self, trace: str) -> tuple[str, int]:
        """The innermost line of the user's own code."""
        if trace not in self._places:
            own = [(file, int(line)) for file, line in _STACK_LINE.findall(trace) if not _NOT_THE_USERS.search(file)]
            self._places[trace] = own[-1] if own else ("", 0)
        return self._places[trace]

    def _argument(self, union: dict[str, Any], depth: int) -> Any:
        ((kind, value),) = union.items()
        if kind == "as_tensor":
            return Ref(_of(str, value["name"]))
        if kind in _LITERALS:
            return _of(_LITERALS[kind], value)
        if kind in _SCALARS and "as_name" in value:
            return Ref(_of(str, value["as_name"]), _SCALARS[kind])
        if kind in _SCALARS or kind == "as_optional_tensor":
            return self._argument(value, depth)
        match kind:
            case "as_float":
                return float(value)  # infinities are saved as text
            case "as_scalar_type":
                return _DTYPES.get(value, "a dtype that relsolve doesn't know")
            case "as_memory_format":
                return _MEMORY_FORMATS.get(value)
            case "as_complex":
                return complex(float(value["real"]), float(value["imag"]))
            case "as_graph":
                return self.body(value["graph"], depth + 1)
            case "as_nested_tensors":
                return [self._argument({"as_tensors": each}, depth) for each in value]
            case "as_int_lists" | "as_float_lists":
                return [self._argument({kind.replace("_list", ""): each}, depth) for each in value]
        if kind.endswith("s") and type(value) is list:
            return [self._argument({kind[:-1]: each}, depth) for each in value]
        return None  # `None` itself, or a device, a layout or the like


def flat(items: list[Any]) -> list[Any]:
    """Arguments, with each list among them opened."""
    return [each for item in items for each in (item if type(item) is list else [item])]


def references(argument: Any) -> list[Ref]:
    """The values that an argument names."""
    if type(argument) is list:
        return [each for item in argument for each in references(item)]
    return [argument] if type(argument) is Ref else []
