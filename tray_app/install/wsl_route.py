"""The one way to use warmtray with WSL: the tray runs in Windows, and reads WSL's Claude folder through its share."""

import json
from collections.abc import Iterator, Sequence

from tray_app.files.jsonfile import FileProblem
from tray_app.host import wsl
from tray_app.present.findings import Finding

_WINDOWS_CONFIG = r"%USERPROFILE%\.claude\cache-countdown.json"


def diagnose_inside_wsl() -> Finding:
    fix = "Run the tray in Windows, by the steps at the end."
    return Finding("Tray", "WSL has no tray or notifications of its own", fix, optional=True)


def steps_inside_wsl(claude_dirs: Sequence[str], distribution: str) -> list[str]:
    shares = [wsl.as_seen_from_windows(folder, distribution) for folder in claude_dirs]
    return [
        "To see these sessions in the Windows tray (step 2 has your user name; leave it out of a bug report):",
        r"  1. In Windows, from a clone, run: powershell -ExecutionPolicy Bypass -File installers\install.ps1",
        f"  2. Put this line between the braces of {_WINDOWS_CONFIG}, which the menu's Open config makes:",
        f"       {_config_line(shares)}",
        "  3. For a sharper clock, register the hooks here in WSL: warmtray install --no-autostart",
    ]


def diagnose_from_windows(configured_dirs: Sequence[str]) -> Iterator[Finding]:
    """Names the folders that are not being read just now."""
    awake = wsl.Distributions().awake(configured_dirs)
    for folder in configured_dirs:
        if folder not in awake:
            fix = "Open a terminal in it, and check its name with `wsl --list`."
            yield Finding("Folder", f"{folder} is read only while its distribution is in use", fix, optional=True)


def refuse_folders_in_wsl(claude_dirs: Sequence[str]) -> None:
    """Our hooks there would name a Windows program, which Claude Code in WSL cannot run."""
    if shares := list(filter(wsl.distribution_of, claude_dirs)):
        raise FileProblem(
            f"{shares[0]} is in WSL, which needs hooks of its own: run `warmtray install --no-autostart` there. "
            f"To see its sessions in this tray, add this line to the config: {_config_line(shares)}"
        )


def _config_line(shares: Sequence[str]) -> str:
    return f'"claude_dirs": {json.dumps(shares, ensure_ascii=False)}'
