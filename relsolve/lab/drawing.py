"""Writing a constraint graph as GraphML, DOT or SVG."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from io import BytesIO
from os import PathLike
from pathlib import Path
from textwrap import wrap
from typing import Any

import networkx as nx

from relsolve.errors import InputError
from relsolve.files import writing_report
from relsolve.lab.graph import Graph
from relsolve.words import printable

MOST_DRAWN = 2500
_MOST_SECONDS = 300
_QUICK_LAYOUT_FROM = 300
_WIDTH, _MOST_LINES = 60, 6

_GREY, _RED, _BLUE = "#6b7280", "#c81e1e", "#1d4ed8"
_STYLES: dict[str, dict[str, object]] = {
    "operator": {"style": "filled,rounded", "fillcolor": "#f3f4f6"},
    "input": {"fillcolor": "#dbeafe"},
    "output": {"fillcolor": "#dcfce7"},
    "value": {"fillcolor": "white"},
    "operand": {"fillcolor": "white", "fontcolor": _GREY},
    "constant": {"fillcolor": "white", "color": "#d1d5db", "fontcolor": _GREY},
    "dim": {"shape": "ellipse", "fillcolor": "#dbeafe"},
    "requirement": {"shape": "note", "fillcolor": "#fef9c3"},
    "warning": {"shape": "note", "fillcolor": "#ffedd5"},
    "error": {"shape": "note", "fillcolor": "#fee2e2"},
}


def write_graph(graph: Graph, path: str | PathLike[str]) -> None:
    """Write the graph in the format that the file's name ends in. Only SVG needs Graphviz."""
    content = writer_for(Path(path))(graph)
    with writing_report(Path(path)) as file:
        file.write(content)


def writer_for(path: Path) -> Callable[[Graph], bytes]:
    """The function that gives the content of such a file."""
    writers = {".graphml": _graphml, ".dot": lambda graph: to_dot(graph).encode(), ".svg": _svg}
    if path.suffix.lower() not in writers:
        raise InputError(f"{path}: expected a file whose name ends in one of {', '.join(writers)}")
    return writers[path.suffix.lower()]


def _graphml(graph: Graph) -> bytes:
    """Nodes are numbered, and control characters escaped: XML can't hold them."""
    plain = nx.relabel_nodes(graph, {node: f"n{number}" for number, node in enumerate(graph)})
    for data in (plain.graph, *plain.nodes.values(), *plain.edges.values()):
        data.update({key: printable(each) for key, each in data.items() if isinstance(each, str)})
    nx.write_graphml_xml(plain, stream := BytesIO())
    return stream.getvalue()


def _svg(graph: Graph) -> bytes:
    program = shutil.which("dot")
    if program is None:
        raise InputError("SVG needs Graphviz, and its `dot` is not on the PATH: install it, or write .dot or .graphml")
    if (count := len(_boxes(graph))) > MOST_DRAWN:
        raise InputError(f"SVG can show {MOST_DRAWN:,} nodes, not {count:,}: choose a part with --around")
    try:
        done = subprocess.run(
            [program, "-Tsvg"], input=to_dot(graph).encode(), capture_output=True, timeout=_MOST_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"Graphviz did not finish in {_MOST_SECONDS} s: choose a part with --around") from None
    if done.returncode:
        raise InputError(f"Graphviz failed: {done.stderr.decode(errors='replace').strip() or done.returncode}")
    return done.stdout


