"""Where the servers are, and the token for them. Needs only the standard library."""

import ipaddress
import os
import re
from typing import List, NamedTuple, Optional

DEFAULT_SERVER = "127.0.0.1:2222"
_FORM = re.compile(r"(?:(grpcs?)://)?([\w.-]+|\[[\w:.%]+\]):([0-9]{1,5})/?")


class Address(NamedTuple):
    host: str  # An IPv6 address has its brackets.
    port: int
    tls: bool

    def __str__(self) -> str:
        return f"{'grpcs' if self.tls else 'grpc'}://{self.host}:{self.port}"

    def is_loopback(self) -> bool:
        """No name is looked up, because the answer could differ when it is connected to."""
        try:
            return ipaddress.ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    def check_safe_for_token(self) -> None:
        if not self.tls and not self.is_loopback():
            raise ValueError(
                f"a token is never sent in plain text to another machine: use grpcs://{self.host}:"
                f"{self.port}, or give no token and unset BERTH_TOKEN"
            )


def parse_addresses(text: Optional[str]) -> List[Address]:
    """One or more, with commas between them. None means BERTH_SERVER, or else the default."""
    if text is None:
        text = os.environ.get("BERTH_SERVER") or DEFAULT_SERVER
    addresses = []
    for part in text.split(","):
        found = _FORM.fullmatch(part.strip())
        if not found or not 0 < int(found.group(3)) < 1 << 16:
            raise ValueError(
                f"{part!r} is not HOST:PORT, grpc://HOST:PORT or grpcs://HOST:PORT, such as "
                + DEFAULT_SERVER
            )
        addresses.append(Address(found.group(2), int(found.group(3)), found.group(1) == "grpcs"))
    return addresses


def find_token(given: Optional[str]) -> str:
    """None means BERTH_TOKEN. An empty result means no token."""
    token = (os.environ.get("BERTH_TOKEN", "") if given is None else given).strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise ValueError("the token has a space, or a character that is not printable ASCII")
    return token
