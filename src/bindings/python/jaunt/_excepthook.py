"""Aborts an MPI job when a rank has an uncaught exception or calls sys.exit with a failure status."""

import atexit
import ctypes
import dis
import functools
import os
import sys
import threading
from types import FrameType, TracebackType
from typing import NoReturn

from . import _core
from ._results import STOPPED_EXIT_STATUS, Interrupted

# How long a failed rank waits in MPI_Finalize for the other ranks to exit too.
EXIT_TIMEOUT_SECONDS = 5
RANK_COUNT_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
CLOCK_MONOTONIC = 1
SIGEV_THREAD = 2


def install_excepthook() -> None:
    """Makes an uncaught exception abort all ranks, after the previous sys.excepthook has printed it.

    Otherwise the failed rank blocks in MPI_Finalize, and the others in a collective call, until the job's
    time limit. Interrupted is exempt, because every rank raises it.
    """
    previous_hook = sys.excepthook

    def print_and_abort(
        exception_type: type[BaseException], exception: BaseException, traceback: TracebackType | None
    ) -> None:
        try:
            previous_hook(exception_type, exception, traceback)
            sys.stderr.flush()
            sys.stdout.flush()
        finally:
            if not isinstance(exception, Interrupted):
                _core.abort_parallel_job()

    sys.excepthook = print_and_abort


def install_exit_hook() -> None:
    """Limits how long a rank waits for the others after an uncaught sys.exit with a failure status.

    Python passes SystemExit neither to sys.excepthook nor to atexit functions, so sys.exit is wrapped. Does
    nothing unless the process is one of several ranks.
    """
    if all(os.environ.get(name, "1") == "1" for name in RANK_COUNT_VARIABLES):
        return
    previous_exit = sys.exit
    exit_status = 0
    outermost_frame: FrameType | None = None

    @functools.wraps(previous_exit)
    def record_and_exit(status: str | int | None = None, /) -> NoReturn:
        nonlocal exit_status, outermost_frame
        if threading.current_thread() is threading.main_thread():
            exit_status = status if isinstance(status, int) else int(status is not None)
            outermost_frame = sys._getframe()
            while outermost_frame.f_back is not None:
                outermost_frame = outermost_frame.f_back
        previous_exit(status)

    def start_timer_after_failure() -> None:
        if outermost_frame is None or exit_status in (0, STOPPED_EXIT_STATUS):
            return
        last_operation = dis.opname[outermost_frame.f_code.co_code[outermost_frame.f_lasti]]
        if not last_operation.startswith("RETURN"):  # Otherwise the script caught the SystemExit.
            _start_exit_timer(exit_status)

    sys.exit = record_and_exit
    atexit.register(start_timer_after_failure)


class _SignalEvent(ctypes.Structure):
    """Linux's struct sigevent."""

    _fields_ = (
        ("value", ctypes.c_long),
        ("signal_number", ctypes.c_int),
        ("notification", ctypes.c_int),
        ("function", ctypes.c_void_p),
        ("attributes_and_padding", ctypes.c_byte * 40),
    )


def _start_exit_timer(status: int) -> None:
    """Calls _exit(status) after EXIT_TIMEOUT_SECONDS, upon which the launcher ends the other ranks.

    MPI_Finalize runs after the interpreter has shut down, so this needs a POSIX timer, not a Python thread.
    """
    library = ctypes.CDLL("librt.so.1")
    event = _SignalEvent(status, 0, SIGEV_THREAD, ctypes.cast(library["_exit"], ctypes.c_void_p))
    timer = ctypes.c_void_p()
    if library.timer_create(CLOCK_MONOTONIC, ctypes.byref(event), ctypes.byref(timer)) == 0:
        library.timer_settime(timer, 0, (ctypes.c_long * 4)(0, 0, EXIT_TIMEOUT_SECONDS, 0), None)
