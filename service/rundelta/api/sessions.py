"""Signing in: the page that asks a browser for the token, and the cookie that then lets it in."""

import hmac
import time

from rundelta.viewer.assets import hash_source

LIFETIME_SECONDS = 30 * 86400

# Reloading keeps the whole URL, even the part after the # that the daemon never sees.
_SCRIPT = """
const form = document.forms[0];
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const say = (text) => { document.querySelector("[role=alert]").textContent = text; };
  const token = form.querySelector("input").value.trim();
  if (!/^[ -~]+$/.test(token)) return say("That is not the token.");
  try {
    const reply = await fetch(form.action, { method: "POST", headers: { Authorization: `Bearer ${token}` } });
    if (reply.ok) location.reload();
    else if (reply.status === 401) say("That is not the token.");
    else say(await reply.json().then((problem) => `${problem.detail} ${problem.next_step}`));
  } catch {
    say("The daemon did not answer.");
  }
});
"""
_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
main { max-width: 22rem; margin: 18vh auto 0; padding: 0 1rem; }
input, button { box-sizing: border-box; width: 100%; margin-top: 0.5rem; padding: 0.5rem; font: inherit; }
[role=alert] { font-weight: 600; }
"""


POLICY = (
    f"default-src 'none'; script-src {hash_source(_SCRIPT)}; style-src {hash_source(_STYLE)}; img-src data:; "
    "connect-src 'self'; form-action 'none'; frame-ancestors 'none'; base-uri 'none'"
)


def cookie_name(token: str) -> str:
    """Browsers share cookies among a host's ports, so each token has a name of its own."""
    return f"rundelta_{_signed(token, 'name')[:8]}"


def cookie_value(token: str, expires: int) -> str:
    """It expires, and it never holds the token."""
    return f"{expires}.{_signed(token, str(expires))}"


def is_current(token: str, value: str) -> bool:
    expires = value.partition(".")[0]
    if not (value.isascii() and expires.isdigit() and len(expires) < 20):
        return False
    return hmac.compare_digest(value, cookie_value(token, int(expires))) and time.time() < int(expires)


def _signed(token: str, text: str) -> str:
    return hmac.new(token.encode(), f"rundelta session {text}".encode(), "sha256").hexdigest()


def sign_in_page(raw_path: bytes) -> bytes:
    """Shown in place of any other. The form's address is relative, so that it holds below a proxy's path prefix."""
    to_root = "../" * (raw_path.count(b"/") - 1)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sign in to rundelta</title>
<link rel="icon" href="data:,">
<style>{_STYLE}</style>
<main>
<h1>rundelta</h1>
<form action="{to_root}session" method="post">
<label>Token <input type="password" autocomplete="current-password" required autofocus></label>
<button>Sign in</button>
</form>
<p role="alert"></p>
<p>Whoever runs this daemon has the token.</p>
</main>
<script>{_SCRIPT}</script>
</html>
""".encode()
