"""Describes a D-Bus interface that we serve. Types are given as D-Bus signatures."""

from typing import Any

import jeepney
from msgspec import Struct

Properties = dict[str, tuple[str, Any]]  # each with its type


class Method(Struct, frozen=True):
    """The types of a method's arguments and results."""

    takes: tuple[str, ...]
    gives: tuple[str, ...] = ()


class Interface(Struct, frozen=True):
    """Makes the replies, the signals and the introspection of one object."""

    name: str
    path: str
    methods: dict[str, Method]
    signals: dict[str, tuple[str, ...]]

    def reply(self, call: Any, method: str, results: tuple[Any, ...]) -> Any:
        return jeepney.new_method_return(call, "".join(self.methods[method].gives) or None, results)

    def signal(self, name: str, *body: object) -> Any:
        source = jeepney.DBusAddress(self.path, interface=self.name)
        return jeepney.new_signal(source, name, "".join(self.signals[name]) or None, body)

    def introspection(self, properties: Properties) -> str:
        parts = [f'<property name="{name}" type="{kind}" access="read"/>' for name, (kind, _) in properties.items()]
        for name, method in self.methods.items():
            takes = "".join(f'<arg type="{kind}" direction="in"/>' for kind in method.takes)
            gives = "".join(f'<arg type="{kind}" direction="out"/>' for kind in method.gives)
            parts.append(f'<method name="{name}">{takes}{gives}</method>')
        for name, kinds in self.signals.items():
            arguments = "".join(f'<arg type="{kind}"/>' for kind in kinds)
            parts.append(f'<signal name="{name}">{arguments}</signal>')
        return f'<node><interface name="{self.name}">{"".join(parts)}</interface></node>'
