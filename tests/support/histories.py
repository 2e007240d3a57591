"""Small histories for the report's tests."""

from datetime import date, timedelta

from tray_app.audit.period import midnight

START = midnight(date.today() - timedelta(5)) + 3600  # early, so that the hours after it are the same day


def add_subagent(claude, session, at):
    """One that loses $1.44 to an expiry, and as much to a miss."""
    agent = claude.session(isSidechain=True).turn(at, ttl=300, tool="Bash").result(at + 400)
    agent.reply(at + 401, ttl=300, read=0).turn(at + 410, ttl=300, read=0)
    claude.write(f"projects/-some-project/{session.id}/subagents/agent-1.jsonl", agent.path.read_bytes())
    agent.path.unlink()


def mixed_history(claude):
    """Each kind of loss, $6.66 in all, and a compaction, which is none."""
    shop = claude.session("shop", gitBranch="fix/cart")
    shop.turn(START, ttl=300).turn(START + 340, ttl=300, read=0).turn(START + 350, ttl=300)
    next_day = START + 86400
    billing = claude.session("billing").turn(next_day).turn(next_day + 30, read=0)
    billing.record("system", next_day + 40, subtype="compact_boundary").turn(next_day + 50, 20_000, read=0)
    add_subagent(claude, claude.session("agents").turn(next_day), next_day + 10)
