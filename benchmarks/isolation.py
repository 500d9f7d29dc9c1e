"""Keeping a run from doing harm: a folder for what peers leave, and a child process that a crash may end."""

import collections
import contextlib
import multiprocessing
import resource
import signal
import tempfile
import traceback
from pathlib import Path
from types import SimpleNamespace

_SECONDS = 10
_BYTES = 4 << 30


@contextlib.contextmanager
def in_temporary_folder():
    """Peers write where they run: onnxruntime's inference saves the model when it fails."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield


def _work(attempt, seeds, pipe):
    resource.setrlimit(resource.RLIMIT_AS, (_BYTES, _BYTES))
    for seed in seeds:
        signal.setitimer(signal.ITIMER_PROF, _SECONDS)
        tally = collections.Counter()
        try:
            faults = list(attempt(seed, tally))
        except Exception as error:
            frame = traceback.extract_tb((error.__cause__ or error).__traceback__)[-1]
            faults = [f"raised: {Path(frame.filename).name}:{frame.lineno} {error!r:.300}"]
        pipe.send((faults, tally))


def _dies(attempt, seed):
    child = multiprocessing.Process(target=_work, args=(attempt, [seed], SimpleNamespace(send=id)), daemon=True)
    child.start()
    child.join()
    return child.exitcode != 0


def try_seeds(attempt, seeds, oracle_alone=None):
    """Print the first fault that `attempt(seed, tally)` gives for each seed, then the tally. Count faulty seeds.

    A seed has no verdict if the process also dies in `oracle_alone`, which is an attempt that leaves relsolve out.
    """
    total, done = collections.Counter(), 0
    while done < len(seeds):
        receiver, sender = multiprocessing.Pipe(duplex=False)
        child = multiprocessing.Process(target=_work, args=(attempt, seeds[done:], sender), daemon=True)
        child.start()
        sender.close()
        while done < len(seeds) and not receiver.closed:
            try:
                faults, tally = receiver.recv()
            except EOFError:
                child.join()
                receiver.close()
                faults, tally = [f"killed: status {child.exitcode}"], {}
                if oracle_alone and _dies(oracle_alone, seeds[done]):
                    faults, tally = [], {"seeds without a verdict: the oracle dies by itself": 1}
            if faults:
                print(seeds[done], " ".join(faults[0].split()), flush=True)
            total.update(tally, seeds=1, faulty=int(bool(faults)))
            done += 1
    for name, count in sorted(total.items()):
        print(f"{count:>12,}  {name}")
    return total["faulty"]
