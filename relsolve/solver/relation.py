"""The `relation` decorator, and the registry that finds a relation by name."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from importlib import import_module
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar, Unpack, get_args, get_origin, get_type_hints

from relsolve.errors import InputError
from relsolve.solver.attributes import Expectation, expectation
from relsolve.solver.reporter import Reporter
from relsolve.solver.views import Stop, Suspend, View
from relsolve.types import TensorType, Type, Unknown
from relsolve.types.base import HAS_UNKNOWN
from relsolve.types.constraints import Attributes, RelationFunction
from relsolve.types.region import Body

Rule = TypeVar("Rule", bound=Callable[..., None])

_OUTPUT_NAME = re.compile(r"outs?(_\w+|\d+)?")
_MOST_PLANNED = 64
_VARARGS, _VARKEYWORDS = 0x04, 0x08


class _Parameter(NamedTuple):
    name: str
    many: bool  # `Sequence[...]`
    optional: bool  # `... | None`
    viewed: bool  # `Tensor`, rather than a `Type` of any kind
    is_output: bool


class _Plan(NamedTuple):
    """How so many inputs and outputs go to a rule's parameters."""

    parameters: list[tuple[int, _Parameter]]  # of each argument
    unused: list[_Parameter]  # outputs that the rule gives and nothing takes
    arrange: Callable[[list[Any]], tuple[Any, ...]]  # from the arguments, the unused outputs, the reporter and `None`


