"""The general solver, with relations of the tests' own."""

import pickle
import random
from itertools import pairwise

import pytest
from relsolve.relations.rules import layout, linear

from relsolve import (
    InputError,
    RelationError,
    Solver,
    Span,
    TensorType,
    TupleType,
    TypeRelation,
    parse_dim,
    parse_type,
    relation,
    symbol,
)
from relsolve.solver.control.branches import conditional

T = parse_type
n, m = symbol("n"), symbol("m")


@relation("solver_tests.matmul")
def matmul(r, a, b, out):
    r.assign(out, TensorType(r.same_dtype(a, b), linear.matmul(r, a.shape, b.shape)))


@relation("solver_tests.concat")
def concat(r, parts: "list", out, *, axis=0):
    r.same_rank(*parts, out)
    r.assign(out, TensorType(r.same_dtype(*parts), layout.concat(r, [part.shape for part in parts], axis)))


@relation("solver_tests.add")
def add(r, a, b, out):
    r.assign(out, TensorType(r.same_dtype(a, b), r.broadcast(a.shape, b.shape)))


@relation("solver_tests.unique")
def unique(r, x, like, out):
    count = r.opaque(at_most=x.shape[0])
    r.assign(out, TensorType(x.dtype, (count, *like.shape)))


def identity(args, num_inputs, attrs, reporter):
    return reporter.assign(args[1], args[0])


def apply(solver, name, *inputs, node="", **attrs):
    inputs = [T(each) if isinstance(each, str) else each for each in inputs]
    return solver.apply(f"solver_tests.{name}", inputs, attrs, span=Span(node))[0]


def shown(solver, *types):
    return [str(solver.resolve(each)) for each in types]


def required(solver):
    return [str(each) for each in solver.requirements]


def test_an_input_is_inferred_from_an_output_through_matmul_and_concat():
    solver, x = Solver(), T("Tensor[_, _]")
    y = apply(solver, "matmul", apply(solver, "concat", x, "f32[3, _]"), "f32[64, n]")
    assert solver.unify(y, T("f32[s + 5, n]")) and solver.solve()
    assert shown(solver, x) == ["float32[s + 2, 64]"]


def test_a_rank_flows_backwards_through_concat():
    solver, x, y = Solver(), T("_"), T("_")
    solver.add(TypeRelation("solver_tests.concat", [x, y, T("f32[n, 4]")], 2))
    assert solver.solve()
    assert shown(solver, x, y) == ["float32[_, 4]"] * 2
    solver.unify(x, T("f32[3, 4]"))
    assert solver.solve()
    assert shown(solver, y) == ["float32[n - 3, 4]"]
    assert required(solver) == ["n >= 3"]


def test_off_by_one_is_rejected_once():
    solver = Solver()
    y = apply(solver, "matmul", "f32[m, k]", "f32[k + 1, n]", node="product")
    apply(solver, "add", y, "f32[2]")
    assert not solver.solve()
    assert [(each.severity, each.node) for each in solver.diagnostics] == [("error", "product")]
    assert "inner dimensions agree" in solver.diagnostics[0].message


def test_two_uses_that_disagree_are_both_named():
    solver, x = Solver(), T("f32[2, n]")
    apply(solver, "matmul", x, "f32[3, 2]", node="here")
    apply(solver, "matmul", apply(solver, "add", x, x), "f32[4, 2]", node="there")
    assert not solver.solve()
    (error,) = solver.diagnostics
    assert [(each.node, str(each.stated)) for each in error.evidence] == [("here", "n == 3"), ("there", "n == 4")]
    assert "`here`" in error.message and "`there`" in error.message


def test_requirements_that_only_conflict_together_are_found_at_the_fixpoint():
    solver = Solver()
    for node, condition in {"a": n * n == 2 * m * m, "b": n <= 9, "c": n >= 1, "idle": symbol("k") >= 1}.items():
        solver.reporter("op", Span(node)).require(condition)
    assert not solver.solve()
    assert {"a", "c"} <= {each.node for each in solver.diagnostics[0].evidence} <= {"a", "b", "c"}


