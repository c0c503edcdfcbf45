"""Helm values for HAMi's chart."""

from planner.formats.hami.reader import read
from planner.formats.hami.recognition import own_values, recognises
from planner.formats.hami.writer import write

__all__ = ["own_values", "read", "recognises", "write"]