class Relation:
    """A rule, `(reporter, *inputs, *outputs, **attributes)`, in the form that the solver calls.

    The outputs start at the parameter named `out`, `outs` or `out_*`; without one, the last is the output.
    Each is annotated `Tensor` or `Type`, perhaps `| None`, perhaps in a `Sequence`, which takes all that is left.
    Attributes are keyword-only, and the rule is given those that it names. A `strict` relation refuses any other
    attribute, and a value that doesn't fit its annotation; a `typed` one refuses only such a value. A rule may name
    attributes in a `TypedDict`, as `**attrs: Unpack[...]`.
    """

    hides_output = True  # only a `View` holds it, so the solver may skip the union-find: see `Reporter.slot`

    def __init__(self, name: str, rule: Callable[..., None], *, strict: bool = False, typed: bool = False) -> None:
        self.__name__, self.strict, self.typed = name, strict, typed
        self.rule = rule
        code = rule.__code__
        positional = code.co_varnames[1 : code.co_argcount]
        if not positional or code.co_flags & _VARARGS:
            raise TypeError(f"relation {name} must name its reporter, its inputs and its outputs")
        split = next((i for i, each in enumerate(positional) if _OUTPUT_NAME.fullmatch(each)), len(positional) - 1)
        annotations = [rule.__annotations__.get(each, "Tensor") for each in positional]
        parameters = [_parameter(each, annotations[i], i >= split) for i, each in enumerate(positional)]
        self.inputs, self.outputs = parameters[:split], parameters[split:]
        self.attributes = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
        self.required = [each for each in self.attributes if each not in (rule.__kwdefaults__ or {})]
        self.takes_any_attribute = bool(code.co_flags & _VARKEYWORDS)
        self._names = frozenset(self.attributes)
        self._plans: dict[tuple[int, int], _Plan] = {}

    def __call__(self, args: Sequence[Any], num_inputs: int, attrs: Attributes, reporter: Reporter) -> bool:
        reporter.stops = True
        try:
            plan = self._plans.get((num_inputs, len(args))) or self._plan(num_inputs, len(args), reporter)
            given: list[Any] = [*args, reporter, None]
            for position, parameter in plan.parameters:
                arg = given[position]
                if type(arg) is not TensorType or arg.flags & HAS_UNKNOWN:
                    is_plain = type(arg) is Unknown and parameter.viewed
                    given[position] = View(reporter, arg) if is_plain else _operand(reporter, parameter, arg)
            if plan.unused:
                given[-2:-2] = [_operand(reporter, parameter, None) for parameter in plan.unused]
            operands = plan.arrange(given)
            if self.attributes or self.takes_any_attribute or (self.strict and attrs):
                self.rule(*operands, **self._keywords(attrs, reporter))
            else:
                self.rule(*operands)
        except Suspend:
            return False
        except Stop:
            reporter.failed = True
        finally:
            reporter.stops = False
        return True

    def prepared(self, inputs: Sequence[Type | None]) -> RelationFunction | None:
        """The direct form, for uses with one output, known tensors where `inputs` has them, and attributes that `fit`.

        All that `__call__` checks and arranges on each use is done once. `None` if such uses need the general form.
        """
        plan = self._plans.get((len(inputs), len(inputs) + 1))
        if plan is None or plan.unused:
            return None
        for (_, parameter), given in zip(plan.parameters, inputs, strict=False):
            if not (parameter.optional if given is None else type(given) is TensorType and given.ranked):
                return None
        if not plan.parameters[-1][1].viewed:
            return None
        rule, arrange = self.rule, plan.arrange

        def direct(args: Sequence[Any], num_inputs: int, attrs: Attributes, reporter: Reporter) -> bool:
            reporter.stops = True
            given: list[Any] = [*args, reporter, None]
            given[num_inputs] = View(reporter, given[num_inputs])
            rule(*arrange(given), **attrs)
            return True

        vars(direct)["hides_output"], direct.__name__ = True, self.__name__
        return direct

    def fit(self, attrs: Attributes) -> bool:
        """Whether the rule can be given these attributes as they are, with nothing to check."""
        is_exact = self.takes_any_attribute or self._names.issuperset(attrs)
        return is_exact and not (self.strict or self.typed) and all(map(attrs.__contains__, self.required))

    def _plan(self, num_inputs: int, num_args: int, reporter: Reporter) -> _Plan:
        taken: list[_Parameter] = []
        unused: list[_Parameter] = []
        picks: list[int | slice] = [-2]
        for parameters, end, role in ((self.inputs, num_inputs, "input"), (self.outputs, num_args, "output")):
            start = len(taken)
            for position, parameter in enumerate(parameters):
                if parameter.many:
                    count = max(0, end - len(taken) - (len(parameters) - position - 1))
                    picks.append(slice(len(taken), len(taken) + count))
                    taken += [parameter] * count
                elif len(taken) < end:
                    picks.append(len(taken))
                    taken.append(parameter)
                elif parameter.optional or not parameter.is_output:
                    picks.append(-1)
                    _operand(reporter, parameter, None)
                else:
                    picks.append(num_args + len(unused))
                    unused.append(parameter)
            if (most := len(taken) - start) < end - start:
                label = f"it has at most {most} {role}{'s' * (most != 1)}"
                reporter.refuse("bad-arity", label, f"it has {end - start}")
        plan = _Plan(list(enumerate(taken)), unused, itemgetter(*picks))
        if num_args <= _MOST_PLANNED:
            self._plans[num_inputs, num_args] = plan
        return plan

    def _keywords(self, attrs: Attributes, reporter: Reporter) -> Attributes:
        for name in self.required:
            if name not in attrs:
                reporter.refuse("bad-attribute", f"attribute `{name}` is given")
        if self.strict or self.typed:
            self._check(attrs, reporter)
        return attrs if self._names.issuperset(attrs) else self.taken(attrs)

    def within_arity(self, num_inputs: int, num_outputs: int) -> list[int]:
        """How many of so many inputs, and of so many outputs, the rule has parameters for."""
        return [
            count if any(each.many for each in parameters) else min(count, len(parameters))
            for parameters, count in ((self.inputs, num_inputs), (self.outputs, num_outputs))
        ]

    def taken(self, attrs: Attributes) -> Attributes:
        """The attributes that the rule asks for."""
        return attrs if self.takes_any_attribute else {name: attrs[name] for name in self.attributes if name in attrs}

    def accepts(self, attrs: Attributes) -> bool:
        """Whether the attributes, all of which the rule names, fit their annotations and include the required ones."""
        expected = self._expectations
        for name, value in attrs.items():
            if not expected[name].admits(value):
                return False
        return all(map(attrs.__contains__, self.required))

    def takes_tensor_as(self, name: str) -> bool:
        """Whether the annotation of this attribute names tensors, as that of an index does."""
        expected = self._expectations.get(name)
        return expected is not None and expected.admits(TensorType(None, None)) and not expected.admits(object())

    def _check(self, attrs: Attributes, reporter: Reporter) -> None:
        for name, value in attrs.items():
            expected = self._expectations.get(name)
            if expected and not expected.admits(value):
                reporter.refuse("bad-attribute", f"attribute `{name}` is {expected.description}", f"it is {value!r}")
            elif not expected and self.strict and not self.takes_any_attribute:
                known = ", ".join(f"`{each}`" for each in self.attributes)
                label = f"its attributes are among {known}" if known else "it has no attributes"
                reporter.refuse("bad-attribute", label, f"it is given `{name}`")

    @cached_property
    def _expectations(self) -> dict[str, Expectation]:
        hints = get_type_hints(self.rule)
        named = {name: hints.get(name, Any) for name in self.attributes}
        for hint in hints.values():
            if get_origin(hint) is Unpack:
                named |= get_type_hints(get_args(hint)[0])
        return {name: expectation(hint) for name, hint in named.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return find_relation, (self.__name__,)

    def __repr__(self) -> str:
        return f"<relation {self.__name__}>"


def _parameter(name: str, annotation: object, is_output: bool) -> _Parameter:
    words = re.findall(r"\w+(?![\w.])", str(annotation))
    many = "Sequence" in words or "list" in words
    return _Parameter(name, many, "None" in words or "Optional" in words, "Type" not in words, is_output)


def _operand(reporter: Reporter, parameter: _Parameter, arg: Any) -> Any:
    """What a rule is given for an argument that is not a tensor with a known dtype and rank."""
    if arg is None:
        if parameter.optional:
            return None
        if not parameter.is_output:
            reporter.refuse("bad-arity", f"input `{parameter.name}` is given")
        arg = Unknown()
    if not parameter.viewed:
        return arg
    if type(arg) is not Unknown and type(arg) is not TensorType:
        reporter.refuse("type-mismatch", "operands are tensors", f"{arg} is not one")
    return View(reporter, arg)


_registered: dict[str, RelationFunction] = {}


def register(name: str, func: RelationFunction) -> None:
    """Make a relation of the form `(args, num_inputs, attrs, reporter) -> bool` known by name."""
    _load_dialect(name)
    if name in _registered:
        raise InputError(f"a relation named {name!r} is already registered")
    _registered[name] = func


def relation(*names: str, strict: bool = False, typed: bool = False) -> Callable[[Rule], Rule]:
    """Register a rule under each name, such as `"onnx.MatMul"`. See `Relation` for its signature."""

    def decorate(rule: Rule) -> Rule:
        for name in names:
            register(name, Relation(name, rule, strict=strict, typed=typed))
        return rule

    return decorate


def find_relation(name: str) -> RelationFunction | None:
    """The relation of this name, if any. What precedes the last dot is the dialect, which is loaded on first use."""
    if name not in _registered:
        _load_dialect(name)
    return _registered.get(name)


def relation_names(dialect: str) -> list[str]:
    """The full names of the dialect's relations, in order."""
    _load_dialect(f"{dialect}.")
    return sorted(name for name in _registered if name.rpartition(".")[0] == dialect)


def _load_dialect(name: str) -> None:
    dialect = name.rpartition(".")[0]
    installed = _dialect_modules(tuple(sys.path)) if dialect else {}
    for module in installed.get(dialect) or installed.get(dialect.partition(".")[0], []):  # as for `tensor.linalg`
        try:
            import_module(module)
        except Exception as error:
            raise InputError(f"the dialect {dialect!r} failed to load from {module}: {error!r}") from error


@lru_cache(maxsize=1)
def _dialect_modules(search_path: tuple[str, ...]) -> dict[str, list[str]]:
    """The modules that add to each dialect, by the entry points of what is installed on `sys.path`."""
    from importlib.metadata import entry_points

    modules: dict[str, list[str]] = {}
    for entry in entry_points(group="relsolve.dialects"):
        modules.setdefault(entry.name, []).append(entry.module)
    return modules


@cache
def runs_its_regions(func: RelationFunction) -> bool:
    """Whether an attribute is a `Body`, which a front end hands over without checking a call of it."""
    return isinstance(func, Relation) and Body in get_type_hints(func.rule).values()
