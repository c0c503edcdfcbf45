"""Text to blocks and attributes. Bodies and expressions are taken apart only when asked for."""

import resource
import sys
from dataclasses import dataclass, field
from functools import cached_property

import tree_sitter_hcl
from tree_sitter import Language, Node, Parser

from planner.formats.hcl.breakage import find_breakage, is_too_deep
from planner.formats.reading import Document, Place, Unreadable

_HCL = Language(tree_sitter_hcl.language())
_MOST_CHARACTERS = 8_000_000
_CHUNK_BYTES = 65_536
# tree-sitter reports progress every hundred operations. A thousand pools take about 14,000.
_MOST_PROGRESS_REPORTS = 36_000
_REPORTS_PER_CHECK = 50
# Some text takes four times the memory for each operation, so that is watched as well.
_MOST_BYTES_OF_TREES = 160 * 2**20


@dataclass
class Body:
    attributes: dict[str, "Attribute"] = field(default_factory=dict)
    blocks: list["Block"] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Attribute:
    expression: Node
    place: Place


@dataclass(eq=False)
class Block:
    kind: str
    labels: list[str]
    place: Place
    content: Node | None

    @cached_property
    def body(self) -> Body:
        return _body(self.content, self.place.file)

    def word(self, name: str) -> str:
        """An argument that Terraform takes as written, such as source or alias. Empty if unset."""
        attribute = self.body.attributes.get(name)
        return text_of(attribute.expression).strip('"') if attribute else ""


class Parsing:
    """Parses the files of one reading, whose syntax trees share one allowance of memory."""

    def __init__(self) -> None:
        self._reports = 0
        self._ceiling = _peak_memory() + _MOST_BYTES_OF_TREES

    def _is_spent(self) -> bool:
        return self._reports > _MOST_PROGRESS_REPORTS or _peak_memory() > self._ceiling

    def parse(self, document: Document) -> Body:
        if len(document.text) > _MOST_CHARACTERS:
            raise Unreadable("This file is too large to check.", Place(document.name, 1))
        if self._is_spent():
            raise Unreadable("There is too much here to check at once.", Place(document.name, 1))
        source, parser, reached = f"{document.text}\n".encode(errors="replace"), Parser(_HCL), 0
        if is_too_deep(source):
            raise _broken(document, source, len(source))

        def must_stop(offset: int, has_error: bool) -> bool:
            # Left to itself, error recovery can take a gigabyte over one missing brace.
            nonlocal reached
            self._reports += 1
            reached = offset
            return has_error or (self._reports % _REPORTS_PER_CHECK == 0 and self._is_spent())

        try:
            tree = parser.parse(
                lambda at, _: source[at : at + _CHUNK_BYTES], progress_callback=must_stop
            )
        except ValueError:  # how the library says that it was stopped
            if not self._is_spent():
                raise _broken(document, source, reached) from None
            place = Place(document.name, source.count(b"\n", 0, reached) + 1)
            raise Unreadable("There is too much here to check at once.", place) from None
        if tree.root_node.has_error:
            raise _broken(document, source, _first_error(tree.root_node).start_byte)
        # Progress is only reported for text that comes by callback, but nodes find their text far
        # sooner in bytes. Parsing again reuses the whole tree.
        root = parser.parse(source, tree).root_node
        content = next((each for each in root.named_children if each.type != "comment"), None)
        if content and content.type != "body":
            raise Unreadable("Expected a block or an argument.", place_of(content, document.name))
        return _body(content, document.name)


def _peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def _first_error(node: Node) -> Node:
    while not node.is_error and (inner := next((n for n in node.children if n.has_error), None)):
        node = inner
    return node


def _broken(document: Document, source: bytes, noticed: int) -> Unreadable:
    message, line = find_breakage(_HCL, source, noticed)
    return Unreadable(message, Place(document.name, line))


def text_of(node: Node) -> str:
    return (node.text or b"").decode()


def place_of(node: Node, file: str) -> Place:
    return Place(file, node.start_point[0] + 1)


def parts_of(node: Node) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra]


def _body(content: Node | None, file: str) -> Body:
    body = Body()
    for node in parts_of(content) if content else ():
        place = place_of(node, file)
        if node.type == "attribute":
            name, *_, opening = node.named_children
            key = text_of(name)
            if key in body.attributes:
                raise Unreadable(f"{key} is set twice.", place)
            body.attributes[key] = Attribute(opening, place)
        else:
            name, *rest = parts_of(node)
            inner = rest[-2] if rest[-2].type == "body" else None
            *labels, opening = rest[: -2 if inner else -1]
            names = [text_of(label).strip('"') for label in labels]
            body.blocks.append(Block(text_of(name), names, place, inner))
        # The grammar ignores line ends, so it would join a line that stops short to the next.
        if opening.start_point[0] + 1 != place.line:
            raise Unreadable("This line is incomplete.", place)
    return body
