"""Run the same input through an undisturbed worker and through workers under faults, on real Kafka, and compare."""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

from tools.broker import Broker
from tools.faults.campaign import Run
from tools.faults.script import today, write_script
from tools.faults.verdict import census, judge, judge_replayed, observe, with_learning


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--broken", action="store_true", help="break the commit order, so that the campaign must fail")
    parser.add_argument("--generic", action="store_true", help="learn nothing, so that both runs must agree in full")
    arguments = parser.parse_args()

    end, learning = today(), not arguments.generic
    script = write_script(arguments.faults, arguments.seed, end)
    folder = Path(tempfile.mkdtemp(prefix="fadecast-faults-"))
    with Broker(folder / "kafka") as broker:
        with Run(broker, folder, arguments.seed, learning=learning) as calm:
            calm.play(script, end, disturbed=False)
            expected = observe(calm)
        with Run(broker, folder, arguments.seed, learning=learning, broken=arguments.broken) as rough:
            rough.play(script, end, disturbed=True)
            seen, replayed = observe(rough), observe(rough.replayed())
            if learning:
                expected = with_learning(expected, replayed, seen)
    verdict = judge(expected, seen)
    verdict["different"] += judge_replayed(replayed, seen)
    for fault, names in verdict.items():
        for name in names[:3]:
            print(f"{fault}: {name}\n  expected {expected.get(name)}\n  seen     {seen.get(name)}", file=sys.stderr)
    if failed := any(verdict.values()):
        print(f"The logs are in {folder}", file=sys.stderr)
    else:
        shutil.rmtree(folder)
    counts = {fault: len(names) for fault, names in verdict.items()}
    print(json.dumps({"faults": rough.faults.total(), **counts, "kinds": rough.faults, "compared": census(expected)}))
    sys.exit(failed)


main()
