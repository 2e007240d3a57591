"""Finds the requests that forked and resumed sessions repeat, and picks the one file in which each counts.

This is among the files of one run. A request that is already on record stays with the session that has it.
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence

from msgspec import Struct

from tray_app.audit.reading import Reading


class _Claim(Struct, frozen=True, order=True, gc=False):
    """A file's claim to a request. Claims are compared field by field, and the lowest wins."""

    negated_output_tokens: int  # a copy that was made in mid-reply lacks the final usage
    lacks_sending: bool  # only the original records that the request was sent
    is_agent: bool
    went_on_alone_at: float  # older clients record no sending; there the original is the first to go its own way
    position: int  # of the file, among those that were read


def find_copies(readings: Sequence[Reading]) -> dict[int, set[int]]:
    """By the position of each reading that has any, the keys of the requests that count elsewhere."""
    repeated_keys, involved = _find_repeats(readings)
    claims_by_key: dict[int, list[_Claim]] = defaultdict(list)
    for position in involved:
        for key, claim in _claims(position, readings[position], repeated_keys):
            claims_by_key[key].append(claim)

    copies: dict[int, set[int]] = defaultdict(set)
    for key, claims in claims_by_key.items():
        _winner, *losers = sorted(claims)
        for loser in losers:
            copies[loser.position].add(key)
    return copies


def _find_repeats(readings: Sequence[Reading]) -> tuple[set[int], set[int]]:
    """The keys that several readings hold, and the positions of those."""
    position_by_key: dict[int, int] = {}
    repeated_keys: set[int] = set()
    involved: set[int] = set()
    for position, reading in enumerate(readings):
        in_this_file = dict.fromkeys(reading.keys(), position)
        for key in position_by_key.keys() & in_this_file:
            repeated_keys.add(key)
            involved.add(position_by_key[key])
            involved.add(position)
        position_by_key.update(in_this_file)
    return repeated_keys, involved


def _claims(position: int, reading: Reading, repeated_keys: Container[int]) -> Iterator[tuple[int, _Claim]]:
    """The file's claim to each of its repeated requests, with the request's key."""
    requests = {key: entry.request for key, entry in reading.entries()}
    own_times = [request.answered_at for key, request in requests.items() if key not in repeated_keys]
    # A file with no request of its own is the one that the others were resumed from.
    went_on_alone_at = min(own_times, default=-math.inf)
    for key, request in requests.items():
        if key in repeated_keys:
            claim = _Claim(
                negated_output_tokens=-request.output_tokens,
                lacks_sending=not request.send_recorded,
                is_agent=reading.is_agent,
                went_on_alone_at=went_on_alone_at,
                position=position,
            )
            yield key, claim
