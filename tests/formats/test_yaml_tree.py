import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner.formats import yaml_tree
from planner.formats.reading import Document, Unreadable


def load(text):
    return yaml_tree.load(Document("a.yaml", text))


def test_members_keep_their_lines():
    first, second = load('a:\n  - 1\n  - b: 2\n    c: 3\n---\n---\n{\n\t"d": [1.5]\n}\n')
    assert first.value == {"a": [1, {"b": 2, "c": 3}]}
    assert first.place("a", 1, "c").line == first.place("a", "1", "c").line == 4
    assert first.place("a", 1, "absent", "deeper").line == 3
    assert (second.value, second.place("d").line) == ({"d": [1.5]}, 8)


def test_only_plain_numbers_booleans_and_nulls_leave_text():
    [tree] = load("[2024-01-02, 12:00:00, NO, 007, .inf, '1', !!str 1, -2, 1e3, True, ~]")
    texts = ["2024-01-02", "12:00:00", "NO", "007", ".inf", "1", "1"]
    assert tree.value == [*texts, -2, 1000.0, True, None]


def test_tags_anchors_and_merges_change_nothing():
    [tree] = load(
        "base: &base !Pool\n  x: !Ref 1\n  y: 2\n"
        "pool:\n  y: !!python/object/apply:os.getcwd []\n  <<: [*base, {x: 9, z: 3}]\n"
    )
    assert tree.value["pool"] == {"x": 1, "y": [], "z": 3}
    assert [tree.place("pool", key).line for key in "xyz"] == [2, 5, 6]


def test_a_blank_is_not_a_written_null():
    [tree] = load("<<: {a: }\nb: # fill in\nc: null")
    assert [tree.is_blank(tree.value, key) for key in "abc"] == [True, True, False]


def chain(link, length):
    return "a0: &a0 x\n" + "".join(
        f"a{n + 1}: &a{n + 1} {link.replace('@', f'*a{n}')}\n" for n in range(length)
    )


REFUSED = {
    "duplicate": ("a: 1\nb: 2\na: 3", 3, "set twice"),
    "nested": ("a: 1\nb: " + "[" * 200_000, 2, "nest"),
    "nested blocks": ("- " * 200_000, 1, "levels deep"),
    "nested by alias": (chain("[@]", 100), 65, "levels deep"),
    "explosion": (chain("[@, @, @, @, @, @, @, @, @, @]", 30), 7, "aliases"),
    "long text repeated": (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]", 2, "aliases"),
    "cycle": ("a: &a [*a]", 1, "no anchor"),
    "huge": ("#" * (yaml_tree.MOST_CHARACTERS + 1), 1, "too large"),
    "unclosed": ("a: [1,\n  2\nb: 3\n", 3, "starts on line 1"),
    "control character": ("é: 1\nb: \x00", 2, "not valid YAML"),
    "template": ("a: 1\nb: {{ c }}", 2, "render it first"),
    "merged text": ("<<: text", 1, "only mappings"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_refusals_name_the_line(fault):
    text, line, words = REFUSED[fault]
    with pytest.raises(Unreadable) as refusal:
        load(text)
    assert words in refusal.value.message
    assert refusal.value.place.line == line


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text() | st.text("0123456789eE.+-") | st.sampled_from(["<<", "null", "1e3"])))
def test_dumped_text_stays_text(texts):
    data = {text: [text, 1, 0.5] for text in texts}
    assert load(yaml_tree.dump([data]))[0].value == data


def test_dumped_text_suits_go_and_people():
    text = yaml_tree.dump([{"answer": "y", "script": "set -e\ntrain\n"}])
    assert text == "answer: 'y'\nscript: |\n  set -e\n  train\n"


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("a:\n\tb: 1\n", "not tabs"),
        ("a:\xa01\nb: 2\n", "no-break spaces"),
        ("```yaml\na: 1\n```\n", "Remove the lines"),
    ],
)
def test_what_pasting_left_behind_is_named(text, fix):
    with pytest.raises(Unreadable, match=fix):
        load(text)