def test_equal_names_merge_under_the_one_declared_first():
    solver = Solver()
    solver.declare(n)
    solver.declare(m)
    y = apply(solver, "concat", "f32[1, m]", "f32[1, n]")
    assert shown(solver, y) == ["float32[2, n]"]
    assert required(solver) == ["m == n"]


HOLES = {
    "offset": ("_ + 3", "n", [], "n - 3", ["n >= 3"]),
    "factor": ("2*_", "n", [], "n//2", ["n % 2 == 0"]),
    "a factor that may be 0 fixes nothing": ("n*_", "n*m", [], "_", []),
    "a factor that isn't 0": ("n*_", "n*m", ["n >= 1"], "m", []),
}


@pytest.mark.parametrize(("left", "right", "assume", "value", "requires"), HOLES.values(), ids=HOLES)
def test_holes(left, right, assume, value, requires):
    solver, left = Solver(assume), parse_dim(left)
    (unknown,) = [each.dim for each in left.symbols if each.kind == "hole"]
    solver.reporter().assert_eq(left, parse_dim(right))
    assert solver.solve()
    assert (shown(solver, unknown), required(solver)) == ([value], requires)


def test_a_long_chain_of_holes_needs_no_recursion():
    solver = Solver()
    dims = [solver.fresh_dim() for _ in range(3000)]
    for earlier, later in reversed(list(pairwise(dims))):
        solver.reporter().assert_eq(later, earlier + 1)
    solver.reporter().assert_eq(dims[0], n)
    assert solver.solve()
    assert shown(solver, dims[-1]) == ["n + 2999"]


def test_occurs_check_looks_through_bound_unknowns():
    solver = Solver()
    a, b = solver.fresh(), solver.fresh()
    assert solver.unify(b, TupleType([a, a]))
    assert not solver.unify(a, TupleType([b]))
    assert [each.code for each in solver.diagnostics] == ["infinite-type"]


def test_a_relation_wakes_only_for_what_it_watches():
    solver, runs = Solver(), []
    watched, other = solver.fresh(), solver.fresh()

    def counting(args, num_inputs, attrs, reporter):
        runs.append(args[0])
        return isinstance(args[0], TensorType)

    solver.add(TypeRelation(counting, [watched], 1))
    solver.propagate()
    solver.unify(other, T("f32"))
    solver.propagate()
    assert len(runs) == 1 and len(solver.stuck) == 1
    solver.unify(watched, T("f32"))
    assert solver.solve()
    assert len(runs) == 2 and not solver.stuck


def test_running_again_repeats_no_effect():
    solver, like = Solver(), T("f32[...]")
    y = apply(solver, "unique", "f32[n]", like)
    solver.unify(like, T("f32[2]"))
    assert solver.solve()
    assert shown(solver, y) == ["float32[unique_0, 2]"]
    assert list(solver.opaque_causes) == ["unique_0"]


def test_a_check_on_an_opaque_size_is_not_in_the_contract_and_discharges_nothing():
    solver = Solver()
    count = apply(solver, "unique", "f32[n]", "f32").shape[0]
    solver.reporter().require(count >= 5)
    assert required(solver) == []
    solver.reporter().require(n >= 3)
    assert required(solver) == ["n >= 3"]


def test_a_reporter_gives_the_module_a_settable_span_and_diagnostics():
    def located(args, num_inputs, attrs, reporter):
        reporter.span = Span(f"{reporter.module}/{attrs['where']}")
        return reporter.require(n == n + 1, "the impossible") or len(reporter.diagnostics) == 1

    solver = Solver(module="main")
    solver.add(TypeRelation(located, [], 0, {"where": "inner"}, Span("outer")))
    assert not solver.solve()
    assert solver.diagnostics[0].node == "main/inner"


def test_each_binding_has_a_cause():
    solver = Solver()
    x = solver.fresh()
    solver.add(TypeRelation(identity, [x, T("i64[2]")], 1, span=Span("copy")))
    solver.solve()
    assert (solver.cause(x).operator, solver.cause(x).span.name) == ("identity", "copy")


