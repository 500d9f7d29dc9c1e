"""What Relay's type solver and inferencer do, numbered by behaviour, and what they lack."""

from itertools import permutations, product

import numpy
import pytest

from relsolve import (
    Call,
    Constant,
    FuncType,
    GenericFuncType,
    Infix,
    InputError,
    Op,
    RelationError,
    Solver,
    TensorType,
    TupleType,
    TypeCall,
    TypeParam,
    TypeRelation,
    Unknown,
    Var,
    find_relation,
    ir,
    join,
    parse_type,
    register,
    relation,
    symbol,
)
from relsolve.ir.generics.calls import call
from tests.ir.programs import LISTS, check, only_error, required, returned, well_typed

T = parse_type
a, b, c = map(TypeParam, "abc")
VECTOR, MATRIX = T("f32[10]"), T("f32[10, 20]")


def identity(args, num_inputs, attrs, reporter):
    return reporter.assign(args[1], args[0])


def broadcast(args, num_inputs, attrs, reporter):
    return find_relation("tensor.add")(args, num_inputs, attrs, reporter)


@relation("relay_tests.bias_add")
def bias_add(r, x, bias, out):
    r.assign(bias, TensorType(x.dtype, x.shape[1:2]))
    r.assign(out, x)


@relation("relay_tests.broken")
def broken(r, x, out):
    raise KeyError("no such layout")


register("relay_tests.plus", find_relation("tensor.add"))
register("relay_tests.copy", identity)


def pair(*fields):
    return TupleType(fields)


def forall(params, args, result):
    return GenericFuncType(args, result, params)


def added(solver, func, *inputs):
    solver.add(TypeRelation(func, [*inputs, out := Unknown()], len(inputs)))
    return out


def unified(first, second):
    solver = Solver()
    assert solver.unify(first, second) and solver.solve()
    return solver


def test_01_broadcast_through_identity():
    solver = Solver()
    first = added(solver, broadcast, MATRIX, T("f32[10, 1]"))
    second = added(solver, broadcast, added(solver, identity, first), T("f32[10, 1, 1]"))
    assert solver.solve() and solver.resolve((first, second)) == (MATRIX, T("f32[10, 10, 20]"))


def test_02_a_waiting_broadcast_finishes_from_a_later_output():
    solver, operand = Solver(), Unknown()
    result = added(solver, broadcast, MATRIX, operand)
    assert solver.solve() and len(solver.stuck) == 1
    solver.add(TypeRelation(identity, [operand, T("f32[10, 1, 1]")], 1))
    assert solver.solve() and not solver.stuck and solver.resolve(result) is T("f32[10, 10, 20]")


@pytest.mark.parametrize(
    "around",
    [
        lambda t: pair(t, t),
        lambda t: pair(pair(VECTOR, pair(t)), t),
        lambda t: TypeCall("List", [TypeCall("Option", [t])]),
        lambda t: FuncType([t, pair(t)], FuncType([], t)),
    ],
)
def test_03_unknowns_bind_at_any_depth(around):
    unknown = Unknown()
    assert unified(around(unknown), around(MATRIX)).resolve(unknown) is MATRIX


def test_04_a_swapped_pair_merges_its_unknowns():
    x, y = Unknown(), Unknown()
    assert unified(pair(x, y), pair(x, y)).resolve(pair(x, y)) is pair(x, y)
    solver = unified(pair(x, y), pair(y, x))
    assert solver.resolve(x) is solver.resolve(y)


def test_05_identity_fills_every_leaf():
    solver, leaves = Solver(), [Unknown() for _ in range(3)]
    known = pair(pair(VECTOR, MATRIX), VECTOR)
    solver.add(TypeRelation(identity, [known, pair(pair(*leaves[:2]), leaves[2])], 1))
    assert solver.solve() and solver.resolve(tuple(leaves)) == (VECTOR, MATRIX, VECTOR)


def test_06_solving_is_incremental():
    solver, field = Solver(), Unknown()
    copy = added(solver, identity, added(solver, identity, pair(field, VECTOR)))
    assert solver.solve() and solver.unify(field, MATRIX) and solver.solve()
    assert solver.resolve(copy) is pair(MATRIX, VECTOR)


def test_07_a_named_type_unifies_only_with_itself():
    assert Solver().unify(TypeCall("Nat"), TypeCall("Nat"))
    assert not Solver().unify(TypeCall("Nat"), TypeCall("Peano"))


def test_08_an_unknown_binds_to_a_type_parameter():
    unknown = Unknown()
    solver = unified(forall([a, b], [a, b], a), forall([a, b], [a, b], unknown))
    assert solver.resolve(unknown) is a


