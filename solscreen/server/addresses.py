"""Where others reach this server, and the invitation that takes a browser there."""

import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

import ifaddr
import segno
from rich.console import Console

from solscreen.server.pairing import CODE_MINUTES

EVERYWHERE = ("0.0.0.0", "::")

_VIRTUAL = ("docker", "br-", "veth", "virbr", "vmnet", "vbox", "tun", "tap", "wg", "tailscale")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def is_local(url: str) -> bool:
    """Whether no other device could follow it."""
    return is_loopback(urlsplit(url).hostname or "")


def network_addresses() -> list[str]:
    """This computer's, with the one that a phone is likeliest to reach first."""
    found = []
    for adapter in ifaddr.get_adapters():
        name = adapter.nice_name.lower()
        virtual = name.removeprefix("u").startswith(_VIRTUAL) or "virtual" in name
        for address in (ipaddress.ip_address(str(each.ip)) for each in adapter.ips if each.is_IPv4):
            if not address.is_loopback and not address.is_link_local:
                found.append((virtual, not address.is_private, str(address)))
    return [address for *_, address in sorted(found, key=lambda each: each[:2])]


def pairing_link(url: str, code: str) -> str:
    return f"{url}/pair/{code}"


def print_invitation(url: str, code: str) -> None:
    link, console = pairing_link(url, code), Console(markup=False, highlight=False, soft_wrap=True)
    if is_local(url):
        print(f"\nOpen this in a browser within {CODE_MINUTES} minutes. It works once.")
    else:
        print(f"\nScan this with the phone's camera within {CODE_MINUTES} minutes. It works once.")
        # Whatever the terminal's theme, since some cameras cannot read it inverted.
        rows = [list(row) for row in segno.make_qr(link).matrix_iter(border=3)]
        for upper, lower in zip(rows[::2], [*rows[1::2], [0] * len(rows)], strict=True):
            line = "".join("█▄▀ "[top + 2 * low] for top, low in zip(upper, lower, strict=True))
            console.print(line, style="bright_white on black")
    print(link, flush=True)
