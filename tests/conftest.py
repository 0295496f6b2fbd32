import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from support.stand_in import StandIn

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


FOREIGN = ("ANTHROPIC_", "AWS_", "AZURE_", "CLAUDE_", "CLOUDSDK_", "CO_API_", "GCLOUD_", "GOOGLE_", "OLLAMA_", "OPENAI_", "FORCE_COLOR", "NO_COLOR")  # fmt: skip


@pytest.fixture(scope="session")
def no_agents(tmp_path_factory):
    """First on PATH, it hides any coding agent that this machine has."""
    folder = tmp_path_factory.mktemp("no-agents")
    for name in ("claude", "codex"):
        (folder / name).write_text("#!/bin/sh\necho hidden from the tests >&2\nexit 127\n")
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch, no_agents):
    """Each test has a folder and a store of its own, and none of this machine's keys."""
    environment = dict(os.environ)
    for name in environment:
        if name.upper().endswith(("_API_KEY", "_BASE_URL")) or name.startswith(FOREIGN):
            del os.environ[name]
    os.environ |= {
        "PYTHONDONTWRITEBYTECODE": "",  # or each command would compile all that it imports
        "BAKEOFF_HOME": str(tmp_path / ".bakeoff"),
        "COLUMNS": "80",
        "PATH": f"{no_agents}{os.pathsep}{os.environ['PATH']}",
        "no_proxy": "127.0.0.1",
        # The clouds' libraries must neither find real credentials nor ask a metadata service.
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "aws-config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "aws-credentials"),
        "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
        "CLOUDSDK_CONFIG": str(tmp_path / "gcloud"),
        "NO_GCE_CHECK": "true",
    }
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    os.environ.clear()
    os.environ.update(environment)


@pytest.fixture
def server():
    with StandIn() as running:
        yield running
