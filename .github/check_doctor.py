"""Fails unless `warmtray doctor` finds a working installation. Give it the path of the installed `warmtray`."""

import re
import subprocess
import sys
import time
from pathlib import Path

MUST_PASS = {"Python", "Folder", "Hooks", "Config", "Tray", "Login"} | {
    "linux": set(),
    "win32": {"Icon", "Notifications", "Test message"},
    "darwin": {"Icon", "App"},
}[sys.platform]
# No runner has a speaker, Linux's has no desktop, and nobody is there to answer macOS's question about notifications.
MAY_FAIL = {"Sound"} | {
    "linux": {"Tray host", "Icon", "Notifications"},
    "win32": set(),
    "darwin": {"Notifications"},
}[sys.platform]
ATTEMPTS = 6  # the tray has only just been started


def complaints_about(output: str) -> list[str]:
    lines = re.findall(r"^(ok|note|FAIL) +([^:]+):", output, re.MULTILINE)
    passed = {subject for verdict, subject in lines if verdict == "ok"}
    failed = {subject for verdict, subject in lines if verdict == "FAIL"}
    complaints = [f"{subject} did not pass" for subject in (MUST_PASS - passed) | (failed - MAY_FAIL)]
    if str(Path.home()) in output:
        complaints.append("the output names the home folder")
    return sorted(complaints)


for _ in range(ATTEMPTS):
    time.sleep(5)
    done = subprocess.run([sys.argv[1], "doctor"], capture_output=True, encoding="utf-8", check=False)
    complaints = complaints_about(done.stdout)
    if not complaints:
        break
sys.stdout.buffer.write((done.stdout + done.stderr).encode())
sys.exit("; ".join(complaints) or None)
