"""Finds the requests that forked and resumed sessions repeat, and picks the one file in which each counts."""

from collections.abc import Callable, Iterable

from msgspec import Struct


class Requests(Struct, array_like=True, gc=False):
    ids: list[str]
    output_tokens: list[int]
    times: list[float]
    send_recorded: list[bool]
    is_agent: bool


def find_copies(paths: Iterable[str], requests_of: Callable[[str], Requests]) -> dict[str, set[str]]:
    """For each file, the ids that count elsewhere. Hashes narrow the search, to hold little at a time."""
    first_seen_in: dict[int, str] = {}
    suspects: set[int] = set()
    involved: set[str] = set()
    for path in paths:
        hashes = dict.fromkeys(map(hash, requests_of(path).ids), path)
        if repeated := first_seen_in.keys() & hashes:
            suspects |= repeated
            involved.update((path, *(first_seen_in[one] for one in repeated)))
        first_seen_in |= hashes
    claims: dict[str, list[tuple[int, bool, bool, float, str]]] = {}
    for path in involved:
        requests = requests_of(path)
        rows = list(zip(requests.ids, requests.output_tokens, requests.times, requests.send_recorded, strict=True))
        # Older clients record no sending. Copies keep their times, so there the original is the first to go on alone.
        went_on_at = min((at for request_id, _, at, _ in rows if hash(request_id) not in suspects), default=0)
        for request_id, output_tokens, _, send_recorded in rows:
            if hash(request_id) in suspects:
                claim = -output_tokens, not send_recorded, requests.is_agent, went_on_at, path
                claims.setdefault(request_id, []).append(claim)
    copies: dict[str, set[str]] = {}
    for request_id, claimants in claims.items():
        for *_, path in sorted(claimants)[1:]:
            copies.setdefault(path, set()).add(request_id)
    return copies
