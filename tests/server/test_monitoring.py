import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.tools import require

DEPLOY = Path(__file__).parents[2] / "deploy"


def promtool(*words, input=None):
    program = require("promtool", "it comes with Prometheus; .ci/run fetches it")
    done = subprocess.run([program, *words], cwd=DEPLOY / "prometheus", input=input, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def metrics(served, api):
    return api.get(f"{served.url}/metrics").text


def test_promtool_accepts_the_metrics_the_rules_and_the_dashboard(metrics, tmp_path):
    promtool("check", "metrics", input=metrics)
    promtool("check", "config", "--syntax-only", "prometheus.yml")
    promtool("test", "rules", "alerts_test.yml")
    panels = json.loads((DEPLOY / "grafana/fairlog.json").read_text().replace("$__rate_interval", "5m"))["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    rules = [{"record": f"panel{number}", "expr": query} for number, query in enumerate(queries)]
    (file := tmp_path / "panels.yml").write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
    promtool("check", "rules", file)


def test_rules_and_dashboard_use_only_metrics_that_are_served(metrics):
    text = (DEPLOY / "prometheus/alerts.yml").read_text() + (DEPLOY / "grafana/fairlog.json").read_text()
    used = {re.sub("_(bucket|sum|count)$", "", name) for name in re.findall(r"fairlog_\w+", text)}
    assert used
    assert used <= set(re.findall(r"# TYPE (\w+)", metrics))
