"""Times every command, the hooks and the tray, beside the peers that are given. Linux only; see docs/performance.md."""

import argparse
import http.client
import json
import os
import random
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import psutil

from tests.benchmarks.busy import keep_at_work
from tests.benchmarks.history import repeat_history, write_history
from tests.benchmarks.measure import alternating, once, resting
from tests.benchmarks.reports import compare_reports, one_more_request
from tests.support.claude import Claude
from tests.support.desktop import Desktop
from tests.support.servers import Server
from tests.support.tools import run, script, until


@contextmanager
def scratch():
    """A home and environment of its own; gives the Claude folder and a function that starts processes."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wt", ignore_cleanup_errors=True)))
        (home / "bin").mkdir()
        for name in os.listdir("/usr/bin"):
            if not name.startswith("claude"):
                (home / "bin" / name).symlink_to(f"/usr/bin/{name}")
        os.environ.clear()
        os.environ.update(
            HOME=str(home), CLAUDE_CONFIG_DIR=f"{home}/.claude", LANG="C.UTF-8", CLAUDE_PID=str(os.getpid())
        )
        os.environ["PATH"] = f"{sysconfig.get_path('scripts')}:{home}/bin"
        (home / ".claude").mkdir()

        def spawn(*command, **options):
            process = subprocess.Popen(list(map(str, command)), **options)
            stack.callback(lambda: (process.terminate(), process.wait()))
            return process

        yield Claude(home / ".claude"), spawn


def add_history(claude, megabytes, options):
    if options.generator:
        run(sys.executable, "-B", options.generator, megabytes, claude.path, "--seed", options.seed, timeout=3000)
    else:
        write_history(claude.path, megabytes, options.seed)


def add_sessions(claude, count, options):
    chance, sessions = random.Random(options.seed), []
    for number in range(count):
        at, session = time.time() - chance.uniform(60, 2400), claude.session(f"app{number % 40}")
        sessions.append(session.turn(at - 9, 20_000, tool="Read").result(at - 5, "x" * 30_000).turn(at, 300_000))
        claude.timer(session.id, at + 1)
    return sessions


def commands(options):
    print(f"\nWall ms, beside {options.history} MB of history")
    for count in options.sessions:
        with scratch() as (claude, _):
            add_history(claude, options.history, options)
            sessions = add_sessions(claude, count, options)
            session, cold = sessions[0] if count else claude.expiring(-90_000, 5000), claude.expiring(-90_000)

            working = claude.session().turn(time.time(), tool="Bash")
            working.registry(os.getpid(), "busy", time.time())

            def given(program, who, event, **fields):
                return partial(once, [program], json.dumps(who.payload(event, **fields)).encode())

            def after_a_reply(session):
                given("warmtray-statusline", session, None)()  # it has run since the session began
                os.utime(session.path)
                return given("warmtray-statusline", session, None)()

            runs = {
                "import json": partial(once, [sys.executable, "-c", "import json"]),
                "hook: prompt": given("warmtray-hook", session, "UserPromptSubmit", prompt="x" * 400),
                "hook: stop": given("warmtray-hook", session, "Stop", session_crons=[]),
                "status line: after a reply": partial(after_a_reply, session),
                "status line: in mid-turn": partial(after_a_reply, working),
                "status line: refresh": given("warmtray-statusline", session, None),
                "hook: cold send": given("warmtray-hook", cold, "UserPromptSubmit", prompt="x"),
            }
            lines = ["--version", "status", "status --json", "watch --once", "mute", "unmute", "hold --off"]
            lines += ["install --yes --no-autostart", "uninstall --yes"] + [f"check {session.id}"] * bool(count)
            runs |= {line.removesuffix(session.id): partial(once, ["warmtray", *line.split()]) for line in lines}
            for line in (f"done {working.id}", f"done --undo {working.id}"):
                runs[line.removesuffix(working.id)] = partial(once, ["warmtray", *line.split()])
            for name in ("doctor", "go"):  # there is no desktop, so they fail
                runs[name] = partial(once, ["sh", "-c", f"warmtray {name} || true"])
            costs = alternating(runs, options.rounds)
            if count > 1:
                costs |= alternating(holding(claude, sessions), options.rounds)
            print(
                f"{count:>5} sessions: " + "; ".join(f"{name} {cost.wall * 1000:.0f}" for name, cost in costs.items())
            )


def holding(claude, sessions):
    """With the mod loaded in every session."""
    for session in sessions:
        session.with_mod(ask_at=time.time() + 3600)
    question = {"session_id": sessions[1].id, "transcript": str(sessions[1].path), "model": "", "cached_tokens": 1}
    question |= {"status": {"loaded_at": time.time()}, "in_turn": False, "compacting": False}
    answers = [sys.executable, "-P", "-m", "tray_app.hold.answers", claude.path]
    return {
        "hold --for": partial(once, ["warmtray", "hold", sessions[1].id, "--for", "2h"]),
        "hold --all": partial(once, ["warmtray", "hold", "--all", "--for", "2h"]),
        "the mod's question": partial(once, answers, json.dumps(question).encode()),
    }


def tray(options):
    print(f"\nThe tray on xfce, and watch, beside {options.history} MB of history")
    for count in options.sessions:
        with scratch() as (claude, spawn):
            add_history(claude, options.history, options)
            add_sessions(claude, count, options)
            desktop = Desktop(os.environ["HOME"], spawn, os.environ.__setitem__)
            desktop.start_panel()
            time.sleep(3)
            if not count:
                began, demo = time.perf_counter(), spawn("warmtray", "demo", stdout=subprocess.DEVNULL)
                until(desktop.item, pause=0.005)
                print(f"demo: icon after {(time.perf_counter() - began) * 1000:.0f} ms")
                demo.terminate()
                until(lambda desktop=desktop: not desktop.item())
            began, app = time.perf_counter(), spawn("warmtray")
            until(desktop.item, pause=0.005)
            start = time.perf_counter() - began
            socket = claude.path / "tmux"
            spawn("tmux", "-D", "-S", socket, "-f", os.devnull)
            until(socket.exists)
            run("tmux", "-S", socket, "new-session", "-d")
            resters, quiet = {"tray": app}, {"stdout": subprocess.DEVNULL, "env": os.environ | {"TMUX": str(socket)}}
            for display in ("ansi", "stdout", "tmux"):
                resters[f"watch {display}"] = spawn("warmtray", "watch", "--quiet", "--display", display, **quiet)
            time.sleep(12)
            costs = resting([process.pid for process in resters.values()], options.seconds)
            for name, (cpu, mib, written) in zip(resters, costs, strict=True):
                print(f"{count:>5} sessions, {name}: {cpu:.3f} CPU s/min, {mib:.0f} MiB, {written} bytes written")
            delays = []
            for minutes in range(18, 11, -1):
                began = time.perf_counter()
                claude.expiring(minutes * 60 + 50)
                until(lambda label=f"{minutes}m", desktop=desktop: desktop.label() == label, pause=0.005)
                delays.append(time.perf_counter() - began)
                time.sleep(0.5)
            print(
                f"{count:>5} sessions: icon after {start * 1000:.0f} ms, a change after {median(delays) * 1000:.0f} ms"
            )


def busy(options):
    print(f"\nThe tray on xfce with every session at work, beside {options.history} MB of history")
    for count in options.busy_sessions:
        with scratch() as (claude, spawn):
            add_history(claude, options.history, options)
            sessions = add_sessions(claude, count, options)
            pids = [spawn("sleep", 3600).pid for _ in sessions]
            run("warmtray", "report", "--json")  # as on any day but the first, the index exists
            desktop = Desktop(os.environ["HOME"], spawn, os.environ.__setitem__)
            desktop.start_panel()
            app = spawn("warmtray")
            until(desktop.item)
            settling_seconds = 10
            arguments = (sessions, pids, settling_seconds + options.seconds, options.seed)
            worker = threading.Thread(target=keep_at_work, args=arguments)
            worker.start()
            time.sleep(settling_seconds)
            plugins = [child.pid for child in psutil.Process(desktop.panel.pid).children()]
            (cpu, mib, written), *panel = resting([app.pid, desktop.panel.pid, *plugins], options.seconds)
            worker.join()
            panel_cpu = sum(one_cpu for one_cpu, _, _ in panel)
            print(f"{count:>5} sessions: {cpu:.2f} CPU s/min, {mib:.0f} MiB, {written} bytes; panel {panel_cpu:.3f}")


def audit(options):
    print("\nThe report: CPU s, wall s, peak MiB")
    for megabytes in options.megabytes:
        with scratch() as (claude, _):
            add_history(claude, megabytes, options)
            print(f"{megabytes:>6} MB: {compare_reports(claude, options, rounds=5 if megabytes <= 1000 else 1)}")
    if options.sample:
        with scratch() as (claude, _):
            repeat_history(claude.path, options.history, options.sample)
            print(f"{options.history:>6} MB of the sample: {compare_reports(claude, options, rounds=5)}")

    print("\nThe tray's audit after one more request: CPU s, KiB written")
    for requests in (100, 30_000):
        with scratch() as (claude, _):
            print(f"{requests:>6} requests in the transcript: {one_more_request(claude, requests, options.rounds)}")


def answer(request, handler):
    usage = {"input_tokens": 1, "cache_read_input_tokens": 500_000}
    if len(request.data) > 10**6:
        return handler.send(200, {"usage": usage})
    handler.begin_stream()
    handler.event("message_start", message={"usage": usage})
    time.sleep(0.5)
    return handler.wfile.write(b"0\r\n\r\n")


def launcher_mib(pid, client):
    """With its helper processes, and without the client."""
    launcher = psutil.Process(pid)
    processes = [launcher, *(child for child in launcher.children() if str(client) not in child.cmdline())]
    return sum(process.memory_info().rss for process in processes) / 2**20


def proxy(options):
    print("\nThe proxy: ms for a 2 MB request, ms to the first streamed byte, MiB")
    content = [{"role": "user", "content": [{"type": "text", "text": "some words " * 400}]}] * 450
    content.append(
        {"role": "user", "content": [{"type": "text", "text": "last", "cache_control": {"type": "ephemeral"}}]}
    )
    body = {"model": "claude-opus-5-6", "tools": [{"name": "Bash"}], "metadata": {"user_id": '{"session_id": "s1"}'}}
    large, small = (json.dumps(body | {"messages": messages}).encode() for messages in (content, content[-1:]))
    with scratch() as (claude, spawn), Server() as server:
        server.answer = answer
        stub = script(
            claude.path / "stub",
            "import os, sys; print(os.environ['ANTHROPIC_BASE_URL'], flush=True); sys.stdin.read()",
        )
        os.environ["ANTHROPIC_BASE_URL"] = server.url
        launchers = {"warmtray": ["warmtray", "run"]} | (
            {"claude-thermos": [options.thermos]} if options.thermos else {}
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        processes = {name: spawn(*command, "--bin", stub, **pipes) for name, command in launchers.items()}
        urls = {"direct": server.url} | {name: process.stdout.readline().strip() for name, process in processes.items()}
        connections = {name: http.client.HTTPConnection(urlsplit(url).netloc) for name, url in urls.items()}

        def first_byte_ms(name, data):
            began, headers = time.perf_counter(), {"x-api-key": "made-up", "x-claude-code-session-id": "s1"}
            connections[name].request("POST", urlsplit(urls[name]).path + "/v1/messages", data, headers)
            (reply := connections[name].getresponse()).read(1)
            took = time.perf_counter() - began
            reply.read()
            server.requests.clear()
            return took * 1000

        times = [
            [[first_byte_ms(name, data) for name in urls] for _ in range(rounds)]
            for data, rounds in ((large, 100), (small, 5))
        ]
        for index, name in enumerate(urls):
            mib = f", {launcher_mib(processes[name].pid, stub):.0f}" if name in processes else ""
            print(f"{name}: " + ", ".join(f"{median(row[index] for row in rows):.1f}" for rows in times) + mib)
        for process in processes.values():
            process.stdin.close()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (commands, tray, busy, audit, proxy)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--sessions", nargs="+", type=int, default=[0, 10, 200, 2000])
    parser.add_argument("--busy-sessions", nargs="+", type=int, default=[10, 100])
    parser.add_argument("--megabytes", nargs="+", type=int, default=[10, 1000, 10_000], help="histories for the report")
    parser.add_argument("--history", type=int, default=1000, help="MB of history beside the sessions")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--seconds", type=int, default=60, help="how long to watch a resting process")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument(
        "--generator", type=os.path.abspath, help="another history writer: PROGRAM.py MB FOLDER --seed N"
    )
    parser.add_argument("--sample", type=Path, help="a Claude folder whose sessions the report is also timed on")
    for peer in ("--ccusage", "--cache-audit", "--thermos"):
        parser.add_argument(peer, type=os.path.abspath, help="this peer's program")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    print(f"Seed {arguments.seed}, Python {sys.version.split()[0]}, {os.cpu_count()} cores")
    for part in arguments.only:
        parts[part](arguments)
