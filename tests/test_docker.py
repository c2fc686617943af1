"""The Docker files, as far as they can be checked without an engine."""

import json
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import yaml
from typer.main import get_command

from medkg.cli import app

ROOT = Path(__file__).parents[1]
DOCKERFILE = (ROOT / "docker" / "Dockerfile").read_text(encoding="utf-8").replace("\\\n", "")
SERVICES = yaml.safe_load((ROOT / "docker" / "compose.yaml").read_text(encoding="utf-8"))["services"]


def instructions(name):
    return re.findall(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)


def test_ports_are_on_loopback_and_secrets_have_no_default():
    for service in SERVICES.values():
        assert service["ports"] and all(port.startswith("127.0.0.1:") for port in service["ports"])
        secrets = [value for key, value in service["environment"].items() if re.search("PASSWORD|TOKEN|AUTH", key)]
        assert secrets and all(re.fullmatch(r"(neo4j/)?\$\{\w+:\?.*\}", value) for value in secrets)
    assert not re.search("PASSWORD|TOKEN", DOCKERFILE) and int(instructions("USER")[-1]) > 0
    assert [name for name, service in SERVICES.items() if "deploy" in service and service["profiles"]] == ["api-gpu"]


def test_the_build_is_given_what_it_copies_and_no_more():
    rules = (ROOT / ".dockerignore").read_text(encoding="utf-8").splitlines()
    copied = {name for line in instructions("COPY") if not line.startswith("--from") for name in line.split()[:-1]}
    assert "*" in rules and copied == {rule[1:] for rule in rules if rule.startswith("!")}
    assert all((ROOT / name).exists() for name in copied)


def test_the_start_commands_are_medkgs():
    composed = [re.sub(r"\$\{\w+:-(.*)\}", r"\1", word) for word in SERVICES["api"]["command"]]
    for verb, *arguments in (json.loads(*instructions("CMD")), composed):
        options = get_command(app).commands[verb].make_context(verb, arguments).params
        assert (verb, options["host"], options["port"]) == ("serve", "0.0.0.0", int(*instructions("EXPOSE")))


def test_the_health_check_follows_readiness():
    statuses = [200, 503]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(statuses.pop(0) if self.path == "/ready" else 404)
            self.end_headers()

    _, *arguments, code = json.loads(instructions("HEALTHCHECK")[0].split("CMD")[1])
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        assert code.count("8000") == 1
        check = [sys.executable, *arguments, code.replace("8000", str(server.server_port))]
        exits = [subprocess.run(check).returncode for _ in range(2)]
        server.shutdown()
    assert exits == [0, 1]
