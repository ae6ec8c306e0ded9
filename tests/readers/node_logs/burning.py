"""Made-up output of gpu_burn at any length. Run as a program, it stands in for gpu_burn itself.

It prints through the C library and forks a worker for each GPU, so its buffering is the real one's. The
file $NODE/fault may hold `wrong` or `dies`, which happens to GPU 1 half way.
"""

import os
import pathlib
import sys
import time

START = 1772409600  # 2026-03-02
LISTING = "GPU {0}: NVIDIA H200 (UUID: GPU-0a1ac16e-d52a-607f-2a7e-d42cdeeb833{0})\n"


def record(percent, done, errors, temps):
    """An error count of None is a dead worker."""
    work = "- ".join(f"{-1 if count is None else done} (51200 Gflop/s) " for count in errors)
    notes = ("0  (DIED!)" if n is None else f"{n}  (WARNING!)" if n else "0 " for n in errors)
    heat = "- ".join(f"{degrees} C " for degrees in temps)
    return f"\r{percent:.1f}%  proc'd: {work}  errors: {'- '.join(notes)}  temps: {heat}"


def progress(seconds, records, gpus=2, fault=""):
    """Each record and summary. `wrong` and `hot` show in one record only, the hardest case for thinning."""
    report = 10
    for at in range(1, records + 1):
        now = seconds * at // records
        percent, errors = 100 * now / seconds, [0] * gpus
        temps = [60 + (at // 40 + gpu) % 3 for gpu in range(gpus)]
        middle, after = at == records * 11 // 20 + 1, at > records * 11 // 20
        errors[1] = None if fault == "dies" and after else 7 * (fault == "wrong" and middle)
        temps[1] += 33 * (fault == "hot" and middle)
        yield ("read[1] error 0" if errors[1] is None else "") + record(percent, at * 283, errors, temps)
        if report < percent:
            report = percent + 10
            yield time.strftime("\n\tSummary at:   %a %b %d %H:%M:%S UTC %Y\n\n", time.gmtime(START + now))


def opening(seconds):
    return f"Using compare file: compare.fatbin\nBurning for {seconds} seconds.\n"


def started(gpu):
    return f"Initialized device {gpu} with 143156 MB of memory (142 MB available), using FLOATS\n"


def closing(gpus):
    return f"done\n\nTested {gpus} GPUs:\n" + "".join(f"\tGPU {gpu}: OK\n" for gpu in range(gpus))


def parts(seconds=1800, records=300, gpus=2, fault=""):
    """A run as it lands in a file, where each worker repeats the opening lines as it exits."""
    yield "".join(map(LISTING.format, range(gpus))) + opening(seconds)
    yield from progress(seconds, records, gpus, fault)
    yield "\nKilling processes with SIGTERM (soft kill)\n"
    yield "".join(opening(seconds) + started(gpu) for gpu in range(gpus)) + closing(gpus)


def log(*arguments, **named):
    return "".join(parts(*arguments, **named))


def main():
    import ctypes

    libc = ctypes.CDLL(None)

    def say(text, flush=False):
        libc.puts(text[:-1].encode()) if text.endswith("\n") else libc.printf(
            text.replace("%", "%%").encode()
        )
        if flush:
            libc.fflush(None)

    seconds, found = int(sys.argv[-1]), pathlib.Path("compare.fatbin").exists()
    with pathlib.Path(f"{os.environ['NODE']}/fault").open(encoding="utf-8") as file:
        fault = file.read().strip()
    say(opening(seconds))
    os.system("nvidia-smi -L")
    ended, end = os.pipe()
    for gpu in (0, 1):
        if not os.fork():
            os.close(end)
            say(started(gpu))
            if not found:
                os.write(2, b"Couldn't init a GPU test: couldn't find compare kernel: compare.fatbin\n")
            os.read(ended, found)
            libc.exit(0)
    if not found:
        os.wait(), os.wait()
        say(record(0, 0, [None, None], [30, 30]), flush=True)
        os.write(2, b"\n\nNo clients are alive!  Aborting\n")
        libc.exit(123)
    for text in progress(seconds, 6000, fault=fault):
        say(text, flush=True)
    say("\nKilling processes with SIGTERM (soft kill)\n", flush=True)
    os.close(end)
    os.wait(), os.wait()
    say(closing(2))
    libc.exit(0)


if __name__ == "__main__":
    main()
