"""Helm values for HAMi's chart.

Every YAML file may be shown to `recognises`, so the rest is imported only when it is needed.
"""

from collections.abc import Sequence

from planner.formats.hami.recognition import own_values, recognises
from planner.formats.reading import Entry, Reading, Written
from planner.formats.yaml_tree import Tree

__all__ = ["own_values", "read", "recognises", "write"]


def read(tree: Tree) -> Reading:
    from planner.formats.hami import reader

    return reader.read(tree)


def write(entries: Sequence[Entry]) -> Written:
    from planner.formats.hami import writer

    return writer.write(entries)
