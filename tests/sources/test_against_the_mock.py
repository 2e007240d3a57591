"""Replays every recording, and compares our state with the mock's cache second by second."""

import math
import os

import pytest

from tests.support import recordings
from tests.support.mock_cache import MockCache, early_misses
from tests.support.replay import SOURCES, Replay

NAMES = sorted(path.stem for path in recordings.FIXTURES.glob("*.jsonl"))
MOST_SECONDS_BEHIND = 5
FALSELY_WARM = "warm while the mock is cold"
FALSELY_COLD = "cold or doubtful while the mock is warm"

# The mock learns that a prompt has changed only from the request that misses. For each such request, this is the
# second from which it was bound to: when the client finished the command, compaction or restart behind it.
CHANGED_AT = {
    "compact": [15],
    "compact_auto": [15],
    "fast": [10],
    "fast_same_model": [32],
    "gateway_1h": [39],
    "idle_compact": [3317],
    "mcp_upfront": [24],
    "model_other": [40, 54],
    "model_switch": [12],
    "resume_edited_2_1_267": [17],
    "resume_old": [16],
    "resume_other": [29],
    "rewind": [21],
    "upgrade_far": [18, 52, 75],
}


def known(fault, first, last, only=tuple(SOURCES)):
    """A difference that we accept, between these seconds from the start. Its cause is given beside it."""
    return fault, range(first, last + 1), only


WITH_REGISTRY = ("no hooks", "hooks", "everything")
KNOWN = {
    # Another session read the same prefix and so renewed it. We follow each session's own requests.
    "fork": [known(FALSELY_COLD, 309, 318), known(FALSELY_COLD, 319, 326)],
    "headless": [known(FALSELY_COLD, 301, 316), known(FALSELY_COLD, 303, 316), known(FALSELY_COLD, 304, 316)],
    # On Opus 4.6 and 5 effort is part of the real cache's key, but not of the mock's. The second and the fourth
    # set the level that was already in force, which the client's answer does not show.
    "effort_models": [
        known(FALSELY_COLD, 13, 20),
        known(FALSELY_COLD, 24, 34),
        known(FALSELY_COLD, 53, 60),
        known(FALSELY_COLD, 64, 74),
    ],
    # Fast mode was turned on and off again, with no request to put it to the test.
    "fast_same_model": [known(FALSELY_COLD, 11, 20)],
    # With tool search off, /mcp changes the tools in the prompt. We take it to be on, as it is by default.
    "mcp_upfront": [known(FALSELY_WARM, 24, 31)],
    # No request put these to the test: one model was left again unused, and the old client was not resumed again.
    "model_other": [known(FALSELY_COLD, 67, 74)],
    "resume_edited_2_1_267": [known(FALSELY_COLD, 44, 339)],
    # The run moved its first records 3 hours back, and the recording has only the moved times.
    "resume_old": [known(FALSELY_COLD, 6, 15)],
    # Neither the transcript nor a hook shows a resume with --model, or a rewind.
    "resume_other": [known(FALSELY_WARM, 29, 33)],
    "rewind": [known(FALSELY_WARM, 21, 26)],
    # In overage the TTL falls to 5 minutes. We count that down, though what was written for an hour lives on.
    "usage_limits": [known(FALSELY_COLD, 343, 3642)],
    # From 2.1.357 to 2.1.358 the prompt stayed the same, which cannot be known beforehand.
    "upgrade": [known(FALSELY_COLD, 22, 32, WITH_REGISTRY)],
    # Until the next prompt, only the registry shows the new version.
    "upgrade_far": [known(FALSELY_WARM, 52, 62, ["transcripts"]), known(FALSELY_WARM, 75, 86, ["transcripts"])],
}


def changes(name, entries):
    """The session, start and end of each stretch in which the next prompt would not have matched the cache."""
    start = entries[0][0]
    misses = early_misses(entries)
    changed_at = CHANGED_AT.get(name, [])
    return [(session_id, start + since, at) for since, (at, session_id) in zip(changed_at, misses, strict=True)]


def first_ids(entries):
    """After /background a conversation has a new session id. This gives its first one for each."""
    records = [record for _, kind, _, record in entries if kind == "line"]
    return {one["continuedInSessionId"]: one["sessionId"] for one in records if one["type"] == "continued-in"}


def wrong_seconds(name, entries, replay):
    """Yields the session, the fault and the second, from a session's first request until every cache has expired."""
    requests = [entry for entry in entries if entry[1] == "api"]
    if not requests:
        return
    end = max(at + usage["ttl"] for at, _, _, usage in requests) + 2 * MOST_SECONDS_BEHIND
    stretches = changes(name, entries)
    first_id = first_ids(entries)
    mock = MockCache()
    for second in range(math.ceil(end - replay.start)):
        now = replay.start + second
        replay.until(now)
        while requests and requests[0][0] <= now:
            at, _, session_id, usage = requests.pop(0)
            mock.request(at, first_id.get(session_id, session_id), usage)
        warm_rows = [row for row in replay.engine.view(now).rows if row.cache.state == "warm"]
        warm_ids = {first_id.get(row.session_id, row.session_id) for row in warm_rows}
        for session_id in mock.session_prefixes.keys() & set(replay.sessions):
            has_changed = any(whose == session_id and since <= now < until for whose, since, until in stretches)
            is_warm = now < mock.expires_at(session_id) and not has_changed
            we_say_warm = session_id in warm_ids
            if we_say_warm != is_warm:
                yield session_id, FALSELY_WARM if we_say_warm else FALSELY_COLD, second


def differences(name, entries, replay):
    """The fault and the seconds of each stretch in which we are wrong, but for a short lag behind a warm cache."""
    runs = {}
    for session_id, fault, second in wrong_seconds(name, entries, replay):
        seconds = runs.pop((session_id, fault, second - 1), range(second, second))
        runs[session_id, fault, second] = range(seconds.start, second + 1)
    found = [
        (fault, seconds)
        for (_, fault, _), seconds in runs.items()
        if fault == FALSELY_WARM or len(seconds) > MOST_SECONDS_BEHIND
    ]
    return sorted(found, key=lambda difference: difference[1].start)


@pytest.mark.parametrize("sources", SOURCES)
@pytest.mark.parametrize("name", NAMES)
def test_we_differ_from_the_mocks_cache_only_where_it_is_known(name, sources, claude, sleeper, monkeypatch):
    if sources != "transcripts" and os.name == "nt":
        pytest.skip("the recorded processes began before their stand-ins, which Windows takes for reused ids")
    entries = recordings.lines(recordings.FIXTURES / f"{name}.jsonl")
    replay = Replay(claude, entries, SOURCES[sources], sleeper, monkeypatch)
    expected = [(fault, seconds) for fault, seconds, only in KNOWN.get(name, []) if sources in only]
    found = differences(name, entries, replay)
    assert found == expected, f"found {found}"
