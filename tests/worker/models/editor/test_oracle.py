from hypothesis import given, settings
from hypothesis import strategies as st

from worker.models.editor.oracle import oracle

lines = st.lists(st.integers(0, 5), max_size=14)


def common_length(a, b):
    row = [0] * (len(b) + 1)
    for x in a:
        above, row = row, [0]
        for at, y in enumerate(b):
            row.append(above[at] + 1 if x == y else max(row[-1], above[at + 1]))
    return row[-1]


@settings(derandomize=True, max_examples=400)
@given(lines, lines)
def test_deleting_then_filling_the_gaps_always_reaches_the_target(draft, target):
    script = oracle(draft, target)
    kept = [token for token, gone in zip(draft, script.deleted, strict=True) if not gone]
    inserted = iter([token for token, origin in zip(target, script.origins, strict=True) if origin < 0])
    result = [next(inserted) for _ in range(script.gaps[0])]
    for token, count in zip(kept, script.gaps[1:], strict=True):
        result += [token, *(next(inserted) for _ in range(count))]
    assert result == target
    assert [draft[origin] for origin in script.origins if origin >= 0] == kept


@settings(derandomize=True, max_examples=200)
@given(lines, lines)
def test_no_script_is_shorter(draft, target):
    script = oracle(draft, target)
    assert sum(script.deleted) + sum(script.gaps) == len(draft) + len(target) - 2 * common_length(draft, target)
