"""Sessions at work: transcripts, sub-agents' files, the registry, timer files and status line payloads all change."""

import itertools
import random
import time

LINES_A_SECOND = 3  # of each session
LINES_IN_A_TURN = 180
LINES_BETWEEN_PAYLOADS = 9


def work(session, pid, first_line):
    """Writes one line each time that it is advanced."""
    claude = session.claude
    agent = claude.session()
    agent.path = session.path.with_suffix("") / "subagents" / "agent-a.jsonl"
    session.registry(pid, "busy", time.time())
    for line in itertools.count(first_line):
        now = time.time()
        if line % LINES_IN_A_TURN == 0:
            session.reply(now, session.cached + 300)
            session.registry(pid, "idle", now)
            claude.timer(session.id, now, stopped=True)
        elif line % LINES_IN_A_TURN == 2:
            session.prompt(now)
            session.registry(pid, "busy", now)
            claude.timer(session.id, now, stopped=False)
        elif line % LINES_IN_A_TURN != 1:
            step(session, line, now)
        if line % 3 == 0:
            step(agent, line // 3, now)
        if line % LINES_BETWEEN_PAYLOADS == 0:
            usage = {"current_usage": {"cache_read_input_tokens": session.cached}}
            claude.write(f"state/statusline-data-{session.id}.json", session.payload(None, context_window=usage))
        yield


def step(session, line, now):
    if line % 2:
        session.result(now, "x" * 4000)
    else:
        session.reply(now, session.cached + 300, tool="Read")


def keep_at_work(sessions, pids, seconds, seed):
    chance = random.Random(seed)
    workers = [work(one, pid, chance.randrange(LINES_IN_A_TURN)) for one, pid in zip(sessions, pids, strict=True)]
    due_at = time.time()
    ends_at = due_at + seconds
    while due_at < ends_at:
        due_at += chance.expovariate(LINES_A_SECOND * len(sessions))
        time.sleep(max(0, due_at - time.time()))
        next(chance.choice(workers))
