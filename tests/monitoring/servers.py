"""Real Prometheus and Alertmanager servers on loopback."""

import json
import subprocess
import urllib.parse
import urllib.request
from contextlib import contextmanager

from tests.conftest import ROOT, need_program
from tools.broker import free_port
from tools.deployment import wait_for

DEPLOY = ROOT / "deploy"
DASHBOARDS = sorted((DEPLOY / "grafana/dashboards").glob("*.json"))


def get_json(url, **query):
    """The answer, or None while the server is starting."""
    try:
        with urllib.request.urlopen(f"{url}?{urllib.parse.urlencode(query)}", timeout=30) as response:
            return json.load(response)
    except OSError:
        return None


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()


@contextmanager
def alertmanager(folder, port, config=DEPLOY / "alertmanager/alertmanager.yml"):
    url = f"http://127.0.0.1:{port}"
    with running(
        need_program("prometheus-alertmanager"),
        f"--config.file={config}",
        f"--storage.path={folder / 'alertmanager'}",
        f"--web.listen-address=127.0.0.1:{port}",
        "--cluster.listen-address=",
        "--log.level=warn",
    ):
        wait_for(lambda: get_json(f"{url}/api/v2/status"), "Alertmanager")
        yield url


@contextmanager
def prometheus(folder, target):
    """Scrapes `target` every second, and evaluates the shipped rules."""
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(DEPLOY / "prometheus/rules.yml")],
        "scrape_configs": [{"job_name": "fadecast", "static_configs": [{"targets": [target]}]}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with running(
        need_program("prometheus"),
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'prometheus'}",
        f"--web.listen-address=127.0.0.1:{port}",
        "--log.level=warn",
    ):
        wait_for(lambda: get_json(f"{url}/api/v1/query", query="1"), "Prometheus")
        yield url
