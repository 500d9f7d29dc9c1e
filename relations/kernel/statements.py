"""Loops, calls, and the statements whose result type is fixed."""

from collections.abc import Sequence

from relsolve import (
    Body,
    Dim,
    DType,
    Iteration,
    RefType,
    Region,
    Reporter,
    Tensor,
    TensorType,
    TupleType,
    Type,
    TypeCall,
    Unknown,
    iterate,
    maximum,
)

from ..checks import known
from .common import INT32, as_int32, operator
from .memory import container, convey, pointee
from .types import EXTERNAL, FIELD, OPAQUE, QUANT_ARRAY, STACK, arguments

_NOTHING = TupleType(())

_FIXED_RESULTS: dict[str, Type] = {
    "block_corner_index integer_offset internal_call linearize loop_index loop_linear_index": INT32,
    "snode_activate snode_append snode_deactivate snode_is_active snode_length": INT32,
    "snode_get_addr": TensorType(DType.UINT64, ()),
    "get_root snode_allocate": RefType(OPAQUE),
    "bit_struct_store": _NOTHING,
}


def _fixed(names: str, result: Type) -> None:
    @operator(names)
    def statement(r: Reporter, operands: Sequence[Type], out: Type) -> None:
        r.assign(out, result)


for _names, _result in _FIXED_RESULTS.items():
    _fixed(_names, _result)


@operator("assume_in_range loop_unique")
def hint(r: Reporter, value: Type, others: Sequence[Type], out: Type) -> None:
    """A value, with a promise to the optimiser."""
    r.assign(out, value)


@operator("shape_along_axis")
def shape_along_axis(r: Reporter, tensor: Type, out: Type, *, axis: int) -> None:
    """One size of an external tensor."""
    r.assign(out, INT32)
    r.axis(axis, len(container(r, tensor, EXTERNAL)[1]))


@operator("snode_lookup")
def snode_lookup(r: Reporter, node: Type, index: Tensor, out: Type) -> None:
    """A pointer to a cell of a node. Only in an array of quantised numbers does a cell have a type."""
    array = arguments(known(r, pointee(r, node)), QUANT_ARRAY)
    r.assign(out, RefType(array[0] if array else OPAQUE))
    as_int32(r, (index,), "indices", 1)


@operator("get_child")
def get_child(r: Reporter, cell: Type, field: Type, out: Type, *, physical_dtype: DType | None = None) -> None:
    """A pointer to a field's element in a cell; or, for bit-vectorised access, to the word that holds it."""
    pointee(r, cell)
    element, _ = container(r, field, FIELD)
    r.assign(out, RefType(TensorType(physical_dtype, ()) if physical_dtype else element))


def _loop(r: Reporter, body: Body, ranges: Sequence[tuple[Dim | None, Dim | None]], out: Type) -> None:
    """Runs the body on each combination of indices. A bound is `None` if only a run can tell it."""
    r.assert_eq(len(body.params), len(ranges), "the body takes one parameter for each index")
    for param in body.params:
        if isinstance(getattr(param, "dtype", None), DType):
            r.assign(param, INT32, "a loop index is int32")
    r.assign(out, _NOTHING)

    def run(outside: Reporter, indices: Sequence[Type]) -> None:
        if len(indices) == len(ranges):
            body.run(outside, indices)
            return
        begin, end = ranges[len(indices)]

        def iteration(inside: Reporter, number: Dim, carried: Sequence[Type]) -> Iteration:
            run(inside, (*indices, INT32 if begin is None else TensorType(DType.INT32, (), (begin + number,))))
            return Iteration(True, ())

        count = None if begin is None or end is None else outside.simplify(maximum(end - begin, 0))
        iterate(outside, (), count, None if count is None else True, iteration)

    run(r, ())


@operator("range_for")
def range_for(r: Reporter, begin: Tensor, end: Tensor, out: Type, *, body: Body) -> None:
    """Runs `body(i)` from `begin` up to `end`, which are cast to int32."""
    as_int32(r, (begin, end), "loop bounds")
    first, last = (each.values[0] if each.values else None for each in (begin, end))
    _loop(r, body, [(first, last)], out)


@operator("struct_for")
def struct_for(r: Reporter, field: Type, out: Type, *, body: Body) -> None:
    """Runs `body(i, j, ...)` on the indices of each element of a field or an external tensor."""
    name = EXTERNAL if arguments(known(r, field), EXTERNAL) else FIELD
    _loop(r, body, [(0, size) for size in container(r, field, name)[1]], out)


@operator("call")
def call(r: Reporter, args: Sequence[Type], out: Type, *, callee: Region) -> None:
    """A call whose arguments are cast to the parameters' dtypes, as a store would cast them."""
    r.assert_eq(len(args), len(callee.params), "there is one argument for each parameter")
    r.assign(out, callee.result)
    for position, (arg, param) in enumerate(zip(args, callee.params, strict=True)):
        if isinstance(getattr(r.resolve(param), "dtype", None), Unknown):  # the callee takes any dtype
            r.assign(param, arg, f"argument {position} has the type of its parameter")
        convey(r, param, arg, position, f"argument {position}")


@operator("stack_alloca")
def stack_alloca(r: Reporter, out: Type, *, dtype: DType) -> None:
    """A new stack of scalars."""
    r.assign(out, TypeCall(STACK, (TensorType(dtype, ()),)))


@operator("stack_pop stack_top stack_top_adjoint")
def stack_top(r: Reporter, stack: Type, out: Type) -> None:
    """An element."""
    r.assign(stack, TypeCall(STACK, (out,)), "the operand is a stack of the elements")


@operator("stack_accumulate_adjoint stack_push")
def stack_push(r: Reporter, stack: Type, value: Type, out: Type) -> None:
    """The value has exactly the elements' type: nothing is cast."""
    r.assign(out, value)
    stack_top(r, stack, out)
