"""The order in which functions are checked: each after those that it uses."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from relsolve.ir.nodes import Bind, For, Function, Lambda, Let, Node, Param, Var
from relsolve.ir.traversal import children, walk


def bound_name(node: Node) -> str | None:
    """The variable that the node itself binds, if any."""
    name = node.target if isinstance(node, Let) else node.index if isinstance(node, For) else None
    return node.name if isinstance(node, (Param, Bind, Function)) else name if isinstance(name, str) else None


def free_variables(function: Function | Lambda) -> dict[str, None]:
    """The names that a function reads and doesn't bind, in order."""
    used: dict[str, None] = {}
    bound: set[str | None] = set()
    pending: list[Node] = children(function)[::-1]
    while pending:
        node = pending.pop()
        if type(node) is Var:
            used[node.name] = None
            continue
        bound.add(bound_name(node))
        if isinstance(node, (Function, Lambda)):
            used |= free_variables(node)
        else:
            pending += reversed(children(node))
    in_defaults = [node for each in function.params if each.default for node in walk(each.default) if type(node) is Var]
    return {name: None for name in used if name not in bound} | {node.name: None for node in in_defaults}


class CallGraph:
    """Which of some functions use which."""

    def __init__(self, functions: Sequence[Function]) -> None:
        named = {function.name: function for function in functions}
        self._users: dict[Function, list[Function]] = {function: [] for function in functions}
        for user in functions:
            for name in free_variables(user):
                if name in named:
                    self._users[named[name]].append(user)

    def users(self, function: Function) -> list[Function]:
        """The functions that mention this one."""
        return self._users[function]

    @cached_property
    def groups(self) -> list[tuple[list[Function], bool]]:
        """Functions that use each other, and whether there is any recursion among them; users after what they use."""
        functions = list(self._users)
        position = {function: i for i, function in enumerate(functions)}
        edges = [(position[used], position[user]) for used, users in self._users.items() for user in users]
        components = [[i] for i in range(len(functions))]
        if any(used > user for used, user in edges):  # otherwise the order of the text will do
            import networkx

            graph: networkx.DiGraph[int] = networkx.DiGraph()
            graph.add_nodes_from(range(len(functions)))
            graph.add_edges_from(edges)
            condensed = networkx.condensation(graph)
            members = {node: sorted(condensed.nodes[node]["members"]) for node in condensed}
            order = networkx.lexicographical_topological_sort(condensed, key=lambda node: members[node][0])
            components = [members[node] for node in order]
        groups = [[functions[i] for i in component] for component in components]
        return [(group, len(group) > 1 or group[0] in self._users[group[0]]) for group in groups]

    def entry_points(self) -> list[str]:
        """The functions that no other uses, but for those that they use themselves."""
        group_of = {function: number for number, (group, _) in enumerate(self.groups) for function in group}
        called = {
            group_of[function]
            for function, users in self._users.items()
            if any(group_of[user] != group_of[function] for user in users)
        }
        return [function.name for function in self._users if group_of[function] not in called]