@pytest.mark.parametrize(
    ("general", "special"),
    [
        (forall([a, b, c], [a, b], c), forall([a], [a, a], a)),
        (forall([a, b, c], [pair(a, pair(b, c))], c), forall([a], [pair(a, pair(a, a))], a)),
        (forall([a, b, c], [a, b], c), forall([a], [a, a], pair())),
        (forall([a, b, c], [a, b], c), FuncType([VECTOR, VECTOR], pair())),
    ],
)
def test_09_a_generic_function_and_its_instance_give_the_instance(general, special):
    assert_unify_to(special, general)
    assert join(general, special) is special is join(special, general)


def assert_unify_to(special, general):
    """An unknown that meets both ends as the instance, in whichever order and on whichever side."""
    for (first, second), is_flipped in product(permutations((general, special)), (False, True)):
        solver, x, y = Solver(), Unknown(), Unknown()
        assert solver.unify(x, first) and solver.unify(y, second)
        before = solver.snapshot()
        assert solver.unify(*(pair(y), pair(x))[:: -1 if is_flipped else 1]) and solver.solve()
        assert solver.resolve(x) is solver.resolve(y) is special
        solver.rollback(before)
        assert solver.resolve(x) is first and solver.resolve(y) is second


def rejected_pairs():
    x = Unknown()
    yield pair(x, x), pair(VECTOR, MATRIX)
    yield TypeCall("Pair", [x, x]), TypeCall("Pair", [VECTOR, MATRIX])
    yield x, pair(x, x)
    yield TypeCall("List", [x]), TypeCall("Option", [x])
    yield forall([a, b, c], [a, b], c), forall([a, b, c], [b, c], pair(a))


@pytest.mark.parametrize(("first", "second"), list(rejected_pairs()))
def test_10_rejections(first, second):
    solver = Solver()
    assert not solver.unify(first, second) and len(solver.diagnostics) == 1


def test_11_the_nested_case_on_which_relay_crashes():
    general = forall([a, b, c], [a, pair(b, c)], pair(a, b, c))
    special = forall([a, c], [a, pair(a, c)], pair(a, a, c))
    assert_unify_to(special, general)
    assert join(general, special) is special is join(special, general)


def test_12_integer_widths_mix_and_a_bias_is_inferred_from_its_use():
    narrow, wide = (TensorType("f32", [width(4), width(8)]) for width in (numpy.int32, numpy.int64))
    assert narrow is wide
    result = well_typed("def main(x: f32[n, 8, 5], bias):\n  return relay_tests.bias_add(x, bias)")
    assert str(result.types["main.bias"]) == "float32[8]"


def test_13_let_operators_tuples_and_free_variables():
    result = well_typed("""
        def main(x: f32[10, 4], y: f32[5, 10, 1]):
            z = tensor.log(x)
            both = (z + y, x < y)
            return both[1], both[0]
    """)
    assert returned(result) == "(bool[5, 10, 4], float32[5, 10, 4])"
    free = ir.infer_expression(Infix("+", (Var("x"), Var("y"))), x="f32[n, 1]", y="f32[3]")
    assert returned(free) == "float32[n, 3]"


def test_14_recursion_takes_its_result_from_the_base_case_or_the_annotation():
    result = well_typed("""
        def main(n: int32, x: f32[3]):
            return x if n == 0 else main(n - 1, tensor.log(x))
        def spin(x: f32[3]) -> int32[2]:
            return spin(x)
    """)
    assert (returned(result), returned(result, "spin")) == ("float32[3]", "int32[2]")


def test_15_a_parameter_that_is_called_is_a_function():
    result = well_typed("def main(x: int32, f) -> f32:\n  return f(x)")
    assert str(result.types["main.f"]) == "Fn[[int32], float32]"


def test_16_a_polymorphic_identity_is_a_value():
    result = well_typed(
        LISTS,
        """
        def same(x: A) -> A:
            return x
        def apply(f: Fn[[A], B], x: A) -> B:
            return f(x)
        def get():
            return same
        def main(flag: bool, x: f32[n]):
            either = same if flag else lambda y: y
            return apply(same, x), get()(flag), either(x)
        """,
    )
    assert returned(result) == "(float32[n], bool, float32[n])"


def test_17_a_local_function_is_used_at_two_types():
    result = well_typed("def main(x: f32[n], y: bool):\n  twin = lambda v: (v, v)\n  return twin(x), twin(y)")
    assert returned(result) == "((float32[n], float32[n]), (bool, bool))"


