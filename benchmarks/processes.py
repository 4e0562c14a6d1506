"""What processes and folders use. Linux only."""

import os
import re
from pathlib import Path

Pid = int | str


def children(pid: Pid) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for file in lists for child in file.read_text().split()]


def cpu_s(pid: Pid, *, of_ended_children: bool = False) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[13:15] if of_ended_children else fields[11:13])) / os.sysconf(
        "SC_CLK_TCK"
    )


def memory_mb(pid: Pid, kind: str = "VmRSS") -> float:
    kib = re.search(rf"{kind}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
    return int(kib) * 1024 / 1e6


def folder_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