def test_rollback_forgets_bindings_requirements_and_errors():
    solver, x = Solver(), T("f32[...]")
    y = apply(solver, "add", x, "f32[n]")
    snapshot = solver.snapshot()
    solver.unify(x, T("f32[3]"))
    solver.unify(y, T("i32[3]"))
    assert not solver.solve()
    solver.rollback(snapshot)
    solver.unify(x, T("f32[m, 1]"))
    assert solver.solve()
    assert (shown(solver, y), required(solver)) == (["float32[m, n]"], [])


def test_a_condition_has_no_truth_value():
    with pytest.raises(TypeError, match="no truth value"):
        assert n == m or n == 1


def test_contradictory_assumptions_are_refused():
    with pytest.raises(InputError, match="contradict"):
        Solver(["n >= 3", "n <= 2"])


def test_an_exception_in_a_relation_names_it_and_the_node():
    def broken(args, num_inputs, attrs, reporter):
        return args[5]

    with pytest.raises(RelationError, match=r"broken at stem raised IndexError"):
        Solver().apply(broken, [], span=Span("stem"))


def test_a_name_is_registered_once():
    with pytest.raises(InputError, match="already registered"):
        relation("solver_tests.add")(add)


def test_types_survive_pickling():
    original = T("(f32[min(n, 3) // 2, a if a > b else 1], Ref[i64], Fn[[bool], List[u8[2]]])")
    assert pickle.loads(pickle.dumps(original)) is original


def choose(solver, test, then, otherwise):
    def side(operands):
        return lambda: [apply(solver, "matmul", *operands)]

    return conditional(solver, test, side(then), side(otherwise), "if", Span("choice"))[0]


def test_a_branch_guards_what_it_requires():
    solver = Solver()
    y = choose(solver, n >= 4, ("f32[n, m]", "f32[3]"), ("f32[2, 5]", "f32[5]"))
    assert (shown(solver, y), required(solver)) == (["float32[2 if n <= 3 else n]"], ["m == 3 or n <= 3"])


def test_a_failing_branch_must_not_be_taken():
    solver = Solver()
    y = choose(solver, n >= 4, ("f32[2, 4]", "f32[3]"), ("f32[n, 5]", "f32[5]"))
    assert solver.solve()
    assert (shown(solver, y), required(solver)) == (["float32[n]"], ["n <= 3"])


@pytest.mark.parametrize(("inner", "severities"), [(5, ["warning"]), (6, ["error"])])
def test_where_data_choose_a_failing_branch_warns_unless_both_fail(inner, severities):
    solver = Solver()
    choose(solver, None, ("f32[2, 4]", "f32[3]"), ("f32[n, 5]", f"f32[{inner}]"))
    assert [each.severity for each in solver.diagnostics] == severities


class Shuffled(Solver):
    def next_task(self):
        task = self.rng.choice(list(self.queue))
        del self.queue[task]
        return task


@pytest.mark.parametrize("seed", range(20))
def test_the_order_of_the_worklist_changes_nothing(seed):
    def solved(solver):
        solver.declare(n)
        solver.declare(m)
        x, w, joined, product, total = (solver.fresh() for _ in range(5))
        for func, args in [
            ("solver_tests.concat", [x, T("f32[3, m]"), joined]),
            ("solver_tests.matmul", [joined, w, product]),
            ("solver_tests.add", [product, T("f32[1, k]"), total]),
            (identity, [w, T("f32[n, 8]")]),
            (identity, [product, T("f32[s + 3, _]")]),
        ]:
            solver.add(TypeRelation(func, args, len(args) - 1))
        assert solver.solve() and not solver.stuck
        return shown(solver, x, joined, total), sorted(required(solver))

    shuffled = Shuffled()
    shuffled.rng = random.Random(seed)
    expected = ["float32[s, n]", "float32[s + 3, n]", "float32[s + 3, 8]"], ["k in (1, 8)", "m == n"]
    assert solved(shuffled) == solved(Solver()) == expected


@pytest.mark.parametrize(
    "text", ["Ref[(int8, bool)]", "Ref[(int8,)]", "Ref[()]", "List[(int8, bool),]", "Pair[int8, bool]"]
)
def test_a_tuple_as_a_type_argument_parses_back(text):
    assert str(T(text)) == text
