"""Statistics and traces."""

import json
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import relsolve
from relsolve import EVENT, Ladder, Solver, counting, parse_type, tracing
from relsolve.cli import main
from tests.lab.programs import BERT, CLASH, ONE_OF_EACH, UNET, checked
from tests.oracles.onnx.truth import DATA, load

BRANCHING = [DATA / "models/script_greedy_ts13.onnx", DATA / "cases/if-branches-differ-in-rank.onnxtxt"]


def seen(result):
    return str(result.types), str(result.contract), result.diagnostics and str(result.diagnostics[0]), result.stats[:4]


@pytest.mark.parametrize("path", ONE_OF_EACH + BRANCHING, ids=lambda path: path.name)
def test_watching_changes_nothing_and_a_trace_is_the_same_each_time(path):
    plain, traces = seen(checked(path)), ([], [])
    with counting():
        assert seen(checked(path)) == plain
    for events in traces:
        with tracing(events.append):
            assert seen(checked(path)) == plain
    assert traces[0] == traces[1]
    assert "run" in [each.event for each in traces[0]]


def test_each_node_is_one_run_or_one_memo_hit():
    nodes = load(UNET).graph.node
    with counting():
        stats, unmemoised = checked(UNET).stats, checked(UNET, memo=False).stats
    assert stats.relation_runs + stats.memo_hits == stats.operators == len(nodes)
    assert 0 < stats.memo_entries <= stats.relation_runs < len(nodes)
    assert (unmemoised.relation_runs, unmemoised.memo_hits) == (len(nodes), 0)


def test_the_plain_solver_counts_nothing_but_has_the_figures_that_are_free():
    with counting(), ThreadPoolExecutor(1) as other_thread:
        assert other_thread.submit(Solver).result().observer is None
    assert (Solver().observer, Solver().ladder.observer) == (None, None)
    stats = checked(UNET).stats
    assert all(stats[:4])
    assert (stats.relation_runs, stats.memo_hits, stats.rungs) == (None, None, None)


def test_the_rungs_are_those_that_the_ladders_own_observer_is_told_of():
    asked = Counter()
    with counting():
        result = checked(CLASH, ladder=Ladder.named("z3", observer=lambda name, *_: asked.update([name])))
    assert {name: rung.queries for name, rung in result.stats.rungs.items()} == asked
    assert pickle.loads(pickle.dumps(result)).stats == result.stats


def test_the_events_add_up_to_the_statistics():
    events = []
    with tracing(events.append), counting():
        stats = checked(BERT).stats
    counts = Counter(each.event for each in events)
    assert (counts["run"], counts["recall"], counts["merge"]) == (stats.relation_runs, stats.memo_hits, stats.merges)
    assert counts["query"] == sum(rung.queries for rung in stats.rungs.values())
    outputs = {each.node: each.outputs for each in events if each.event == "run"}
    assert all(each.outputs == outputs[each.first] for each in events if each.event == "recall")


def test_a_trace_tells_of_waiting_and_of_each_fate_of_a_condition():
    events = []
    with tracing(events.append):
        solver = Solver(["k >= 8"])
        (out,) = solver.apply("tensor.matmul", [late := solver.fresh(), parse_type("float32[k, 3]")])
        solver.unify(late, parse_type("float32[n, _]"))
        solver.solve()
        for condition in ("k >= 2", "k >= 9", "k == 0"):
            solver.reporter().require(relsolve.parse_condition(condition))
    assert [each.outcome for each in events if each.event == "run"] == ["waiting", "finished"]
    assert [each.outcome for each in events if each.event == "require"][-4:] == [
        "solved",
        "proved",
        "recorded",
        "refuted",
    ]
    assert [each.code for each in events if each.event == "report"] == ["unsatisfiable"]
    count = len(events)
    solver.unify(out, parse_type("float32[_, 3]"))
    assert len(events) == count


def test_the_file_has_the_callbacks_events_and_appears_only_whole(tmp_path):
    path, events = tmp_path / "trace.jsonl", []
    with tracing(events.append):
        checked(CLASH)
    with tracing(path):
        checked(CLASH)
        assert not path.exists()
    with pytest.raises(KeyboardInterrupt), tracing(path):
        checked(UNET)
        raise KeyboardInterrupt
    assert list(map(EVENT.validate_json, path.read_text().splitlines())) == events
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("command", [["check"], ["infer"], ["explain", "height"], ["memory"], ["graph"], ["smtlib"]])
def test_every_command_takes_both_options(command, tmp_path, capsys):
    trace = tmp_path / "trace.jsonl"
    assert main([command[0], str(UNET), *command[1:], "--portable", "--json", "--stats", "--trace", str(trace)]) == 0
    stats = json.loads(capsys.readouterr().out)["stats"]
    assert stats["relation_runs"] == trace.read_text().count('"event": "run"') > 0


def test_many_files_have_their_own_statistics_and_share_a_trace(tmp_path, capsys):
    files = list(map(str, ONE_OF_EACH))
    main(["check", *files, "--stats", "-j", "2"])
    assert capsys.readouterr().out.count("relation runs") == len(files)
    main(["check", *files, "-j", "2", "--trace", str(tmp_path / "trace")])
    assert "relation runs" not in capsys.readouterr().out
    assert (tmp_path / "trace").read_text().count('"event": "start"') >= len(files)
