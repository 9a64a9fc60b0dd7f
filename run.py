"""Run earmark from this checkout. Needs only Python 3.11 or later, and sets up the rest in .venv.

python run.py example        show speakers, redaction, rules and a report on four synthesized calls
python run.py test [ARGS]    run the tests; ARGS go to pytest
python run.py test --quick   run the tests that are fast and need no service, model or browser
python run.py check          lint, and check formatting, types, imports and generated docs
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
TOOLS = VENV / ("Scripts" if os.name == "nt" else "bin")
STAMP = VENV / "earmark-setup.txt"
PINS = "requirements.lock"
EXAMPLE = Path("examples", "output")


def example(arguments):
    calls = EXAMPLE / "calls" / "calls.csv"
    if not (ROOT / calls).exists():
        require("python", Path("examples", "make_calls.py"), calls.parent)
    # The example has its own home, and keeps out of any database or server that the user has set.
    for setting in ("DATABASE_URL", "STORAGE_URL", "S3_PUBLIC_URL", "BROKER_URL", "SERVER"):
        os.environ.pop(f"EARMARK_{setting}", None)
    os.environ["EARMARK_HOME"] = home = str(ROOT / EXAMPLE / "home")

    options = ("--out", EXAMPLE, "--timezone", "UTC", "--diarize", "--redact", "card")
    step("transcribe", calls, *options, *arguments)
    if "--help" in arguments:
        return 0
    step("calls", "show", call_named("payment"), "--transcript")
    step("rule", "set", "notice", "--phrase", "this call may be recorded", "--within", "15")
    step("rule", "set", "cancellation", "--starter", "cancellation", "--role", "customer")
    step("calls", "insights", call_named("cancellation"))
    step("report", "--by", "agent")

    serve = TOOLS / "earmark"
    print("\nTo see the same in your browser, run this, and open the link that it prints:\n")
    if os.name == "nt":
        print(f'  $env:EARMARK_HOME = "{home}"; & "{serve}" serve')
    else:
        print(f"  EARMARK_HOME={shlex.quote(home)} {shlex.quote(str(serve))} serve")
    print("\nFor another link, run it with `key link local` in place of `serve`.")
    return 0


def step(*arguments):
    """Show an earmark command, and run it."""
    print(f"\n$ earmark {shlex.join(map(str, arguments))}", flush=True)
    require("earmark", *arguments)


def call_named(name):
    command = [TOOLS / "earmark", "calls", "list", "--name", name, "--limit", "1", "--json"]
    listed = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=False).stdout
    if not listed:
        sys.exit(f"The example's call {name} is gone. Delete {EXAMPLE} to start again.")
    return json.loads(listed)["id"]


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
