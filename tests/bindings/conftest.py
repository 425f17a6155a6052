import json
import os
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session", params=os.environ.get("TREEBIND_TEST_CALLS", "direct pybind11").split())
def api(request, build_module, tmp_path_factory):
    """Every header in `headers/` as one module, with a submodule each, built once for each way of calling."""
    config = tmp_path_factory.mktemp("config") / "treebind.toml"
    text = (HERE / "treebind.toml").read_text().replace('"headers"', json.dumps(str(HERE / "headers")))
    config.write_text(f'calls = "{request.param}"\n{text}')
    return build_module(f"rules_{request.param}", "--config", config)


@pytest.fixture(scope="session")
def outcomes(api):
    """The rows of `report.json` for a qualified name."""
    rows = json.loads((Path(api.__file__).parent.parent / "report.json").read_text())["declarations"]
    return lambda name: [row for row in rows if row["name"] == name]
