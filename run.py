"""Run earmark from this checkout. Needs only Python 3.11 or later, and sets up the rest in .venv.

python run.py example        transcribe a synthesized mono call, and tell who spoke
python run.py test [ARGS]    run the tests; ARGS go to pytest
python run.py test --quick   run the tests that are fast and need no service, model or browser
python run.py check          lint, and check formatting, types, imports and generated docs
"""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
TOOLS = VENV / ("Scripts" if os.name == "nt" else "bin")
STAMP = VENV / "earmark-setup.txt"
PINS = "requirements.lock"


def example(arguments):
    output = Path("examples", "output")
    call = output / "mono-call.wav"
    if not (ROOT / call).exists():
        require("python", Path("examples", "make_call.py"), call, "--mono")
    require("earmark", "transcribe", call, "--out", output, "--diarize", *arguments)
    print("\n" + (ROOT / call).with_suffix(".txt").read_text(encoding="utf-8"))
    details = (ROOT / call).with_suffix(".json")
    for speaker in json.loads(details.read_bytes())["speakers"] if details.exists() else ():
        print(f"{speaker['label']} has the role {speaker['role'] or 'unknown'}.")
    return 0


def test(arguments):
    parallel = ("-n", "logical", "--maxprocesses", "8") if "--quick" in arguments else ()
    return run("pytest", *parallel, *arguments)


def check(arguments):
    """Runs every check, so that one failure does not hide the next."""
    statuses = [
        run("ruff", "check", *arguments),
        run("ruff", "format", "--check"),
        run("mypy"),
        run("lint-imports"),
        run("cog", "--check", "--verbosity=1", *sorted(ROOT.glob("docs/*.md"))),
        run("python", Path(".ci", "javascript", "check.py")),
    ]
    return int(any(statuses))


def set_up():
    """Make .venv match the pins. Does nothing when it already does."""
    # Installing also compiles the C code.
    files = [ROOT / PINS, ROOT / "pyproject.toml", *sorted(ROOT.glob("src/**/*.[ch]"))]
    inputs = b"".join(file.read_bytes() for file in files)
    wanted = [str(ROOT), hashlib.sha256(inputs).hexdigest()]
    found = STAMP.read_text(encoding="utf-8").splitlines() if STAMP.exists() else []
    usable = any(file.exists() for file in TOOLS.glob("python*"))
    if usable and found == wanted:
        return
    print("Setting up .venv. The first time takes a minute or two.", file=sys.stderr, flush=True)
    # An environment holds absolute paths, so it does not survive a move of the checkout.
    moved = found and found[0] != wanted[0]
    if moved or not usable:
        require(sys.executable, "-m", "venv", "--clear", "--without-pip", VENV)
    if not any(TOOLS.glob("pip*")) and run("python", "-m", "ensurepip", quiet=True):
        sys.exit("This Python cannot install pip. On Debian or Ubuntu: apt install python3-venv")
    pip = ("python", "-m", "pip", "-qq", "--disable-pip-version-check")
    require(*pip, "install", "--requirement", PINS, "--editable", ".")
    # As pip does for an ordinary install. The tests start earmark hundreds of times.
    require("python", "-m", "compileall", "-q", "src")
    STAMP.write_text("\n".join(wanted), encoding="utf-8")


def run(tool, *arguments, quiet=False):
    """Run one of the environment's tools as if the environment were activated."""
    path = os.pathsep.join([str(TOOLS), os.environ.get("PATH", os.defpath)])
    process = subprocess.Popen(
        [TOOLS / tool, *arguments],
        cwd=ROOT,
        env={**os.environ, "PATH": path, "VIRTUAL_ENV": str(VENV)},
        stdout=subprocess.DEVNULL if quiet else None,
    )
    try:
        return process.wait()
    except KeyboardInterrupt:
        # The tool got the Ctrl-C too. Let it tidy up.
        process.wait()
        sys.exit(130)


def require(tool, *arguments):
    status = run(tool, *arguments)
    if status:
        sys.exit(status)


def main(name=None, *arguments):
    commands = {"example": example, "test": test, "check": check}
    if name not in commands:
        print(__doc__)
        return 0 if name in ("-h", "--help") else 2
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("earmark needs Python 3.11 or later, and this is " + sys.version.split()[0])
    set_up()
    return commands[name](arguments)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
