"""python -m fuzzing frames|previews|models|files [libFuzzer's options, or a saved input]"""

import multiprocessing
import os
import resource
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

import atheris

RUNS = {"frames": 60_000, "previews": 30_000, "models": 5_000, "files": 30_000}
MEMORY = 4 << 30  # of address space; more is a fault
SECONDS = 10  # for one input; more is a hang
FINDINGS = Path("build/fuzz")


def fuzz(report: Path, name: str, *options: str) -> None:
    # Numba must see the kernels' own bytecode, so only the modules around them are instrumented.
    with atheris.instrument_imports(include=["serlic_ros"], exclude=_modules_with_kernels()):
        from fuzzing import edits, files, frames, models, previews
        from fuzzing.target import strict_arithmetic
        from serlic_ros import codec, jit

    if not jit.CHECKS_BOUNDS:
        sys.exit("set NUMBA_BOUNDSCHECK=1, as `make fuzz` does")
    if name != "previews":  # their seeds compile all that they need
        codec.warmup()
    targets = frames.Frames, previews.Previews, models.Models, files.Files
    target = dict(zip(RUNS, targets, strict=True))[name]()
    corpus = Path(tempfile.mkdtemp())
    for number, seed in enumerate(target.seeds):
        (corpus / f"{number:03}").write_bytes(seed)
    outcomes = Counter[str]()

    def guided_edit(data: bytes, random: Random) -> bytes:
        """libFuzzer's own edits draw on the values that the code has compared."""
        if data and random.random() < 0.3:
            return atheris.Mutate(data, len(data) + 8)
        return edits.edit(data, random)

    def mutate(data: bytes, limit: int, seed: int) -> bytes:
        random = Random(seed)
        if random.random() < 0.5:  # most of the corpus is damaged already, and gets no further
            data = random.choice(target.seeds)
        return target.mutate(data, random, guided_edit)[:limit]

    def check(data: bytes) -> None:
        with strict_arithmetic():
            outcomes.update(target.check(data))
        report.write_text(_report(name, outcomes))

    is_replay = any(not option.startswith("-") for option in options)
    settings = {
        "runs": 1 if is_replay else RUNS[name],
        "seed": 1,
        "timeout": SECONDS,
        "max_len": 4 * max(map(len, target.seeds)),
        "verbosity": 0,
        "artifact_prefix": f"{FINDINGS}/{name}-",
    }
    arguments = [name, *(f"-{key}={value}" for key, value in settings.items()), *options]
    FINDINGS.mkdir(parents=True, exist_ok=True)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    atheris.Setup(arguments + [str(corpus)] * (not is_replay), check, custom_mutator=mutate)
    atheris.Fuzz()


def _modules_with_kernels() -> list[str]:
    root = Path(__file__).parents[2]
    return [
        ".".join(path.relative_to(root).with_suffix("").parts)
        for path in root.glob("serlic_ros/**/*.py")
        if "serlic_ros.jit" in path.read_text() or path.parent.name == "intrinsics"
    ]


def _report(name: str, outcomes: Counter[str]) -> str:
    lines = [f"{count:>9,} {outcome}\n" for outcome, count in sorted(outcomes.items())]
    return f"{name}: {outcomes.total():,} tried\n" + "".join(lines)


def supervise() -> int:
    """libFuzzer ends its process with no clean-up, so a child runs it in a folder of ours."""
    with tempfile.TemporaryDirectory(prefix="serlic-fuzz-") as folder:
        report = Path(folder, "report")
        report.touch()
        os.environ["SERLIC_MODEL_DIR"] = f"{folder}/models"
        tempfile.tempdir = folder
        child = multiprocessing.get_context("fork").Process(
            target=fuzz, args=(report, *sys.argv[1:])
        )
        child.start()
        child.join()
        print(report.read_text(), end="")
    print(f"A fault: its input is in {FINDINGS}" if child.exitcode else "No fault.")
    return int(child.exitcode != 0)


if __name__ == "__main__":
    if not sys.argv[1:] or sys.argv[1] not in RUNS:
        sys.exit(__doc__)
    sys.exit(supervise())
