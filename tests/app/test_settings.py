import re
import socket
import subprocess
import tomllib
from pathlib import Path

import pytest

from rundelta.app.listener import listen
from rundelta.cli.config import SETTINGS, load_config, misspelt_variables
from rundelta.model.problems import CannotStart
from support.daemon import COMMAND, PATIENCE, clean_environment

CHECKOUT = Path(__file__).parents[2]
TOKEN = "c0ffee-0123456789abcdef0123456789"


def written(path, text):
    path.write_text(text)
    return path


def test_every_setting_is_documented_with_its_default():
    rows = dict(re.findall(r"^\| `(\w+)` \| ([^|]+) \|", (CHECKOUT / "docs/settings.md").read_text(), re.MULTILINE))
    assert set(rows) == set(SETTINGS), "docs/settings.md needs one row for each setting."
    for name, field in SETTINGS.items():
        if field.required or field.default in (None, ()):
            assert rows[name] in ("none", "see meaning"), name
        else:
            assert rows[name] == f"`{field.default}`", name


def test_the_example_config_loads_with_every_line_switched_on(tmp_path):
    text = re.sub(r"^# (\w+ = )", r"\1", (CHECKOUT / "deploy/config.toml").read_text(), flags=re.MULTILINE)
    written(tmp_path / "token", TOKEN)
    config = load_config({}, written(tmp_path / "config.toml", text), {})
    assert len(tomllib.loads(text)) > 8
    assert (config.token, config.public_url, config.limits.max_item_mb) == (TOKEN, "https://evals.example.com", 256)


def test_flags_beat_variables_which_beat_the_file(tmp_path):
    file = written(tmp_path / "c.toml", 'port = 1\nsettle = 1\nworkers = 1\nfolders = ["runs"]\nmax_nesting = 9')
    variables = {"RUNDELTA_CONFIG": str(file), "RUNDELTA_PORT": "2", "RUNDELTA_SETTLE": "2", "RUNDELTA_WORKERS": ""}
    config = load_config({"port": 3, "folders": (), "host": None}, None, variables)
    assert (config.port, config.settle, config.workers, config.limits.max_nesting) == (3, 2, 1, 9)
    assert (config.folders, config.host) == ((tmp_path / "runs",), "127.0.0.1")
    assert load_config({}, file, {"RUNDELTA_FOLDERS": "/a:/b,c"}).folders == (Path("/a"), Path("/b,c"))


def test_the_token_comes_from_the_variable_then_the_file_then_the_credential(tmp_path):
    written(tmp_path / "token", "credential\n")
    variables = {"CREDENTIALS_DIRECTORY": str(tmp_path)}
    assert load_config({}, None, variables).token == "credential"
    variables["RUNDELTA_TOKEN_FILE"] = str(written(tmp_path / "file", "\ufefffrom-file\r\n"))
    assert load_config({}, None, variables).token == "from-file"
    config = load_config({}, None, variables | {"RUNDELTA_TOKEN": TOKEN})
    assert config.token == TOKEN
    assert TOKEN not in repr(config)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("prot = 1", '"prot" is not a setting. The closest: port'),
        ("port = 70000", "port is 70000"),
        ('folders = "/srv/runs"', "Expected `array`"),
        ('cors_origins = ["*"]', "Expected origins such as"),
        ('public_url = "evals.example.com"', "Expected a URL"),
        ('log_level = "loud"', "log_level is 'loud'"),
        ("scan_interval = 0", "scan_interval is 0"),
        ("port = ", "is not TOML"),
        (f'token = "{TOKEN}"', "must not hold the token"),
        ('token_file = "absent"', "Cannot read the token"),
        ('token_file = "empty"', "does not hold a token"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, said):
    written(tmp_path / "empty", "\n")
    with pytest.raises(CannotStart, match=re.escape(said)) as refusal:
        load_config({}, written(tmp_path / "c.toml", text), {})
    assert str(tmp_path) in str(refusal.value)
    assert TOKEN not in str(refusal.value)


def test_a_misspelt_variable_is_pointed_out():
    variables = dict.fromkeys(["RUNDELTA_TOKN", "RUNDELTA_URL", "RUNDELTA_PORT", "RUNDELTA_MY_OWN", "TOKN"], "1")
    assert list(misspelt_variables(variables)) == [("RUNDELTA_TOKN", "RUNDELTA_TOKEN")]


def test_the_default_is_loopback():
    with listen(load_config({"port": 0}, None, {})) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize("host", ["0.0.0.0", "0", "::", "[::]"])
def test_any_other_address_needs_a_token(host):
    with pytest.raises(CannotStart, match="there is no token"):
        listen(load_config({"host": host, "port": 0}, None, {}))


def test_with_a_token_it_listens_there(start):
    daemon = start("--host", "0.0.0.0", token="s3cret")
    assert daemon.http.get("/health").status_code == 401
    assert daemon.http.get("/health", headers={"Authorization": "Bearer s3cret"}).status_code == 200
    assert "0.0.0.0 port" in daemon.log()
    assert "WARNING The token is short enough to guess." in daemon.log()


def test_a_proxy_without_a_token_is_warned_of(caplog):
    listen(load_config({"port": 0}, None, {"RUNDELTA_PUBLIC_URL": "https://evals.example.com"})).close()
    assert "There is no token" in caplog.text


def test_a_refusal_to_start_is_one_line_and_status_2(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        command = [*COMMAND, "serve", tmp_path, "--port", str(port), "--state", tmp_path / ".state"]
        done = subprocess.run(command, capture_output=True, text=True, env=clean_environment(), timeout=PATIENCE)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert f"Cannot listen on 127.0.0.1:{port}: Address already in use." in done.stderr
