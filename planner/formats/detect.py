"""Which reader each document needs. Readers are imported on demand, since start-up matters."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from planner.core.findings import Code, Severity
from planner.formats.reading import (
    Document,
    GivenFiles,
    Located,
    Place,
    Reading,
    Supplied,
    Unreadable,
    refuse_too_many,
)

KNOWN_FORMATS = "Terraform, its JSON plan, a Cluster Toolkit blueprint, HAMi values or planner YAML"
JSON_SYNTAX = (".tf.json", ".tfvars.json")

UNREADABLE = Code(
    "file.unreadable",
    Severity.ERROR,
    cause="A file is missing, broken, too large or of no known format, so none of it was checked.",
    fix="Correct this, and check again.",
    source="[Checking files](checking.md)",
)
PASSED_OVER = Code(
    "file.passed-over",
    Severity.NOTE,
    cause="A file holds nothing to check, or is a link that leads out of the folder.",
    fix="Give the files that declare the pools.",
    source="[Checking files](checking.md)",
)

_OPENING_CHARACTERS = 200_000
_HCL_BLOCK = re.compile(
    r"^[ \t]*(?:(?:resource|data|module|variable|output|provider)(?:[ \t]+[\w\"-]+){1,2}"
    r"|locals|terraform)[ \t]*\{",
    re.MULTILINE,
)
_HCL_ASSIGNMENT = re.compile(r"^[\w-]+[ \t]*=", re.MULTILINE)
_YAML_KEY = re.compile(r"^[\w-]+:(?:\s|$)", re.MULTILINE)
_JSON_OBJECT = re.compile(r"\s*\{")
_TERRAFORM_JSON = re.compile(
    r'\s*\{\s*"(?://|resource|data|module|variable|output|provider|locals|terraform)"\s*:'
)
# Enough to tell a broken file of ours from, say, a Helm template that is not YAML at all.
_SIGN_OF_OURS = re.compile(
    r"^(?:blueprint_name|deployment_groups|devicePlugin|hami|machine_type|node_groups):"
    r"|^(?:- )?kind: *(?:node_pool|partition|hami)\b",
    re.MULTILINE,
)


def decode(name: str, content: bytes, *, is_incidental: bool = False) -> Document:
    """UTF-16 is what `terraform show -json > plan.json` writes in Windows PowerShell."""
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as fault:
        place = Place(name, content.count(b"\n", 0, fault.start) + 1)
        raise Unreadable("This is not UTF-8 text. Save the file as UTF-8.", place) from None
    return document(name, text, is_incidental=is_incidental)


def document(name: str, text: str, *, is_incidental: bool = False) -> Document:
    return Document(name, text.removeprefix("\ufeff").replace("\r\n", "\n"), is_incidental)


def named_by_content(stem: str, unnamed: Document) -> Document:
    """Pasted text gets the suffix that it would have had as a file."""
    return replace(unnamed, name=stem + _suffix_for(unnamed.text))


def refusal(failure: Unreadable) -> Located:
    return Located(UNREADABLE("", failure.message), failure.place)


def read(documents: Sequence[Document], supplied: Supplied) -> Reading:
    """One unreadable file becomes a finding, and does not hide what the others hold."""
    whole, strangers, is_any_known = Reading(), [], False
    for given, readings in _readings(documents, supplied):
        is_known = False
        for reading in readings:
            is_known = is_any_known = True
            whole.entries.extend(reading.entries)
            whole.findings.extend(reading.findings)
            try:
                refuse_too_many(whole, Place(given.name))
            except Unreadable as failure:
                return Reading(findings=[refusal(failure)])
        if not (is_known or given.is_incidental):
            strangers.append(Place(given.name))

    # Beside other files it may have come with a wildcard. Alone, it must not pass as checked.
    code = PASSED_OVER if is_any_known else UNREADABLE
    stranger = code("", f"This is not {KNOWN_FORMATS}.", PASSED_OVER.fix)
    whole.findings.extend(Located(stranger, place) for place in strangers)
    if documents and not whole.entries and not whole.findings:
        others = " or the files beside it" if documents[1:] else ""
        nothing = PASSED_OVER("", f"There is no node pool or partition in this file{others}.")
        whole.findings.append(Located(nothing, Place(documents[0].name)))
    return whole


def _suffix_for(text: str) -> str:
    text = text[:_OPENING_CHARACTERS]
    if _JSON_OBJECT.match(text):
        return ".tf.json" if _TERRAFORM_JSON.match(text) else ".json"
    if _HCL_BLOCK.search(text):
        return ".tf"
    return ".tfvars" if _HCL_ASSIGNMENT.search(text) and not _YAML_KEY.search(text) else ".yaml"


def _is_hcl(given: Document) -> bool:
    if given.name.endswith(JSON_SYNTAX):
        return True
    if given.name.endswith((".yaml", ".yml", ".json")):
        return False
    return given.name.endswith((".tf", ".tfvars")) or _suffix_for(given.text) == ".tf"


def _readings(
    documents: Sequence[Document], supplied: Supplied
) -> Iterator[tuple[Document, Iterator[Reading]]]:
    """Terraform's files refer to one another, so they are read as one."""
    files = GivenFiles(documents)
    if hcl := [each for each in documents if _is_hcl(each)]:
        yield hcl[0], _read_hcl(hcl, supplied, files)
    for each in documents:
        if not _is_hcl(each):
            # What Terraform took its pools' settings from is accounted for by those pools.
            is_data = each.name in files.included
            yield each, iter([Reading()]) if is_data else _read_data(each, supplied)


def _read_hcl(
    documents: Sequence[Document], supplied: Supplied, files: GivenFiles
) -> Iterator[Reading]:
    from planner.formats import terraform

    reading, failures = terraform.read_all(documents, supplied, files)
    yield Reading(reading.entries, [*reading.findings, *map(refusal, failures)])


def _read_data(given: Document, supplied: Supplied) -> Iterator[Reading]:
    """One reading for each part that a reader knows."""
    try:
        if _JSON_OBJECT.match(given.text) and '"format_version"' in given.text:
            from planner.formats import terraform

            yield terraform.read_json(given, supplied)
        else:
            yield from _read_yaml(given, supplied)
    except Unreadable as failure:
        if not given.is_incidental or _SIGN_OF_OURS.search(given.text):
            yield Reading(findings=[refusal(failure)])


def _read_yaml(given: Document, supplied: Supplied) -> Iterator[Reading]:
    from planner.formats import blueprint, hami, native, yaml_tree

    for tree in yaml_tree.load(given):
        if blueprint.recognises(tree):
            yield blueprint.read(tree, supplied)
        elif native.recognises(tree):
            yield native.read(tree, supplied)
        elif hami.recognises(values := hami.own_values(tree)):
            yield hami.read(values)
