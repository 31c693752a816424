"""The rules of docs/architecture.md that import-linter cannot check."""

import ast
import subprocess
import sys
from collections import defaultdict

from conftest import ROOT

SOURCE = ROOT / "src" / "hwfront"
TREES = {path.relative_to(SOURCE): ast.parse(path.read_text("utf-8")) for path in SOURCE.rglob("*.py")}


def test_evaluate_loads_no_solver_and_nothing_that_draws():
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    code += "; from hwfront.apps.cli.main import main; main(['evaluate', 'starter'])"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    loaded = set(run.stderr.split())
    assert "PASS" in run.stdout and "hwfront.systems.graph.assessment" in loaded
    assert not loaded & {"ortools", "moocore", "jinja2", "hwfront.solve", "hwfront.systems.fleet"}


def test_only_the_systems_ask_what_kind_a_workload_is():
    """import-linter keeps the systems' classes out of these folders. This covers the tables that `inputs` defines."""
    kinds = {"Stream", "Serving", "Training", "Requirements", "ServingRequirements", "TrainingRequirements"}
    found = []
    for path, tree in TREES.items():
        for node in ast.walk(tree) if path.parts[0] in ("core", "solve", "studies", "views", "api", "apps") else ():
            is_test = isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance"
            if is_test and kinds & {each.id for each in ast.walk(node.args[1]) if isinstance(each, ast.Name)}:
                found.append(f"{path}:{node.lineno}")
            if isinstance(node, ast.Attribute) and ast.unparse(node).endswith("workload.kind"):
                found.append(f"{path}:{node.lineno}")
    assert not found


def clashes(named):
    """Return the names that two places share, unless each is in another system, or in the core that they extend."""
    places = defaultdict(list)
    for name, path in named:
        places[name].append(path)

    def system_of(path):
        return next((name for name in ("mix", "fleet", "graph") if name in path.parts[:-1]), None)

    return {
        name: sorted(map(str, paths))
        for name, paths in places.items()
        if len(paths) > 1 and len({*map(system_of, paths)} - {None}) + ("core" in str(paths)) < len(paths)
    }


def test_no_two_modules_share_a_name_unless_they_play_one_role_in_each_system():
    assert not clashes((path.stem, path) for path in TREES if path.stem != "__init__")


def test_no_two_classes_share_a_name():
    classes = [node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef)]
    assert not {name for name in classes if classes.count(name) > 1}
