"""Taking subgraphs out: putting a branch or a function's body in a node's place, and emptying a Loop."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, helper

from relsolve.onnx.functions import opsets_of, with_arguments
from relsolve.onnx.structure import names_defined, subgraphs, within

GUARD = "fails_at_these_sizes"  # the name of a node that stands for code which can only fail


class Inliner:
    """Changes a model's main graph and its subgraphs in place. Values keep their names unless two would share one."""

    def __init__(self, model: ModelProto) -> None:
        self._model = model
        self._values = Namespace.of_values(model.graph)
        self._nodes = Namespace([node.name for graph in within(model.graph) for node in graph.node])

    def inline(self, graph: GraphProto, node: NodeProto, branch: GraphProto) -> list[NodeProto]:
        """The nodes that do in `graph` what its If `node` does by `branch`, whose initializers and types move there."""
        computed = {name for inner in branch.node for name in inner.output}
        renamed: dict[str, str] = {}
        for info, output in zip(branch.output, node.output, strict=True):
            if output and info.name in computed:
                renamed.setdefault(info.name, output)
        own = {name: self._values.unshared(name) for name in names_defined(branch) if name and name not in renamed}
        for nested in list(within(branch))[1:]:  # an If's outputs are not yet in scope within it, so names may recur
            _rename(nested, {name: self._values.fresh(name) for name in names_defined(nested) if name in node.output})
        _rename(branch, renamed | own)
        graph.initializer.extend(branch.initializer)
        graph.sparse_initializer.extend(branch.sparse_initializer)
        described = {info.name for info in (*graph.value_info, *graph.output)}
        for info in (*branch.value_info, *branch.output):
            if info.name in (*own.values(), *renamed.values()) and info.name not in described and info.HasField("type"):
                described.add(info.name)
                graph.value_info.append(info)
        for inner in branch.node:
            inner.name = inner.name and self._nodes.unshared(inner.name)
        passed = [(info.name, output) for info, output in zip(branch.output, node.output, strict=True)]
        return [*branch.node, *[_identity(name, output) for name, output in passed if output not in ("", name)]]

    def unfold(self, graph: GraphProto, call: NodeProto, function: FunctionProto) -> list[NodeProto]:
        """The nodes that do in `graph` what its node `call` does by `function`."""
        imported = opsets_of(self._model.opset_import)
        for domain, version in opsets_of(function.opset_import).items():
            if domain not in imported:
                self._model.opset_import.add(domain=domain, version=version)
        outputs = [ValueInfoProto(name=name) for name in function.output[: len(call.output)]]
        body = GraphProto(node=function.node, output=outputs)
        _fill_attributes(body, {each.name: each for each in (*function.attribute_proto, *call.attribute)})
        prefix = call.name or function.name
        for each in list(within(body))[::-1]:
            _rename(each, {name: self._values.fresh(f"{prefix}/{name}") for name in names_defined(each) if name})
            for node in each.node:
                node.name = node.name and self._nodes.fresh(f"{prefix}/{node.name}")
        _rename(body, dict.fromkeys(function.input, "") | dict(zip(function.input, call.input, strict=False)))
        return self.inline(graph, call, body)

    def failing_if(self, test: str, value: bool) -> list[NodeProto]:
        """Nodes that fail where the bool `test` has this value: they look it up in a table of one element."""
        failed, index, table, found = map(self._values.fresh, ("failed", "failed_index", "one_element", "found"))
        return [
            helper.make_node("Identity" if value else "Not", [test], [failed]),
            helper.make_node("Cast", [failed], [index], to=TensorProto.INT64),
            constant(table, TensorProto.FLOAT, [1], [0]),
            helper.make_node("Gather", [table, index], [found], self._nodes.fresh(GUARD)),
        ]

    def empty_loop(self, body: GraphProto) -> None:
        """Make a Loop's body one that loads and fails. Each result that it stacks must have a declared dtype."""
        going, *carried = [info.name for info in body.input[1:]]
        stacked = body.output[1 + len(carried) :]
        for info in body.output:
            info.name = self._values.fresh(info.name)
        for field in ("node", "initializer", "sparse_initializer", "value_info"):
            body.ClearField(field)
        true = self._values.fresh("entered")
        body.node.extend([constant(true, TensorProto.BOOL, [], [1]), *self.failing_if(true, True)])
        for name, info in zip((going, *carried), body.output, strict=False):
            body.node.append(_identity(name, info.name))
            info.ClearField("type")
        for info in stacked:
            tensor = info.type.tensor_type
            body.node.append(constant(info.name, tensor.elem_type, [0] * max(len(tensor.shape.dim), 1), []))
            tensor.ClearField("shape")


def replace_nodes(graph: GraphProto, replacements: Mapping[int, Sequence[NodeProto]]) -> None:
    """Put other nodes in the place of those with these `id`s."""
    replaced = [
        (position, node) for position, node in enumerate(graph.node if replacements else ()) if id(node) in replacements
    ]
    for position, old in reversed(replaced):
        for offset, node in enumerate(replacements[id(old)], 1):
            graph.node.insert(position + offset, node)
        del graph.node[position]


class Namespace:
    """The names that are taken, of values or of nodes."""

    def __init__(self, names: Iterable[str]) -> None:
        self._taken: set[str] = set()
        self._shared: set[str] = set()
        self._numbers: dict[str, int] = {}
        for name in names:
            (self._shared if name in self._taken else self._taken).add(name)

    @classmethod
    def of_values(cls, main: GraphProto) -> Namespace:
        return cls([name for graph in within(main) for name in names_defined(graph)])

    def fresh(self, stem: str) -> str:
        name, number = stem, self._numbers.get(stem, 0)
        while name in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        self._numbers[stem] = number
        return name

    def unshared(self, name: str) -> str:
        return self.fresh(name) if name in self._shared else name


def _rename(graph: GraphProto, names: Mapping[str, str]) -> None:
    """Rename values where they are defined and read, but not where a nested graph has its own of that name."""
    sparse = [tensor.values for tensor in graph.sparse_initializer]
    infos = (*graph.input, *graph.output, *graph.value_info)
    holders: list[ValueInfoProto | TensorProto] = [*infos, *graph.initializer, *sparse]
    for named in holders:
        if named.name in names:
            named.name = names[named.name]
    for node in graph.node:
        for listed in (node.input, node.output):
            listed[:] = [names.get(name, name) for name in listed]
        for inner in subgraphs(node):
            own = set(names_defined(inner))
            _rename(inner, {old: new for old, new in names.items() if old not in own})


def _fill_attributes(graph: GraphProto, arguments: Mapping[str, AttributeProto]) -> None:
    for node in graph.node:
        for inner in subgraphs(node):
            _fill_attributes(inner, arguments)
        if (filled := with_arguments(node, arguments)) is not node:
            node.CopyFrom(filled)


def _identity(source: str, target: str) -> NodeProto:
    return helper.make_node("Identity", [source], [target])


def constant(name: str, dtype: int, shape: Sequence[int], elements: Sequence[int]) -> NodeProto:
    """A Constant node."""
    return helper.make_node("Constant", [], [name], value=helper.make_tensor(name, dtype, shape, elements))
