"""Finds the requests that forked and resumed sessions repeat, and picks the one file in which each counts."""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Self

from msgspec import Struct

from tray_app.core.events import Request


class Requests(Struct, array_like=True, gc=False):
    """What the search needs to know of one file's requests. A list for each fact is the quickest to decode."""

    ids: list[str]
    output_tokens: list[int]
    answered_at: list[float]
    send_recorded: list[bool]
    is_agent: bool

    @classmethod
    def of(cls, requests: Sequence[Request], *, is_agent: bool) -> Self:
        return cls(
            ids=[request.id for request in requests],
            output_tokens=[request.output_tokens for request in requests],
            answered_at=[request.answered_at for request in requests],
            send_recorded=[request.send_recorded for request in requests],
            is_agent=is_agent,
        )


class _Claim(Struct, frozen=True, order=True, gc=False):
    """A file's claim to a request. Claims are compared field by field, and the lowest wins."""

    negated_output_tokens: int  # a copy that was made in mid-reply lacks the final usage
    lacks_sending: bool  # only the original records that the request was sent
    is_agent: bool
    went_on_alone_at: float  # older clients record no sending; there the original is the first to go its own way
    path: str


RequestsOf = Callable[[str], Requests]


def find_copies(paths: Iterable[str], requests_of: RequestsOf) -> dict[str, set[str]]:
    """For each file that has any, the ids of the requests that count elsewhere."""
    repeated_hashes, involved_paths = _find_repeats(paths, requests_of)
    claims_by_id: dict[str, list[_Claim]] = defaultdict(list)
    for path in involved_paths:
        for request_id, claim in _claims(path, requests_of(path), repeated_hashes):
            claims_by_id[request_id].append(claim)

    copies: dict[str, set[str]] = defaultdict(set)
    for request_id, claims in claims_by_id.items():
        _winner, *losers = sorted(claims)
        for loser in losers:
            copies[loser.path].add(request_id)
    return copies


def _find_repeats(paths: Iterable[str], requests_of: RequestsOf) -> tuple[set[int], set[str]]:
    """The hashes of the ids that several files hold, and those files. A history's ids would take far more memory."""
    path_by_hash: dict[int, str] = {}
    repeated_hashes: set[int] = set()
    involved_paths: set[str] = set()
    for path in paths:
        in_this_file = dict.fromkeys(map(hash, requests_of(path).ids), path)
        for id_hash in path_by_hash.keys() & in_this_file:
            repeated_hashes.add(id_hash)
            involved_paths.add(path_by_hash[id_hash])
            involved_paths.add(path)
        path_by_hash.update(in_this_file)
    return repeated_hashes, involved_paths


def _claims(path: str, requests: Requests, repeated_hashes: Container[int]) -> Iterator[tuple[str, _Claim]]:
    """The file's claim to each of its repeated requests, with the request's id."""
    is_repeated = [hash(request_id) in repeated_hashes for request_id in requests.ids]
    own_times = [at for at, repeated in zip(requests.answered_at, is_repeated, strict=True) if not repeated]
    # A file with no request of its own is the one that the others were resumed from.
    went_on_alone_at = min(own_times, default=-math.inf)
    for index, request_id in enumerate(requests.ids):
        if is_repeated[index]:
            claim = _Claim(
                negated_output_tokens=-requests.output_tokens[index],
                lacks_sending=not requests.send_recorded[index],
                is_agent=requests.is_agent,
                went_on_alone_at=went_on_alone_at,
                path=path,
            )
            yield request_id, claim
