"""Names in arrays agree with Python's own lists and dictionaries."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fadecast.messages.texts import UNKNOWN, Names

NAMES = st.text(max_size=3, alphabet="ab\0\né💡") | st.text(max_size=300)


@given(st.lists(st.lists(NAMES, max_size=40), max_size=5), st.lists(NAMES))
def test_names_are_found_by_their_first_number_and_others_are_unknown(groups, others):
    names, listed = Names(), []
    for group in groups:
        names.extend(name.encode() for name in group)
        listed += group
    assert list(names) == [names[number] for number in range(len(names))] == listed
    assert names.repeats == len(listed) - len(set(listed))
    for name in listed + others:
        assert names.find(name) == (listed.index(name) if name in listed else UNKNOWN)


def test_every_id_of_a_large_fleet_is_found():
    ids = [b"led-%07d" % number for number in range(100_000)]
    bounds = np.arange(len(ids) + 1) * len(ids[0])
    joined = np.frombuffer(b"".join(ids), np.uint8)
    assert Names(ids).find_all(joined, bounds[:-1], bounds[1:]).tolist() == list(range(len(ids)))
