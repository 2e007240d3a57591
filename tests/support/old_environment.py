"""A real environment whose Python says that it is 3.11."""

import sysconfig
import venv
from pathlib import Path


def make_old_environment(folder):
    venv.create(folder)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (packages / "old.pth").write_text("import sys; sys.version_info = (3, 11, 7, 'final', 0)")
    for name in ("pip", "tray_app"):
        (packages / f"{name}.py").touch()
