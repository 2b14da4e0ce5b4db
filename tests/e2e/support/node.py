"""Node.js scripts that use the packages of tests/package.json."""

import json
import subprocess

from .program import ROOT
from .wait import PATIENCE_S

NODE_MODULES = ROOT / "tests" / "node_modules"

PRELUDE = """
import { readFileSync as readInput } from "node:fs";
const input = JSON.parse(readInput(0, "utf8"));
"""


def run_node(source, data=None):
    """Runs the text of an ES module, and returns the JSON that it prints.

    The script finds `data` in the constant `input`.
    """
    assert NODE_MODULES.is_dir(), "the npm packages are missing: run `npm ci` in tests/"
    result = subprocess.run(
        ["node", "--input-type=module", "--eval", PRELUDE + source],
        input=json.dumps(data),
        cwd=NODE_MODULES.parent,
        capture_output=True,
        encoding="utf-8",
        timeout=2 * PATIENCE_S,
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)
