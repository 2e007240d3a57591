"""Plays sounds through the system's own player. A player is a child process, so it cannot crash or hang the tray."""

import os
import shutil
import subprocess
import sys
import tempfile
import wave
from collections.abc import Iterator

from tray_app.core.settings import AlertRule
from tray_app.files.bundled import bundled
from tray_app.host import children
from tray_app.notify.notifier import ChannelError
from tray_app.present.findings import Finding

_LONGEST_SECONDS = 15
_SOUNDS = {"bell": "chime", "sound": "reminder", "countdown": "tick"}
_ANY = None
# Each player with the formats that it takes. aplay would play an MP3's bytes as noise.
_PLAYERS: tuple[tuple[list[str], tuple[str, ...] | None], ...] = (
    (["afplay"], _ANY),
    (["pw-play"], _ANY),
    (["paplay"], _ANY),
    (["aplay", "-q"], (".wav",)),
    (["ffplay", "-nodisp", "-autoexit", "-loglevel", "error"], _ANY),
    (["mpv", "--no-video", "--really-quiet"], _ANY),
    (["mpg123", "-q"], (".mp3",)),
    (["play", "-q"], _ANY),
)
_WINSOUND = "import sys, winsound as w; w.PlaySound(sys.argv[1], w.SND_FILENAME | w.SND_NODEFAULT)"


class SystemSpeaker:
    """Plays a rule's own file, or the bundled sound for its type."""

    def play(self, rule: AlertRule) -> None:
        times = rule.count if rule.type == "bell" else 1
        if rule.sound and os.path.isfile(rule.sound):
            for _ in range(times):
                play_file(rule.sound)
        elif times == 1:
            play_file(bundled_sound(rule))
        elif times:
            # One file keeps the rhythm even; a player takes a varying time to start.
            with tempfile.TemporaryDirectory(prefix="warmtray-") as folder:
                play_file(_repeated(bundled_sound(rule), times, os.path.join(folder, "chimes.wav")))


def diagnose_sound() -> Finding:
    try:
        with tempfile.TemporaryDirectory() as folder:
            play_file(_silence(os.path.join(folder, "silence.wav")))
    except ChannelError as error:
        needs = "a running sound server, and pw-play, paplay or aplay" if sys.platform == "linux" else "a speaker"
        return Finding("Sound", str(error), f"It needs {needs}.")
    except OSError as error:
        return Finding("Sound", str(error), "Chimes need a temporary folder with some free space.")
    return Finding("Sound", "a silent test file played")


def bundled_sound(rule: AlertRule) -> str:
    return bundled("assets", "sounds", _SOUNDS[rule.type] + ".wav")


def players(path: str) -> Iterator[list[str]]:
    """Commands that are present and could play the file, best first."""
    extension = os.path.splitext(path)[1].lower()
    if sys.platform == "win32" and extension == ".wav":
        yield [children.python(), "-P", "-c", _WINSOUND, path]
    for command, formats in _PLAYERS:
        if (formats is _ANY or extension in formats) and (program := shutil.which(command[0])):
            yield [program, *command[1:], path]


def play_file(path: str) -> None:
    tried = []
    for command in players(path):
        tried.append(os.path.basename(command[0]))
        try:
            if children.run(command, _LONGEST_SECONDS).returncode == 0:
                return
        except subprocess.TimeoutExpired:
            raise ChannelError(f"{tried[-1]} was stopped after {_LONGEST_SECONDS} s") from None
        except OSError:
            continue
    name = os.path.basename(path)
    raise ChannelError(f"{', '.join(tried)} could not play {name}" if tried else f"no player for {name} is installed")


def _silence(target: str) -> str:
    with wave.open(target, "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(22050)
        file.writeframes(bytes(2000))
    return target


def _repeated(source: str, times: int, target: str) -> str:
    with wave.open(source) as original, wave.open(target, "wb") as result:
        result.setparams(original.getparams())
        result.writeframes(original.readframes(original.getnframes()) * times)
    return target
