"""`python loopback.py COMMAND...` turns loopback on in a new network namespace, and runs the command."""

import fcntl
import os
import socket
import struct
import sys

SET_FLAGS = 0x8914  # SIOCSIFFLAGS. The program `ip` would do the same, but it is often not installed.
UP = 0x1

with socket.socket() as any_socket:
    fcntl.ioctl(any_socket, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
os.execvp(sys.argv[1], sys.argv[1:])
