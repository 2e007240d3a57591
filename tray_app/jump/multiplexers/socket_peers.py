"""Asks Linux who is at the other end of a process's Unix sockets. See sock_diag(7)."""

import os
import socket
import struct
import sys
from contextlib import suppress

from tray_app.jump.calls import ANSWER_SECONDS, HostError

NETLINK_SOCK_DIAG = 4
SOCK_DIAG_BY_FAMILY = 20
NLM_F_REQUEST = 1
UDIAG_SHOW_PEER = 4
UNIX_DIAG_PEER = 2
ANY_STATE = 0xFFFFFFFF
HEADER = struct.Struct("=IHH8x")  # length, type, flags
QUESTION = struct.Struct("=B3xIII")  # family, states, inode, what to show
NO_COOKIE = b"\xff" * 8
ANSWER = struct.Struct("=4xH10x16x2xHI")  # the message's type; its first attribute's type and value
MAX_ANSWER_BYTES = 4096


def peer_sockets(pid: int) -> set[int]:
    """The inodes of the sockets that are connected to this process's."""
    if sys.platform != "linux":
        raise HostError("only Linux names a socket's peer")
    peers = set()
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_SOCK_DIAG) as kernel:
        kernel.settimeout(ANSWER_SECONDS)
        for inode in _sockets_of(pid):
            question = QUESTION.pack(socket.AF_UNIX, ANY_STATE, inode, UDIAG_SHOW_PEER) + NO_COOKIE
            kernel.send(HEADER.pack(HEADER.size + len(question), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST) + question)
            kind, attribute, peer = ANSWER.unpack_from(kernel.recv(MAX_ANSWER_BYTES))
            if kind == SOCK_DIAG_BY_FAMILY and attribute == UNIX_DIAG_PEER:
                peers.add(peer)
    return peers


def is_connected(pid: int, peers: set[int]) -> bool:
    with suppress(OSError):  # it has ended, or is another user's
        return not peers.isdisjoint(_sockets_of(pid))
    return False


def _sockets_of(pid: int) -> set[int]:
    inodes = set()
    for descriptor in os.listdir(f"/proc/{pid}/fd"):
        with suppress(FileNotFoundError):  # closed meanwhile
            target = os.readlink(f"/proc/{pid}/fd/{descriptor}")
            if target.startswith("socket:["):
                inodes.add(int(target.removeprefix("socket:[").removesuffix("]")))
    return inodes