def to_dot(graph: Graph) -> str:
    """The graph for Graphviz. A value that only passes between operators is an edge, labelled with its type."""
    numbers = {node: number for number, node in enumerate(_boxes(graph))}
    quick = {"nslimit": 1, "mclimit": 0.1, "splines": "line"} if len(numbers) > _QUICK_LAYOUT_FROM else {}
    font = {"fontname": "Helvetica", "fontsize": 11}
    title = {"label": [printable(graph.name[: 4 * _WIDTH])], "labelloc": "t", "fontcolor": _GREY} if graph.name else {}
    lines = [
        f"graph {_attributes({'ranksep': 0.3, 'nodesep': 0.3, 'pad': 0.2, **font, **title, **quick})}",
        f"node {_attributes({**font, 'shape': 'box', 'style': 'filled', 'color': _GREY, 'height': 0.3})}",
        f"edge {_attributes({**font, 'fontsize': 10, 'color': _GREY, 'arrowsize': 0.7})}",
    ]
    lines += [f"n{number} {_attributes(_box(graph.nodes[node]))}" for node, number in numbers.items()]
    for source, target, data in _arrows(graph, numbers):
        lines.append(f"n{numbers[source]} -> n{numbers[target]} {_attributes(_arrow(data))}")
    return "digraph constraints {\n" + "".join([f"  {line};\n" for line in lines]) + "}\n"


def _boxes(graph: Graph) -> list[str]:
    def is_box(node: str, data: Mapping[str, Any]) -> bool:
        if data["kind"] == "value" and not data.get("focus"):
            kinds = [graph.nodes[each]["kind"] for each in graph.succ[node]]
            return graph.in_degree(node) != 1 or set(kinds) != {"operator"}
        return data["kind"] != "dim" or bool(data.get("focus"))

    return [node for node, data in graph.nodes.items() if is_box(node, data)]


def _arrows(graph: Graph, boxes: Mapping[str, int]) -> Iterator[tuple[str, str, Mapping[str, Any]]]:
    for source, target, data in graph.edges(data=True):
        if target not in boxes:
            continue
        if source in boxes:
            yield source, target, data
        elif graph.nodes[source]["kind"] == "value":
            ((giver, earlier),) = graph.pred[source].items()
            if giver in boxes:
                yield giver, target, {**data, "skipped": earlier.get("skipped", 0) + data.get("skipped", 0)}


def _box(data: Mapping[str, Any]) -> dict[str, object]:
    kind = data["kind"]
    if kind == "operator":
        lines = [_shortened(data["operator"].rpartition(".")[2]), _shortened(data["name"])]
    elif kind == "requirement":
        lines = [*_wrapped(data["label"]), *_wrapped(data["condition"])]
    elif kind in ("error", "warning"):
        lines = _wrapped(f"{kind}: " + data["message"].partition("\n")[0])  # the picture is the rest of the proof
    else:
        lines = [_shortened(data["name"]), *_wrapped(data.get("type", "") if data.get("focus") else "")]
    marked = {"color": _RED if data.get("conflict") else _BLUE, "penwidth": 2}
    return {"label": lines, **_STYLES[kind], **(marked if data.get("conflict") or data.get("focus") else {})}


def _arrow(data: Mapping[str, Any]) -> dict[str, object]:
    marked = {"color": _RED, "fontcolor": _RED, "penwidth": 2} if data.get("conflict") else {}
    if "type" not in data:
        return {"style": "dotted", "arrowhead": "none", **marked}
    lines, skipped = _wrapped(data["type"]), data.get("skipped", 0)
    lines += [f"(through {skipped:,} operator{'s' * (skipped > 1)})"] if skipped else []
    return {"label": [f" {line} " for line in lines], "style": "dashed" if skipped else "solid", **marked}


def _shortened(name: str) -> str:
    """Exporters' names differ at their ends."""
    name = printable(name)
    return name if len(name) <= _WIDTH else "..." + name[3 - _WIDTH :]


def _wrapped(text: str) -> list[str]:
    text = printable(text[: _WIDTH * (_MOST_LINES + 1)])
    return wrap(text, _WIDTH, max_lines=_MOST_LINES, placeholder=" ...", break_on_hyphens=False)


def _attributes(attributes: Mapping[str, object]) -> str:
    return f"[{', '.join([f'{name}={_quoted(value)}' for name, value in attributes.items()])}]"


def _quoted(value: object) -> str:
    """A list is lines of text. In a label Graphviz acts on backslashes, and on entities such as `&lt;`."""
    lines = filter(None, value) if isinstance(value, list) else [str(value)]
    escaped = [line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines]
    return '"' + "\\n".join(escaped) + '"'