def test_18_references():
    result = well_typed("def main(x: f32[n]):\n  cell = ref(x)\n  return cell, load(cell), store(cell, -x)")
    assert returned(result) == "(Ref[float32[n]], float32[n], ())"


def test_19_type_arguments_are_recorded():
    result = well_typed(
        LISTS, "def first(x: A, y: f32[k]):\n  return x\ndef main(v: f32[7]):\n  return first(v + v, v)"
    )
    calls = {type(each): each for each in ir.walk(result.module.functions[1])}
    assert result.type_arguments(calls[Call]) == {"A": T("f32[7]"), "k": 7}
    assert list(result.type_arguments(calls[Infix]).values()) == [T("f32[7]")] * 2


def test_20_constructors_and_matches():
    result = well_typed(
        LISTS,
        """
        def main(x: f32[n], flag: bool):
            return List.Cons(x, List.Nil()), List.Cons(flag, List.Nil())
        def head(items):
            match items:
                case List.Cons(first, _):
                    first: int32
                    return first
                case List.Nil():
                    return int32(0)
                case _:
                    return int32(1)
        """,
    )
    assert returned(result) == "(List[float32[n]], List[bool])"
    assert str(result.types["head"]) == "Fn[[List[int32]], int32]"


def test_21_an_open_dim_leaves_the_argument_precise():
    result = well_typed("""
        def any_length(x: f32[_]):
            return x
        def main(x: f32[10]):
            return x, any_length(x)
        def convolve(x: f32[_, _, _, _], w: f32[8, 3, 3, 3]):
            return tensor.conv(x, w)
    """)
    assert returned(result) == "(float32[10], float32[10])"
    assert returned(result, "convolve") == "float32[x_0, 8, x_2 - 2, x_3 - 2]"


def test_22_user_operators():
    result = well_typed("def main(x: f32[n, 1], y: f32[3]):\n  return relay_tests.copy(relay_tests.plus(x, y))")
    assert returned(result) == "float32[n, 3]"
    with pytest.raises(RelationError, match=r"relay_tests\.broken at test\.rel:2:10") as raised:
        check("def main(x: f32):\n  return relay_tests.broken(x)")
    assert isinstance(raised.value.__cause__, KeyError)
    with pytest.raises(InputError, match="already registered"):
        register("relay_tests.copy", identity)


@pytest.mark.parametrize("name", ["tensor.argmax", "tensor.argmin"])
@pytest.mark.parametrize("length", [numpy.int32(5), numpy.int64(2**40)])
def test_23_an_index_is_as_wide_as_a_dim_which_always_has_64_bits(name, length):
    index = Op(name, (Var("x"),), {"axis": Constant(1)})
    assert returned(ir.infer_expression(index, x=TensorType("f32", [3, length]))) == "int64[3]"


def test_a_function_type_carries_relations_and_requirements_to_each_call():
    n = symbol("n")
    sums = GenericFuncType([a, T("f32[n]")], c, [a, c, n], [n >= 2], [TypeRelation("tensor.add", [a, a, c], 2)])
    solver = Solver()
    results = [call(solver.reporter(), sums, [T(x), T(y)]).result for x, y in [("i32[3]", "f32[k]"), ("f32", "f32[2]")]]
    assert solver.solve() and results == [T("i32[3]"), T("f32")]
    assert list(map(str, solver.requirements)) == ["k >= 2"]
    assert not call(solver.reporter(), sums, [VECTOR, T("f32[1]")]).result.parts and not solver.ok


def test_a_function_is_generic_in_its_dims_and_a_caller_meets_its_requirements():
    project = "def project(x: f32[n, k], w: f32[64, m]):\n  return x @ w\n"
    result = well_typed(project, "def main(x: f32[k, 2*n], w: f32[64, 64]):\n  return project(project(x, w), w[:, :3])")
    assert (returned(result), required(result)) == ("float32[k, 3]", ["n == 32"])
    error = only_error(project, "def main(x: f32[5, 32], w: f32[64, 3]):\n  return -project(x, w)")
    assert error.span.line == 4 and "inner dimensions agree, for matmul on line 2" in error.message


def test_a_type_that_stays_unknown_is_reported_once_with_its_relation():
    (warning,) = well_typed("def main(x, w: f32[3, 4]):\n  y = x @ w\n  return tensor.sum(y @ w.T)").diagnostics
    assert (warning.code, warning.span.line) == ("unknown-type", 2)
    assert "`x`" in warning.message and "tensor.matmul" in warning.message


def test_a_named_type_has_its_arity():
    assert (
        "takes 1 type argument, but it has 2" in only_error(LISTS, "def main(x: List[f32, f32]):\n  return x").message
    )
