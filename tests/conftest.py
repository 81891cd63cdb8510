import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Compiled and interpreted kernels round differently, and many tests compare runs exactly.
os.environ.setdefault("PRIORLY_COMPILE", "always")

settings.register_profile(
    "quick",
    max_examples=20,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "search", settings.get_profile("quick"), max_examples=200, derandomize=False
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, named by PRIORLY_DATA."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("PRIORLY_DATA", default))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent: set PRIORLY_DATA to their folder")
    return folder


@pytest.fixture
def real_encoder(monkeypatch):
    """The name of a pretrained encoder, which is used from the cache and never downloaded."""
    import huggingface_hub

    name = "Xenova/all-MiniLM-L6-v2"
    cached = huggingface_hub.try_to_load_from_cache(name, "onnx/model_quantized.onnx")
    if not isinstance(cached, str):
        pytest.skip(f"the encoder {name} is not downloaded: .ci/run shows how to fetch it")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    return name
