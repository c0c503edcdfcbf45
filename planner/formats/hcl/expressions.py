"""Turns an expression's syntax into a function of a scope."""

from collections.abc import Sequence

from tree_sitter import Node

from planner.formats.hcl import functions
from planner.formats.hcl.loops import Loop
from planner.formats.hcl.operators import binary, unary
from planner.formats.hcl.parsing import parts_of, place_of, text_of
from planner.formats.hcl.scope import Expression, Scope
from planner.formats.hcl.templates import compile_template
from planner.formats.hcl.values import (
    Failure,
    Object,
    Unresolved,
    Unsupported,
    Value,
    as_bool,
    as_list,
    as_number,
    as_text,
    member_of,
)

_KEYWORDS = {"true": True, "false": False, "null": None}
_LONGEST_TEXT = 200
_SPLAT = None
_Step = Expression | None


class Expressions:
    """Compiles the expressions of one file."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._seen: dict[bytes | int, Expression] = {}

    def compiled(self, node: Node) -> Expression:
        # Files repeat themselves, but an object has to remember its own lines.
        source = node.text or b""
        key = node.id if b"{" in source else source
        if (expression := self._seen.get(key)) is None:
            expression = self._seen[key] = self._term(_children(node))
        return expression

    def _term(self, nodes: Sequence[Node]) -> Expression:
        """A value, and the attributes, indexes and splats that follow it."""
        if nodes[0].type == "(":
            start, rest = self.compiled(nodes[1]), nodes[3:]
        else:
            start, rest = self._value(nodes[0]), nodes[1:]
        for steps in self._traversals(rest):
            start = _traversal(start, steps)
        return start

    def _traversals(self, nodes: Sequence[Node]) -> list[list[_Step]]:
        runs: list[list[_Step]] = [[]]
        pending, in_legacy_splat = list(reversed(nodes)), False
        while pending:
            node = pending.pop()
            if node.type in ("splat", "index"):
                pending.append(parts_of(node)[0])
            elif node.type in ("full_splat", "attr_splat"):
                in_legacy_splat = node.type == "attr_splat"
                runs[-1].append(_SPLAT)
                pending.extend(reversed(parts_of(node)))
            elif node.type == "new_index":
                if in_legacy_splat:  # x.*.a[0] indexes the result, and x[*].a[0] each element
                    runs.append([])
                    in_legacy_splat = False
                runs[-1].append(self.compiled(parts_of(node)[0]))
            else:
                name = text_of(node)[1:].strip()
                runs[-1].append(_constant(as_number(name) if name[0].isdigit() else name))
        return [run for run in runs if run]

    def _value(self, node: Node) -> Expression:
        match node.type:
            case "numeric_lit":
                digits = text_of(node)
                return lambda scope: as_number(digits)
            case "bool_lit" | "null_lit":
                return _constant(_KEYWORDS[text_of(node)])
            case "string_lit" | "quoted_template" | "heredoc_template":
                text = text_of(node)
                if node.type == "string_lit" and "\\" not in text and "{" not in text:
                    return _constant(text[1:-1])
                return compile_template(node, self.compiled)
            case "variable_expr":
                name = text_of(node)
                return lambda scope: scope.names[name] if name in scope.names else scope.root(name)
            case "tuple":
                items = [self.compiled(each) for each in parts_of(node)[1:-1]]
                return lambda scope: [described(item(scope), node) for item in items]
            case "object":
                return self._object(node)
            case "for_tuple_expr" | "for_object_expr":
                return self._for(node)
            case "function_call":
                return self._call(node)
            case "conditional":
                return self._conditional(node)
            case "unary_operation":
                sign, *operand = _children(node)
                return unary(sign.type, self._term(operand))
            case "binary_operation":
                parts = _children(node)
                at = next(n for n, part in enumerate(parts) if _is_operator(part))
                return binary(parts[at].type, self._term(parts[:at]), self._term(parts[at + 1 :]))
        return self._value(parts_of(node)[0])

    def _object(self, node: Node) -> Expression:
        place, members = place_of(node, self._file), []
        for element in parts_of(node)[1:-1]:
            key, value = parts_of(element)
            is_bare = key.child_count == 1 and key.children[0].type == "variable_expr"
            name = _constant(text_of(key)) if is_bare else self.compiled(key)
            members.append((name, self.compiled(value), value, place_of(key, self._file)))

        def evaluate(scope: Scope) -> Value:
            built = Object(place)
            for name, expression, source, line in members:
                if isinstance(key := name(scope), Unresolved):
                    return Unresolved(key.needs)
                built.put(as_text(key), described(expression(scope), source), line)
            return built

        return evaluate

    def _for(self, node: Node) -> Expression:
        _, head, *parts, _ = parts_of(node)
        loop, makes_list = Loop(head, self.compiled), node.type == "for_tuple_expr"
        *keys, result = [self.compiled(part) for part in parts if part.type == "expression"]
        tests = [self.compiled(parts_of(part)[0]) for part in parts if part.type == "for_cond"]
        groups = any(part.type == "ellipsis" for part in parts)

        def evaluate(scope: Scope) -> Value:
            if isinstance(turns := loop.turns(scope), Unresolved):
                return turns
            grouped: dict[str, list[Value]] = {}
            for turn in turns:
                wanted = tests[0](turn) if tests else True
                if isinstance(wanted, Unresolved):
                    return Unresolved(wanted.needs)
                if as_bool(wanted):
                    if isinstance(key := keys[0](turn) if keys else "", Unresolved):
                        return Unresolved(key.needs)
                    grouped.setdefault(as_text(key), []).append(result(turn))
            if makes_list:
                return grouped.get("", [])
            if not groups and any(values[1:] for values in grouped.values()):
                raise Failure("two elements have one key")
            return grouped if groups else {key: values[0] for key, values in grouped.items()}

        return evaluate

    def _call(self, node: Node) -> Expression:
        identifier, *listed = parts_of(node)
        parts = parts_of(listed[0]) if listed else []
        name, spreads = text_of(identifier), bool(parts) and parts[-1].type == "ellipsis"
        arguments = [self.compiled(part) for part in parts if part.type == "expression"]
        if name in functions.LAZY:
            return lambda scope: functions.LAZY[name](arguments, scope)

        def evaluate(scope: Scope) -> Value:
            values = [argument(scope) for argument in arguments]
            if spreads:
                if isinstance(last := values.pop(), Unresolved):
                    return Unresolved(last.needs)
                values += as_list(last)
            try:
                if name == "file":
                    return functions.given_file(values, scope)
                return functions.call(name, values, scope.budget)
            except Unsupported:
                return unsettled(node, scope)

        return evaluate

    def _conditional(self, node: Node) -> Expression:
        # The grammar groups `a ? b : c ? d : e` to the left, and Terraform to the right.
        chain = parts_of(node)
        while chain[0].children[0].type == "conditional":
            chain[:1] = parts_of(chain[0].children[0])
        *cases, otherwise = map(self.compiled, chain)

        def evaluate(scope: Scope) -> Value:
            for condition, result in zip(cases[::2], cases[1::2], strict=True):
                if isinstance(holds := condition(scope), Unresolved):
                    return Unresolved(holds.needs)
                if as_bool(holds):
                    return result(scope)
            return otherwise(scope)

        return evaluate


def described(value: Value, source: Node) -> Value:
    """Gives an unresolved value the text of its expression, unless it has a better one."""
    if isinstance(value, Unresolved) and not value.text:
        return Unresolved(value.needs, _summary(source))
    return value


def unsettled(source: Node, scope: Scope) -> Value:
    """For an expression that cannot be evaluated here. A user can supply it by its text."""
    text = _summary(source)
    return scope.supplied.get(text, Unresolved((text,), text))


def _summary(source: Node) -> str:
    return " ".join(text_of(source)[: _LONGEST_TEXT * 4].split())[:_LONGEST_TEXT]


def _children(node: Node) -> list[Node]:
    return [child for child in node.children if not child.is_extra]


def _is_operator(node: Node) -> bool:
    return not node.is_named and node.type not in "()"


def _constant(value: Value) -> Expression:
    return lambda scope: value


def _traversal(start: Expression, steps: Sequence[_Step]) -> Expression:
    return lambda scope: _follow(start(scope), steps, scope)


def _follow(value: Value, steps: Sequence[_Step], scope: Scope) -> Value:
    for done, step in enumerate(steps, start=1):
        if step is not None:
            value = member_of(value, step(scope))
        elif isinstance(value, Unresolved):
            return Unresolved(value.needs)
        else:
            elements = value if isinstance(value, list) else [] if value is None else [value]
            scope.budget.spend(len(elements) * len(steps))
            return [_follow(element, steps[done:], scope) for element in elements]
    return value
