"""Installs the wheel, and the last commit from a git URL, and asks each for the demo's comparison.

Both run outside the checkout, so a file that the package needs and does not carry is found out.
"""

import json
import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def check_demo(command, scratch):
    arguments = [command, "serve", "--demo", "--port", "0"]
    with subprocess.Popen(arguments, cwd=scratch, stdout=subprocess.PIPE, text=True) as daemon:
        try:
            url = re.search(r"http://\S+", daemon.stdout.readline())[0]
            summary = json.load(LOOPBACK.open(f"{url}/compare/newest?wait=60"))
        finally:
            daemon.terminate()
    assert (summary["counts"]["regressed"], summary["counts"]["fixed"]) == (1, 1), summary


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        subprocess.run([sys.executable, "-m", "build", "-q", "--outdir", scratch / "dist", CHECKOUT], check=True)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", scratch / "venv"], check=True)
        pip = [sys.executable, "-m", "pip", "--python", scratch / "venv/bin/python"]
        install = [*pip, "install", "--quiet", "--disable-pip-version-check"]
        (wheel,) = (scratch / "dist").glob("*.whl")
        sources = {
            "wheel": [wheel, "--no-compile", "--constraint", CHECKOUT / "deploy/requirements.txt"],
            "git URL": [f"git+{CHECKOUT.as_uri()}", "--force-reinstall", "--no-deps"],
        }
        for source, arguments in sources.items():
            subprocess.run([*install, *arguments], check=True)
            check_demo(scratch / "venv/bin/rundelta", scratch)
            print(f"The install from the {source} serves the demo.")


if __name__ == "__main__":
    main()
