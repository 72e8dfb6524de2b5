"""Host names and origins, each in the one spelling that lets two be compared."""

import ipaddress
import re

_AUTHORITY = r"(?P<name>[a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{1,5}))?"
_HOST = re.compile(_AUTHORITY, re.IGNORECASE | re.ASCII)
_URL = re.compile(rf"(?P<scheme>https?)://{_AUTHORITY}(?P<path>/[a-z0-9_.~%/-]*)?", re.IGNORECASE | re.ASCII)
_USUAL_PORTS = {"http": "80", "https": "443"}


def host_name(host: str) -> str | None:
    """A Host header's name or address, without its port. None if it is neither."""
    found = _HOST.fullmatch(host)
    return found["name"].lower().strip("[]").removesuffix(".") if found else None


def origin_of(url: str) -> str | None:
    """As a browser would send it. None unless `url` is a plain http or https URL."""
    found = _URL.fullmatch(url)
    if found is None:
        return None
    scheme = found["scheme"].lower()
    port = "" if found["port"] in (None, _USUAL_PORTS[scheme]) else f":{found['port']}"
    return f"{scheme}://{found['name'].lower()}{port}"


def is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def is_loopback(name: str) -> bool:
    return name == "localhost" or (is_address(name) and ipaddress.ip_address(name).is_loopback)


def local_url(host: str, port: int) -> str:
    """One that works from this machine, which "every address" does not."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
