import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Cleared on import, so that no fixture or subprocess, whatever its scope, can reach a hosted model.
for name in list(os.environ):
    if name.startswith(("ANTHROPIC_", "OPENAI_")):
        del os.environ[name]
os.environ["ANTHROPIC_BASE_URL"] = "http://127.0.0.1:9"


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FORGEKIT_CACHE", str(tmp_path / "cache"))
