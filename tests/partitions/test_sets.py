from hypothesis import given, settings
from hypothesis import strategies as st

from partwise.partitions import bits, spans
from partwise.partitions.slots import Slots

seeded = settings(max_examples=60)
points = st.integers(0, 60)


def points_in(pairs):
    return {point for start, end in pairs for point in range(start, end)}


@seeded
@given(st.lists(st.tuples(points, points)), points, st.integers(1, 20))
def test_spans_are_sets_of_points(pairs, start, length):
    merged, wanted = spans.merge(pairs), set(range(start, start + length))
    assert points_in(merged) == points_in(pairs)
    edges = [edge for span in merged for edge in span]
    assert edges == sorted(set(edges))
    assert points_in(spans.clip(merged, start, start + length)) == points_in(pairs) & wanted
    assert spans.covers(merged, start, start + length) == (wanted <= points_in(pairs))


@seeded
@given(st.sets(points), points, points, st.integers(0, 9))
def test_bits_are_sets_of_members(members, first, stop, times):
    number = sum(2**member for member in members)
    assert list(bits.indexes(number)) == sorted(members)
    assert list(bits.ranges(number)) == spans.merge((member, member + 1) for member in members)
    assert list(bits.indexes(bits.between(first, stop))) == list(range(first, stop))
    assert set(bits.indexes(bits.repeat(number, 61, times))) == {m + 61 * n for m in members for n in range(times)}


@seeded
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 4), st.integers(1, 4)), min_size=1, max_size=4), points)
def test_slots_answer_as_a_list_of_spans_does(shapes, end):
    runs, plain, at = [], [], 2
    for gap, length, count in shapes:
        runs.append((at + gap, length, count))
        plain += [(at + gap + n * length, at + gap + (n + 1) * length) for n in range(count)]
        at = plain[-1][1]
    slots, numbered = Slots(runs), list(enumerate(plain))
    assert [slots.span(n) for n in range(slots.count)] == plain
    assert list(slots.starts()) == [first for first, _ in plain]
    for start in range(end):
        assert slots.holding(start) == next(((n, a == start) for n, (a, b) in numbered if a <= start < b), None)
        assert list(slots.overlapping(start, end)) == [n for n, (a, b) in numbered if a < end and b > start]
        assert list(slots.within(start, end)) == [n for n, (a, b) in numbered if start <= a and b <= end]
