"""Seeded properties of the parser, the clock and the audit."""

import random
import shutil
from functools import reduce
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tray_app.audit.analysis import forecasts_a_hit, take_entries
from tray_app.audit.steps import read_transcript
from tray_app.audit.summing import summarise
from tray_app.core.session import Session, apply
from tray_app.sources.tail import Tail

T = 1_790_000_000
KINDS = ("turn", "tool", "blocks", "agent", "recap", "compact", "model", "interrupt", "error", "exit", "title", "noise")
stories = st.lists(
    st.tuples(st.sampled_from(KINDS), st.sampled_from([2, 20, 70, 280, 320, 4000]), st.booleans()), max_size=14
)


def write(claude, story):
    """Returns the transcript, the time after it, and where each request was about to be answered."""
    shutil.rmtree(claude.path, ignore_errors=True)
    session, now, answers = claude.session().turn(T, 100_000), T + 1, []
    for number, (kind, pause, flag) in enumerate(story):
        now += pause
        if kind in ("turn", "tool", "blocks"):
            if kind == "tool":
                session.result(now, "x" * 5000)
            else:
                session.prompt(now)
            answers.append((session.path.stat().st_size, now))
            options = {"tokens": session.cached + 1000, "ttl": 300 if flag else 3600, "id": f"msg_{number}"}
            options["read"] = 0 if pause > 300 else session.cached
            if kind == "blocks":
                session.reply(now + 0.3, output=1, **options)
            session.reply(now + 0.6, tool="Bash" if flag else None, **options)
        else:
            {
                "agent": lambda at: session.reply(at, session.cached, isSidechain=True),
                "recap": lambda at: session.record("system", at, subtype="away_summary"),
                "compact": lambda at: session.record("system", at, subtype="compact_boundary"),
                "model": lambda at: session.command(at, "/model", "Set model to Sonnet 5.6"),
                "interrupt": lambda at: session.prompt(at, "[Request interrupted by user]"),
                "error": lambda at: session.reply(at, session.cached, model="<synthetic>"),
                "exit": lambda at: session.record("cost-state"),
                "title": lambda at: session.record("ai-title", aiTitle="a title"),
                "noise": lambda at: session.raw(b'{"torn\n'),
            }[kind](now)
    return session, now + 1, answers


def seen(row):
    return row.cache, row.activity, row.look, row.cost_at_risk_usd, row.title


@given(stories, st.lists(st.floats(0, 1), max_size=6))
def test_any_split_into_appends_gives_the_same_state(claude, story, cuts):
    session, now, _ = write(claude, story)
    whole, data = session.row(now), session.path.read_bytes()
    audited = read_transcript(str(session.path), None, ())
    session.path.write_bytes(b"")
    engine, transcript = claude.engine(now), None
    for start, end in pairwise([0, *sorted(int(cut * len(data)) for cut in cuts), len(data)]):
        session.raw(data[start:end])
        engine.scan(now)
        transcript = read_transcript(str(session.path), transcript, ())
    assert seen(engine.row(session.id, now)) == seen(whole)
    one, other = (summarise(take_entries(each), engine.config.prices) for each in (audited, transcript))
    assert (one.usage, one.forecast, audited.unreadable_lines) == (
        other.usage,
        other.forecast,
        transcript.unreadable_lines,
    )
    assert [(r.cause, r.tokens) for r in one.rewrites] == [(r.cause, r.tokens) for r in other.rewrites]


@given(stories, st.data())
def test_any_repeat_of_events_gives_the_same_state(claude, story, data):
    session, now, _ = write(claude, story)
    events = Tail(str(session.path)).start(now)
    once = reduce(apply, events, Session("a"))
    assert reduce(apply, data.draw(st.lists(st.sampled_from(events))), once) == once


@settings(max_examples=50)
@given(stories)
def test_the_live_clock_and_the_audit_agree(claude, story):
    session, _, answers = write(claude, story)
    steps, data = read_transcript(str(session.path), None, ()).threads[""].steps.values(), session.path.read_bytes()
    for (last, step), (size, started_at) in zip(pairwise(steps), answers, strict=True):
        if started_at - last.request.answered_at >= 60:
            session.path.write_bytes(data[:size])
            assert step.request.started_at == pytest.approx(started_at, abs=0.001)
            assert forecasts_a_hit(last.request, step) == (session.row(started_at).cache.state == "warm")


@pytest.mark.parametrize("seed", range(8))
def test_skimming_finds_what_decoding_every_line_finds(claude, seed):
    chance, prices = random.Random(seed), claude.engine(T).config.prices
    session, now, ttl, in_tool = claude.session(), T, (300, 3600)[seed % 2], False
    for number in range(300):
        now += chance.choice([1, 20, 55, 70, 200, 280, 295, 310, 3500, 3700])
        if chance.random() < 0.1:
            session.record("system", now - 0.5, subtype="away_summary")
        if chance.random() < 0.9:  # else a reply follows a reply
            ask = session.result if in_tool else session.prompt
            ask(now)
        in_tool, tokens, read = chance.random() < 0.6, session.cached + 1000, session.cached * (chance.random() < 0.7)
        for left in reversed(range(chance.randint(1, 3))):
            now += chance.choice([1, 5, 30, 90])
            tool = "Bash" if in_tool and not left else None
            session.reply(now, tokens, ttl, read=read, id=f"msg_{number}", output=9 - left, tool=tool)

    def findings():
        summary = summarise(take_entries(read_transcript(str(session.path), None, ())), prices)
        rewrites = [(r.cause, r.tokens, r.cause == "expired" and round(r.pause_seconds)) for r in summary.rewrites]
        return summary.usage, summary.pauses, summary.forecast, rewrites

    skimmed = findings()
    session.path.write_bytes(session.path.read_bytes().replace(b'"content":[{', b'"content":[ {'))  # no known shape
    assert skimmed == findings()
