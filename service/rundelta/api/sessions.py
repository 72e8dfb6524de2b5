"""The cookie that lets a signed-in browser in. It expires, and it never holds the token."""

import hmac
import time

LIFETIME_SECONDS = 30 * 86400


def cookie_name(token: str) -> str:
    """Browsers share cookies among a host's ports, so each token has a name of its own."""
    return f"rundelta_{_signed(token, 'name')[:8]}"


def cookie_value(token: str, expires: int) -> str:
    return f"{expires}.{_signed(token, str(expires))}"


def is_current(token: str, value: str) -> bool:
    expires = value.partition(".")[0]
    if not (value.isascii() and expires.isdigit() and len(expires) < 20):
        return False
    return hmac.compare_digest(value, cookie_value(token, int(expires))) and time.time() < int(expires)


def _signed(token: str, text: str) -> str:
    return hmac.new(token.encode(), f"rundelta session {text}".encode(), "sha256").hexdigest()
