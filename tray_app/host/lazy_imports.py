"""Puts off each import until its name is used. One run needs a small part of warmtray and of its libraries."""

import sys

_OURS, _, _ = __name__.partition(".")
# Other libraries may rely on what their imports do, as PyObjC does.
_IMPORTERS_THAT_CAN_WAIT = sys.stdlib_module_names | {_OURS, "click", "filelock", "msgspec", "platformdirs"}
# If one of these cannot load, another notifier is used. So the failure must come at the import.
_NEEDED_AT_ONCE = ("winrt", "UserNotifications")


def import_lazily() -> None:
    """For the start of a program. It applies to the modules that are loaded from then on."""
    sys.set_lazy_imports_filter(_can_wait)
    sys.set_lazy_imports("all")


def _can_wait(importer: str | None, imported: str, names: object) -> bool:
    importing_package, _, _ = (importer or "").partition(".")
    return importing_package in _IMPORTERS_THAT_CAN_WAIT and not imported.startswith(_NEEDED_AT_ONCE)
