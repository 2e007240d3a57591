"""Finds the requests that forked and resumed sessions repeat, and picks the one file in which each counts."""

from collections.abc import Callable, Iterable

from msgspec import Struct


class Requests(Struct, array_like=True, gc=False):
    ids: list[str]
    output_tokens: list[int]
    times: list[float]
    is_agent: bool


def find_copies(every_file: Callable[[], Iterable[tuple[str, Requests]]]) -> dict[str, set[str]]:
    """For each file, the ids that count elsewhere. The files are gone through twice, to hold little at a time."""
    seen: set[int] = set()
    suspects: set[int] = set()
    for _, requests in every_file():
        hashes = set(map(hash, requests.ids))
        suspects |= hashes & seen
        seen |= hashes
    claims: dict[str, list[tuple[int, bool, float, str]]] = {}
    for path, requests in every_file() if suspects else ():
        if suspects.isdisjoint(map(hash, requests.ids)):
            continue
        rows = list(zip(requests.ids, requests.output_tokens, requests.times, strict=True))
        # Copies keep their times, so the original is taken to be the file that went on by itself first.
        went_on_at = min((at for request_id, _, at in rows if hash(request_id) not in suspects), default=0)
        for request_id, output_tokens, _ in rows:
            if hash(request_id) in suspects:
                claims.setdefault(request_id, []).append((-output_tokens, requests.is_agent, went_on_at, path))
    copies: dict[str, set[str]] = {}
    for request_id, claimants in claims.items():
        for *_, path in sorted(claimants)[1:]:
            copies.setdefault(path, set()).add(request_id)
    return copies
