"""Rebuilds the mock API's cache from a recording, to say when each session's next prompt would have found it."""

import math

HIT_SHARE = 0.9


class MockCache:
    """Takes a recording's requests in order. A cached prefix is known by its model and its size."""

    def __init__(self):
        self.prefixes = {}  # when each was last used, and its TTL
        self.session_prefixes = {}  # what each session's requests left cached, in order

    def request(self, at, session_id, usage):
        read = (usage["model"], usage["read"])
        if read in self.prefixes:
            _, ttl = self.prefixes[read]
            self.prefixes[read] = (at, ttl)
        written = (usage["model"], usage["read"] + usage["write"])
        self.prefixes[written] = (at, usage["ttl"])
        if session_id:
            self.session_prefixes.setdefault(session_id, []).append(written)

    def expires_at(self, session_id):
        """A side request adds a few tokens for 5 minutes, so any prefix that is nearly the whole will do."""
        if session_id not in self.session_prefixes:
            return -math.inf
        model, size = self.session_prefixes[session_id][-1]
        expiries = []
        for its_model, its_size in self.session_prefixes[session_id]:
            if its_model == model and HIT_SHARE * size <= its_size <= size:
                used_at, ttl = self.prefixes[model, its_size]
                expiries.append(used_at + ttl)
        return max(expiries)

    def is_an_early_miss(self, at, session_id, usage):
        """Whether this request failed to read a prefix that had not expired."""
        if at >= self.expires_at(session_id):
            return False
        _, size = self.session_prefixes[session_id][-1]
        return usage["read"] < HIT_SHARE * size


def early_misses(entries):
    """The time and session of each request that missed inside the TTL."""
    cache = MockCache()
    misses = []
    for at, kind, session_id, usage in entries:
        if kind == "api":
            if cache.is_an_early_miss(at, session_id, usage):
                misses.append((at, session_id))
            cache.request(at, session_id, usage)
    return misses
