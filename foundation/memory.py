import gc


def collect_less() -> None:
    """For a process that has finished starting.

    What is loaded stays for good, and a batch of spans or runs makes thousands of objects that die with it. Without
    this, a fifth of ingest and a tenth of learning go into searching both for cycles.
    """
    gc.freeze()
    gc.set_threshold(50_000)
